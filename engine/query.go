package engine

import (
	"slices"

	"github.com/weirsql/weir/engine/internal/plan"
	"github.com/weirsql/weir/engine/internal/syntax"
)

// MaxSQLBytes is the longest SQL text that Compile takes.
const MaxSQLBytes = syntax.MaxBytes

// Kind is the kind of a query, which decides the node that runs it.
type Kind string

const (
	// KindRow answers each row as it comes.
	KindRow Kind = "row"
	// KindWindow gathers rows, and answers when a window closes.
	KindWindow Kind = "window"
)

func (k Kind) String() string { return string(k) }

// Query is compiled SQL. It holds no state, and is safe for concurrent use.
type Query struct{ plan *plan.Plan }

// Option changes how SQL is compiled.
type Option func(*settings)

type settings struct{ windowColumns bool }

// WithWindowColumns adds to each window result, unless SELECT has the name:
// any plain group key that is not selected, window_id (the window's start and
// end in nanoseconds, joined by _) and timestamp (its end).
func WithWindowColumns() Option { return func(s *settings) { s.windowColumns = true } }

// Compile checks and plans a query. SQL that cannot run exactly as written gives an [*SQLError].
func Compile(sql string, options ...Option) (*Query, error) {
	var chosen settings
	for _, option := range options {
		option(&chosen)
	}
	query := new(Query)
	if refusal := syntax.Catch(func() { query.plan = plan.Build(sql, chosen.windowColumns) }); refusal != nil {
		return nil, newSQLError(sql, refusal)
	}
	return query, nil
}

// Kind returns the kind of the query.
func (q *Query) Kind() Kind {
	if q.plan.Windowed {
		return KindWindow
	}
	return KindRow
}

// Columns returns the names in each result, in order, or nil when * or unnest makes them depend on the row.
func (q *Query) Columns() []string { return slices.Clone(q.plan.Columns) }

// Fields returns the top-level input fields that the query names.
func (q *Query) Fields() []string { return q.plan.Shape.Fields() }

// Unnests reports whether one row can give several results at once.
func (q *Query) Unnests() bool { return q.plan.Unnests }

// Explain describes the plan, and what its state grows with. The text is for people, and may change.
func (q *Query) Explain() string { return q.plan.Explain() }
