package engine

import (
	"encoding"

	"github.com/rulego/streamsql/functions"

	"github.com/weirsql/weir/engine/internal/aggregate"
	"github.com/weirsql/weir/engine/internal/plan"
)

// Function describes a name that SQL can call.
type Function struct {
	Name string
	// Kind is "scalar", "aggregate", "analytic", "pattern" or "window".
	Kind string
	// Usage shows a call, such as "round(x [, decimals])".
	Usage       string
	Description string
}

// Functions returns the built-in functions and those registered so far, sorted by name.
func Functions() []Function { return describeFunctions(plan.Functions()) }

// DialectFunctions returns the functions that a dialect has as its own, sorted by name. A query can also call those of [Functions] that have other names.
func DialectFunctions(dialect Dialect) []Function {
	if dialect == DialectEKuiper {
		return describeFunctions(plan.EKuiperFunctions())
	}
	return Functions()
}

func describeFunctions(functions []plan.Function) (all []Function) {
	for _, f := range functions {
		all = append(all, Function{f.Name, f.Kind, f.Name + "(" + f.Arguments + ")", f.Description})
	}
	return all
}

// MergeableAggregate is an aggregate of your own that runs in constant state.
//
// An aggregate that implements only [functions.AggregatorFunction] works in
// every window too, but Weir then keeps the group's values, and feeds them to a
// new instance for each result.
type MergeableAggregate interface {
	functions.AggregatorFunction
	// Merge adds the values of other, which came from the same New. It must neither change nor keep other.
	Merge(other functions.AggregatorFunction)
	// These save and restore an instance for snapshots.
	encoding.BinaryMarshaler
	encoding.BinaryUnmarshaler
}

var _ MergeableAggregate = aggregate.Mergeable(nil)
