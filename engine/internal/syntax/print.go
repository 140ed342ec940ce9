package syntax

import (
	"strings"

	"github.com/weirsql/weir/engine/internal/value"
)

// Format returns e in one canonical spelling, so that expressions which
// differ only in spacing, case or quoting give the same text. Snapshots carry
// a hash of this text: changing a spelling makes the stored ones foreign.
func Format(e Expr) string {
	var p printer
	p.expr(e)
	return p.String()
}

// FormatOperator is Format with ? in the place of each operand.
func FormatOperator(e Expr) string {
	p := printer{only: e}
	p.expr(e)
	return p.String()
}

// FormatList formats expressions with commas between them.
func FormatList(list []Expr) string {
	var p printer
	p.list(list)
	return p.String()
}

// FormatEach formats each expression of a list.
func FormatEach(list []Expr) []string {
	texts := make([]string, len(list))
	for i, e := range list {
		texts[i] = Format(e)
	}
	return texts
}

// FormatOrder formats the keys of an ORDER BY.
func FormatOrder(keys []SortKey) string { return formatOrder(keys, Format) }

// FormatDirections is FormatOrder with ? in the place of each expression.
func FormatDirections(keys []SortKey) string {
	return formatOrder(keys, func(Expr) string { return "?" })
}

func formatOrder(keys []SortKey, format func(Expr) string) string {
	parts := make([]string, len(keys))
	for i, key := range keys {
		parts[i] = format(key.Expr)
		if key.Descending {
			parts[i] += " DESC"
		}
		if key.NullsFirst && key.Descending {
			parts[i] += " NULLS FIRST"
		} else if !key.NullsFirst && !key.Descending {
			parts[i] += " NULLS LAST"
		}
	}
	return strings.Join(parts, ", ")
}

// FormatName returns a name, in backticks if it needs them.
func FormatName(name string) string {
	if key, isMeta := MetaKey(name); isMeta {
		return "meta(" + FormatName(key) + ")"
	}
	bare := name != "" && wordLength(name) == len(name) && !startsWithDigit(name)
	if word := (token{kind: tokenWord, text: name}); bare && !word.is(reserved...) && !word.is(clockWords...) {
		return name
	}
	return "`" + strings.ReplaceAll(name, "`", "``") + "`"
}

type printer struct {
	strings.Builder
	// only, if set, is the one expression that is printed in full.
	only Expr
}

// format returns what the printer would print for e.
func (p *printer) format(e Expr) string {
	apart := printer{only: p.only}
	apart.expr(e)
	return apart.String()
}

func (p *printer) text(parts ...string) {
	for _, part := range parts {
		p.WriteString(part)
	}
}

func (p *printer) list(list []Expr) {
	for i, e := range list {
		if i > 0 {
			p.text(", ")
		}
		p.expr(e)
	}
}

// operand prints before, then e, in parentheses if it has an operator. It prints nothing for nil.
func (p *printer) operand(before string, e Expr) {
	switch e.(type) {
	case nil:
	case *Unary, *Chain, *Comparison, *Is, *In, *InQuery, *Between, *Like:
		if p.only != nil {
			p.text(before, "?")
			return
		}
		p.text(before, "(")
		p.expr(e)
		p.text(")")
	default:
		p.text(before)
		p.expr(e)
	}
}

func (p *printer) expr(e Expr) {
	if p.only != nil && e != p.only {
		p.text("?")
		return
	}
	switch e := e.(type) {
	case *Literal:
		p.literal(e.Value)
	case *Interval:
		p.text("INTERVAL '", FormatDuration(e.Length), "'")
	case *Path:
		p.path(e)
	case *Array:
		p.text("[")
		p.list(e.Elements)
		p.text("]")
	case *Unary:
		p.operand(e.Op+" ", e.X)
	case *Chain:
		p.operand("", e.Terms[0])
		for i, op := range e.Ops {
			p.operand(" "+op+" ", e.Terms[i+1])
		}
	case *Comparison:
		p.operand("", e.X)
		p.operand(" "+e.Op+" ", e.Y)
	case *Is:
		p.operand("", e.X)
		p.text(" IS ")
		p.literal(e.Want)
	case *In:
		p.operand("", e.X)
		p.text(" IN (")
		p.list(e.List)
		p.text(")")
	case *InQuery:
		if e.X == nil {
			p.text("EXISTS ", e.Text)
			return
		}
		p.operand("", e.X)
		p.text(" IN ", e.Text)
	case *Between:
		p.operand("", e.X)
		p.operand(" BETWEEN ", e.Low)
		p.operand(" AND ", e.High)
	case *Like:
		p.like(e)
	case *Case:
		p.cases(e)
	case *Cast:
		if e.Try {
			p.text("try_")
		}
		p.call(&Call{Name: "cast", Args: e.Operands()})
	case *Call:
		p.call(e)
	case *Slice:
		if e.OfMembers {
			p.text("*")
			return
		}
		p.operand("", e.From)
		p.text(":")
		p.operand("", e.To)
	case *Edit:
		p.edit(e)
	case *Shared:
		p.operand("", e.X)
	case *Star:
		p.text("*")
	}
}

func (p *printer) literal(v value.Value) {
	switch v.Kind() {
	case value.KindText:
		p.text("'", strings.ReplaceAll(v.Text(), "'", "''"), "'")
	case value.KindNull, value.KindBool:
		p.text(strings.ToUpper(v.Describe()))
	default:
		p.text(v.Describe())
	}
}

func (p *printer) path(e *Path) {
	if e.Symbol != "" {
		p.text(FormatName(e.Symbol), ".")
	}
	p.operand("", e.Base)
	if e.Source != "" {
		p.text(FormatName(e.Source), ".")
	}
	if len(e.Steps) == 0 {
		p.text("*")
	}
	for i, step := range e.Steps {
		name, isKey := step.Key()
		switch {
		case !isKey:
			p.operand("[", step.Index)
			p.text("]")
		case i == 0 && e.Base == nil:
			p.text(FormatName(name))
		default:
			p.text(".", FormatName(name))
		}
	}
}

func (p *printer) edit(e *Edit) {
	p.expr(e.X)
	for _, name := range e.Except {
		p.text(" EXCEPT (", FormatName(name), ")")
	}
	for i, name := range e.Names {
		p.operand(" REPLACE (", e.Values[i])
		p.text(" AS ", FormatName(name), ")")
	}
}

func (p *printer) like(e *Like) {
	p.operand("", e.X)
	if e.IgnoreCase {
		p.operand(" ILIKE ", e.Pattern)
	} else {
		p.operand(" LIKE ", e.Pattern)
	}
	if e.Escape != "" {
		p.text(" ESCAPE ")
		p.literal(value.Text(e.Escape))
	}
}

func (p *printer) cases(e *Case) {
	p.text("CASE")
	p.operand(" ", e.Subject)
	for i, when := range e.When {
		p.operand(" WHEN ", when)
		p.operand(" THEN ", e.Then[i])
	}
	p.operand(" ELSE ", e.Else)
	p.text(" END")
}

func (p *printer) call(e *Call) {
	if e.Name == StandardSubstring {
		for i, arg := range e.Args {
			p.operand([]string{"substring(", " FROM ", " FOR "}[i], arg)
		}
		p.text(")")
		return
	}
	if e.View == Final {
		p.text("FINAL ")
	}
	p.text(e.Name, "(")
	if e.Distinct {
		p.text("DISTINCT ")
	}
	if e.StarOf != "" {
		p.text(FormatName(e.StarOf), ".")
	}
	if e.Star {
		p.text("*")
	}
	p.list(e.Args)
	if e.Filter != nil {
		p.text(") FILTER (WHERE ")
		p.expr(e.Filter)
	}
	p.text(")")
	if e.Over != nil {
		p.over(e.Over)
	}
}
