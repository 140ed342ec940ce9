package flow

import (
	"slices"

	"github.com/weirsql/weir/engine/internal/eval"
	"github.com/weirsql/weir/engine/internal/jsonrow"
	"github.com/weirsql/weir/engine/internal/syntax"
	"github.com/weirsql/weir/engine/internal/value"
)

// Role says how a column appears in a result. Where names collide at run time, the later role wins.
type Role int

const (
	// Added is a column that the query did not ask for.
	Added Role = iota
	// Star is an object whose fields are spread.
	Star
	// Named is an ordinary column.
	Named
	// Optional is a column that is left out where it is absent.
	Optional
	// Element is a column of unnest: spread if it is an object, and named otherwise.
	Element
)

// Column is one column of a result.
type Column struct {
	Name string
	Role Role
	// Omit says when a Named column is left out.
	Omit syntax.Omission
	// Marking is set for all the columns of a query that marks its floats.
	Marking *syntax.Marking
}

func (c *Column) omits(v value.Value) bool {
	return c.Omit == syntax.OmitAlways || v.IsNull() && (c.Omit == syntax.OmitNull || c.Omit == syntax.OmitMissing && !v.IsFound())
}

// Layout writes rows as JSON objects.
type Layout struct {
	columns []Column
	keys    []string // each name as JSON, with its colon
	names   jsonrow.Names
	spreads bool
	// omits is set if a column may be left out, and hides if one always is.
	omits, hides bool
}

// NewLayout returns the layout of rows that start with these columns, whose names differ.
func NewLayout(columns []Column) *Layout {
	l := &Layout{columns: columns}
	var names []string
	for _, column := range columns {
		names = append(names, column.Name)
		l.keys = append(l.keys, string(jsonrow.AppendText(nil, column.Name))+":")
	}
	l.names = jsonrow.NewNames(names)
	l.spreads = slices.ContainsFunc(columns, func(c Column) bool { return c.Role != Added && c.Role != Named })
	l.omits = slices.ContainsFunc(columns, func(c Column) bool { return c.Omit != syntax.OmitNever })
	l.hides = slices.ContainsFunc(columns, func(c Column) bool { return c.Omit == syntax.OmitAlways })
	return l
}

// Columns returns those that the layout was made of.
func (l *Layout) Columns() []Column { return l.columns }

// Spreads reports whether the names of a result depend on the row.
func (l *Layout) Spreads() bool { return l.spreads }

// Append appends values as one object.
func (l *Layout) Append(dst []byte, json *jsonrow.Writer, values []value.Value) []byte {
	if !l.spreads && !json.MarksFloats && (!l.omits || !l.hides && !slices.ContainsFunc(values, value.Value.IsNull)) {
		return json.AppendObject(dst, l.names, values)
	}
	dst = append(dst, '{')
	if !l.spreads {
		for i, key := range l.keys {
			if !l.columns[i].omits(values[i]) {
				dst = append(json.Append(append(dst, key...), values[i]), ',')
			}
		}
		return jsonrow.CloseList(dst, '}')
	}
	for i, column := range l.columns {
		if v := values[i]; v.Kind() == value.KindObject && (column.Role == Star || column.Role == Element) {
			dst = json.Spread(dst, v, int(column.Role))
		} else if column.Role != Star && (column.Role != Optional || !v.IsAbsent()) && !column.omits(v) { // a Star is NULL for the missing side of an outer join
			dst = json.Put(dst, l.keys[i], v, int(column.Role))
		}
	}
	return json.Close(dst)
}

// IsEmpty reports whether values give an object with no members.
func (l *Layout) IsEmpty(values []value.Value) bool {
	for i, column := range l.columns {
		switch v := values[i]; {
		case column.Role == Optional && v.IsAbsent():
		case column.Role == Star && (v.IsNull() || v.Text() == "{}"):
		default:
			return false
		}
	}
	return true
}

// Object returns values as one object, in the arena.
func (l *Layout) Object(env *eval.Env, values []value.Value) value.Value {
	mark := env.Arena.Mark()
	env.Arena.Buf = l.Append(env.Arena.Buf, &env.JSON, values)
	return value.Object(env.Arena.Since(mark))
}

type output struct {
	ctx    *Context
	layout *Layout
	buffer []byte
}

// NewOutput returns the last operator of a pipeline, which emits each row as JSON.
func NewOutput(ctx *Context, layout *Layout) Operator {
	if layout != nil && layout.marksFloats() {
		return newMarkedOutput(ctx, layout)
	}
	return &output{ctx: ctx, layout: layout}
}

func (o *output) Row(row *Row) Outcome {
	result := o.layout.Append(o.buffer, &o.ctx.Env.JSON, row.Values)
	o.buffer = value.Recycle(result)
	o.ctx.Emit(result)
	return Use()
}

func (o *output) Signal(signal Signal) {
	if signal.Kind == WindowEnd {
		o.ctx.EndWindow()
	}
}

func (*output) Due() int64 { return Never }
