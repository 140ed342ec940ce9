package flow

import (
	"slices"

	"github.com/weirsql/weir/engine/internal/eval"
	"github.com/weirsql/weir/engine/internal/typed"
	"github.com/weirsql/weir/engine/internal/value"
)

// Rewriter gives the stored rows of an operator the columns of an edited query.
type Rewriter struct {
	env *eval.Env
	// reads has a nil for each column that is new.
	reads []eval.Func
	// inPlace counts the columns, from the first, that stay as they were.
	inPlace int
	values  []value.Value
}

// NewRewriter takes what a row held, and what it is to hold.
func NewRewriter(env *eval.Env, former, columns []*typed.Part, sources typed.Sources) *Rewriter {
	places := map[*typed.Part]int{}
	for i, part := range slices.Backward(former) {
		places[part] = i
	}
	r := &Rewriter{env: env, reads: make([]eval.Func, len(columns))}
	for i, column := range columns {
		source := sources[column]
		place, isStored := places[source.Part]
		if isStored {
			r.reads[i] = eval.Members(eval.Slot(place), source.Path)
		}
		if isStored && place == i && r.inPlace == i && len(source.Path) == 0 {
			r.inPlace++
		}
	}
	return r
}

// LeavesAlone reports whether a row of so many columns stays as it is.
func (r *Rewriter) LeavesAlone(columns int) bool {
	return r.inPlace == columns && len(r.reads) == columns
}

// Rewrite returns a row's new columns, which borrow from its former ones and are valid until the next call.
func (r *Rewriter) Rewrite(former []value.Value) []value.Value {
	r.env.Arena.Reset()
	r.env.Row, r.values = former, r.values[:0]
	for _, read := range r.reads {
		v := value.Null
		if read != nil {
			v = read(r.env)
		}
		r.values = append(r.values, v)
	}
	return r.values
}
