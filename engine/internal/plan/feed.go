package plan

import (
	"cmp"
	"slices"
	"time"

	"github.com/weirsql/weir/engine/internal/flow"
	"github.com/weirsql/weir/engine/internal/logical"
	"github.com/weirsql/weir/engine/internal/syntax"
)

// feed is a part of the plan that gives rows.
type feed struct {
	node *logical.Node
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
	windows   windowing

	// live is where its rows became a live table, or nil. unbounded is a join with no bound on time that they have passed, or nil.
	live, unbounded *syntax.Span
	// keys may be nil. Their terms are those of the SELECT at work.
	keys func() []key
}

// windowing says whether a feed's rows are those of windows, each of which has one time.
type windowing uint8

const (
	noWindows windowing = iota
	// wholeWindows come one after another, each with its end. The rows of mixedWindows have passed a join or a union.
	wholeWindows
	mixedWindows
)

// then adds an operator, and returns its node.
func (f *feed) then(op logical.Op) *logical.Node {
	f.node = &logical.Node{Op: op, From: []*logical.Node{f.node}}
	return f.node
}

func merge(op logical.Op, feeds ...feed) feed {
	node := &logical.Node{Op: op}
	merged := feed{node: node, windows: mixedWindows}
	for _, f := range feeds {
		node.From, merged.inputs = append(node.From, f.node), append(merged.inputs, f.inputs...)
		merged.grouped, merged.followers = merged.grouped || f.grouped, append(merged.followers, f.followers...)
		merged.scattered = merged.scattered || f.scattered
		merged.origins = append(merged.origins, f.origins...)
		merged.remembers = merged.remembers || f.remembers
		if f.keyed != nil {
			merged.keyed = append(slices.Clone(f.keyed), merged.keyed...)
		}
		merged.live, merged.unbounded = cmp.Or(merged.live, f.live), cmp.Or(merged.unbounded, f.unbounded)
		if f.windows == noWindows {
			merged.windows = noWindows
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

// requireFinal refuses to give rows that may change, or that have no bound on their time, to an operator that goes by their order.
func (f *feed) requireFinal(consumer string) {
	const hint = "put it before this, or in a second node that takes this one's changes"
	switch {
	case f.live != nil:
		syntax.RefuseWithHint(*f.live, hint, "this makes a live table, whose rows can change, and the %s that reads it cannot take a row back", consumer)
	case f.unbounded != nil:
		syntax.RefuseWithHint(*f.unbounded, "bound the join with WITHIN, or "+hint, "this join has no bound on time, so the %s that reads it cannot know when it has all its rows", consumer)
	}
	f.requireOnce(consumer)
}

// requireOnce refuses to count or join results that a later one may replace.
func (f *feed) requireOnce(consumer string) {
	if f.revised != nil {
		hint := map[string]string{optionLateness: "use MAXOUTOFORDERNESS instead", optionEvery: "set it for the last window alone, or remove it"}[f.revised.Name]
		syntax.RefuseWithHint(f.revised.Span, hint, "with %s a window emits a group again, so the %s that reads it would take that group twice", f.revised.Name, consumer)
	}
}

// setIdleness completes it once the query is planned, because a later join may still give the inputs their default disorder.
func (p *planner) setIdleness(idleness *flow.Idleness, inputs []*Input, ttl time.Duration) {
	idleness.TTL = ttl
	p.finishing = append(p.finishing, func() {
		for _, input := range inputs {
			idleness.Disorder, idleness.Grace = max(idleness.Disorder, input.Timing.Disorder), max(idleness.Grace, input.Timing.Grace)
			idleness.OnArrival = input.Timing.Timestamp == nil
		}
	})
}

// redate adds an operator that gives the rows the time of an input, which stands for no stream.
func (b *block) redate(r *relation, input *Input, at syntax.Expr, redating flow.Redating) {
	op := &logical.Redate{Redating: redating, Time: b.checker(r).check(at)}
	r.then(op)
	b.finishing = append(b.finishing, func() { op.Timing = input.Timing })
}

// streamName returns the name of the stream that the rows come from, or of the first if there are several.
func (f *feed) streamName() string {
	node := f.node
	for node.Scan() == nil {
		node = node.From[0]
	}
	return node.Scan().Name
}
