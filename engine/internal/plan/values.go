package plan

import (
	"github.com/weirsql/weir/engine/internal/eval"
	"github.com/weirsql/weir/engine/internal/flow"
	"github.com/weirsql/weir/engine/internal/join"
	"github.com/weirsql/weir/engine/internal/syntax"
	"github.com/weirsql/weir/engine/internal/value"
)

// valuesName stands where a stream or a table would have its name.
const valuesName = "VALUES"

// valuesOf returns the VALUES that a source is, itself or through a common table expression, or nil.
func (b *block) valuesOf(source syntax.Source) *syntax.Values {
	if c := b.around.named[source.Name]; c != nil {
		return c.query.Values()
	}
	return source.Query.Values()
}

// evaluate returns each row as a JSON object.
func (b *block) evaluate(values *syntax.Values) *join.Packed {
	var binder eval.Binder
	binder.Resolve = func(e syntax.Expr) eval.Func {
		call, isCall := e.(*syntax.Call)
		if _, isPath := fieldPath(e); isPath || isCall && (isAggregate(call) || len(call.Args) == 0 && isUnsteady(call.Name)) {
			syntax.RefuseWithHint(e.Pos(), "text goes in single quotes", "VALUES takes constants")
		}
		if isCall {
			return bindScalar(call, binder, nil)
		}
		return nil
	}
	var columns []flow.Column
	for _, name := range values.Columns {
		columns = append(columns, flow.Column{Name: name, Role: flow.Named})
	}
	layout, rows, env := flow.NewLayout(columns), new(join.Packed), &eval.Env{Calendar: b.calendar(), Watchdog: b.Settings.Watchdog}
	size := 0
	for _, row := range values.Rows {
		env.Arena.Reset()
		object := eval.Apply(binder.BindAll(row), false, layout.Object)(env)
		if err := env.TakeErr(); err != nil {
			syntax.Refuse(row[0].Pos(), "this row cannot be computed: %v", err)
		}
		size += object.Size()
		if size > value.MaxBytes {
			syntax.Refuse(row[0].Pos(), "the rows of VALUES pass the limit of %d MiB", value.MaxBytes>>20)
		}
		rows.Add(value.Bytes(object.Text()))
		b.spell("values %s", object.Text())
	}
	return rows
}
