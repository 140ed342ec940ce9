package flow

import (
	"slices"

	"github.com/weirsql/weir/engine/internal/jsonrow"
	"github.com/weirsql/weir/engine/internal/syntax"
	"github.com/weirsql/weir/engine/internal/value"
	"github.com/weirsql/weir/internal/rawjson"
)

// markedOutput is an output that writes each whole float as 21.0.
type markedOutput struct {
	output
	json   jsonrow.Writer
	values []value.Value
	// compounds holds the arrays and objects of one row, with their floats marked.
	compounds []byte
}

func (l *Layout) marksFloats() bool {
	return slices.ContainsFunc(l.columns, func(c Column) bool { return c.Marking != nil })
}

func newMarkedOutput(ctx *Context, layout *Layout) *markedOutput {
	return &markedOutput{output: output{ctx: ctx, layout: layout}, json: jsonrow.Writer{MarksFloats: true}}
}

func (o *markedOutput) Row(row *Row) Outcome {
	o.values = append(o.values[:0], row.Values[:len(o.layout.columns)]...)
	for i, v := range o.values {
		marking := o.layout.columns[i].Marking
		if !v.IsCompound() || marking == nil {
			continue
		}
		start := len(o.compounds)
		o.compounds = appendMarked(o.compounds, value.Bytes(v.Text()), marking.Type, marking.Floats)
		o.values[i] = value.Object(value.View(o.compounds[start:]))
		if v.Kind() == value.KindArray {
			o.values[i] = value.Array(o.values[i].Text())
		}
	}
	result := o.layout.Append(o.buffer, &o.json, o.values)
	o.buffer, o.compounds = value.Recycle(result), value.Recycle(o.compounds)
	clear(o.values)
	o.ctx.Emit(result)
	return Use()
}

// appendMarked appends JSON with the marks that its type, which may be nil, asks for. floats is for the numbers that have none.
func appendMarked(dst, text []byte, t *syntax.DeclaredType, floats bool) []byte {
	switch {
	case t != nil && t.Element != nil && text[0] == '[':
		dst = append(dst, '[')
		for element := range rawjson.Elements(text) {
			dst = append(appendMarked(dst, element, t.Element, floats), ',')
		}
		return jsonrow.CloseList(dst, ']')
	case t != nil && len(t.Fields) > 0 && text[0] == '{':
		dst = append(dst, '{')
		for member := range rawjson.RawMembers(text) {
			var memberType *syntax.DeclaredType
			if field := syntax.FieldNamed(t.Fields, value.View(member.Name)); field != nil {
				memberType = &field.Type
			}
			dst = append(append(dst, member.Quoted...), ':')
			dst = append(appendMarked(dst, member.Value, memberType, floats), ',')
		}
		return jsonrow.CloseList(dst, '}')
	case t != nil && t.Name == "bigint":
		return append(dst, text...)
	case floats || t != nil && t.Name == "float":
		return rawjson.AppendAsFloats(dst, text)
	default:
		return append(dst, text...)
	}
}
