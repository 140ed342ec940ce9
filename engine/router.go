package engine

import (
	"errors"
	"fmt"
	"strings"

	"github.com/weirsql/weir/engine/internal/eval"
	"github.com/weirsql/weir/engine/internal/flow"
	"github.com/weirsql/weir/engine/internal/value"
)

// router finds the inputs that read a row's stream.
type router struct {
	query  *Query
	byName map[string][]*input
	// only holds the inputs of a query of one stream, whose name does not matter.
	only []*input
	// sole holds the inputs that are the only one to read their stream, if they are few.
	sole []*input
	// isOneStream is set if byName has one name.
	isOneStream bool
	// isDirected is set in a key group, which sets only for each row.
	isDirected bool
	// These read the field that names a row's stream.
	decoder decoder
	slots   []value.Value
	// mostSlots is how many the inputs of one stream have, at most.
	mostSlots int
}

func newRouter(query *Query, inputs []*input) router {
	r := router{query: query, byName: map[string][]*input{}}
	for _, in := range inputs {
		in.query = query
		if in.Rows == nil {
			for _, earlier := range r.byName[in.Name] {
				in.offset += len(earlier.slots)
			}
			r.mostSlots = max(r.mostSlots, in.offset+len(in.slots))
			r.byName[in.Name] = append(r.byName[in.Name], in)
		}
	}
	for _, name := range query.streamTables {
		if r.byName[name] == nil {
			r.byName[name] = []*input{} // the query does not join it, which filters its rows
		}
	}
	if streams := query.plan.Streams(); len(streams) == 1 {
		r.only = r.byName[streams[0]]
	}
	r.isOneStream = len(r.byName) == 1
	const fewEnoughToCompare = 8
	for _, in := range inputs {
		if in.Rows == nil && len(r.byName[in.Name]) == 1 && len(r.byName) <= fewEnoughToCompare {
			r.sole = append(r.sole, in)
		}
	}
	if query.streamShape != nil {
		r.decoder, r.slots = newDecoder(query.streamShape), make([]value.Value, query.streamShape.Slots())
	}
	return r
}

// isDecided reports whether the next row goes to only, whatever it holds.
func (r *router) isDecided() bool { return r.isOneStream || r.isDirected }

// soleInput returns the one input that reads a row, if that is plain without a look at its fields. Otherwise it returns nil.
func (r *router) soleInput(row *Row) *input {
	for _, in := range r.sole {
		if r.isOneStream || in.Name == row.Stream {
			return in
		}
	}
	return nil
}

func (r *router) route(row *Row, env *eval.Env) ([]*input, *flow.Rejection) {
	if r.isDecided() {
		return r.only, nil
	}
	name := row.Stream
	if name == "" && r.slots != nil {
		if rejection := decode(row, &r.decoder, r.slots, env); rejection != nil {
			return nil, rejection
		}
		if v := r.query.streamField(env); !v.IsNull() {
			name = env.Text(v)
		}
	}
	if inputs := r.byName[name]; inputs != nil {
		return inputs, nil
	}
	if r.only != nil {
		return r.only, nil
	}
	if len(r.byName) == 0 {
		return nil, flow.Reject(flow.UnknownStream, errors.New("the query reads only VALUES, and no stream"))
	}
	problem := "the row does not say which stream it belongs to"
	if name != "" {
		problem = "the row belongs to the stream " + value.Text(name).Describe()
	} else if r.slots != nil {
		problem += " in its field " + r.query.streamPath
	}
	return nil, flow.Reject(flow.UnknownStream, fmt.Errorf("%s, and the query reads %s", problem, strings.Join(r.query.Streams(), ", ")))
}
