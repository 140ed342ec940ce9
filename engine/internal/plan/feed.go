package plan

import (
	"slices"
	"time"

	"github.com/weirsql/weir/engine/internal/flow"
	"github.com/weirsql/weir/engine/internal/syntax"
)

// feed is a part of the plan that gives rows.
type feed struct {
	node *Node
	// inputs are the streams that its time comes from.
	inputs []*Input
	// revised is the option that lets it emit a result again, if there is one.
	revised *setting
	// grouped is set when its rows come from a window, and matched when they come from a pattern.
	grouped, matched bool
	// scattered is set when its rows come from an outer join, whose unmatched rows follow later ones.
	scattered bool
	// afterTimeWindow is set when its rows have passed one.
	afterTimeWindow bool
	// recomputed is set when its rows have a time that a subquery has computed.
	recomputed bool
	// remembers is set when an operator may keep a row that a later one does not.
	remembers bool
	// keyed names the key columns of rows that come from keys with watermarks of their own, and is nil for any others.
	keyed []string
	// followers are set once an operator waits for its watermark. See match.Spec.Followed.
	followers []*bool
	origins   []origin
}

// then adds an operator, and returns its node.
func (f *feed) then(verb, detail string, start func(*flow.Context, flow.Operator) flow.Operator) *Node {
	f.node = &Node{Verb: verb, Detail: detail, From: []*Node{f.node}, Start: func(ctx *flow.Context, next flow.Operator) []flow.Operator {
		return []flow.Operator{start(ctx, next)}
	}}
	return f.node
}

func merge(node *Node, feeds ...feed) feed {
	merged := feed{node: node}
	for _, f := range feeds {
		node.From, merged.inputs = append(node.From, f.node), append(merged.inputs, f.inputs...)
		merged.grouped, merged.followers = merged.grouped || f.grouped, append(merged.followers, f.followers...)
		merged.scattered = merged.scattered || f.scattered
		merged.origins = append(merged.origins, f.origins...)
		merged.remembers = merged.remembers || f.remembers
		if f.keyed != nil {
			merged.keyed = append(slices.Clone(f.keyed), merged.keyed...)
		}
		merged.matched = merged.matched || f.matched
		if f.revised != nil {
			merged.revised = f.revised
		}
	}
	return merged
}

func (f *feed) onEventTime() bool { return f.inputs[0].Timing.Timestamp != nil }

// await is called for each operator that follows the feed's watermark. One that fires by it passes fires.
func (p *planner) await(f *feed, at syntax.Span, fires bool) {
	p.Timed = true
	for _, followed := range f.followers {
		*followed = true
	}
	for _, input := range f.inputs {
		if (input.Timing.Timestamp != nil) != f.onEventTime() {
			syntax.RefuseWithHint(at, "give every stream a TIMESTAMP, or none", "this mixes streams on event time and on arrival time")
		}
		if f.onEventTime() {
			input.options.heed(optionDisorder)
		}
		// Arrival time moves on in silence too, which is all that IDLETIMEOUT asks.
		if f.onEventTime() || fires {
			input.options.heed(optionIdle)
		}
		input.isMeasured = true
		if len(f.inputs) > len(input.partners) {
			input.partners = slices.Clone(f.inputs)
		}
	}
}

// requireFinal refuses to count or join results that a later one may replace.
func (f *feed) requireFinal(consumer string) {
	if f.revised != nil {
		hint := map[string]string{optionLateness: "use MAXOUTOFORDERNESS instead", optionEvery: "set it for the last window alone, or remove it"}[f.revised.Name]
		syntax.RefuseWithHint(f.revised.Span, hint, "with %s a window emits a group again, so the %s that reads it would take that group twice", f.revised.Name, consumer)
	}
}

// idleness is read when the pipeline starts, because a later join may still give the inputs their default disorder.
func idleness(inputs []*Input, ttl time.Duration) flow.Idleness {
	result := flow.Idleness{TTL: ttl}
	for _, input := range inputs {
		result.Disorder, result.Grace = max(result.Disorder, input.Timing.Disorder), max(result.Grace, input.Timing.Grace)
		result.OnArrival = input.Timing.Timestamp == nil
	}
	return result
}

func describeForgetting(ttl time.Duration) string {
	if ttl == 0 {
		return "kept for ever (STATETTL bounds that)"
	}
	return "forgotten after " + syntax.FormatDuration(ttl) + " idle"
}

// streamName returns the name of the stream that the rows come from, or of the first if there are several.
func (f *feed) streamName() string {
	node := f.node
	for node.Input == nil {
		node = node.From[0]
	}
	return node.Input.Name
}
