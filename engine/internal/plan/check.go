package plan

import (
	"slices"

	"github.com/weirsql/weir/engine/internal/analytic"
	"github.com/weirsql/weir/engine/internal/scalar"
	"github.com/weirsql/weir/engine/internal/syntax"
	"github.com/weirsql/weir/engine/internal/typed"
	"github.com/weirsql/weir/engine/internal/value"
)

// checker turns syntax into typed expressions. It comes after the binder of the same clause, which refuses what is wrong.
type checker struct {
	calendar *value.Calendar
	// resolve sees every expression first. It must resolve names and the calls that keep state, and returns nil for the rest.
	resolve func(syntax.Expr) *typed.Expr
	// wholeRow is what * stands for in a call.
	wholeRow func() *typed.Expr
}

// check returns nil for nil.
func (c checker) check(e syntax.Expr) *typed.Expr {
	if e == nil {
		return nil
	}
	if resolved := c.resolve(e); resolved != nil {
		return resolved
	}
	if path, ok := e.(*syntax.Path); ok {
		return c.steps(c.check(path.Base), path.Steps)
	}
	if shared, ok := e.(*syntax.Shared); ok {
		return c.check(shared.X)
	}
	return c.operation(e)
}

func (c checker) checkAll(list []syntax.Expr) []*typed.Expr {
	checked := make([]*typed.Expr, len(list))
	for i, e := range list {
		checked[i] = c.check(e)
	}
	return checked
}

func (c checker) operation(e syntax.Expr) *typed.Expr {
	operation := typed.NewOperation(e, c.checkAll(e.Operands()))
	call, isCall := e.(*syntax.Call)
	if isCall && c.wholeRow != nil && readsWholeRow(call) {
		operation.Args = append(operation.Args, c.wholeRow())
	}
	if operation.Type == typed.Timestamp || isCall && scalar.ReadsTime(call.Name) {
		operation.Calendar = c.calendar
	}
	return operation
}

func readsWholeRow(call *syntax.Call) bool {
	counts := (call.Name == "count" || call.Name == "acc_count") && !call.Distinct
	isRow := func(arg syntax.Expr) bool { _, isStar := arg.(*syntax.Star); return isStar }
	return call.Star && !counts || slices.ContainsFunc(call.Args, isRow) || isAnalytic(call) && slices.ContainsFunc(call.Args, analytic.IsStar)
}

// steps walks from base along the steps of a path.
func (c checker) steps(base *typed.Expr, steps []syntax.Step) *typed.Expr {
	for len(steps) > 0 {
		if names := syntax.Keys(steps); len(names) > 0 {
			base, steps = base.Member(names), steps[len(names):]
		} else {
			op := "?[?]"
			if steps[0].Strict {
				op = "strict ?[?]"
			}
			base, steps = &typed.Expr{Op: op, Args: []*typed.Expr{base, c.check(steps[0].Index)}}, steps[1:]
		}
	}
	return base
}

// checker returns the one for the clauses that read a row of a relation.
func (b *block) checker(r *relation) checker {
	c := checker{calendar: b.sharedCalendar(), wholeRow: r.checkWholeRow}
	c.resolve = func(e syntax.Expr) *typed.Expr {
		if path, ok := fieldPath(e); ok {
			return r.checkField(c, path)
		}
		call, isCall := e.(*syntax.Call)
		switch {
		case r.inTest(e) != nil:
			return c.check(r.inTest(e))
		case isCall && call.IsEarly:
			return b.early.check(call)
		case isCall && isAnalytic(call):
			return r.calls.part(c, call, nil).Value()
		case isCall && isBuiltIn(call, "unnest") && len(call.Args) == 1:
			return elementOf(c.check(call.Args[0]))
		}
		return nil
	}
	return c
}

func elementOf(array *typed.Expr) *typed.Expr {
	return &typed.Expr{Op: "unnest(?)", Args: []*typed.Expr{array}}
}

// checkField is the typed form of field. A name that may be an alias counts as that, and a bare one as the field of its first source.
func (r *relation) checkField(c checker, path *syntax.Path) *typed.Expr {
	names := leadingNames(path)
	var options []*typed.Expr
	if a := r.aliases.aliasOf(path); a != nil && (!r.aliases.windowed || a.isPerRow()) {
		if a.checked == nil {
			a.checked = c.check(a.Expr)
		}
		options = append(options, a.checked.Member(names[1:]))
	}
	for _, s := range r.candidates(path) {
		options = append(options, s.check(names))
	}
	return c.steps(typed.Choice(typed.Fallback, options...), path.Steps[len(names):])
}

// analyticParts holds the part of each analytic call over one set of rows, by its canonical text.
type analyticParts map[string]*typed.Part

// part takes what checks the call's arguments, and the partition of a call that names none.
func (all analyticParts) part(c checker, call *syntax.Call, defaultPartition []syntax.Expr) *typed.Part {
	text := syntax.Format(call)
	if all[text] == nil {
		kept := analytic.WithoutThresholds(call)
		over := syntax.Over{PartitionBy: defaultPartition}
		if call.Over != nil {
			over = *call.Over
		}
		if over.PartitionBy == nil {
			over.PartitionBy = defaultPartition
		}
		kept.Over = &over
		all[text] = &typed.Part{Name: text, Holds: c.operation(kept)}
	}
	return all[text]
}
