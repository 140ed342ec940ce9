package logical

import (
	"strings"

	"github.com/weirsql/weir/engine/internal/aggregate"
	"github.com/weirsql/weir/engine/internal/join"
	"github.com/weirsql/weir/engine/internal/typed"
	"github.com/weirsql/weir/engine/internal/window"
)

// WindowRows follows a window that holds its rows, and gives them, or what their joins make of them.
type WindowRows struct {
	Spec *join.WindowSpec
	// Rows is what the window holds, and Joins describes each of Spec.Joins.
	Rows  *typed.Expr
	Joins []Pairs
}

// Describe implements Op.
func (w *WindowRows) Describe() (verb, detail string) {
	if len(w.Joins) == 0 {
		return "", ""
	}
	texts := make([]string, len(w.Joins))
	for i, pairs := range w.Joins {
		texts[i] = pairs.describe(pairs.Partner)
	}
	return "join", "within each window: " + strings.Join(texts, ", then ")
}

// DecidesBy implements Decider.
func (w *WindowRows) DecidesBy() []*typed.Expr { return []*typed.Expr{w.Rows} }

// GroupGiven is a GROUP BY over the rows of each window or message that an earlier operator gives. It keeps nothing from one to the next.
type GroupGiven struct {
	Spec  *window.Spec
	Keys  []*typed.Expr
	Scope Scope
}

// Describe implements Op.
func (g *GroupGiven) Describe() (verb, detail string) {
	return "group", "the rows " + string(g.Scope) + describeGroups(g.Spec)
}

// DecidesBy implements Decider.
func (g *GroupGiven) DecidesBy() []*typed.Expr { return g.Keys }

// Totals gives each row aggregates over all the rows of its window or message.
type Totals struct {
	Aggregates []*aggregate.Spec
	// Texts has that of each aggregate.
	Texts []string
	Scope Scope
}

// Describe implements Op.
func (t *Totals) Describe() (verb, detail string) {
	return "analyze", "the rows " + string(t.Scope) + ": " + strings.Join(t.Texts, ", ")
}

// Fetch looks up each row's key in a remote table, for a join that comes later. The table's rows go into the row, at Slot.
type Fetch struct {
	Remote *join.Remote
	Slot   int
}

// Describe implements Op.
func (f *Fetch) Describe() (verb, detail string) {
	return "fetch", "the rows of the table " + f.Remote.Name
}

// EachMessage makes a window of all that one row becomes.
type EachMessage struct{ hidden }

// Early keeps the results of the analytic calls before it apart from those of later ones.
type Early struct{ hidden }

// Numbering counts the rows of each window or message.
type Numbering struct{ hidden }
