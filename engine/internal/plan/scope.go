package plan

import (
	"reflect"
	"slices"
	"time"

	"github.com/weirsql/weir/engine/internal/aggregate"
	"github.com/weirsql/weir/engine/internal/eval"
	"github.com/weirsql/weir/engine/internal/flow"
	"github.com/weirsql/weir/engine/internal/logical"
	"github.com/weirsql/weir/engine/internal/scalar"
	"github.com/weirsql/weir/engine/internal/syntax"
	"github.com/weirsql/weir/engine/internal/typed"
	"github.com/weirsql/weir/engine/internal/window"
)

// groups binds the clauses that read a window's results, and collects the aggregates that they need.
type groups struct {
	*block
	spec         *window.Spec
	op           *logical.Window
	keys         []syntax.Expr
	keyTypes     map[reflect.Type]bool
	chainLengths []int // of the keys that are chains
	// slots holds the slot of each key and aggregate, by canonical text.
	slots map[string]int
	// selecting binds SELECT, where any other field means that of the group's first row.
	selecting eval.Binder
	// checked holds the typed form of the columns, and resultCalls the analytic calls over the results.
	checked     map[syntax.Expr]*typed.Expr
	resultCalls analyticParts
	// inSet says, for each key and grouping set, whether the set has the key.
	inSet [][]bool
	// failure is set where a row that fails does so in its group's result. It reads that, once it is bound.
	failure *eval.Func
}

func newGroups(b *block, w *syntax.Window) *groups {
	g := &groups{
		block: b, spec: &window.Spec{Window: w},
		keyTypes: map[reflect.Type]bool{}, slots: map[string]int{}, checked: map[syntax.Expr]*typed.Expr{}, resultCalls: analyticParts{},
	}
	g.op = &logical.Window{Spec: g.spec, Zone: b.calendar().Zone, KeyTime: b.keyTime}
	g.selecting = eval.Binder{Resolve: g.resolveSelected, TimeUnit: g.unitOf}
	return g
}

func (g *groups) unitOf(e syntax.Expr) (time.Duration, bool) {
	if t, isBound := g.bound(passedOn(e)); isBound {
		return t.unit, true
	}
	if a := g.aliasOf(passedOn(e)); a != nil && isName(passedOn(e)) {
		return g.unitOf(a.Expr)
	}
	return g.relation.unitOf(e)
}

// unitOfNamed is unitOf where a name may be an alias.
func (g *groups) unitOfNamed(e syntax.Expr) (time.Duration, bool) {
	return g.unitOf(g.aliased(passedOn(e)))
}

func (g *groups) addKey(e syntax.Expr) {
	text := syntax.Format(e)
	if _, repeated := g.slots[text]; !repeated {
		g.slots[text], g.keyTypes[reflect.TypeOf(e)] = window.FirstKeySlot+len(g.keys), true
		g.keys, g.spec.KeyNames, g.spec.Keys = append(g.keys, e), append(g.spec.KeyNames, text), append(g.spec.Keys, g.binder.Bind(e))
		g.op.Keys = append(g.op.Keys, g.checker(g.relation).check(e))
	}
	if chain, ok := e.(*syntax.Chain); ok && !slices.Contains(g.chainLengths, len(chain.Terms)) {
		g.chainLengths = append(g.chainLengths, len(chain.Terms))
	}
}

// aggregate returns the slot of the aggregate with this text, binding it only the first time.
func (g *groups) aggregate(text string, bind func() (*aggregate.Spec, *typed.Expr)) eval.Func {
	if _, bound := g.slots[text]; !bound {
		g.slots[text] = window.FirstKeySlot + len(g.keys) + len(g.spec.Aggregates)
		spec, holds := bind()
		g.spec.Aggregates = append(g.spec.Aggregates, spec)
		g.spec.Parts = append(g.spec.Parts, &typed.Part{Name: text, Holds: holds, Form: spec.Form()})
	}
	return eval.Slot(g.slots[text])
}

func firstRowOf(path string) string { return "the first row's " + path }

func (g *groups) key(e syntax.Expr) eval.Func {
	if !g.keyTypes[reflect.TypeOf(e)] { // formatting every subtree would be quadratic
		return nil
	}
	if slot, found := g.slots[syntax.Format(e)]; found {
		return eval.Slot(slot)
	}
	return nil
}

// keyAtStart finds the key a + b in a + b + 1, where it is no node of its own.
func (g *groups) keyAtStart(chain *syntax.Chain, binder eval.Binder) eval.Func {
	for _, n := range g.chainLengths {
		if n >= len(chain.Terms) {
			continue
		}
		if start := (&syntax.Chain{Terms: chain.Terms[:n], Ops: chain.Ops[:n-1]}); g.key(start) != nil {
			return binder.Bind(&syntax.Chain{Span: chain.Span, Terms: append([]syntax.Expr{start}, chain.Terms[n:]...), Ops: chain.Ops[n-1:]})
		}
	}
	return nil
}

// resolveShared binds keys and calls, which mean the same in every clause.
func (g *groups) resolveShared(e syntax.Expr, binder eval.Binder) eval.Func {
	if key := g.key(e); key != nil {
		return key
	}
	if chain, ok := e.(*syntax.Chain); ok {
		return g.keyAtStart(chain, binder)
	}
	call, ok := e.(*syntax.Call)
	switch {
	case !ok:
		return nil
	case isOfRow(call):
		return g.ofFirstRow(call)
	case isAggregate(call):
		return g.aggregate(syntax.Format(call), func() (*aggregate.Spec, *typed.Expr) {
			return aggregate.Bind(call, g.binder, g.wholeRow), g.checker(g.relation).operation(call)
		})
	case isBound(call) && g.Batch:
		syntax.Refuse(call.Span, "%s needs a window, and a batch has none", call.Name)
		return nil
	case isBound(call) && g.keepsGroups():
		syntax.RefuseWithHint(call.Span, "add one to GROUP BY", "%s needs a window, and with EMIT CHANGES this GROUP BY has none", call.Name)
		return nil
	case isGrouping(call):
		return g.bindGrouping(call)
	case isBound(call):
		scalar.CheckPlain(call, 0, 0)
		return boundOf(call, eval.Slot(boundSlots[call.Name]))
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
	fixed.MayBeAlias = false
	var field eval.Func
	bind := func() { field = g.ofFirstRow(fixed) }
	a := g.aliasOf(path)
	if a == nil {
		bind()
		return g.selecting.Steps(field, path.Steps[len(fixed.Steps):])
	}
	if len(g.candidates(path)) > 0 {
		g.optionally(bind)
	}
	field = eval.OrElse(field, g.selecting.Steps(indirect(a.column), fixed.Steps[1:]))
	return g.selecting.Steps(field, path.Steps[len(fixed.Steps):])
}

// strict returns the binder for a clause that may name only keys, selected columns and aggregates.
func (g *groups) strict(clause string, items eval.Binder) eval.Binder {
	if g.IsTranslated { // any field is that of the group's first row, as in SELECT
		return g.selecting
	}
	return g.naming(clause, g.itemsBy(items))
}

// itemsBy returns a function that binds a selected column, once.
func (g *groups) itemsBy(binder eval.Binder) func(int) eval.Func {
	bound := map[int]eval.Func{}
	return func(i int) eval.Func {
		if bound[i] == nil {
			bound[i] = binder.Bind(g.items[i].Expr)
		}
		return bound[i]
	}
}

// analyzing binds the arguments of analytic calls. As in StreamSQL these read a window's results, so an alias wins over a field.
func (g *groups) analyzing() eval.Binder {
	binder := eval.Binder{TimeUnit: g.unitOfNamed}
	bindItem := g.itemsBy(g.selecting)
	binder.Resolve = func(e syntax.Expr) eval.Func {
		path, isPath := fieldPath(e)
		if !isPath {
			return g.resolveShared(e, binder)
		}
		switch i, isItem := g.itemNamed(prefix(path, min(1, len(path.Steps)))); {
		case !isItem || g.key(e) != nil:
		case g.readsElement(g.items[i].Expr):
			syntax.RefuseWithHint(path.Span, "unnest in a subquery", "an analytic call cannot compute with the elements of unnest")
		case !g.readsAnalytic(g.items[i].Expr) && g.items[i].role == flow.Named:
			return binder.Steps(bindItem(i), path.Steps[1:])
		case g.readsAnalytic(g.items[i].Expr) && !reads(g.items[i].Expr, path.Steps[0].Name):
			syntax.RefuseWithHint(path.Span, "repeat its expression here: calls nest", "%s is itself the result of an analytic call", g.items[i].name)
		}
		return g.resolveSelected(e)
	}
	return binder
}

// trigger is stricter: a column that reads the group's first row would be tested on that row for ever.
func (g *groups) trigger() eval.Binder {
	const clause = "TRIGGER WHEN"
	return g.strict(clause, g.naming(clause, nil))
}

// naming returns a binder for keys, aggregates and, unless bindItem is nil, the columns of SELECT.
func (g *groups) naming(clause string, bindItem func(int) eval.Func) eval.Binder {
	binder := eval.Binder{TimeUnit: g.unitOfNamed}
	binder.Resolve = func(e syntax.Expr) eval.Func {
		path, isPath := fieldPath(e)
		if !isPath {
			return g.resolveShared(e, binder)
		}
		for n := len(path.Steps); n > 0; n-- {
			named := g.key(prefix(path, n))
			if i, isItem := g.itemNamed(prefix(path, n)); isItem && bindItem != nil && (named == nil || !g.holdsAnalytic(g.items[i].Expr)) {
				if g.items[i].role == flow.Element || g.readsElement(g.items[i].Expr) {
					syntax.RefuseWithHint(path.Span, "unnest in a subquery", "%s cannot compute with the elements of unnest", clause)
				}
				if clause != "ORDER BY" && clause != "QUALIFY" && g.readsAnalytic(g.items[i].Expr) {
					syntax.RefuseWithHint(path.Span, "move that condition to QUALIFY", "%s is the result of an analytic call, and those run after %s", g.items[i].name, clause)
				}
				named = bindItem(i)
			}
			if named != nil {
				return binder.Steps(named, path.Steps[n:])
			}
		}
		if a := g.aliasOf(path); a != nil { // in a column that a trigger reads
			return binder.Steps(binder.Bind(a.Expr), path.Steps[1:])
		}
		g.refuseName(path, clause)
		return nil
	}
	return binder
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
	if hint == "" {
		hint = "aggregate it, as in last_value(" + name + ")"
	}
	syntax.RefuseWithHint(path.Span, hint, "%s cannot read %s, which is not a key, an alias or an aggregate", clause, name)
}
