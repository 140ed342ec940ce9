package plan

import (
	"github.com/weirsql/weir/engine/internal/flow"
	"github.com/weirsql/weir/engine/internal/syntax"
	"github.com/weirsql/weir/engine/internal/typed"
	"github.com/weirsql/weir/engine/internal/window"
)

// precedence says which columns of SELECT a name over a window's results stands for, ahead of a field.
type precedence uint8

const (
	// noColumns is for SELECT itself, where a name is an alias only if the group's first row has no such field.
	noColumns precedence = iota
	// plainColumns is for the arguments of analytic calls, and allColumns for HAVING, ORDER BY and a trigger.
	plainColumns
	allColumns
)

// checkColumn returns the typed form of a column of SELECT.
func (g *groups) checkColumn(e syntax.Expr) *typed.Expr {
	if g.checked[e] == nil {
		names := noColumns
		if g.holdsAnalytic(e) {
			names = plainColumns
		}
		g.checked[e] = g.resultChecker(names).check(e)
	}
	return g.checked[e]
}

func (g *groups) resultChecker(names precedence) checker {
	c := checker{calendar: g.sharedCalendar()}
	c.resolve = func(e syntax.Expr) *typed.Expr {
		path, isPath := fieldPath(e)
		if isPath && len(path.Steps) > 0 {
			if i, isItem := g.itemNamed(prefix(path, 1)); isItem && g.takesPrecedence(g.items[i], e, names) {
				return c.steps(g.checkColumn(g.items[i].Expr), path.Steps[1:])
			}
		}
		call, isCall := e.(*syntax.Call)
		switch {
		case isCall && isAggregate(call):
			return g.part(syntax.Format(call)).Value()
		case g.key(e) != nil:
			return g.op.Keys[g.slots[syntax.Format(e)]-window.FirstKeySlot]
		case isCall && isOfRow(call):
			return g.part(firstRowOf(syntax.Format(call))).Value()
		case isPath:
			return g.checkFirstRow(c, path)
		case isCall && isAnalytic(call):
			return g.resultCalls.part(g.resultChecker(plainColumns), call, g.defaultPartition()).Value()
		case isCall && isBuiltIn(call, "unnest") && len(call.Args) == 1:
			return elementOf(c.check(call.Args[0]))
		}
		return nil
	}
	return c
}

func (g *groups) takesPrecedence(it item, name syntax.Expr, names precedence) bool {
	switch names {
	case plainColumns:
		return g.key(name) == nil && it.role == flow.Named && !g.readsAnalytic(it.Expr)
	case allColumns:
		return g.key(name) == nil || !g.holdsAnalytic(it.Expr)
	default:
		return false
	}
}

// checkFirstRow is the typed form of resolveSelected for a path. One that no aggregate keeps is inside a key.
func (g *groups) checkFirstRow(c checker, path *syntax.Path) *typed.Expr {
	fixed := prefix(path, len(fixedSteps(path)))
	fixed.MayBeAlias = false
	var options []*typed.Expr
	if a := g.aliasOf(path); a != nil {
		options = append(options, c.steps(g.checkColumn(a.Expr), fixed.Steps[1:]))
	}
	if part := g.part(firstRowOf(syntax.Format(fixed))); part != nil {
		options = append(options, part.Value())
	} else if len(options) == 0 {
		options = append(options, g.checker(g.relation).check(fixed))
	}
	return c.steps(typed.Choice(typed.Fallback, options...), path.Steps[len(fixed.Steps):])
}

// part returns the aggregate with this text, or nil.
func (g *groups) part(text string) *typed.Part {
	slot, isBound := g.slots[text]
	if !isBound {
		return nil
	}
	return g.spec.Parts[slot-window.FirstKeySlot-len(g.keys)]
}
