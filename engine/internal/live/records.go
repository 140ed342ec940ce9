package live

import (
	"iter"

	"github.com/weirsql/weir/engine/internal/eval"
	"github.com/weirsql/weir/engine/internal/flow"
	"github.com/weirsql/weir/engine/internal/state"
	"github.com/weirsql/weir/engine/internal/typed"
	"github.com/weirsql/weir/engine/internal/value"
)

// Numbering is one of the ways to number rows in order. It is also the number's place in Env.Analytic.
type Numbering int

// The numberings.
const (
	RowNumber Numbering = iota
	Rank
	DenseRank
	Numberings
)

// NumberingNames has the function of each.
var NumberingNames = [Numberings]string{"row_number", "rank", "dense_rank"}

// NoLimit is the Limit of a ranking that keeps every row.
const NoLimit = 1<<31 - 1

// Ranking describes an operator that orders the rows of each partition, and keeps the first.
type Ranking struct {
	Partition []eval.Func
	// OrderBy gives the values that Order compares. Rows that tie go by arrival, the oldest first unless NewestFirst.
	OrderBy     []eval.Func
	Order       []flow.SortKey
	NewestFirst bool
	// The table has the rows whose number, as LimitBy counts, is at most Limit.
	Limit   int32
	LimitBy Numbering
	// IsRead says which numbers the query reads.
	IsRead [Numberings]bool
	// Parts has one for each of a row's values, all of which are stored.
	Parts    []*typed.Part
	Idleness flow.Idleness
	// Deletes is set for a changelog. It reports whether the row removes that of its key.
	Deletes func(*eval.Env) bool
}

// KeepsOne reports whether each partition has one row at most.
func (r *Ranking) KeepsOne() bool { return r.Limit == 1 && r.LimitBy == RowNumber }

// records encodes the rows of a Ranking. A record is the values of OrderBy, the row's number in order of arrival, and its values.
type records struct {
	spec *Ranking
	env  *eval.Env
	// order is that of the spec, and then arrival.
	order    []flow.SortKey
	arrivals int64
	coverage flow.Coverage
	// record is that of the row last read.
	record  []byte
	out     flow.Row
	numbers [Numberings]value.Value
}

func newRecords(ctx *flow.Context, next flow.Operator, spec *Ranking) (*records, flow.Outlet) {
	var columns []flow.Column
	for _, part := range spec.Parts {
		columns = append(columns, flow.Column{Name: part.Name})
	}
	r := &records{spec: spec, env: &ctx.Env, coverage: flow.Coverage{Parts: spec.Parts}}
	r.order = append(append(r.order, spec.Order...), flow.SortKey{Descending: spec.NewestFirst})
	return r, flow.Outlet{Operator: next, Ctx: ctx, Layout: flow.NewLayout(columns)}
}

// encode sets record from the row in env, which has this number in order of arrival.
func (r *records) encode(arrival int64) {
	values := r.env.Row
	r.record = value.Recycle(r.record)
	for _, key := range r.spec.OrderBy {
		r.record = state.AppendValue(r.record, key(r.env))
	}
	r.record = state.AppendValues(state.AppendValue(r.record, value.Int(arrival)), values)
}

// arrive counts the row last read.
func (r *records) arrive(ctx *flow.Context) {
	r.arrivals++
	if ctx.HasUnknown() {
		r.coverage.Note(ctx, r.arrivals)
	}
}

func (r *records) compare(a, b []byte) int { return flow.CompareStored(r.order, a, b) }

func (r *records) ties(a, b []byte) bool { return flow.CompareStored(r.spec.Order, a, b) == 0 }

// split returns a record's number in order of arrival, and its values.
func (r *records) split(record []byte) (arrival int64, values []byte) {
	for range r.spec.Order {
		_, record = state.NextValue(record)
	}
	v, values := state.NextValue(record)
	return v.Int(), values
}

// send passes a record on, with the numbers that have been set.
func (r *records) send(out flow.Outlet, record []byte) {
	arrival, values := r.split(record)
	r.coverage.Mark(out.Ctx, arrival)
	r.out.Values, r.env.Analytic = state.Values(r.out.Values[:0], values), r.numbers[:]
	out.Emit(&r.out)
}

func (r *records) transfer(a *state.Archive) {
	r.coverage.Transfer(a, len(r.spec.Parts), flow.ColumnVersion)
	a.Int(&r.arrivals)
}

// inherit follows an edit, and returns what gives a former record the new query's values.
func (r *records) inherit(former *records, sources typed.Sources) (rewrite func([]byte) []byte) {
	r.arrivals = former.arrivals
	r.coverage.Inherit(&former.coverage, sources, former.arrivals)
	rewriter := flow.NewRewriter(r.env, former.spec.Parts, r.spec.Parts, sources)
	return func(record []byte) []byte {
		_, values := r.split(record)
		r.out.Values = state.Values(r.out.Values[:0], values)
		r.record = append(r.record[:0], record[:len(record)-len(values)]...)
		r.record = state.AppendValues(r.record, rewriter.Rewrite(r.out.Values))
		return Store(record, r.record)
	}
}

func (r *records) addIncomplete(set map[*typed.Part]bool, all iter.Seq[[]byte]) {
	r.coverage.AddIncomplete(set, func(yield func(int64) bool) {
		for record := range all {
			if arrival, _ := r.split(record); !yield(arrival) {
				return
			}
		}
	})
}

// recordBytes returns what a record is charged, with the room that the allocator adds.
func recordBytes(record []byte) int {
	const sizeClass = 16
	return (len(record) + sizeClass - 1) / sizeClass * sizeClass
}
