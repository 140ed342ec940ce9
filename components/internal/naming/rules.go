package naming

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"

	rulemaps "github.com/rulego/rulego/utils/maps"

	"github.com/weirsql/weir/internal/form"
	"github.com/weirsql/weir/internal/keys"
	"github.com/weirsql/weir/internal/topic"
)

// conditions are one entry of "streams". All that are given must hold.
type conditions struct {
	Topic topic.Filter `json:"topic" label:"Topic" desc:"An MQTT filter that the message's topic must match, such as plant/+/ack"`
	From  string       `json:"from" label:"From node" desc:"The id of the node that the message must come from"`
	Type  string       `json:"type" label:"Message type" desc:"The type that the message must have"`
}

// Form returns the fields of one entry of "streams".
func Form() []form.Field {
	fields := form.Fields(conditions{})
	fields[0].Type = "string" // RuleGo would name the topic's Go type
	return fields
}

func (c conditions) count() (n int) {
	for _, condition := range []string{string(c.Topic), c.From, c.Type} {
		if condition != "" {
			n++
		}
	}
	return n
}

type rule struct {
	stream string
	conditions
}

func (o origin) meets(r rule) bool {
	return (r.From == "" || r.From == o.node) && (r.Type == "" || r.Type == o.msgType) && (r.Topic == "" || r.Topic.Matches(o.topic))
}

// parseRules returns the rules in the order in which to try them, the narrowest first.
func (n *Namer) parseRules(entries map[string]map[string]any, warn func(text string)) (rules []rule, err error) {
	for _, stream := range slices.Sorted(maps.Keys(entries)) {
		if !slices.Contains(n.known, stream) {
			return nil, fmt.Errorf("streams lists %q, which the query does not read; %s", stream, keys.Advice(stream, "streams", n.known))
		}
		for _, warning := range keys.Unknown(entries[stream], keys.Of[conditions]()) {
			warn(fmt.Sprintf("stream %q: %s", stream, warning))
		}
		parsed, err := parseConditions(entries[stream])
		if err != nil {
			return nil, fmt.Errorf("stream %q: %w", stream, err)
		}
		if at := slices.IndexFunc(rules, func(r rule) bool { return r.conditions == parsed }); at >= 0 {
			return nil, fmt.Errorf("streams %q and %q have the same conditions, so one would get no message", rules[at].stream, stream)
		}
		rules = append(rules, rule{stream, parsed})
	}
	for _, stream := range n.known {
		if _, listed := entries[stream]; !listed && stream != n.rest {
			return nil, fmt.Errorf("streams has no entry for %q, so that stream would get no message", stream)
		}
	}
	slices.SortStableFunc(rules, func(a, b rule) int {
		return cmp.Or(cmp.Compare(b.count(), a.count()), slices.Compare(a.Topic.Breadth(), b.Topic.Breadth()))
	})
	return rules, nil
}

func parseConditions(entry map[string]any) (c conditions, err error) {
	if err := rulemaps.Map2Struct(entry, &c); err != nil {
		return c, err
	}
	if c.count() == 0 {
		return c, errors.New("it needs a topic, from or type")
	}
	return c, c.Topic.Validate()
}
