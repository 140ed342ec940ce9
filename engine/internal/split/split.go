// Package split finds how the rows of a plan can be dealt among key groups, each with state of its own.
//
// It leaves the plan as it is, and names the nodes whose rows pass an exchange. All that comes before a
// stream's first exchange keeps no state, and runs where the stream is read. The rest runs in each key group.
package split

import (
	"github.com/weirsql/weir/engine/internal/eval"
	"github.com/weirsql/weir/engine/internal/flow"
	"github.com/weirsql/weir/engine/internal/logical"
	"github.com/weirsql/weir/engine/internal/value"
)

// Plan lists the exchanges of a query. One with no state has none.
type Plan struct {
	// Exchanges come after those that feed them.
	Exchanges []*Exchange
	// InOnePlace is set if the first key group gives all the results.
	InOnePlace bool
}

// Route says to which key groups an exchange sends a row.
type Route uint8

const (
	// ByKey sends it to the group of its key or, if there are no keys, to the first.
	ByKey Route = iota
	// Stay keeps it in the group where it was read.
	Stay
	// Everywhere sends it to each group.
	Everywhere
)

// Order says how the rows that several key groups have given are put together.
type Order uint8

const (
	// AsTheyCome passes each row on at once.
	AsTheyCome Order = iota
	// ByTime holds each row until every group's watermark has reached it.
	ByTime
	// ByWindow is ByTime for the results of windows, and ends a window after the rows of each time.
	ByWindow
	// EachAWindow is ByTime for results that are each a window of their own, as those of sessions are.
	EachAWindow
)

// Exchange carries the rows of one node between key groups.
type Exchange struct {
	// Number is its index in the plan.
	Number   int
	From, To *logical.Node
	Route    Route
	Keys     []Key
	// Scan is set for a stream's first exchange, and Timing is then that of its rows.
	Scan   *logical.Node
	Timing flow.Timing
	Order  Order
	// Partial is set where From is a window that runs in two steps. It is the first step, whose accumulators the receiver merges.
	Partial *logical.Node
	// HasAnalytic, HasElement and HasSet say what a row carries beside its values: Env.Analytic, Env.Element and Env.GroupingSet.
	HasAnalytic, HasElement, HasSet bool
	// Memos are those that are open where the row leaves.
	Memos []*logical.Memos
	// Source is the node that gave the row's values their places.
	Source *logical.Node

	domain *domain
	reads  map[*column]Key
}

// Key is one of the values that decide a row's key group.
type Key struct {
	Read eval.Func
	Text string
	// Equate is set for the key of a join. It gives the same for any two values that the join can find equal.
	Equate func(value.Value) value.Value
}

// IsFirst reports whether the rows come from where their stream is read.
func (x *Exchange) IsFirst() bool { return x.Scan != nil }

// IsDated reports whether the rows of a first exchange bring a time by which they can be merged.
func (x *Exchange) IsDated() bool {
	return x.IsFirst() && x.Timing.Timestamp != nil && !x.Timing.Superseded
}

// Refusal says why a query cannot be split.
type Refusal struct{ Cause string }

func (r *Refusal) Error() string { return r.Cause }

// Find returns the exchanges of a plan.
func Find(root *logical.Node) (*Plan, *Refusal) {
	p := new(planner)
	results := p.place(root)
	if p.refusal != nil {
		return nil, p.refusal
	}
	for _, x := range p.exchanges {
		x.settleKeys()
	}
	return &Plan{Exchanges: p.exchanges, InOnePlace: results.domain != nil && len(results.domain.columns) == 0}, nil
}
