package logical

import (
	"fmt"
	"strings"
	"time"

	"github.com/weirsql/weir/engine/internal/eval"
	"github.com/weirsql/weir/engine/internal/join"
	"github.com/weirsql/weir/engine/internal/jsonrow"
	"github.com/weirsql/weir/engine/internal/syntax"
	"github.com/weirsql/weir/engine/internal/typed"
)

// Pairs is what every join with an ON has.
type Pairs struct {
	Pairing *join.Pairing
	// Partner names the right side: a stream by its alias, and a table by its name.
	Partner string
	// On reads the rows of the two sides as they come, and OnText is how it was written.
	On     *typed.Expr
	OnText string
	// Conditions are the rest of ON beside its keys, as they read the stored rows of a table that a stream fills.
	Conditions []*typed.Expr
}

// Paired returns the Pairing of any join that embeds Pairs.
func (p *Pairs) Paired() *join.Pairing { return p.Pairing }

func (p *Pairs) describe(partner string) string {
	kind := map[[2]bool]string{{false, false}: "INNER", {true, false}: "LEFT", {false, true}: "RIGHT", {true, true}: "FULL"}[p.Pairing.Keep]
	return kind + " with " + partner + " on " + p.OnText
}

// DecidesBy implements Decider.
func (p *Pairs) DecidesBy() []*typed.Expr { return append([]*typed.Expr{p.On}, p.Conditions...) }

// StreamJoin pairs the rows of two streams that are near in time.
type StreamJoin struct {
	Pairs
	Spec *join.Spec
	// OnArrival is set if its time is to stand still while the pipeline does not listen.
	OnArrival bool
}

// Describe implements Op.
func (j *StreamJoin) Describe() (verb, detail string) {
	if j.Spec.Batch {
		return "join", j.describe(j.Partner)
	}
	low, high := syntax.FormatDuration(time.Duration(j.Spec.Low)), syntax.FormatDuration(time.Duration(j.Spec.High))
	detail = j.describe(fmt.Sprintf("%s, from %s to %s after the left row,", j.Partner, low, high))
	if j.Spec.AsOf {
		detail = "ASOF " + detail
	}
	return "join", detail
}

// DescribeState implements Stateful.
func (j *StreamJoin) DescribeState() []string {
	return []string{"the rows of each side of " + j.Spec.Name + " for as long as they can match, with only the columns that are read"}
}

// TableJoin pairs each row with those of a table that is no part of the state. It has one of Index, Source and Remote.
type TableJoin struct {
	Pairs
	Index *join.Index
	// Source is read through Shape.
	Source join.Source
	Shape  *jsonrow.Shape
	Remote *join.Remote
	// RemoteKey is the text of what a row asks a Remote for, unless that is its side of ON.
	RemoteKey string
}

// Describe implements Op.
func (j *TableJoin) Describe() (verb, detail string) {
	detail = j.describe("the table " + j.Partner)
	switch {
	case j.RemoteKey != "":
		detail += ", looked up as " + j.RemoteKey
	case j.Remote != nil:
		detail += ", looked up by that"
	}
	return "join", detail
}

// UpsertJoin pairs each row of its first input with those of a table that its second fills.
type UpsertJoin struct {
	Pairs
	// Key names the fields of the table's key.
	Key []string
	join.Filling
}

// Describe implements Op.
func (j *UpsertJoin) Describe() (verb, detail string) {
	return "join", j.describe("the table " + j.Partner)
}

// DescribeState implements Stateful.
func (j *UpsertJoin) DescribeState() []string {
	if j.Last > 0 {
		return []string{fmt.Sprintf("the last %d rows of %s", j.Last, j.Partner)}
	}
	return []string{"one row of " + j.Partner + " for each " + strings.Join(j.Key, ", ")}
}

// UnnestJoin is CROSS JOIN UNNEST.
type UnnestJoin struct {
	Pairing *join.Pairing
	Array   *typed.Expr
	Read    eval.Func
	// Text is that of Array, and Columns names the element and its position.
	Text    string
	Columns []string
}

// Describe implements Op.
func (u *UnnestJoin) Describe() (verb, detail string) {
	return "unnest", u.Text + " as " + strings.Join(u.Columns, ", ")
}

// DecidesBy implements Decider.
func (u *UnnestJoin) DecidesBy() []*typed.Expr { return []*typed.Expr{u.Array} }
