package live

import (
	"bytes"
	"slices"

	"github.com/weirsql/weir/engine/internal/flow"
	"github.com/weirsql/weir/engine/internal/jsonrow"
	"github.com/weirsql/weir/engine/internal/value"
)

// OpColumn is the column that says what a change does, and Upsert and Delete are its values.
const (
	OpColumn = "_op"
	Upsert   = "upsert"
	Delete   = "delete"
)

// Renderer writes the rows of a table as JSON. It leaves out a field named _op, which only a change may have.
type Renderer struct {
	layout *flow.Layout
	// masked is set if fields are spread. It has room for the columns, and for one that takes the place of such a field.
	masked []value.Value
}

// NewRenderer returns the one for rows with these columns.
func NewRenderer(columns []flow.Column) *Renderer {
	r := &Renderer{layout: flow.NewLayout(columns)}
	if r.layout.Spreads() {
		r.layout = flow.NewLayout(slices.Concat(columns, []flow.Column{{Name: OpColumn, Role: flow.Element}}))
		r.masked = make([]value.Value, len(columns)+1)
	}
	return r
}

// Append appends a row as an object.
func (r *Renderer) Append(dst []byte, json *jsonrow.Writer, values []value.Value) []byte {
	if r.masked == nil {
		return r.layout.Append(dst, json, values)
	}
	copy(r.masked[:len(r.masked)-1], values)
	dst = bytes.TrimSuffix(r.layout.Append(dst, json, r.masked), []byte(`"`+OpColumn+`":null}`))
	return jsonrow.CloseList(dst, '}')
}

// markChange adds the column _op to the object that dst ends with, which has this length.
func markChange(dst []byte, length int, op string) []byte {
	dst = dst[:len(dst)-1]
	if length > len("{}") {
		dst = append(dst, ',')
	}
	return append(append(append(dst, `"`+OpColumn+`":"`...), op...), `"}`...)
}

// appender is the last operator where rows are only added to the table, which it therefore need not hold.
type appender struct {
	flow.Operator
	*Renderer
	ctx    *flow.Context
	buffer []byte
}

// NewAppender returns an output that gives each row as an upsert.
func NewAppender(ctx *flow.Context, columns []flow.Column) flow.Operator {
	return &appender{Operator: flow.NewOutput(ctx, nil), Renderer: NewRenderer(columns), ctx: ctx}
}

func (o *appender) Row(row *flow.Row) flow.Outcome {
	object := o.Append(o.buffer, &o.ctx.Env.JSON, row.Values)
	result := markChange(object, len(object), Upsert)
	o.buffer = value.Recycle(result)
	o.ctx.Emit(result)
	return flow.Use()
}
