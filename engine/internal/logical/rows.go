package logical

import (
	"fmt"
	"strings"

	"github.com/weirsql/weir/engine/internal/eval"
	"github.com/weirsql/weir/engine/internal/flow"
	"github.com/weirsql/weir/engine/internal/syntax"
	"github.com/weirsql/weir/engine/internal/typed"
)

// hidden is embedded by the operators that explain leaves out.
type hidden struct{}

// Describe implements Op.
func (hidden) Describe() (verb, detail string) { return "", "" }

// Filter passes the rows for which a condition holds.
type Filter struct {
	// Clause is WHERE or HAVING, and Text the condition as written. Both are empty for a filter that the planner adds.
	Clause, Text string
	Condition    *typed.Expr
	Holds        func(*eval.Env) bool
}

// Describe implements Op.
func (f *Filter) Describe() (verb, detail string) { return strings.ToLower(f.Clause), f.Text }

// DecidesBy implements Decider.
func (f *Filter) DecidesBy() []*typed.Expr { return []*typed.Expr{f.Condition} }

// Column is a column of a SELECT's results.
type Column struct {
	flow.Column
	// Text is how explain shows it.
	Text  string
	Value *typed.Expr
}

// LayoutOf returns the layout of rows with these columns.
func LayoutOf(columns []Column) *flow.Layout { return flow.NewLayout(Plain(columns)) }

// Plain returns the names and roles of columns.
func Plain(columns []Column) []flow.Column {
	plain := make([]flow.Column, len(columns))
	for i, column := range columns {
		plain[i] = column.Column
	}
	return plain
}

// ValuesOf returns the expression of each column.
func ValuesOf(columns []Column) []*typed.Expr {
	values := make([]*typed.Expr, len(columns))
	for i, column := range columns {
		values[i] = column.Value
	}
	return values
}

// ObjectOf returns the expression for a whole row of these columns.
func ObjectOf(columns []Column) *typed.Expr {
	object := &typed.Expr{Kind: typed.Object, Type: typed.Record, Args: ValuesOf(columns)}
	for _, column := range columns {
		object.Path = append(object.Path, column.Name)
	}
	return object
}

// Project replaces each row by its columns.
type Project struct {
	Columns []Column
	// Values compute the columns, and then what only ORDER BY reads.
	Values []eval.Func
	// IsImplied is set where the query has no SELECT for it.
	IsImplied bool
}

// Describe implements Op.
func (p *Project) Describe() (verb, detail string) {
	if p.IsImplied {
		return "", ""
	}
	texts := make([]string, len(p.Columns))
	for i, column := range p.Columns {
		texts[i] = column.Text
	}
	return "select", strings.Join(texts, ", ")
}

// Memos lets the aliases that other expressions read be computed once for each row. They are those of Env.Memos from First to End.
type Memos struct {
	hidden
	First, End int
}

// Unnest gives a row for each element of the array in one column.
type Unnest struct {
	Columns []Column
	Column  int
	Array   *typed.Expr
	// Read is set if it comes before the columns are computed, because WHERE or another column reads the element.
	Read eval.Func
}

// Describe implements Op.
func (*Unnest) Describe() (verb, detail string) { return "unnest", "a row for each element" }

// DecidesBy implements Decider.
func (u *Unnest) DecidesBy() []*typed.Expr { return []*typed.Expr{u.Array} }

// Scope is the rows among which DISTINCT, ORDER BY and LIMIT work.
type Scope string

// The scopes, as explain names them.
const (
	OfStream  Scope = "of the stream"
	OfWindow  Scope = "of each window"
	OfBatch   Scope = "of the batch"
	OfMessage Scope = "of each message"
)

// Distinct passes each row once.
type Distinct struct {
	Scope   Scope
	Columns []Column
	// Parts has one for each column.
	Parts    []*typed.Part
	Idleness flow.Idleness
	// FollowsGroups is set if its rows stand in for groups, which were charged to the budget.
	FollowsGroups bool
}

// Describe implements Op.
func (d *Distinct) Describe() (verb, detail string) { return "distinct", "rows " + string(d.Scope) }

// DescribeState implements Stateful.
func (d *Distinct) DescribeState() []string {
	if d.Scope != OfStream {
		return nil
	}
	return []string{"one entry for each distinct row, " + describeForgetting(d.Idleness)}
}

// DecidesBy implements Decider.
func (d *Distinct) DecidesBy() []*typed.Expr { return ValuesOf(d.Columns) }

// Sort orders the results of each window, or of a batch.
type Sort struct {
	Scope   Scope
	Columns []Column
	Keys    []flow.SortKey
	// By has the expression of each key, and Text the clause as written.
	By    []*typed.Expr
	Text  string
	Limit int64
	// FollowsGroups is that of Distinct, and IsLast is set if no other SELECT reads its rows.
	FollowsGroups, IsLast bool
	// IsAllOrNothing drops all of a window's results if one has failed, and there may then be no keys. FollowsRows is set if they are not groups.
	IsAllOrNothing, FollowsRows bool
}

// Describe implements Op.
func (s *Sort) Describe() (verb, detail string) {
	if len(s.Keys) == 0 {
		return "", ""
	}
	return "sort", "rows " + string(s.Scope) + " by " + s.Text
}

// DecidesBy implements Decider. Rows that have been held no longer say which of their values are unknown, so a later SELECT needs them all.
func (s *Sort) DecidesBy() (by []*typed.Expr) {
	if !s.IsLast {
		by = ValuesOf(s.Columns)
	}
	if s.Limit != syntax.NoLimit {
		by = append(by, s.By...)
	}
	return by
}

// Limit passes the first rows.
type Limit struct {
	Scope Scope
	Most  int64
}

// Describe implements Op.
func (l *Limit) Describe() (verb, detail string) {
	return "limit", fmt.Sprintf("the first %d %s", l.Most, l.Scope)
}

// DescribeState implements Stateful.
func (l *Limit) DescribeState() []string {
	if l.Scope != OfStream {
		return nil
	}
	return []string{"one counter"}
}

// Repeat passes each row on once for each grouping set.
type Repeat struct {
	hidden
	Sets int
}

// Whole makes the rows of a batch one window.
type Whole struct{ hidden }

// Union passes the rows of all its inputs.
type Union struct{}

// Describe implements Op.
func (*Union) Describe() (verb, detail string) { return "union", "all rows of each" }

// Output writes each row as JSON.
type Output struct {
	hidden
	Columns []Column
}
