// Package typed holds the expressions of a logical plan, in which every name is resolved and every value has a type.
//
// Aliases and the columns of subqueries are replaced by what they stand for, so two
// expressions have the same tree if they give the same value, whatever their queries call things.
package typed

import (
	"slices"

	"github.com/weirsql/weir/engine/internal/value"
)

// Kind tells the forms of an Expr apart.
type Kind uint8

const (
	// Operation is a constant, an operator or a function of Args. Op is its canonical text, with ? for each operand.
	Operation Kind = iota
	// Stream is the whole row of the stream that Op names.
	Stream
	// Table is the whole row of the table that Op names, as one join finds it.
	Table
	// Member is what Path leads to inside Args[0].
	Member
	// Object is a row that is made of columns. Path has the name of each of Args.
	Object
	// Kept is the value that an operator's state gives for Part.
	Kept
	// OneOf is any of Args, as the column of a union is.
	OneOf
	// Fallback is a name that stands for Args[0] unless the row makes it one of the other Args.
	Fallback
)

// Expr is a node of an expression. Nodes are shared, and never change once their plan is whole.
type Expr struct {
	Kind Kind
	Type Type
	Op   string
	Args []*Expr
	Path []string
	Part *Part
	// Calendar is set for an Operation whose value depends on the time zone or on TIMEFORMAT.
	Calendar *value.Calendar
}

// Part is a piece of an operator's state with a name of its own: an aggregate, an analytic call, or a column of the rows that it stores.
type Part struct {
	// Name is its canonical text in the query.
	Name string
	// Holds is what it keeps of the operator's input. It leaves out the thresholds, which do not change what the state means.
	Holds *Expr
	// Form tells apart the ways in which one expression can be kept: by the side of a join, or by a user's function.
	Form string
	// IsInternal is set for a part that no query names, and that is left out of descriptions.
	IsInternal bool
}

// Value returns the expression that reads the part.
func (p *Part) Value() *Expr { return &Expr{Kind: Kept, Type: p.Holds.Type, Part: p} }

// Member returns what a path of names leads to inside e.
func (e *Expr) Member(path []string) *Expr {
	switch {
	case len(path) == 0:
		return e
	case e.Kind == Member:
		return &Expr{Kind: Member, Args: e.Args, Path: slices.Concat(e.Path, path)}
	default:
		return &Expr{Kind: Member, Args: []*Expr{e}, Path: path}
	}
}

// Choice returns a OneOf or a Fallback, or the expression itself if there is only one.
func Choice(kind Kind, options ...*Expr) *Expr {
	if len(options) == 1 {
		return options[0]
	}
	return &Expr{Kind: kind, Type: commonType(options), Args: options}
}

// Parts calls visit for each part that the expressions read directly. It passes over the nodes in seen, to which it adds.
func Parts(seen map[*Expr]bool, visit func(*Part), expressions ...*Expr) {
	for _, e := range expressions {
		if e == nil || seen[e] {
			continue
		}
		seen[e] = true
		if e.Part != nil {
			visit(e.Part)
		}
		Parts(seen, visit, e.Args...)
	}
}

// Source says where an edited query finds the state of a part: in a part of the former query, or at a Path inside its value.
type Source struct {
	Part *Part
	Path []string
}

// Sources holds the Source of each part that an edit keeps. A part that is not in it is new.
type Sources map[*Part]Source

// Places returns, for each part, the index of its source among the former parts, or -1.
func (s Sources) Places(parts, former []*Part) []int {
	places := map[*Part]int{}
	for i, part := range former {
		places[part] = i + 1
	}
	from := make([]int, len(parts))
	for i, part := range parts {
		from[i] = places[s[part].Part] - 1
	}
	return from
}
