package dialect

import (
	"slices"
	"strings"

	"github.com/weirsql/weir/engine/internal/aggregate"
	"github.com/weirsql/weir/engine/internal/analytic"
	"github.com/weirsql/weir/engine/internal/syntax"
)

// The limits on what aliases come to, once each use is replaced by its expression.
const (
	mostRepeatedBytes = 256 << 10
	mostAliasDepth    = 4 * syntax.MaxDepth
)

// alias is a column that other expressions may read by its name.
type alias struct {
	*syntax.Item
	place int
	// isField is set if it only renames a field, and readsItself if it reads the field that it hides.
	isField, readsItself bool
	isExpanding          bool
	// These describe its expression once isExpanded. size counts bytes of text, and depth levels of nesting.
	isExpanded, aggregates bool
	size, depth            int
}

// expansion replaces the uses of aliases by their expressions.
type expansion struct {
	*rule
	byName, byFoldedName map[string]*alias
	repeated             int
}

// scope is where a name stands.
type scope struct {
	// column is the place of the item in SELECT, or -1 in any other clause. owner is the alias of that item, or nil.
	column int
	owner  *alias
	// perRow is set where one row is read: inside an aggregate, in WHERE or in GROUP BY.
	perRow bool
	depth  int
}

// expandAliases leaves no name that stands for a column.
func (r *rule) expandAliases() {
	x := &expansion{rule: r, byName: map[string]*alias{}, byFoldedName: map[string]*alias{}}
	for i := range r.Items {
		if item := &r.Items[i]; item.Alias != "" {
			x.declare(item, i)
		}
	}
	if len(x.byName) == 0 {
		return
	}
	for i := range r.Items {
		item := &r.Items[i]
		if item.Alias != "" {
			x.expand(x.byName[item.Alias], 0)
		} else {
			item.Expr = x.rewrite(item.Expr, scope{column: i})
		}
		for j := range item.Replace {
			item.Replace[j].Expr = x.rewrite(item.Replace[j].Expr, scope{column: i})
		}
	}
	items, keys := r.Items, r.GroupBy
	r.Items, r.GroupBy = nil, nil
	for _, place := range r.Places() {
		*place = x.rewrite(*place, scope{column: -1, perRow: *place == r.Where})
	}
	for i, key := range keys {
		keys[i] = x.rewrite(key, scope{column: -1, perRow: true})
	}
	r.Items, r.GroupBy = items, keys
	for _, a := range x.byName {
		a.Expr = x.shared(a, a.Expr)
	}
}

func (x *expansion) declare(item *syntax.Item, place int) {
	if x.byName[item.Alias] != nil {
		syntax.RefuseWithHint(item.Span, "give one of them another name with AS", "two columns are named %s", item.Alias)
	}
	a := &alias{Item: item, place: place, isField: isField(item.Expr), size: item.End - item.Start}
	syntax.Walk(item.Expr, func(e syntax.Expr) {
		name, _, isName := x.nameIn(e)
		a.readsItself = a.readsItself || isName && name == item.Alias
	})
	x.byName[item.Alias], x.byFoldedName[strings.ToLower(item.Alias)] = a, a
}

// nameIn returns the name that e starts with and the steps after it, if e is a path with no stream before it.
func (x *expansion) nameIn(e syntax.Expr) (name string, rest []syntax.Step, ok bool) {
	path, isPath := e.(*syntax.Path)
	if !isPath || path.Base != nil || x.qualifier(path) != nil {
		return "", nil, false
	}
	return path.Steps[0].Name, path.Steps[1:], true
}

func (x *expansion) expand(a *alias, depth int) {
	if a.isExpanded {
		return
	}
	if a.isExpanding {
		syntax.RefuseWithHint(a.Span, "give one of the columns another name", "the alias %s is defined by way of itself", a.Alias)
	}
	a.isExpanding = true
	a.Expr = x.rewrite(a.Expr, scope{column: a.place, owner: a, depth: depth})
	a.isExpanded, a.aggregates, a.depth = true, syntax.HoldsCall(a.Expr, isAggregate), depthOf(a.Expr)
}

func (x *expansion) rewrite(e syntax.Expr, at scope) syntax.Expr {
	if e == nil {
		return nil
	}
	at.depth++
	if at.depth > mostAliasDepth {
		refuseDeepAliases(e.Pos())
	}
	if call, isCall := e.(*syntax.Call); isCall && isAggregate(call) {
		at.perRow = true
	}
	for _, operand := range syntax.OperandPlaces(e) {
		*operand = x.rewrite(*operand, at)
	}
	if name, rest, isName := x.nameIn(e); isName {
		return x.resolve(e.(*syntax.Path), name, rest, at)
	}
	return e
}

func refuseDeepAliases(at syntax.Span) {
	syntax.Refuse(at, "with its aliases written out, the expression is nested deeper than the limit of %d", mostAliasDepth)
}

// resolve returns what a path means. An alias hides a field, except in its own expression. A column
// before the alias reads the field of that name where there is one, unless the alias only renames another.
// Beside avg(t) AS t, what reads one row can only mean the field.
func (x *expansion) resolve(path *syntax.Path, name string, rest []syntax.Step, at scope) syntax.Expr {
	a := x.byName[name]
	if a == nil && at.column < 0 {
		a = x.byFoldedName[strings.ToLower(name)]
	}
	if a == nil || a == at.owner || valueOf(a.Expr) == nil {
		return path
	}
	x.expand(a, at.depth)
	comesFirst := at.column >= 0 && at.column < a.place && !a.isField
	if at.perRow && a.aggregates && (a.readsItself || comesFirst) || comesFirst && (a.readsItself || x.declares(name)) {
		return path
	}
	x.repeated += a.size
	if at.owner != nil {
		at.owner.size += a.size
	}
	if x.repeated > mostRepeatedBytes {
		syntax.RefuseWithHint(path.Span, "split the query between rules", "what the query repeats through aliases passes the limit of %d KiB", mostRepeatedBytes>>10)
	}
	if at.depth+a.depth > mostAliasDepth {
		refuseDeepAliases(path.Span)
	}
	meant := syntax.Clone(valueOf(a.Expr))
	if x.Window == nil || at.column >= 0 && !at.perRow {
		meant = x.shared(a, meant)
	}
	if comesFirst && !x.hasSchema() {
		field := syntax.Column(path.Span, "", name)
		field.IsOptional = true
		meant = newCall(path.Span, "coalesce", field, meant)
	}
	return withSteps(meant, rest, path.Span)
}

// shared has the expression of an alias computed once for each row, if it calls a function and is read by its name.
// That saves the calls, and gives each use the same rand(). Aggregates and analytic calls are computed once anyway.
func (x *expansion) shared(a *alias, e syntax.Expr) syntax.Expr {
	keepsState := func(call *syntax.Call) bool { return isAggregate(call) || call.Over != nil || isAnalytic(call) }
	if givesColumns(e) || !syntax.HoldsCall(e, func(*syntax.Call) bool { return true }) || syntax.HoldsCall(e, keepsState) {
		return e
	}
	memo := slices.Index(x.memos, a.Alias)
	switch {
	case memo >= 0:
	case e == a.Expr: // nothing reads it
		return e
	default:
		memo, x.memos = len(x.memos), append(x.memos, a.Alias)
	}
	x.Memos = len(x.memos)
	return &syntax.Shared{Span: e.Pos(), X: e, Memo: memo}
}

func withSteps(e syntax.Expr, steps []syntax.Step, at syntax.Span) syntax.Expr {
	path, isPath := e.(*syntax.Path)
	switch {
	case len(steps) == 0:
		return e
	case !isPath:
		return &syntax.Path{Span: at, Base: e, Steps: steps}
	}
	path.Steps = append(path.Steps, steps...)
	return path
}

func isField(e syntax.Expr) bool {
	path, isPath := e.(*syntax.Path)
	return isPath && path.Base == nil && len(path.Steps) == 1
}

// givesColumns reports whether e is a call that makes rows or columns, and so has no one value.
func givesColumns(e syntax.Expr) bool {
	call, isCall := e.(*syntax.Call)
	return isCall && (call.Name == "unnest" || call.Name == "extract" || call.Name == "changed_cols")
}

// valueOf returns what the alias of e stands for, or nil if it is nothing. That of unnest is the whole array.
func valueOf(e syntax.Expr) syntax.Expr {
	if !givesColumns(e) {
		return e
	}
	if call := e.(*syntax.Call); call.Name == "unnest" && len(call.Args) == 1 {
		return call.Args[0]
	}
	return nil
}

func isAggregate(call *syntax.Call) bool {
	name := call.WrittenName()
	return call.Over == nil && (aggregate.Is(syntax.EKuiperPrefix+name) || aggregate.Is(name))
}

func isAnalytic(call *syntax.Call) bool {
	return analytic.Is(syntax.EKuiperPrefix+call.WrittenName()) || analytic.Is(call.WrittenName())
}

func depthOf(e syntax.Expr) (depth int) {
	if e == nil {
		return 0
	}
	for _, operand := range e.Operands() {
		depth = max(depth, depthOf(operand))
	}
	return depth + 1
}

// keepConstantKeys rewrites a key that is a constant, which in our SQL would be the position of a column.
func (r *rule) keepConstantKeys() {
	keep := func(key *syntax.Expr) {
		if _, isConstant := syntax.Constant(*key); isConstant {
			*key = syntax.Computed(*key)
		}
	}
	for i := range r.GroupBy {
		keep(&r.GroupBy[i])
	}
	for i := range r.OrderBy {
		keep(&r.OrderBy[i].Expr)
	}
}
