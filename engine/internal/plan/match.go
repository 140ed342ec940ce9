package plan

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/weirsql/weir/engine/internal/census"
	"github.com/weirsql/weir/engine/internal/eval"
	"github.com/weirsql/weir/engine/internal/flow"
	"github.com/weirsql/weir/engine/internal/logical"
	"github.com/weirsql/weir/engine/internal/match"
	"github.com/weirsql/weir/engine/internal/syntax"
	"github.com/weirsql/weir/engine/internal/typed"
)

// matching plans one MATCH_RECOGNIZE. Its block is the FROM before it.
type matching struct {
	*block
	*syntax.Match
	spec *match.Spec
	op   *logical.Match
	// parts holds each column that is kept, by canonical text, and values the typed form of each of output.
	parts  map[string]*typed.Part
	values []*typed.Expr
	// rowItems is what * gives of the input, once that is needed.
	rowItems []item
	// sets holds each symbol and subset, by name.
	sets map[string]match.Set
	// columns holds the slot of each column that is kept, and passed its place in a result, by canonical text.
	columns, passed map[string]int
	// output is the keys, then the measures.
	output []flow.Column
	// named and keyTexts hold places in output, by a column's name and by a key's canonical text.
	named, keyTexts map[string]int
}

// planMatch plans FROM with its MATCH_RECOGNIZE, and leaves the block a query of the results.
func (b *block) planMatch() {
	outer, input := *b.Select, *b
	input.Select = &syntax.Select{Span: outer.Span, From: outer.From, Joins: outer.Joins}
	m := &matching{
		block: &input, Match: outer.Match, sets: map[string]match.Set{}, columns: map[string]int{}, passed: map[string]int{},
		op: new(logical.Match), parts: map[string]*typed.Part{},
		spec: &match.Spec{
			Program: match.Compile(outer.Match.Pattern), AllRows: outer.Match.AllRows, Unmatched: outer.Match.Unmatched,
			ShowsEmpty: outer.Match.ShowsEmpty, Skip: outer.Match.Skip.Kind, Within: outer.Match.Within, Batch: b.Batch,
		},
	}
	m.declareSymbols()
	m.planInput()
	m.nameOutput()
	outer.From, outer.Joins = syntax.Source{Span: outer.From.Span, Alias: cmp.Or(m.Alias, outer.From.Alias)}, nil
	outer.Walk(m.refuseSymbol)
	where := m.splitWhere(&outer)
	outer.Where, b.spelledWhere = m.resultsWhere(where), conjunction(where.results)
	m.heedPerKey()
	m.followKeys(m.PartitionBy, m.Span)
	m.filterInput(where)
	m.bindClauses()
	m.Select.Walk(m.spellFallbacks)
	m.Walk(m.spellFallbacks)
	b.relation = m.addOperator(outer.From.Alias)
	b.Select = &outer
	b.Walk(b.qualify)
}

func (m *matching) declareSymbols() {
	for i, name := range m.spec.Symbols {
		m.sets[name] = make(match.Set, len(m.spec.Symbols))
		m.sets[name][i] = true
	}
	for _, subset := range m.Subsets {
		if m.sets[subset.Name.Text] != nil {
			syntax.Refuse(subset.Name.Span, "%s is already a symbol or a subset", subset.Name.Text)
		}
		set := make(match.Set, len(m.spec.Symbols))
		for _, member := range subset.Members {
			set[m.symbol(member)] = true
		}
		m.sets[subset.Name.Text] = set
	}
	m.Pattern.Walk(func(part *syntax.Pattern) {
		if part.Kind == syntax.Exclusion && m.Unmatched {
			syntax.RefuseWithHint(part.Span, "filter on CLASSIFIER() instead", "{- -} leaves rows out, and WITH UNMATCHED ROWS asks for every row")
		}
	})
	if skip := m.Skip; skip.Kind == syntax.ToFirst || skip.Kind == syntax.ToLast {
		m.spec.SkipTo = m.set(skip.Symbol)
		if !m.spec.CanSkip(m.spec.SkipTo, skip.Kind == syntax.ToLast) {
			syntax.RefuseWithHint(skip.Symbol.Span, "use SKIP TO NEXT ROW, or name a later symbol",
				"this skip cannot advance: it would resume at the match's first row, and find the same match for ever")
		}
	}
}

// symbol returns the index of one of the pattern's own symbols.
func (m *matching) symbol(name syntax.Name) int {
	index := slices.Index(m.spec.Symbols, name.Text)
	if index < 0 {
		syntax.RefuseWithHint(name.Span, orList(name.Text, m.spec.Symbols), "the pattern has no symbol %s", name.Text)
	}
	return index
}

func (m *matching) set(name syntax.Name) match.Set {
	if m.sets[name.Text] == nil {
		syntax.RefuseWithHint(name.Span, orList(name.Text, slices.Sorted(maps.Keys(m.sets))), "the pattern has no symbol %s", name.Text)
	}
	return m.sets[name.Text]
}

// planInput plans the sources. A lone stream with no TIMESTAMP takes its time from ORDER BY.
func (m *matching) planInput() {
	m.checkAliases()
	m.findPinned(m.Match)
	m.Select.Walk(m.qualify)
	for _, e := range m.PartitionBy {
		m.qualifyKey(e, "PARTITION BY")
	}
	for _, key := range m.OrderBy {
		m.qualifyKey(key.Expr, "ORDER BY")
	}
	key := m.OrderBy[0]
	if key.Descending {
		syntax.RefuseWithHint(key.Expr.Pos(), "write the pattern in the order in which rows happen", "the first key of ORDER BY is the time, and cannot be descending")
	}
	m.relation = m.from(m.From)
	joinsStreams := slices.ContainsFunc(m.Joins, func(j syntax.Join) bool { _, isTable := m.table(j.Source); return !isTable && j.Source.Unnest == nil })
	if path, _ := key.Expr.(*syntax.Path); isPlainPath(key.Expr) && m.find(path.Source) != nil && m.node.Scan() != nil && !m.onEventTime() && !joinsStreams {
		m.date(m.relation, &syntax.Path{Span: path.Span, Steps: path.Steps})
		m.node.Scan().Timing.Clause = "ORDER BY"
		m.node.Scan().Timing.OrdersOnly = m.ordersOnly()
	}
	for _, j := range m.Joins {
		m.join(j)
	}
}

// ordersOnly reports whether the first key of ORDER BY may as well be a sequence number.
func (m *matching) ordersOnly() bool { return m.Within == syntax.NoSpan && !m.windowed }

func (m *matching) qualifyKey(e syntax.Expr, clause string) {
	if _, isConstant := syntax.Constant(e); isConstant {
		refuseConstant(e)
	}
	syntax.Walk(e, func(e syntax.Expr) {
		if path, ok := fieldPath(e); ok && len(path.Steps) > 1 && m.sets[path.Steps[0].Name] != nil && path.Steps[1].Index == nil {
			syntax.RefuseWithHint(path.Span, "remove "+path.Steps[0].Name+".", "%s reads rows before they have a symbol", clause)
		}
		m.qualify(e)
	})
}

// refuseSymbol refuses A.x in the outer query, where it would read a field named A.
func (m *matching) refuseSymbol(e syntax.Expr) {
	path, ok := fieldPath(e)
	if !ok || len(path.Steps) < 2 || path.Steps[1].Index != nil {
		return
	}
	name := path.Steps[0].Name
	if owner, _ := m.owner(path); m.sets[name] != nil && owner == "" && name != m.Alias && !slices.Contains(m.names(), name) {
		syntax.RefuseWithHint(path.Span, "put it in MEASURES with a name, and read that; for a field, write "+name+"['"+path.Steps[1].Name+"']",
			"%s is a symbol, which only MEASURES and DEFINE can read", name)
	}
}

// givesRows reports whether a result holds the whole of a row.
func (m *matching) givesRows() bool { return m.AllRows || len(m.Measures) == 0 }

// nameOutput names the keys and the measures. As in StreamSQL, a measure may have a key's name; it then takes its place.
func (m *matching) nameOutput() {
	taken := map[string]bool{}
	var measures []flow.Column
	for _, measure := range m.Measures {
		name := cmp.Or(measure.Alias, m.sql[measure.Start:measure.End])
		if taken[name] {
			syntax.RefuseWithHint(measure.Span, "give one of them another name with AS", "two columns are named %s", name)
		}
		taken[name], measures = true, append(measures, flow.Column{Name: name, Role: flow.Named})
	}
	for _, key := range m.PartitionBy {
		column := flow.Column{Name: m.columnName(key, key.Pos()), Role: flow.Named}
		if taken[column.Name] || m.givesRows() {
			column = flow.Column{Name: "PARTITION BY " + syntax.Format(key), Role: flow.Added}
		}
		taken[column.Name], m.output = true, append(m.output, column)
	}
	m.output = append(m.output, measures...)
	m.named, m.keyTexts = map[string]int{}, map[string]int{}
	for i, column := range slices.Backward(m.output) {
		if column.Role == flow.Named {
			m.named[column.Name] = i
		}
		if i < len(m.PartitionBy) {
			m.keyTexts[syntax.Format(m.PartitionBy[i])] = i
		}
	}
}

// outputColumn finds the key or measure that a path of names starts with, and returns how many of them that takes.
func (m *matching) outputColumn(names []string) (index, length int) {
	for length = len(names); length > 0; length-- {
		path := pathOf(names[:length])
		if index, found := m.named[m.columnName(path, syntax.Span{})]; found {
			return index, length
		}
		m.qualify(path)
		if index, found := m.keyTexts[syntax.Format(path)]; found {
			return index, length
		}
	}
	return -1, 0
}

// keep returns the slot of a column that is kept of each row.
func (m *matching) keep(e syntax.Expr) eval.Func {
	text := syntax.Format(e)
	if _, kept := m.columns[text]; !kept {
		column := m.binder.Bind(e)
		m.columns[text] = match.FirstColumnSlot + len(m.spec.Columns)
		m.spec.Columns, m.spec.Parts = append(m.spec.Columns, column), append(m.spec.Parts, m.part(e))
	}
	return eval.Slot(m.columns[text])
}

// part returns the column that keeps an expression over the input.
func (m *matching) part(e syntax.Expr) *typed.Part {
	text := syntax.Format(e)
	if m.parts[text] == nil {
		m.parts[text] = &typed.Part{Name: text, Holds: m.checker(m.relation).check(e)}
	}
	return m.parts[text]
}

// order makes the first key the rows' time. It has a watermark of its own unless it is known to follow the time that they came with.
func (m *matching) order() {
	key := m.Match.OrderBy[0].Expr
	lag, follows := m.trailing(key)
	follows = follows && !m.recomputed
	if follows && len(m.inputs) == 1 && !m.grouped && !m.Batch {
		return
	}
	timing := m.timeKey(key, m.binder.Bind(key))
	timing.OrdersOnly = m.ordersOnly()
	if m.perKey != nil {
		lag, follows = trail{}, true // the keys' watermarks come from their rows
	}
	if m.Batch || follows && lag.slack != flow.Never {
		m.spec.Order, m.spec.Slack = &timing, lag.slack
		m.spell("order %s %d", spellTiming(timing), lag.slack)
		return
	}
	input, byWindow := &Input{Scan: logical.Scan{Timing: timing}, options: m.options}, m.grouped
	m.allowDisorder(&input.Timing)
	if byWindow { // they come in order, once the window has waited for its rows
		input.Timing.Disorder, input.options = 0, options{optionIdle: m.options[optionIdle]}
	}
	m.redate(m.relation, input, key, flow.Redating{ByWindow: byWindow})
	input.inOrder = byWindow
	m.inputs, m.followers, m.redated = []*Input{input}, nil, append(m.redated, input)
}

func (m *matching) addOperator(alias string) *relation {
	m.requireFinal("pattern")
	m.order()
	m.await(&m.feed, m.Span, true)
	ttl, spec := m.options.heed(optionTTL), m.spec
	spec.Layout, spec.PerKey = flow.NewLayout(m.output), m.perKey
	m.setIdleness(&spec.Idleness, m.inputs, ttl)
	m.checkClauses()
	m.then(m.op)
	m.spell("match %q %q %d", m.op.Text, syntax.Format(m.spelledWhere), ttl)
	m.HasPattern, m.matched, m.grouped, m.followers = true, true, false, []*bool{&spec.Followed}
	m.remembers, m.scattered = true, false

	results := &source{alias: alias, timeUnit: noTime, read: m.read, check: m.checkResult, has: m.has, place: func([]string) *census.Place { return nil }}
	if !m.givesRows() {
		results.columns = m.names()
	} else if spec.Order == nil {
		results.timeUnit = m.timeUnit
	}
	return m.newRelation(m.feed, results)
}

// timeUnit reports whether a path into the results is the first key of ORDER BY.
func (m *matching) timeUnit(steps []syntax.Step) (time.Duration, bool) {
	path, key := &syntax.Path{Steps: slices.Clone(steps)}, m.Match.OrderBy[0].Expr
	index, _ := m.outputColumn(leadingNames(path))
	m.qualify(path)
	return m.inputs[0].Timing.Unit, index < 0 && syntax.Format(path) == syntax.Format(key)
}

func (m *matching) names() (names []string) {
	for _, column := range m.output {
		if column.Role == flow.Named {
			names = append(names, column.Name)
		}
	}
	return names
}

func (m *matching) has(names []string) presence {
	switch index, _ := m.outputColumn(names); {
	case index >= 0:
		return always
	case m.givesRows():
		return maybe
	default:
		return never
	}
}

// read binds a path into the results.
func (m *matching) read(names []string, at syntax.Span) eval.Func {
	if len(names) == 0 {
		return m.wholeResult()
	}
	if index, length := m.outputColumn(names); index >= 0 {
		return eval.Members(eval.Slot(index), names[length:])
	}
	if !m.givesRows() {
		hint := cmp.Or(syntax.DidYouMean(names[0], m.names()), "add it to MEASURES, or ask for ALL ROWS PER MATCH")
		syntax.RefuseWithHint(at, hint, "a match gives its PARTITION BY keys and its measures, and no column %s", names[0])
	}
	return m.pass(m.inputPath(names))
}

// inputPath returns the path into the input that a path into a result's row stands for.
func (m *matching) inputPath(names []string) *syntax.Path {
	path := pathOf(names)
	m.qualify(path)
	if len(m.Joins) > 0 && !path.Qualified && len(names) == 1 && m.find(names[0]) != nil && names[0] != m.From.Alias {
		return &syntax.Path{Source: names[0]} // as * nests it
	}
	return path
}

// pass returns the place in a result of a path into the input.
func (m *matching) pass(path *syntax.Path) eval.Func {
	text := syntax.Format(path)
	if _, passed := m.passed[text]; !passed {
		m.passed[text] = len(m.output) + len(m.spec.Passed)
		m.spec.Passed = append(m.spec.Passed, m.keep(path))
	}
	return eval.Slot(m.passed[text])
}

// itemsOfRow returns what * gives of the input's row, if a result holds one.
func (m *matching) itemsOfRow() []item {
	if m.rowItems == nil && m.givesRows() {
		taken := map[string]bool{}
		for _, name := range m.names() {
			taken[name] = true
		}
		m.items, m.byName, m.byText = nil, map[string]int{}, map[string]int{}
		m.expandStar(syntax.Item{}, taken)
		m.rowItems = m.items
	}
	return m.rowItems
}
