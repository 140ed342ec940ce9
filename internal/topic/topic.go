// Package topic matches topics as MQTT does.
package topic

import (
	"fmt"
	"strings"
)

// Filter is an MQTT topic filter: + stands for one level, and a final # for any number, even none.
type Filter string

// Validate says what keeps f from being a filter.
func (f Filter) Validate() error {
	if strings.HasPrefix(string(f), "$share/") {
		return fmt.Errorf("topic %q is a shared subscription, whose messages come without $share/GROUP/: leave that out", f)
	}
	levels := strings.Split(string(f), "/")
	for i, level := range levels {
		if len(level) > 1 && strings.ContainsAny(level, "+#") || level == "#" && i < len(levels)-1 {
			return fmt.Errorf("topic %q is no MQTT filter: + and # must each fill a level, and # must come last", f)
		}
	}
	return nil
}

// Matches reports whether the filter, which is not empty, takes the topic.
func (f Filter) Matches(topic string) bool {
	filter := string(f)
	// A leading wildcard does not match the broker's own topics.
	if topic == "" || topic[0] == '$' && filter[0] != '$' {
		return false
	}
	for filter != "#" {
		want, filterRest, filterGoesOn := strings.Cut(filter, "/")
		level, topicRest, topicGoesOn := strings.Cut(topic, "/")
		if want != "+" && want != level {
			return false
		}
		if !filterGoesOn || !topicGoesOn {
			return filterGoesOn == topicGoesOn || filterRest == "#"
		}
		filter, topic = filterRest, topicRest
	}
	return true
}

// Breadth ranks each level by how much it matches. No filter at all is the broadest.
func (f Filter) Breadth() (ranks []int) {
	if f == "" {
		return []int{3}
	}
	for level := range strings.SplitSeq(string(f), "/") {
		ranks = append(ranks, map[string]int{"+": 1, "#": 2}[level])
	}
	return ranks
}

// MatchesUnder reports whether the filter may take a topic that starts with prefix.
func (f Filter) MatchesUnder(prefix string) bool {
	for want := range strings.SplitSeq(string(f), "/") {
		level, rest, whole := strings.Cut(prefix, "/")
		if want == "#" || !whole {
			return want == "#" || want == "+" || strings.HasPrefix(want, level)
		}
		if want != "+" && want != level {
			return false
		}
		prefix = rest
	}
	return false
}
