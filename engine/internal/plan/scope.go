package plan

import (
	"reflect"

	"github.com/weirsql/weir/engine/internal/aggregate"
	"github.com/weirsql/weir/engine/internal/eval"
	"github.com/weirsql/weir/engine/internal/flow"
	"github.com/weirsql/weir/engine/internal/scalar"
	"github.com/weirsql/weir/engine/internal/syntax"
	"github.com/weirsql/weir/engine/internal/window"
)

// groups binds the clauses that read a window's results, and collects the aggregates that they need.
type groups struct {
	*block
	spec           *window.Spec
	keys           []syntax.Expr
	keyTypes       map[reflect.Type]bool
	aggregateNames []string
	// slots holds the slot of each key and aggregate, by canonical text.
	slots map[string]int
	// selecting binds SELECT, where any other field means that of the group's first row.
	selecting  eval.Binder
	boundItems map[int]eval.Func
}

func newGroups(b *block, w *syntax.Window) *groups {
	g := &groups{
		block: b, spec: &window.Spec{Window: w},
		keyTypes: map[reflect.Type]bool{}, slots: map[string]int{}, boundItems: map[int]eval.Func{},
	}
	g.selecting.Resolve = g.resolveSelected
	return g
}

func (g *groups) addKey(e syntax.Expr) {
	text := syntax.Format(e)
	if _, repeated := g.slots[text]; !repeated {
		g.slots[text], g.keyTypes[reflect.TypeOf(e)] = window.FirstKeySlot+len(g.keys), true
		g.keys, g.spec.KeyNames, g.spec.Keys = append(g.keys, e), append(g.spec.KeyNames, text), append(g.spec.Keys, g.binder.Bind(e))
	}
}

// aggregate returns the slot of the aggregate with this text, binding it only the first time.
func (g *groups) aggregate(text string, bind func() *aggregate.Spec) eval.Func {
	if _, bound := g.slots[text]; !bound {
		g.slots[text] = window.FirstKeySlot + len(g.keys) + len(g.spec.Aggregates)
		g.spec.Aggregates, g.aggregateNames = append(g.spec.Aggregates, bind()), append(g.aggregateNames, text)
	}
	return eval.Slot(g.slots[text])
}

func (g *groups) firstRow(text string, bind func() eval.Func) eval.Func {
	return g.aggregate("the first row's "+text, func() *aggregate.Spec { return aggregate.FirstRow(bind()) })
}

func (g *groups) key(e syntax.Expr) eval.Func {
	if !g.keyTypes[reflect.TypeOf(e)] { // formatting every subtree would be quadratic
		return nil
	}
	if slot, found := g.slots[syntax.Format(e)]; found {
		return eval.Slot(slot)
	}
	return nil
}

// resolveShared binds keys and calls, which mean the same in every clause.
func (g *groups) resolveShared(e syntax.Expr, binder eval.Binder) eval.Func {
	if key := g.key(e); key != nil {
		return key
	}
	call, ok := e.(*syntax.Call)
	switch {
	case !ok:
		return nil
	case aggregate.Is(call.Name):
		return g.aggregate(syntax.Format(call), func() *aggregate.Spec { return aggregate.Bind(call, g.binder, g.wholeRow) })
	case isBound(call) && g.Batch:
		syntax.Refuse(call.Span, "%s needs a window, and a batch has none", call.Name)
		return nil
	case isBound(call):
		scalar.CheckCall(call, 0, 0)
		return eval.Slot(boundSlots[call.Name])
	default:
		return bindScalar(call, binder, nil)
	}
}

func (g *groups) resolveSelected(e syntax.Expr) eval.Func {
	path, isPath := fieldPath(e)
	if bound := g.resolveShared(e, g.selecting); bound != nil || !isPath {
		return bound
	}
	fixed := prefix(path, len(fixedSteps(path)))
	field := g.firstRow(syntax.Format(fixed), func() eval.Func { return g.binder.Bind(fixed) })
	return g.selecting.Steps(field, path.Steps[len(fixed.Steps):])
}

// strict returns the binder for a clause that may name only keys, selected columns and aggregates.
func (g *groups) strict(clause string) eval.Binder {
	var binder eval.Binder
	binder.Resolve = func(e syntax.Expr) eval.Func {
		path, isPath := fieldPath(e)
		if !isPath {
			return g.resolveShared(e, binder)
		}
		for n := len(path.Steps); n > 0; n-- {
			if named := g.named(prefix(path, n), clause); named != nil {
				return binder.Steps(named, path.Steps[n:])
			}
		}
		g.refuseName(path, clause)
		return nil
	}
	return binder
}

func (g *groups) named(path *syntax.Path, clause string) eval.Func {
	i, isItem := g.itemNamed(path)
	if !isItem {
		return g.key(path)
	}
	// A trigger on a selected field would test the group's first row for ever.
	if _, isField := fieldPath(g.items[i].Expr); isField && clause == "TRIGGER WHEN" {
		return g.key(g.items[i].Expr)
	}
	if g.boundItems[i] == nil {
		g.boundItems[i] = g.selecting.Bind(g.items[i].Expr)
	}
	return g.boundItems[i]
}

func (g *groups) refuseName(path *syntax.Path, clause string) {
	name := syntax.Format(path)
	var known []string
	for _, it := range g.items {
		if it.role != flow.Star && it.name != name {
			known = append(known, it.name)
		}
	}
	hint := syntax.DidYouMean(name, append(known, g.spec.KeyNames...))
	if hint == "" || len(name) == 1 {
		hint = "aggregate it, as in last_value(" + name + ")"
	}
	syntax.RefuseWithHint(path.Span, hint, "%s cannot read %s, which is not a key, an alias or an aggregate", clause, name)
}
