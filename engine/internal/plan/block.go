package plan

import (
	"slices"

	"github.com/weirsql/weir/engine/internal/eval"
	"github.com/weirsql/weir/engine/internal/flow"
	"github.com/weirsql/weir/engine/internal/logical"
	"github.com/weirsql/weir/engine/internal/syntax"
	"github.com/weirsql/weir/engine/internal/value"
)

// block plans one SELECT. Its relation grows as each clause adds an operator.
type block struct {
	*planner
	*syntax.Select
	*relation
	around   surroundings
	options  options
	items    []item
	byName   map[string]int // an item, by its column's name
	byText   map[string]int // an item that is a path, by its canonical text
	windowed bool
	// analyzed remembers which expressions hold an analytic call.
	analyzed map[syntax.Expr]bool
	// perKey is set when the block's window or pattern gives each key a watermark.
	perKey  *flow.PerKey
	keyTime *logical.KeyTime
	// ownCalendar is that of its options, once an operator or an expression refers to it.
	ownCalendar *value.Calendar
	// spelledWhere is WHERE as the canonical text has it, which differs in a pattern query.
	spelledWhere syntax.Expr

	// pinned holds the bare names that a join reads from its first source alone.
	pinned map[string]bool
	// aliases holds the columns that other expressions may read by name, and usedAliases counts those that they do.
	aliases                map[string]*alias
	usedAliases, firstMemo int
	through                map[syntax.Expr]throughAliases
	// expands is set when an expression reads the element of unnest.
	expands bool
	// filterElements adds the part of WHERE that does, if there is one.
	filterElements func()

	// impliedWindow is set for a GROUP BY of the bounds that a table function gave its rows.
	impliedWindow *syntax.Window
	ranking       *ranking
	// first is set if the window comes first.
	first *windowFirst
	// order is the ORDER BY of a live table.
	order []flow.SortKey
}

func (p *planner) block(q *syntax.Select, around surroundings) *rows {
	b := &block{
		planner: p, Select: q, around: around, options: p.inherit(around.options, q.Options),
		windowed: needsGroups(q), analyzed: map[syntax.Expr]bool{}, spelledWhere: q.Where,
	}
	b.followWhere()
	b.prepareWindow()
	b.joinSubqueries()
	if !q.WindowFirst {
		b.moveConditions()
	}
	b.translateWindows()
	if !q.IsTranslated {
		b.checkQuotes(!around.laterBranch)
	}
	timeColumn := b.chooseTime()
	switch {
	case q.Match != nil:
		b.planMatch()
	case q.WindowFirst:
		b.planWindowFirst()
	default:
		b.planSources()
	}
	b.goByColumn(timeColumn)
	b.joinInQueries()
	b.implyWindow()
	b.requireWindow()
	b.findRanking()
	b.goByOrder()
	b.limitRankings(b.Where, b.rankingOf)
	b.nameItems()
	b.spellClauses()
	b.markAliases()
	b.openMemos(b.windowed)
	if q.WindowFirst {
		b.filterGiven()
	}
	var r *results
	if b.windowed {
		if b.window().Kind <= syntax.Session && !b.Batch && !b.keepsGroups() && b.onEventTime() && !q.WindowFirst {
			b.heedPerKey()
		}
		b.planWhere().finish()
		r = b.planGroups()
	} else {
		r = b.planRows()
		b.passOrigins()
	}
	b.addResults(r)
	b.early.finish()
	if q.WindowFirst {
		b.finishWindowFirst()
	} else {
		b.early = nil
	}
	b.Walk(b.heedLayout)
	b.Walk(b.spellFallbacks)
	b.setCalendar(b.node)
	b.spellCalendar()
	return &rows{
		feed: b.feed, columns: r.columns, windowed: b.scope() == logical.OfWindow && b.live == nil || b.windowed && b.Batch, options: b.options, order: b.order,
		timeUnit: b.timeUnit, trails: b.trails, computes: b.computes, holdsTime: b.holdsTime, keyNames: b.keyNames, ranking: b.rankingOfColumn,
	}
}

func (b *block) planSources() {
	b.checkAliases()
	b.findPinned(nil)
	b.Walk(b.qualify)
	b.relation = b.from(b.From)
	for _, j := range b.Joins {
		b.join(j)
	}
}

// planWhere returns the analytic calls of WHERE, which see every row, or nil if it has none.
func (b *block) planWhere() (a *analytics) {
	if !b.readsAnalytic(b.Where) {
		b.filterRows(b.binder)
		return nil
	}
	bindFields := func() {}
	if !b.holdsAnalytic(b.Where) {
		bindFields = b.filterByFields()
	}
	a = newAnalytics(b, b.binder, b.wholeRow)
	a.addOperator()
	a.noteConditions(b.Where)
	b.filterRows(a.binder(b.binder))
	bindFields()
	b.binder = b.owning(b.binder)
	return a
}

// filterRows applies WHERE, but keeps the conditions on the element of unnest for when there is one.
func (b *block) filterRows(binder eval.Binder) {
	where := b.Where
	if b.readsElement(where) {
		var early, late []syntax.Expr
		for _, condition := range conjuncts(where) {
			binder.Condition(condition) // columns and calls are stored in the order of binding
			if b.readsElement(condition) {
				late = append(late, condition)
			} else {
				early = append(early, condition)
			}
		}
		where = conjunction(early)
		b.filterElements = func() { b.filter("WHERE", conjunction(late), binder, b.checker(b.relation)) }
	}
	switch {
	case where == nil:
	case b.perKey == nil:
		b.filter("WHERE", where, binder, b.checker(b.relation))
	default:
		b.perKey.Where = binder.Condition(where)
		b.keyTime.Where, b.keyTime.Text = b.checker(b.relation).check(where), syntax.Format(b.Where)
	}
}

func (b *block) checkAliases() {
	taken := map[string]bool{b.From.Alias: true}
	b.countSource(b.From.Span)
	for _, j := range b.Joins {
		b.countSource(j.Source.Span)
		switch {
		case j.Source.Alias == "":
			syntax.RefuseWithHint(j.Source.Span, "write (…) AS name", "a subquery that is joined needs a name")
		case taken[j.Source.Alias]:
			syntax.RefuseWithHint(j.Source.Span, "give one of them another name with AS", "two sources are named %s", j.Source.Alias)
		}
		taken[j.Source.Alias] = true
	}
}

// owner returns the alias of the source that a path's first step names: as its alias, or as a column of UNNEST.
func (b *block) owner(path *syntax.Path) (alias string, isColumn bool) {
	first := path.Steps[0].Name
	for _, j := range b.Joins {
		// A column means nothing to the joins before it: in UNNEST(x) AS t(x), the first x is still the array.
		if !slices.Contains(j.Source.Columns, first) || path.Start > b.From.Start && path.End <= j.Source.Unnest.Pos().End {
			continue
		}
		if alias != "" && path.Start > 0 {
			syntax.RefuseWithHint(path.Span, "write "+alias+"."+first+" or "+j.Source.Alias+"."+first, "two sources have a column %s", first)
		}
		alias = j.Source.Alias
	}
	if alias != "" {
		return alias, true
	}
	if first == b.From.Alias || slices.ContainsFunc(b.Joins, func(j syntax.Join) bool { return j.Source.Alias == first }) {
		return first, false
	}
	return "", false
}

// qualify decides which source a path reads. A bare name starts with the first.
func (b *block) qualify(e syntax.Expr) {
	path, ok := fieldPath(e)
	if !ok || path.Resolved {
		return
	}
	alias, isColumn := b.owner(path)
	if alias == "" && len(path.Steps) > 1 && len(b.Joins) > 0 {
		b.refuseHiddenName(path)
	}
	path.Resolved = true
	if alias != "" && !isColumn && len(path.Steps) > 1 {
		// Without joins, name['k'] is the way to a field that has the stream's name.
		if key, isKey := path.Steps[1].Key(); isKey && (path.Steps[1].Index == nil || len(b.Joins) > 0) {
			path.Steps, path.Qualified = path.Steps[1:], true
			path.Steps[0].Name, path.Steps[0].Index = key, nil
		}
	}
	path.Source = b.sourceName(b.From.Alias)
	if isColumn || path.Qualified {
		path.Source = b.sourceName(alias)
	}
	path.AnySource = len(b.Joins) > 0 && !isColumn && !path.Qualified && !readsMeta(path) && !b.pinned[path.Steps[0].Name]
}

// refuseHiddenName refuses a.k where a has an alias. It would read a field named a, and match nothing.
func (b *block) refuseHiddenName(path *syntax.Path) {
	sources := []syntax.Source{b.From}
	for _, j := range b.Joins {
		sources = append(sources, j.Source)
	}
	for _, s := range sources {
		if first := path.Steps[0]; s.Name == first.Name && s.Name != "" {
			syntax.RefuseWithHint(first.Span, "write "+s.Alias+" instead or, for a field of that name, put "+b.From.Alias+". before it", "%s is called %s in this query", s.Name, s.Alias)
		}
	}
}

// sourceName is how a path names a source. Leaving a lone source's alias out makes it no part of the canonical text.
func (b *block) sourceName(alias string) string {
	if len(b.Joins) == 0 {
		return ""
	}
	return alias
}

func (b *block) spellClauses() {
	for _, item := range b.items {
		b.spell("select %q %q", item.name, item.text)
		if b.IsTranslated { // which also tells its operators from ours of the same text
			b.spell("omit %d", item.Omit)
		}
		if item.Marking != nil {
			b.spell("mark floats")
		}
	}
	b.spell("where %q\ngroup %q\nhaving %q", syntax.Format(b.spelledWhere), syntax.FormatList(b.GroupBy), syntax.Format(b.Having))
	for _, key := range b.OrderBy {
		b.spell("order %q %t %t", syntax.Format(key.Expr), key.Descending, key.NullsFirst)
	}
	if b.Qualify != nil {
		b.spell("qualify %q", syntax.Format(b.Qualify))
	}
	b.spell("distinct %t\nlimit %d", b.Distinct, b.Limit)
}

func (b *block) filter(clause string, e syntax.Expr, binder eval.Binder, c checker) {
	b.bindFilter(clause, e, binder, c)()
}

// bindFilter returns the function that adds the operator.
func (b *block) bindFilter(clause string, e syntax.Expr, binder eval.Binder, c checker) (add func()) {
	op := &logical.Filter{Clause: clause, Text: syntax.Format(e), Holds: binder.Condition(e), Condition: c.check(e)}
	return func() {
		if b.live != nil {
			refuseUnsteady(e.Pos(), op.Condition)
		}
		if b.revised != nil { // a group that is emitted again could fail it, and would not be deleted
			b.keys = nil
		}
		b.then(op)
	}
}

func (b *block) planRows() *results {
	if b.Having != nil {
		syntax.RefuseWithHint(b.Having.Pos(), "use WHERE to filter rows", "HAVING needs GROUP BY or an aggregate")
	}
	a := b.planWhere()
	if a == nil && b.selectsAnalytic() {
		a = newAnalytics(b, b.binder, b.wholeRow)
		a.addOperator()
	}
	if b.Batch && !b.WindowFirst {
		b.then(new(logical.Whole))
	} else if len(b.OrderBy) > 0 && !b.givesLiveTable() && !b.WindowFirst {
		syntax.RefuseWithHint(b.OrderBy[0].Expr.Pos(), "GROUP BY a window to sort the results of each or, for the top rows so far, add LIMIT and EMIT CHANGES",
			"ORDER BY needs a window: a stream never ends")
	}
	r := b.selectList(a.binder(b.binder), b.checker(b.relation).check)
	a.checkFirst(r)
	if b.ranking != nil {
		b.ranking.lift(r, a.binder(b.binder), b.checker(b.relation))
		b.sortBy(r, b.ranking.after, b.ranking.checkAfter)
		a.finish()
		return r
	}
	if b.Qualify != nil {
		a.noteConditions(b.Qualify)
		b.filter("QUALIFY", b.Qualify, a.binder(b.binder), b.checker(b.relation))
	}
	var sorting eval.Binder
	sorting.Resolve = func(e syntax.Expr) eval.Func {
		if path, ok := fieldPath(e); ok {
			if i, isItem := b.itemNamed(prefix(path, 1)); isItem && b.items[i].role != flow.Element {
				return sorting.Steps(r.values[i], path.Steps[1:])
			}
			if r.unnest >= 0 && !path.Qualified && !b.WindowFirst {
				syntax.RefuseWithHint(path.Span, "unnest in a subquery, and sort outside it",
					"beside unnest, ORDER BY can read only selected columns, and cannot compute with the elements")
			}
			return b.resolve(e)
		}
		if call, ok := e.(*syntax.Call); ok {
			return b.resolveCall(call, sorting)
		}
		return nil
	}
	b.sortBy(r, a.binder(sorting), b.checker(b.relation))
	a.finish()
	return r
}

// givesLiveTable reports whether the rows of a block can change, by the time that they reach its DISTINCT, ORDER BY and LIMIT.
func (b *block) givesLiveTable() bool {
	isTop := b.EmitsChanges && !b.windowed && len(b.OrderBy) > 0 && b.Limit != syntax.NoLimit
	return b.live != nil || b.ranking != nil && b.ranking.rank != nil || isTop || b.expiresDistinctRows()
}

// expiresDistinctRows reports whether STATETTL must delete the rows that DISTINCT forgets, which would otherwise come twice.
func (b *block) expiresDistinctRows() bool {
	return b.EmitsChanges && b.Distinct && b.options[optionTTL] != nil && b.scope() == logical.OfStream
}

// prefix returns the path of the first n steps.
func prefix(path *syntax.Path, n int) *syntax.Path {
	shorter := *path
	shorter.Steps = path.Steps[:n]
	return &shorter
}
