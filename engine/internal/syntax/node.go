package syntax

import (
	"strings"
	"time"

	"github.com/weirsql/weir/engine/internal/value"
)

// Query is one Select, or several joined by UNION ALL.
type Query struct {
	With     []Named
	Branches []*Select
	// Called has, for the outermost query, the name in each call of the whole text.
	Called []string
	// Calls has those of them that have parentheses.
	Calls []*Call
	// Lookalikes has the bare words of the whole text that are names here, and mean something else in other dialects: PI, and ARRAY in ARRAY[x].
	Lookalikes []string
	// Changes is where the outermost query says EMIT CHANGES, or nil.
	Changes *Span
}

// Named is a common table expression.
type Named struct {
	Span
	Name  string
	Query *Query
	// Size is the length of the query's text, or more if that is deeply nested or its regular expressions grow.
	Size int
}

// Source is a stream, table or common table expression by Name, a subquery, UNNEST of an array, a table function or VALUES.
type Source struct {
	Span
	Name     string
	Query    *Query
	Unnest   Expr
	Windowed *TableWindow
	Values   *Values
	// SystemTime follows FOR SYSTEM_TIME AS OF, or is nil.
	SystemTime Expr
	// IsOfWindows is set where the planner has made Query of a table function.
	IsOfWindows bool
	// Alias is what qualifies its fields: the alias if it has one, and otherwise its name.
	Alias string
	// Columns names the element of UNNEST and, WITH ORDINALITY, its position.
	Columns []string
	// Declaration is the CREATE statement of its name in eKuiper's dialect, or nil.
	Declaration *Declaration
	// Typing is nil unless its rows have types. Options hold for this source alone, in place of the SELECT's.
	Typing  *Typing
	Options []Option
	// Filled makes the name a table that its stream fills, unless the query is given another table of that name.
	Filled *Filling
}

// Filling says which of a stream's rows a table keeps: the latest of each Key, or else the Last few.
type Filling struct {
	Key  []string
	Last int64
	// Deletes holds for a row that removes its key. It reads that row by bare names, and may be nil.
	Deletes Expr
}

// Join adds a source to those before it.
type Join struct {
	Span
	Source Source
	// KeepLeft and KeepRight make it an outer join.
	KeepLeft, KeepRight bool
	AsOf                bool
	Within              time.Duration // NoSpan when absent
	// On is nil for UNNEST. After a comma or CROSS JOIN it is nil until the planner fills it from WHERE.
	On Expr
	// IsHidden is set where the planner has made the join of a subquery in WHERE, so that * leaves it out.
	IsHidden bool
}

// NoSpan is the Within of a join without WITHIN.
const NoSpan = -1

// Select is one SELECT with its clauses.
type Select struct {
	Span
	Distinct bool
	Items    []Item
	From     Source
	Joins    []Join
	Match    *Match
	Where    Expr
	GroupBy  []Expr
	// Sets lists, for each grouping set, which of GroupBy are its keys. It is nil for a plain GROUP BY.
	Sets    [][]Expr
	Window  *Window
	Having  Expr
	Qualify Expr
	OrderBy []SortKey
	Limit   int64 // NoLimit when absent
	Options []Option
	// IsTranslated is set where a dialect has named every column, and left no name that stands for one. Memos counts its Shared expressions.
	IsTranslated bool
	Memos        int
	// WindowFirst cuts the streams into windows first, or with no window into single messages. The joins and
	// every other clause then read the rows of one at a time, and a failure anywhere leaves a window with no result.
	WindowFirst bool
	// FiltersFirst applies WHERE ahead of that window after all.
	FiltersFirst bool
}

// NoLimit is the Limit of a query without LIMIT.
const NoLimit = -1

// Item is one entry of the SELECT list. Expr is nil for a star, which Qualifier may precede.
type Item struct {
	Span
	Expr      Expr
	Alias     string
	Qualifier string
	// Except and Replace edit a star.
	Except  []Name
	Replace []Item
	// Name is that of a column with no alias, where the dialect has its own rule for that.
	Name string
	// Invisible keeps the column out of the result.
	Invisible bool
	Omit      Omission
	Marking   *Marking
}

// Expressions returns those of the item, with nil for a star's.
func (it *Item) Expressions() []Expr {
	all := []Expr{it.Expr}
	for _, replacement := range it.Replace {
		all = append(all, replacement.Expr)
	}
	return all
}

// SortKey is one entry of ORDER BY.
type SortKey struct {
	Expr       Expr
	Descending bool
	NullsFirst bool
}

// Option is one entry of WITH. Its Name is in upper case.
type Option struct {
	Span
	Name    string
	Value   string
	ValueAt Span
	// IsImplied is set for one that a dialect has added. It is not refused for having no effect.
	IsImplied bool
}

// Expr is an expression. NOT IN, NOT LIKE and their kin parse as NOT around the plain form. IsStrict tells what Strict means.
type Expr interface {
	Pos() Span
	// Operands returns the expressions directly inside, with nil for an absent one.
	Operands() []Expr
}

type (
	// Literal is a constant.
	Literal struct {
		Span
		Value value.Value
	}
	// Interval is INTERVAL '1' HOUR.
	Interval struct {
		Span
		Length time.Duration
	}
	// Path is a field and the steps into it or, with a Base, steps into that value.
	Path struct {
		Span
		Base  Expr
		Steps []Step
		// The planner moves a leading alias from Steps to Source, which it leaves
		// empty in a query of one source. A path with no steps left is that source's whole row.
		Source              string
		Qualified, Resolved bool
		// In MATCH_RECOGNIZE, it moves a leading symbol to Symbol before that.
		Symbol string
		// These say what a bare name is where Source lacks the field: with AnySource, the field of the
		// first other source that has it, and then, with MayBeAlias, the column of SELECT that has the name.
		// Neither is part of the canonical text.
		AnySource, MayBeAlias bool
		// IsOptional is set where it is no fault if no row has the field.
		IsOptional bool
	}
	// Step is .Name or, when Index is set, [Index].
	Step struct {
		Span
		Name  string
		Index Expr
		// Strict makes an index outside its array an error. GivesFloat makes a float of an integer that it finds.
		Strict, GivesFloat bool
	}
	// Slice is the Index of [From:To]. Either may be nil.
	Slice struct {
		Span
		From, To Expr
		// OfMembers is set for eKuiper's ->*, which gives the values of an object.
		OfMembers bool
	}
	// Edit is the object X without the members Except, and with each of Names set to one of Values.
	Edit struct {
		Span
		X             Expr
		Except, Names []string
		Values        []Expr
	}
	// Array is [a, b].
	Array struct {
		Span
		Elements []Expr
	}
	// Unary is NOT, -, + or ~.
	Unary struct {
		Span
		Op     string
		X      Expr
		Strict bool
	}
	// Chain is a run of left-associative operators of one precedence, with
	// Ops[i] between Terms[i] and Terms[i+1]. Being flat, a long run adds no depth.
	Chain struct {
		Span
		Terms  []Expr
		Ops    []string
		Strict bool
	}
	// Comparison is =, !=, <, <=, >, >=, IS DISTINCT FROM, CONTAINS or MATCHES.
	Comparison struct {
		Span
		Op     string
		X, Y   Expr
		Strict bool
	}
	// Is tests for NULL, TRUE or FALSE.
	Is struct {
		Span
		X    Expr
		Want value.Value
	}
	// In is X IN (List).
	In struct {
		Span
		X      Expr
		List   []Expr
		Strict bool
	}
	// InQuery is X IN (SELECT …) or, with a nil X, EXISTS (SELECT …).
	InQuery struct {
		Span
		X     Expr
		Query *Query
		// Text is that of the subquery, with one space between its tokens.
		Text string
	}
	// Between is X BETWEEN Low AND High.
	Between struct {
		Span
		X, Low, High Expr
		Strict       bool
	}
	// Like is LIKE or, with IgnoreCase, ILIKE.
	Like struct {
		Span
		X, Pattern Expr
		Escape     string
		IgnoreCase bool
		Strict     bool
	}
	// Case is either form of CASE. Subject and Else may be nil.
	Case struct {
		Span
		Subject    Expr
		When, Then []Expr
		Else       Expr
		Strict     bool
	}
	// Cast is CAST or TRY_CAST. Type is text, and nearly always a literal.
	Cast struct {
		Span
		X, Type Expr
		Try     bool
		// IsBound is set where the planner has made it of one of Flink's columns, such as window_start.
		IsBound bool
	}
	// Call is a call of a function or aggregate. Name is in lower case.
	Call struct {
		Span
		Name     string
		Args     []Expr
		Star     bool
		Distinct bool
		Filter   Expr
		Over     *Over
		// In MATCH_RECOGNIZE, StarOf is the A of count(A.*), and View is RUNNING or FINAL where one is written.
		StarOf, View string
		// The planner sets ReadsAll for a call with OVER that reads all the rows of a window or a live table, and not just those so far.
		ReadsAll bool
		// IsEarly is set for an analytic call that reads the rows before their window does. To all else, its result is like a field.
		IsEarly bool
		// Script is set, by the planner, for a call of a function that was given with the query.
		Script *Script
		// ArgNames has the name that eKuiper gives to each argument of changed_cols, or "" where it gives none.
		ArgNames []string
	}
	// Star is * as an argument after the first.
	Star struct{ Span }
)

// StandardSubstring names the Call that SUBSTRING(s FROM a FOR n) parses as.
const StandardSubstring = "substring from"

func (*Literal) Operands() []Expr      { return nil }
func (*Interval) Operands() []Expr     { return nil }
func (e *Slice) Operands() []Expr      { return []Expr{e.From, e.To} }
func (e *Edit) Operands() []Expr       { return append([]Expr{e.X}, e.Values...) }
func (e *Array) Operands() []Expr      { return e.Elements }
func (e *Unary) Operands() []Expr      { return []Expr{e.X} }
func (e *Chain) Operands() []Expr      { return e.Terms }
func (e *Comparison) Operands() []Expr { return []Expr{e.X, e.Y} }
func (e *Is) Operands() []Expr         { return []Expr{e.X} }
func (e *In) Operands() []Expr         { return append([]Expr{e.X}, e.List...) }
func (e *InQuery) Operands() []Expr    { return []Expr{e.X} }
func (e *Between) Operands() []Expr    { return []Expr{e.X, e.Low, e.High} }
func (e *Like) Operands() []Expr       { return []Expr{e.X, e.Pattern} }
func (e *Cast) Operands() []Expr       { return []Expr{e.X, e.Type} }
func (*Star) Operands() []Expr         { return nil }

func (e *Call) Operands() []Expr {
	operands := append([]Expr{e.Filter}, e.Args...)
	if e.Over != nil {
		operands = append(append(operands, e.Over.When), e.Over.PartitionBy...)
		for _, key := range e.Over.OrderBy {
			operands = append(operands, key.Expr)
		}
	}
	return operands
}

func (e *Case) Operands() []Expr {
	return append(append([]Expr{e.Subject, e.Else}, e.When...), e.Then...)
}

func (e *Path) Operands() []Expr {
	operands := []Expr{e.Base}
	for _, step := range e.Steps {
		operands = append(operands, step.Index)
	}
	return operands
}

// metaMark starts the name of the step that meta(key) parses as. It is no UTF-8, so no field has it.
const metaMark = "\xff"

// MetaName returns the name of the step that reads a key of the metadata.
func MetaName(key string) string { return metaMark + key }

// MetaKey returns the key of a step's name, if it reads the metadata.
func MetaKey(name string) (key string, isMeta bool) { return strings.CutPrefix(name, metaMark) }

// Key returns the name that the step selects, if it is .name or ['name'].
func (s Step) Key() (string, bool) {
	if s.Index == nil {
		return s.Name, true
	}
	v, ok := Constant(s.Index)
	return v.Text(), ok && v.Kind() == value.KindText
}

// Keys returns the names that steps select before the first index.
func Keys(steps []Step) (names []string) {
	for _, step := range steps {
		name, isKey := step.Key()
		if !isKey {
			break
		}
		names = append(names, name)
	}
	return names
}

// Constant returns the value of e if it is a literal.
func Constant(e Expr) (value.Value, bool) {
	if literal, ok := e.(*Literal); ok {
		return literal.Value, true
	}
	return value.Null, false
}

// Walk visits e, which may be nil, and everything inside it.
func Walk(e Expr, visit func(Expr)) {
	if e == nil {
		return
	}
	visit(e)
	for _, operand := range e.Operands() {
		Walk(operand, visit)
	}
}

// HoldsCall reports whether e, which may be nil, is or holds a call that matches.
func HoldsCall(e Expr, matches func(*Call) bool) (found bool) {
	Walk(e, func(e Expr) {
		call, isCall := e.(*Call)
		found = found || isCall && matches(call)
	})
	return found
}

// Walk visits every expression of the query, but not those of its subqueries or its MATCH_RECOGNIZE.
func (s *Select) Walk(visit func(Expr)) {
	roots := append([]Expr{s.Where, s.Having, s.Qualify}, s.GroupBy...)
	for _, item := range s.Items {
		roots = append(roots, item.Expressions()...)
	}
	for _, join := range s.Joins {
		roots = append(roots, join.On, join.Source.Unnest)
	}
	for _, key := range s.OrderBy {
		roots = append(roots, key.Expr)
	}
	if s.Window != nil {
		for _, place := range s.Window.places() {
			roots = append(roots, *place)
		}
	}
	for _, root := range roots {
		Walk(root, visit)
	}
}
