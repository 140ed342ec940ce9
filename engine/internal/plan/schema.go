package plan

import (
	"fmt"
	"strings"

	"github.com/weirsql/weir/engine/internal/dialect"
	"github.com/weirsql/weir/engine/internal/jsonrow"
	"github.com/weirsql/weir/engine/internal/syntax"
	"github.com/weirsql/weir/engine/internal/typed"
	"github.com/weirsql/weir/engine/internal/value"
)

// decodedAs is newDecoded for an entry of FROM, whose rows may have types.
func (b *block) decodedAs(name string, typing *syntax.Typing) *decoded {
	d := b.newDecoded(name)
	if typing == nil {
		return d
	}
	d.typing = typing
	schema := jsonrow.Schema{
		Row: rowType(syntax.DeclaredType{Name: "struct", Fields: typing.Fields}), Floats: typing.Floats, Checks: typing.Checks, Validates: typing.Validates,
		Calendar: value.Calendar{Zone: b.calendar().Zone},
	}
	schema.Calendar.Layout, _ = value.ParseLayout(typing.TimeFormat) // without one, the usual spellings of a time are read
	described := describeTyping(typing, typing.Fields)
	b.spell("typing %q", described)
	b.typeParentheses += strings.Count(described, "()")
	b.finishing = append(b.finishing, func() { d.shape.SetSchema(schema) })
	return d
}

// metaReader returns the ReadMeta of a scan. Where rows have types, so does their metadata.
func (d *decoded) metaReader() func(key, text string, arena *value.Arena) value.Value {
	if d.typing == nil {
		return nil
	}
	return dialect.MetaValue
}

func rowType(declared syntax.DeclaredType) *jsonrow.Type {
	t := &jsonrow.Type{Kind: jsonrow.KindNamed(strings.ToUpper(declared.Name))}
	if declared.Element != nil {
		t.Element = rowType(*declared.Element)
	}
	for _, field := range declared.Fields {
		member := rowType(field.Type)
		member.Default = field.Default
		t.AddField(field.Name, member)
	}
	return t
}

// typedMember returns the typed form of a path into a row that has types. Only the field that
// it starts with counts, so an edit that declares one more field keeps the state of the others.
func typedMember(row *typed.Expr, typing *syntax.Typing, names []string) *typed.Expr {
	fields := typing.Fields
	if len(names) > 0 {
		fields = nil
		if field := syntax.FieldNamed(typing.Fields, names[0]); field != nil {
			fields = []syntax.DeclaredField{*field}
		}
	}
	return (&typed.Expr{Op: "? AS " + describeTyping(typing, fields), Args: []*typed.Expr{row}}).Member(names)
}

func describeTyping(typing *syntax.Typing, fields []syntax.DeclaredField) string {
	var text strings.Builder
	fmt.Fprintf(&text, "%t %t %q", typing.Floats, typing.Validates, typing.TimeFormat)
	describeType(&text, syntax.DeclaredType{Fields: fields})
	return text.String()
}

func describeType(text *strings.Builder, t syntax.DeclaredType) {
	text.WriteString(t.Name + "(")
	if t.Element != nil {
		describeType(text, *t.Element)
	}
	for _, field := range t.Fields {
		fmt.Fprintf(text, "%q %q ", field.Name, field.Default.AppendScalar(nil))
		describeType(text, field.Type)
	}
	text.WriteString(")")
}
