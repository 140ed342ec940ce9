// Package logical is the plan of a query: a tree of typed operators, between the syntax tree and the ones that run.
//
// An operator here says what it does, in expressions of package typed, and holds the compiled form of each
// beside it. The running operators are built from it, explain prints it, and package diff compares two.
package logical

import (
	"iter"

	"github.com/weirsql/weir/engine/internal/syntax"
	"github.com/weirsql/weir/engine/internal/typed"
	"github.com/weirsql/weir/engine/internal/value"
)

// Node is an operator, and the nodes that feed it.
type Node struct {
	Op   Op
	From []*Node
	// Calendar is that of its SELECT, and nil for what stands between two.
	Calendar *value.Calendar
}

// Op is one of the operators of this package.
type Op interface {
	// Describe returns the operator's line of explain. The verb is empty for one that is not shown.
	Describe() (verb, detail string)
}

// Stateful is an operator that may remember rows.
type Stateful interface {
	Op
	// DescribeState says what each piece of its state grows with. It is empty if the state does not outlast a window.
	DescribeState() []string
}

// Decider is an operator whose choice of rows depends on expressions, so that it needs their true values.
type Decider interface {
	Op
	DecidesBy() []*typed.Expr
}

// All yields the node and those that feed it, in the order in which rows pass them.
func (n *Node) All() iter.Seq[*Node] {
	return func(yield func(*Node) bool) { n.walk(yield) }
}

func (n *Node) walk(yield func(*Node) bool) bool {
	for _, from := range n.From {
		if !from.walk(yield) {
			return false
		}
	}
	return yield(n)
}

// Scan returns the node's operator if that reads a stream, and otherwise nil.
func (n *Node) Scan() *Scan {
	scan, _ := n.Op.(*Scan)
	return scan
}

// HoldsRows reports whether the node keeps rows whose results are still to come, which a flush gives.
func (n *Node) HoldsRows() bool {
	switch op := n.Op.(type) {
	case *Window, *StreamJoin, *Match:
		return true
	case *InOrder:
		return !op.Passes
	default:
		return false
	}
}

// Remembers reports whether the rows that the node gives can depend on earlier ones.
func (n *Node) Remembers() bool {
	for node := range n.All() {
		switch node.Op.(type) {
		case Stateful, *Sort, *Redate:
			return true
		}
	}
	return false
}

// DescribeState says what each piece of the state of the node, and of those that feed it, grows with.
func (n *Node) DescribeState() (pieces []string) {
	for node := range n.All() {
		if stateful, ok := node.Op.(Stateful); ok {
			pieces = append(pieces, stateful.DescribeState()...)
		}
	}
	return pieces
}

// NeededParts returns the parts that decide which rows the node gives. NULL cannot stand in for their values.
func (n *Node) NeededParts() map[*typed.Part]bool {
	needed, seen := map[*typed.Part]bool{}, map[*typed.Expr]bool{}
	var need func(part *typed.Part)
	need = func(part *typed.Part) {
		needed[part] = true
		typed.Parts(seen, need, part.Holds)
	}
	for node := range n.All() {
		if decider, ok := node.Op.(Decider); ok {
			typed.Parts(seen, need, decider.DecidesBy()...)
		}
	}
	return needed
}

// Need is what an operator must be given, so that the open groups of the window before it can be shown through it.
type Need uint8

const (
	// OneRow is for an operator that keeps nothing, and WholeWindow for one that compares the results of a window.
	OneRow Need = iota
	WholeWindow
	// NothingToShow is for one that can be left out.
	NothingToShow
	// OpenGroups is the window itself.
	OpenGroups
	// EarlierRows is for any other.
	EarlierRows
)

// Need returns that of the node.
func (n *Node) Need() Need {
	ofWindow := func(isOfWindow bool) Need {
		if isOfWindow {
			return WholeWindow
		}
		return EarlierRows
	}
	switch op := n.Op.(type) {
	case *Window:
		return OpenGroups
	case *Filter, *Project, *Memos, *Unnest, *UnnestJoin, *TableJoin:
		return OneRow
	case *Numbering:
		return WholeWindow
	case *Sort:
		if op.Limit == syntax.NoLimit || len(op.Keys) == 0 {
			return NothingToShow
		}
		return WholeWindow
	case *Distinct:
		return ofWindow(op.Scope == OfWindow)
	case *Limit:
		return ofWindow(op.Scope == OfWindow)
	case *Analyze:
		return ofWindow(op.OfWindow != nil)
	default:
		return EarlierRows
	}
}
