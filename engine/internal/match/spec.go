package match

import (
	"time"

	"github.com/weirsql/weir/engine/internal/aggregate"
	"github.com/weirsql/weir/engine/internal/eval"
	"github.com/weirsql/weir/engine/internal/flow"
	"github.com/weirsql/weir/engine/internal/scalar"
	"github.com/weirsql/weir/engine/internal/syntax"
	"github.com/weirsql/weir/engine/internal/typed"
)

// Docs describes the functions that only MEASURES and DEFINE have.
var Docs = map[string]scalar.Doc{
	"prev":          {Arguments: "x [, n]", Description: "x of the row n before, in the match or not"},
	"next":          {Arguments: "x [, n]", Description: "x of the row n after, which it waits for"},
	"first":         {Arguments: "A.x [, n]", Description: "x of a symbol's first row, or of its nth after that"},
	"last":          {Arguments: "A.x [, n]", Description: "x of a symbol's last row, or of its nth before that"},
	"classifier":    {Arguments: "[subset]", Description: "The symbol that a row matched"},
	"match_number":  {Description: "The match's position in its partition, from 1"},
	"match_rowtime": {Description: "The time of the match's last row"},
}

// MostOffset is how far a navigation may go.
const MostOffset = mostRows

// Expressions read a kept row from these slots: its symbol, then Spec.Columns.
const (
	ClassifierSlot = iota
	FirstColumnSlot
)

// Spec describes a MATCH_RECOGNIZE. Pipelines share it.
type Spec struct {
	*Program
	PartitionBy []eval.Func
	// Keys has the typed form of PartitionBy, Parts that of Columns, and MeasureValues that of Measures.
	Keys, Parts   []*typed.Part
	MeasureValues []*typed.Expr
	// Order reads a row's time, where that is not the time it came with. It is at most Slack before that.
	Order *flow.Timing
	Slack int64
	// Columns are what is kept of each row. The first of them order the rows of one time, as Ties say.
	Columns []eval.Func
	Ties    []flow.SortKey

	// Definitions are by symbol.
	Definitions []Definition
	// DefineTerms and MeasureTerms are what the expressions of those clauses get from Env.Ask.
	DefineTerms, MeasureTerms []*Term

	// A result holds the partition's keys, then Measures, then Passed. Those read the row that it stands for.
	Measures, Passed []eval.Func
	Layout           *flow.Layout

	AllRows, Unmatched, ShowsEmpty bool
	Skip                           syntax.SkipKind
	SkipTo                         Set
	Within                         time.Duration // syntax.NoSpan for none
	Idleness                       flow.Idleness
	PerKey                         *flow.PerKey
	Batch                          bool
	// Followed is set when a later operator waits for the watermark, which must then not pass a result still to come.
	Followed bool
}

// Definition is a symbol's condition, which is nil for one that takes any row.
type Definition struct {
	Holds func(*eval.Env) bool
	Reads Reach
}

// Reach is how much a condition reads, which decides how often it must be tested.
type Reach uint8

const (
	// OwnRow is tested as the row arrives, over the input.
	OwnRow Reach = iota
	// Neighbours is tested once for each row, when a partial match needs it.
	Neighbours
	// History is tested for each partial match.
	History
)

// TermKind tells the terms apart.
type TermKind uint8

// The kinds of Term.
const (
	Navigation TermKind = iota
	Aggregation
	MatchNumber
	MatchTime
)

// Term is a part of an expression that reads other rows than the current one.
type Term struct {
	Kind TermKind
	// Set holds the symbols whose rows it reads, and is nil for all.
	Set   Set
	Final bool

	// A navigation goes to row Index of the set, counting from its last or FromFirst, and then Move rows on. There it gives Read.
	FromFirst   bool
	Index, Move int64
	Read        eval.Func
	// Classifies is set when Read needs the row's symbol.
	Classifies bool

	Aggregate *aggregate.Spec
	// IsPure is set if the aggregate's arguments call no function, so that reading a row again gives the same and does nothing else.
	IsPure bool
}

// Has reports whether a symbol is in the set.
func (s Set) Has(symbol int32) bool { return s == nil || s[symbol] }

// NeedsHistory reports whether, in DEFINE, the term depends on how the earlier rows were matched.
func (t *Term) NeedsHistory() bool {
	return t.Kind == Aggregation || t.Kind == Navigation && (t.Set != nil || t.FromFirst || t.Index > 0)
}
