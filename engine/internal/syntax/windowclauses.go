package syntax

import (
	"slices"
	"strings"
)

// stateWindow reads the one or two conditions of a state window.
func (p *parser) stateWindow(w *Window) {
	w.Kind, w.Opens = State, p.expr()
	if p.accept(",") {
		w.Closes = p.expr()
	}
}

// windowClauses reads the FILTER and the OVER after a window.
func (p *parser) windowClauses(w *Window) {
	for p.token.is("FILTER", "OVER") {
		clause := p.next()
		p.expect("(")
		switch {
		case clause.is("FILTER") && w.Filter == nil:
			p.expect("WHERE")
			w.Filter = p.expr()
			p.expect(")")
		case clause.is("OVER") && w.Over == nil:
			p.windowOver(w, clause.Start)
		default:
			Refuse(clause.Span, "the window has this clause already")
		}
	}
}

func (p *parser) windowOver(w *Window, start int) {
	over := new(Over)
	for !p.accept(")") {
		switch {
		case over.PartitionBy == nil && p.accept("PARTITION"):
			over.PartitionBy = p.partitionBy()
		case over.When == nil && p.accept("WHEN"):
			over.When = p.expr()
		default:
			p.unexpectedWithHint("PARTITION BY, WHEN or )", "")
		}
	}
	over.Span, w.Over = p.since(start), over
	if p.dialect == EKuiper {
		w.heedOverOfEKuiper()
		return
	}
	if w.Kind == Counting {
		w.Kind, w.Step = Stepped, w.Count
	}
	switch {
	case !w.IsInOrder():
		RefuseWithHint(over.Span, "choose its rows with WHERE, and its results with HAVING", "this window takes no OVER")
	case over.When != nil && w.Kind != Trailing:
		RefuseWithHint(over.When.Pos(), "choose its rows with WHERE, and its results with HAVING", "only TrailingWindow takes WHEN")
	}
	w.IsShared = over.PartitionBy != nil || over.When == nil
}

// heedOverOfEKuiper drops the parts of OVER that eKuiper takes after any window, but that mean nothing to this one.
func (w *Window) heedOverOfEKuiper() {
	if w.Kind != Trailing {
		w.Over.When = nil
	}
	if w.Kind != State {
		w.Over.PartitionBy = nil
	}
}

// When returns the condition of the rows that trigger a trailing window, or nil.
func (w *Window) When() Expr {
	if w.Over == nil {
		return nil
	}
	return w.Over.When
}

// PartitionBy returns the keys whose rows share windows, where those are not the keys of GROUP BY.
func (w *Window) PartitionBy() []Expr {
	if w.Over == nil {
		return nil
	}
	return w.Over.PartitionBy
}

// places returns those that hold the window's expressions.
func (w *Window) places() []*Expr {
	places := []*Expr{&w.Trigger, &w.Filter, &w.Opens, &w.Closes}
	if w.Over != nil {
		places = append(append(places, &w.Over.When), placesOf(w.Over.PartitionBy)...)
	}
	return places
}

// Conditions returns the expressions over each row that decide where the windows begin and end.
func (w *Window) Conditions() []Expr {
	return slices.DeleteFunc([]Expr{w.Opens, w.Closes, w.When()}, func(e Expr) bool { return e == nil })
}

// formatOver returns the window's OVER, after a space, or "".
func (w *Window) formatOver() string {
	var parts []string
	if keys := w.PartitionBy(); keys != nil {
		parts = append(parts, "PARTITION BY "+FormatList(keys))
	}
	if w.When() != nil {
		parts = append(parts, "WHEN "+Format(w.When()))
	}
	if parts == nil && !w.IsShared {
		return ""
	}
	return " OVER (" + strings.Join(parts, " ") + ")"
}
