package plan

import (
	"slices"
	"strconv"

	"github.com/weirsql/weir/engine/internal/eval"
	"github.com/weirsql/weir/engine/internal/logical"
	"github.com/weirsql/weir/engine/internal/syntax"
	"github.com/weirsql/weir/engine/internal/typed"
	"github.com/weirsql/weir/engine/internal/value"
)

// alias is a column of SELECT whose name WHERE and later columns read, in a row that has no such field.
// The name keeps its canonical text, and the column is bound where it always was, so that snapshots keep their layout.
type alias struct {
	syntax.Item
	// These hold of its expression, and of the aliases that it reads.
	// ofWindow is set if only a window's result has it, and unnests if it depends on the element of unnest.
	ofWindow, unnests bool
	// calls holds the canonical text of its analytic calls.
	calls []string
	// size is the length of its text, with that of the aliases that it reads.
	size int

	used bool
	// memo is its place among the block's memos.
	memo int
	// column computes it as SELECT does. In a window query, perRow computes it from an input row, if that is needed.
	column, perRow *eval.Func
	// checked is its typed form over an input row, once that is needed.
	checked *typed.Expr
}

// place is where in a SELECT a name stands, which decides the aliases that it can read.
type place uint8

const (
	inColumn place = iota
	// inRow is WHERE, GROUP BY, or the argument of an aggregate.
	inRow
	// inCall is the argument of an analytic call over input rows.
	inCall
)

// markAliases decides which names may be aliases. It runs once the paths are qualified.
func (b *block) markAliases() {
	b.aliases, b.through = map[string]*alias{}, map[syntax.Expr]throughAliases{}
	b.relation.aliases, b.usedAliases = b, b.Memos
	kept := b.keptAsFields()
	for _, it := range b.Items {
		own := &alias{Item: it, size: it.End - it.Start}
		for _, e := range it.Expressions() {
			if !isName(e) {
				b.mark(e, inColumn, own)
			}
		}
		if it.Alias != "" && !kept[it.Alias] && !reads(it.Expr, it.Alias) && !b.ranking.reads(it.Expr) {
			b.aliases[it.Alias] = own
		}
	}
	b.mark(b.Where, inRow, new(alias))
	for _, key := range b.GroupBy {
		if !isName(key) {
			b.mark(key, inRow, new(alias))
		}
	}
	if b.Window != nil && !b.WindowFirst {
		for _, e := range append(b.Window.Conditions(), b.Window.PartitionBy()...) {
			b.mark(e, inRow, new(alias))
		}
	}
	b.markResultClauses()
	if !b.windowed {
		b.mark(b.Qualify, inColumn, new(alias))
	}
	for i := 0; i < len(b.OrderBy) && !b.windowed && b.ranking != nil; i++ {
		b.mark(b.OrderBy[i].Expr, inColumn, new(alias))
	}
	b.firstMemo = b.memoCount
	b.memoCount += 2 * b.usedAliases
}

// keptAsFields returns the aliases whose names state is kept for before they are defined, or with a
// source before them. Such a name is the field throughout, since one text has one state.
func (b *block) keptAsFields() map[string]bool {
	ends, kept := map[string]int{}, map[string]bool{}
	for _, it := range b.Items {
		if it.Alias != "" && !hasAggregate(it.Expr) {
			ends[it.Alias] = it.End
		}
	}
	b.walkKept(func(e syntax.Expr) {
		if path, ok := fieldPath(e); ok && len(ends) > 0 {
			name := path.Steps[0].Name
			kept[name] = kept[name] || path.Start < ends[name] || path.Qualified && ends[name] > 0
		}
	}, false)
	return kept
}

// markResultClauses marks the names inside the calls of HAVING, ORDER BY and TRIGGER WHEN. Outside a call, these clauses name columns anyway.
func (b *block) markResultClauses() {
	clauses := []syntax.Expr{b.Having}
	for _, key := range b.OrderBy {
		clauses = append(clauses, key.Expr)
	}
	if b.windowed {
		clauses = append(clauses, b.Qualify)
	}
	if b.Window != nil {
		clauses = append(clauses, b.Window.Trigger)
	}
	var visit func(syntax.Expr)
	visit = func(e syntax.Expr) {
		if call, ok := e.(*syntax.Call); ok && (isAggregate(call) || isAnalytic(call) && !b.windowed) {
			b.mark(call, inColumn, new(alias))
		} else if e != nil {
			for _, operand := range e.Operands() {
				visit(operand)
			}
		}
	}
	for _, clause := range clauses {
		visit(clause)
	}
}

// mark marks the names in e that may be aliases, and notes in owner what e depends on.
func (b *block) mark(e syntax.Expr, at place, owner *alias) {
	switch e := e.(type) {
	case nil:
		return
	case *syntax.Path:
		b.markName(e, at, owner)
	case *syntax.Call:
		switch {
		case e.IsEarly:
			at = inRow
		case isAggregate(e):
			owner.ofWindow, at = true, inRow
		case isAnalytic(e) && b.windowed:
			owner.ofWindow, owner.calls = true, append(owner.calls, syntax.Format(e))
		case isAnalytic(e):
			owner.calls, at = append(owner.calls, syntax.Format(e)), inCall
		}
		owner.ofWindow = owner.ofWindow || isBound(e)
		owner.unnests = owner.unnests || isBuiltIn(e, "unnest")
	}
	for _, operand := range e.Operands() {
		b.mark(operand, at, owner)
	}
}

func (b *block) markName(path *syntax.Path, at place, owner *alias) {
	if path.Base != nil || path.Qualified {
		return
	}
	a := b.aliases[path.Steps[0].Name]
	if a == nil || at == inCall && a.unnests || at == inRow && b.windowed && !a.isPerRow() {
		return
	}
	path.MayBeAlias = true
	if slices.ContainsFunc(b.candidates(path), func(s *source) bool { return s.has(leadingNames(path)) == always }) {
		path.MayBeAlias = false
		return
	}
	if !a.used {
		a.used, a.memo, a.column = true, b.usedAliases, new(eval.Func)
		b.usedAliases++
	}
	b.repeat(a.size, path.Span)
	b.expands = b.expands || a.unnests
	owner.ofWindow, owner.unnests = owner.ofWindow || a.ofWindow, owner.unnests || a.unnests
	owner.calls, owner.size = append(owner.calls, a.calls...), owner.size+a.size
}

// isPerRow reports whether an input row of a window query is enough to compute the alias.
func (a *alias) isPerRow() bool { return !a.ofWindow && !a.unnests }

// isName reports whether e is one bare name.
func isName(e syntax.Expr) bool {
	path, ok := fieldPath(e)
	return ok && len(path.Steps) == 1
}

// aliasOf returns the alias that e may be, or nil.
func (b *block) aliasOf(e syntax.Expr) *alias {
	if path, ok := fieldPath(e); ok && path.MayBeAlias && b != nil {
		return b.aliases[path.Steps[0].Name]
	}
	return nil
}

// rowAlias returns the Func that computes, from an input row, the alias that a path starts with. It is nil if there is none.
func (r *relation) rowAlias(path *syntax.Path) eval.Func {
	b := r.aliases
	a := b.aliasOf(path)
	switch {
	case a == nil || b.windowed && !a.isPerRow():
		return nil
	case !b.windowed:
		return indirect(a.column)
	case a.perRow == nil:
		a.perRow = new(eval.Func)
		b.last(func() { *a.perRow = eval.Once(b.firstMemo+b.usedAliases+a.memo, r.withoutWholeRow().Bind(a.Expr)) })
	}
	return indirect(a.perRow)
}

// withoutWholeRow binds as the columns of a window query do, where a user's function is given no row.
func (r *relation) withoutWholeRow() (binder eval.Binder) {
	binder.TimeUnit = r.unitOf
	binder.Resolve = func(e syntax.Expr) eval.Func {
		if call, ok := e.(*syntax.Call); ok {
			return bindScalar(call, binder, nil)
		}
		return r.resolve(e)
	}
	return binder
}

// indirect returns a Func for one that is bound later.
func indirect(f *eval.Func) eval.Func {
	return func(env *eval.Env) value.Value { return (*f)(env) }
}

// shared returns the Func of a column, which is computed once for each row if other expressions read its alias.
func (b *block) shared(it item, f eval.Func) eval.Func {
	a := b.aliases[it.Alias]
	if a == nil || !a.used || a.Expr != it.Expr {
		return f
	}
	if !a.unnests {
		f = eval.Once(b.firstMemo+a.memo, f)
	}
	*a.column = f
	return f
}

// openMemos adds the operator that lets the aliases of SELECT, or with perRow those of a window's input, be computed once for each row.
func (b *block) openMemos(perRow bool) {
	if b.usedAliases == 0 {
		return
	}
	first, count := b.firstMemo, b.usedAliases
	if perRow {
		first += count
	}
	b.then(&logical.Memos{First: first, End: first + count})
}

// throughAliases says what an expression reads by way of aliases.
type throughAliases struct{ analytic, element bool }

// readsThrough remembers its answers, since a clause may name one column any number of times.
func (b *block) readsThrough(e syntax.Expr) throughAliases {
	reads, known := b.through[e]
	if known || b.usedAliases == 0 {
		return reads
	}
	syntax.Walk(e, func(e syntax.Expr) {
		if a := b.aliasOf(e); a != nil {
			reads.analytic, reads.element = reads.analytic || a.isAnalytic(), reads.element || a.unnests
		}
	})
	b.through[e] = reads
	return reads
}

// readsElement reports whether e reads the alias of unnest.
func (b *block) readsElement(e syntax.Expr) bool { return b.readsThrough(e).element }

// spellFallbacks adds to Plan.Fallbacks, for each path, what it means where the row lacks it.
func (p *planner) spellFallbacks(e syntax.Expr) {
	if path, ok := fieldPath(e); ok {
		p.fallbacks = strconv.AppendBool(strconv.AppendBool(p.fallbacks, path.AnySource), path.MayBeAlias)
	}
}
