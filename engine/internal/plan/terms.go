package plan

import (
	"maps"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/weirsql/weir/engine/internal/aggregate"
	"github.com/weirsql/weir/engine/internal/eval"
	"github.com/weirsql/weir/engine/internal/flow"
	"github.com/weirsql/weir/engine/internal/match"
	"github.com/weirsql/weir/engine/internal/scalar"
	"github.com/weirsql/weir/engine/internal/syntax"
	"github.com/weirsql/weir/engine/internal/typed"
	"github.com/weirsql/weir/engine/internal/value"
	"github.com/weirsql/weir/internal/suggest"
)

// terms binds an expression of MEASURES or DEFINE, and collects the parts of it that read other rows.
type terms struct {
	*matching
	all    *[]*match.Term
	byText map[string]int
	// defining is the symbol whose condition this is, or -1 in MEASURES.
	defining int32
	reach    match.Reach
	outer    eval.Binder
}

func (m *matching) bindClauses() {
	m.spec.PartitionBy = m.binder.BindAll(m.PartitionBy)
	for _, key := range m.OrderBy[1:] {
		m.spec.Columns = append(m.spec.Columns, m.binder.Bind(key.Expr))
		m.spec.Parts = append(m.spec.Parts, &typed.Part{Name: "ORDER BY " + syntax.Format(key.Expr), Holds: m.checker(m.relation).check(key.Expr)})
		m.spec.Ties = append(m.spec.Ties, flow.SortKey{Descending: key.Descending, NullsFirst: key.NullsFirst})
	}
	m.spec.Definitions = make([]match.Definition, len(m.spec.Symbols))
	defining := m.newTerms(&m.spec.DefineTerms)
	for _, definition := range m.Definitions {
		symbol := m.symbol(definition.Symbol)
		if m.spec.Definitions[symbol].Holds != nil {
			syntax.Refuse(definition.Symbol.Span, "%s is defined twice", definition.Symbol.Text)
		}
		m.spec.Definitions[symbol] = defining.define(int32(symbol), definition.Condition)
	}
	measuring := m.newTerms(&m.spec.MeasureTerms)
	for _, measure := range m.Measures {
		syntax.Walk(measure.Expr, m.qualifySymbol)
		m.spec.Measures = append(m.spec.Measures, measuring.outer.Bind(measure.Expr))
	}
}

func (m *matching) newTerms(all *[]*match.Term) *terms {
	t := &terms{matching: m, all: all, byText: map[string]int{}, defining: -1}
	t.outer = eval.Binder{Resolve: t.resolve, TimeUnit: m.unitOf}
	return t
}

// qualifySymbol takes a leading symbol off a path, and off the argument of CLASSIFIER, then qualifies the rest.
func (m *matching) qualifySymbol(e syntax.Expr) {
	if call, ok := e.(*syntax.Call); ok {
		m.qualifyCall(call)
	}
	m.heedLayout(e)
	path, ok := fieldPath(e)
	if !ok || path.Resolved {
		return
	}
	if len(path.Steps) > 1 && path.Steps[1].Index == nil {
		first := path.Steps[0]
		if m.sets[first.Name] != nil {
			path.Symbol, path.Steps = first.Name, path.Steps[1:]
		} else if owner, _ := m.owner(path); owner == "" && m.resemblesSymbol(first.Name) {
			hint := orList(first.Name, slices.Sorted(maps.Keys(m.sets)))
			syntax.RefuseWithHint(first.Span, strings.TrimSuffix(hint, "?")+"; for a field of that name, write "+first.Name+"['"+path.Steps[1].Name+"']",
				"the pattern has no symbol %s", first.Name)
		}
	}
	m.qualify(path)
}

func (m *matching) qualifyCall(call *syntax.Call) {
	if call.StarOf != "" {
		m.set(syntax.Name{Span: call.Span, Text: call.StarOf})
	}
	if len(call.Args) == 0 {
		return
	}
	switch path, ok := fieldPath(call.Args[0]); {
	case !ok || len(path.Steps) > 1:
	case call.Name == "classifier" && len(call.Args) == 1:
		m.set(syntax.Name{Span: path.Span, Text: path.Steps[0].Name})
		call.StarOf, call.Args = path.Steps[0].Name, nil
	case call.Name == "count" && m.sets[path.Steps[0].Name] != nil:
		name := path.Steps[0].Name
		syntax.RefuseWithHint(path.Span, "count its rows with count("+name+".*), and a field of that name with count("+name+"."+name+")", "%s is a symbol", name)
	case (call.Name == "first" || call.Name == "last" || isAggregate(call)) && m.sets[path.Steps[0].Name] != nil:
		name := path.Steps[0].Name
		syntax.RefuseWithHint(path.Span, "name one of its fields, as in "+name+".x; one called "+name+" is "+name+"."+name, "%s is a symbol", name)
	}
}

// resemblesSymbol tells a mistaken symbol, which would read as NULL, from the first step of a path into the row.
func (m *matching) resemblesSymbol(name string) bool {
	if m.sources[0].columns != nil {
		return !slices.Contains(m.sources[0].columns, name)
	}
	isUpper := func(s string) bool { return s != strings.ToLower(s) && s == strings.ToUpper(s) }
	isLetter := func(s string) bool { return utf8.RuneCountInString(s) == 1 }
	isTitle := func(s string) bool { first, _ := utf8.DecodeRuneInString(s); return unicode.IsUpper(first) }
	if isUpper(name) {
		return true
	}
	return slices.ContainsFunc(slices.Collect(maps.Keys(m.sets)), func(symbol string) bool {
		return strings.EqualFold(symbol, name) || !isUpper(symbol) && (isLetter(symbol) && isLetter(name) || isTitle(symbol) && isTitle(name) || suggest.Nearest(name, []string{symbol}) != "")
	})
}

func (t *terms) define(symbol int32, condition syntax.Expr) match.Definition {
	syntax.Walk(condition, t.qualifySymbol)
	t.defining, t.reach = symbol, match.Neighbours
	ownRow := true
	syntax.Walk(condition, func(e syntax.Expr) {
		if call, isCall := e.(*syntax.Call); isCall && isTerm(call) {
			ownRow = false
			if call.View == syntax.Final || call.Name == "match_rowtime" {
				syntax.Refuse(call.Span, "this reads the whole match, which DEFINE does not know yet")
			}
		} else if path, isPath := fieldPath(e); isPath && !t.isCurrent(path.Symbol) {
			ownRow = false
		}
	})
	if ownRow {
		return match.Definition{Holds: t.binder.Condition(condition), Reads: match.OwnRow}
	}
	holds := t.outer.Condition(condition)
	return match.Definition{Holds: holds, Reads: t.reach}
}

func isTerm(call *syntax.Call) bool {
	_, found := match.Docs[call.Name]
	return found || isAggregate(call) || call.View != ""
}

// isCurrent reports whether the last row of a symbol is always the row under way.
func (t *terms) isCurrent(symbol string) bool {
	return symbol == "" || t.defining >= 0 && t.sets[symbol][t.defining]
}

func (t *terms) resolve(e syntax.Expr) eval.Func {
	if path, ok := fieldPath(e); ok {
		fixed := prefix(path, len(fixedSteps(path)))
		if t.isCurrent(path.Symbol) {
			return t.outer.Steps(t.column(fixed), path.Steps[len(fixed.Steps):])
		}
		return t.outer.Steps(t.ask(fixed, t.navigation(fixed, new(match.Term))), path.Steps[len(fixed.Steps):])
	}
	call, ok := e.(*syntax.Call)
	switch {
	case !ok:
		return nil
	case !isTerm(call):
		return t.scalar(call, t.outer)
	case call.View != "" && !isAggregate(call) && call.Name != "first" && call.Name != "last":
		syntax.Refuse(call.Span, "%s goes before FIRST, LAST or an aggregate", call.View)
	case call.Name == "classifier" && t.isCurrent(call.StarOf):
		return t.classifier(call)
	}
	return t.ask(call, t.term(call))
}

// ask returns the Func for a term. Those that mean the same are one.
func (t *terms) ask(e syntax.Expr, term *match.Term) eval.Func {
	text := syntax.Format(e)
	if term.NeedsHistory() || term.Kind == match.MatchNumber {
		t.reach = match.History
	}
	if term.Set == nil { // A.x means the current row in the definition of A alone
		text = "all " + text
	}
	index, bound := t.byText[text]
	if !bound {
		index, t.byText[text], *t.all = len(*t.all), len(*t.all), append(*t.all, term)
	}
	return func(env *eval.Env) value.Value { return env.Ask(index) }
}

func (t *terms) column(fixed *syntax.Path) eval.Func {
	plain := *fixed
	plain.Symbol = ""
	return t.keep(&plain)
}

// scalar binds a function. In DEFINE one of no arguments, such as now(), is kept with the row, so that it gives the same answer each time.
func (t *terms) scalar(call *syntax.Call, binder eval.Binder) eval.Func {
	if isBound(call) {
		syntax.RefuseWithHint(call.Span, "select it, with an alias, in the query that has the window", "%s needs a window's result, and this is a match", call.Name)
	}
	if len(call.Args) == 0 && t.defining >= 0 {
		return t.keep(call)
	}
	return bindScalar(call, binder, func() eval.Func { return t.column(&syntax.Path{}) })
}

func (t *terms) classifier(call *syntax.Call) eval.Func {
	scalar.CheckPlain(call, 0, 0)
	return eval.Slot(match.ClassifierSlot)
}

func (t *terms) term(call *syntax.Call) *match.Term {
	term := &match.Term{Final: call.View == syntax.Final}
	switch call.Name {
	case "match_number", "match_rowtime":
		scalar.CheckPlain(call, 0, 0)
		term.Kind = match.MatchNumber
		if call.Name == "match_rowtime" {
			term.Kind = match.MatchTime
		}
		return term
	case "classifier":
		return t.navigation(call, term)
	case "prev", "next":
		term.Move = offset(call, 1)
		if call.Name == "prev" {
			term.Move = -term.Move
		}
		inner, isCall := call.Args[0].(*syntax.Call)
		if !isCall || inner.Name != "first" && inner.Name != "last" {
			return t.navigation(call.Args[0], term)
		}
		call, term.Final = inner, inner.View == syntax.Final
		fallthrough
	case "first", "last":
		term.FromFirst, term.Index = call.Name == "first", offset(call, 0)
		return t.navigation(call.Args[0], term)
	}
	symbol, _ := t.symbolOf(call)
	term.Kind, term.Set = match.Aggregation, t.sets[symbol]
	term.IsPure = true
	syntax.Walk(call, func(e syntax.Expr) {
		if inner, isCall := e.(*syntax.Call); isCall && inner != call {
			term.IsPure = false
		}
	})
	term.Aggregate = aggregate.Bind(call, t.inner(), func() eval.Func { return t.column(&syntax.Path{}) })
	return term
}

// offset returns the second argument of a navigation.
func offset(call *syntax.Call, otherwise int64) int64 {
	scalar.CheckPlain(call, 1, 2)
	if len(call.Args) == 1 {
		return otherwise
	}
	v, _ := syntax.Constant(call.Args[1])
	n, isWhole := v.Whole()
	if !isWhole || n < 0 || n > match.MostOffset {
		syntax.Refuse(call.Args[1].Pos(), "the offset must be a whole number from 0 to the limit of %d", match.MostOffset)
	}
	return n
}

// navigation completes a term that evaluates e over another row.
func (t *terms) navigation(e syntax.Expr, term *match.Term) *match.Term {
	symbol, readsRow := t.symbolOf(e)
	term.Read = t.inner().Bind(e)
	if !readsRow {
		syntax.RefuseWithHint(e.Pos(), "quotes make text: write a name bare, or in backticks", "a navigation must read a field or CLASSIFIER()")
	}
	syntax.Walk(e, func(e syntax.Expr) {
		call, ok := e.(*syntax.Call)
		term.Classifies = term.Classifies || ok && call.Name == "classifier"
	})
	isCurrent := t.isCurrent(symbol) && !term.FromFirst && term.Index == 0
	term.Set = t.sets[symbol]
	if isCurrent && t.defining >= 0 {
		term.Set = nil
	}
	switch call, _ := e.(*syntax.Call); {
	case t.defining < 0 || !term.Classifies || term.Move == 0 && !isCurrent:
	case isCurrent && term.Move < 0 && call != nil && call.Name == "classifier":
		term.Index, term.Move = -term.Move, 0 // a row before the match has no symbol
	default:
		syntax.RefuseWithHint(e.Pos(), "write CLASSIFIER(), PREV(CLASSIFIER(), n) or LAST(CLASSIFIER(subset), n) by itself", "DEFINE cannot read this row's symbol")
	}
	return term
}

// symbolOf returns the one symbol whose rows the argument of a navigation, or an aggregate, reads. It is "" for all.
func (t *terms) symbolOf(e syntax.Expr) (symbol string, readsRow bool) {
	syntax.Walk(e, func(e syntax.Expr) {
		var name string
		if path, isPath := fieldPath(e); isPath {
			name = path.Symbol
		} else if call, isCall := e.(*syntax.Call); isCall && (call.Name == "classifier" || call.StarOf != "") {
			name = call.StarOf
		} else {
			return
		}
		if readsRow && name != symbol {
			syntax.RefuseWithHint(e.Pos(), "put the same symbol, or none, before every field; SUBSET names several", "a navigation or an aggregate reads the rows of one symbol")
		}
		symbol, readsRow = name, true
	})
	return symbol, readsRow
}

// inner binds the argument of a navigation or an aggregate, which reads one row.
func (t *terms) inner() eval.Binder {
	binder := eval.Binder{TimeUnit: t.unitOf}
	binder.Resolve = func(e syntax.Expr) eval.Func {
		if path, ok := fieldPath(e); ok {
			fixed := prefix(path, len(fixedSteps(path)))
			return binder.Steps(t.column(fixed), path.Steps[len(fixed.Steps):])
		}
		switch call, ok := e.(*syntax.Call); {
		case !ok:
			return nil
		case call.Name == "classifier":
			return t.classifier(call)
		case isTerm(call):
			syntax.RefuseWithHint(call.Span, "only FIRST or LAST can nest, directly inside PREV or NEXT", "%s cannot be inside a navigation or an aggregate", call.Name)
			return nil
		default:
			return t.scalar(call, binder)
		}
	}
	return binder
}
