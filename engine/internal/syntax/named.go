package syntax

import (
	"cmp"
	"slices"
)

func (p *parser) atNamedWindows() bool {
	name := p.peek()
	return p.token.is("WINDOW") && (name.kind == tokenWord || name.kind == tokenQuotedName) && p.lex(name.End).is("AS")
}

// namedWindows reads what follows WINDOW. A definition may build on an earlier one.
func (p *parser) namedWindows() map[string]*Over {
	named := map[string]*Over{}
	for more := true; more; more = p.accept(",") {
		name := p.name("a window's name")
		if named[name] != nil {
			Refuse(p.previous.Span, "%s is defined twice", name)
		}
		p.expect("AS")
		definition := p.overParts()
		p.extend(definition, named)
		named[name] = definition
	}
	return named
}

// applyNamedWindows completes each OVER that names a window.
func (p *parser) applyNamedWindows(s *Select, named map[string]*Over) {
	if !p.namesWindows {
		return
	}
	s.Walk(func(e Expr) {
		if call, ok := e.(*Call); ok && call.Over != nil {
			p.extend(call.Over, named)
		}
	})
}

// extend gives an OVER the parts of the window that it names. They are parsed afresh, since the planner marks each use.
func (p *parser) extend(o *Over, named map[string]*Over) {
	for name := o.Base; name.Text != ""; {
		if named[name.Text] == nil {
			RefuseWithHint(name.Span, "define it after HAVING, as in WINDOW "+name.Text+" AS (PARTITION BY device)", "there is no window %s", name.Text)
		}
		base := p.reparse(named[name.Text].Span, name.Span)
		if o.PartitionBy != nil && base.PartitionBy != nil || o.OrderBy != nil && base.OrderBy != nil || o.When != nil && base.When != nil || o.Frame != nil && base.Frame != nil {
			Refuse(o.Span, "this repeats a part that the window %s already has", name.Text)
		}
		o.PartitionBy, o.OrderBy = slices.Concat(o.PartitionBy, base.PartitionBy), slices.Concat(o.OrderBy, base.OrderBy)
		o.When, o.Frame = cmp.Or(o.When, base.When), cmp.Or(o.Frame, base.Frame)
		name = base.Base
	}
	o.Base = Name{}
}

// reparse reads a window's definition again, for a use of its name.
func (p *parser) reparse(definition, use Span) *Over {
	p.reparsed += definition.End - definition.Start
	if p.reparsed > MaxBytes/4 {
		Refuse(use, "the named windows, counted at each use, pass the limit of %d KiB", MaxBytes/4>>10)
	}
	again := newParser(p.sql, definition.Start, Weir)
	o := again.overParts()
	for _, operand := range (&Call{Over: o}).Operands() {
		Walk(operand, func(e Expr) {
			if call, ok := e.(*Call); ok && call.Over != nil && call.Over.Base.Text != "" {
				Refuse(call.Over.Base.Span, "a call inside a named window cannot name a window")
			}
		})
	}
	return o
}
