package engine

import (
	"fmt"
	"slices"

	"github.com/weirsql/weir/engine/internal/eval"
	"github.com/weirsql/weir/engine/internal/jsonrow"
	"github.com/weirsql/weir/engine/internal/plan"
	"github.com/weirsql/weir/engine/internal/syntax"
	"github.com/weirsql/weir/engine/internal/typed"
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
	// KindPattern looks for patterns with MATCH_RECOGNIZE, with or without windows.
	KindPattern Kind = "pattern"
	// KindJoin joins streams, whatever else it does. A join with a table leaves a query's kind as it is.
	KindJoin Kind = "join"
	// KindLive ends in EMIT CHANGES, whatever else it does.
	KindLive Kind = "live"
	// KindSorted is a row query whose analytic calls wait for rows that are out of order. See [WithArrivalOrder].
	KindSorted Kind = "sorted"
	// KindBatch takes the rows up to each flush as a whole table. See [WithBatch].
	KindBatch Kind = "batch"
)

func (k Kind) String() string { return string(k) }

// Query is compiled SQL. It holds no state, and is safe for concurrent use.
type Query struct {
	plan *plan.Plan
	// streamField reads the name of a row's stream from the slots that streamShape fills.
	streamShape  *jsonrow.Shape
	streamField  eval.Func
	streamPath   string
	streamTables []string
	lookups      []*Lookup
	settings     *settings
	definition   definition
}

// Option changes how SQL is compiled.
type Option func(*settings)

type settings struct {
	plan.Settings
	tables       map[string]*Table
	streamField  string
	streamTables []string
	interpreter  Interpreter
	err          error
}

// WithWindowColumns adds to each window result, unless SELECT has the name:
// any plain group key that is not selected, window_id (the window's start and
// end in nanoseconds, joined by _) and timestamp (its end).
func WithWindowColumns() Option { return func(s *settings) { s.WindowColumns = true } }

// WithBatch makes the query read a whole table: the rows that are pushed up to a
// flush. The flush gives the results, and leaves the pipeline empty for the next table.
func WithBatch() Option { return func(s *settings) { s.Batch = true } }

// WithArrivalOrder makes analytic calls take their rows as they come, even under MAXOUTOFORDERNESS, so that each is answered at once.
func WithArrivalOrder() Option { return func(s *settings) { s.ArrivalOrder = true } }

// WithStreamField names the stream of a row that has no [Row.Stream] by the field at path.
func WithStreamField(path string) Option { return func(s *settings) { s.streamField = path } }

// Compile checks and plans a query. SQL that cannot run exactly as written gives an [*SQLError].
func Compile(sql string, options ...Option) (*Query, error) {
	chosen := settings{Settings: plan.Settings{Tables: map[string]plan.Table{}}, tables: map[string]*Table{}}
	for _, option := range options {
		option(&chosen)
	}
	query := &Query{streamPath: chosen.streamField, streamTables: chosen.streamTables}
	if path := plan.FieldPath(chosen.streamField); path != nil {
		query.streamShape, query.streamField = plan.FieldReader(path)
	} else if chosen.streamField != "" {
		return nil, fmt.Errorf("%q does not name a field that could hold a row's stream", chosen.streamField)
	}
	if chosen.err != nil {
		return nil, chosen.err
	}
	if refusal := syntax.Catch(func() { query.plan = plan.Build(sql, chosen.Settings) }); refusal != nil {
		if chosen.Dialect == syntax.Weir {
			suggestDialect(sql, refusal)
		}
		return nil, newSQLError(sql, refusal)
	}
	for _, index := range query.plan.Indexes {
		index.Watchdog = chosen.Watchdog
		chosen.tables[index.Name].attach(index)
	}
	query.lookups, query.settings, query.definition = newLookups(query), &chosen, newDefinition(sql, &chosen, query.plan)
	return query, nil
}

// Kind returns the kind of the query.
func (q *Query) Kind() Kind {
	switch {
	case q.plan.Batch:
		return KindBatch
	case q.plan.EmitsChanges:
		return KindLive
	case q.plan.HasStreamJoin:
		return KindJoin
	case q.plan.HasPattern:
		return KindPattern
	case q.plan.HasWindow:
		return KindWindow
	case q.plan.Sorts && !q.settings.ArrivalOrder:
		return KindSorted
	default:
		return KindRow
	}
}

// Key returns the columns in which no two rows of a query that ends in EMIT CHANGES agree. It is empty if there is
// only one row. ok is false if the table has no key: an upsert then adds a row, and a delete removes one that equals it.
func (q *Query) Key() (columns []string, ok bool) { return slices.Clone(q.plan.Key), q.plan.Key != nil }

// HoldsTable reports whether the query keeps a live table. One that ends in EMIT CHANGES but only adds rows does not.
func (q *Query) HoldsTable() bool { return q.plan.HoldsTable }

// IgnoresDisorder reports whether [WithArrivalOrder] keeps the query from sorting rows that it otherwise would.
func (q *Query) IgnoresDisorder() bool { return q.plan.Sorts && q.settings.ArrivalOrder }

// Windowed reports whether the results are those of a window.
func (q *Query) Windowed() bool { return q.plan.Windowed && !q.plan.Batch }

// Matched reports whether the results are those of a pattern.
func (q *Query) Matched() bool { return q.plan.Matched && !q.plan.Batch }

// Stateful reports whether a result can depend on earlier rows, and so on their order.
func (q *Query) Stateful() bool { return q.plan.Stateful }

// CheckSnapshot returns the reason, if there is one, why [Pipeline.Snapshot] cannot save this query's state.
func (q *Query) CheckSnapshot() error { return q.plan.Unsaveable }

// Streams returns the names of the streams that the query reads, without those of [WithStreamTable].
// After them come the tables that its own text declares, as eKuiper's CREATE TABLE does, and that take their rows as streams do.
func (q *Query) Streams() []string { return append(q.plan.Streams(), q.plan.DeclaredTables()...) }

// Tables returns the names of the declared tables that the query joins.
func (q *Query) Tables() []string { return slices.Clone(q.plan.Tables) }

// Columns returns the names in each result, in order, or nil when * or unnest makes them
// depend on the row. A result can lack those of changed_col and changed_cols.
func (q *Query) Columns() []string { return slices.Clone(q.plan.Columns) }

// ColumnTypes returns what each of Columns holds when it is not NULL: "boolean", "integer", "number",
// "text", "timestamp", "array" or "object", or "any" where that depends on the rows.
func (q *Query) ColumnTypes() (types []string) {
	if q.plan.Columns == nil {
		return nil
	}
	for _, column := range q.plan.Root.Columns() {
		types = append(types, column.Value.Type.String())
	}
	if q.plan.EmitsChanges {
		types = append(types, typed.Text.String())
	}
	return types
}

// Fields returns the top-level fields that the query needs, of all its streams. For the path a.b that is a, though a flat key "a.b" serves too.
func (q *Query) Fields() []string { return q.fields(true, q.Streams()...) }

// FieldsOf returns the top-level fields that the query needs of one stream or table.
func (q *Query) FieldsOf(name string) []string { return q.fields(true, name) }

// OptionalFields returns the other top-level fields that the query reads of these streams or tables, if a row
// has them: a name that is otherwise an alias, a bare name that several sources of a join may have, or a flat key.
func (q *Query) OptionalFields(names ...string) []string {
	needed := q.fields(true, names...)
	return slices.DeleteFunc(q.fields(false, names...), func(field string) bool { return slices.Contains(needed, field) })
}

// AllMetaKeys is among [Query.MetaKeys] if the query reads every key, as meta(*) does in eKuiper's dialect.
const AllMetaKeys = syntax.AllMeta

// MetaKeys returns, in order, the keys of [Row.Meta] that the query reads.
func (q *Query) MetaKeys() (keys []string) {
	for _, input := range q.plan.Inputs {
		for _, m := range metaSlots(input.Shape) {
			keys = append(keys, m.key)
		}
	}
	slices.Sort(keys)
	return slices.Compact(keys)
}

// ReadsAllFields reports whether the query takes the rows of any stream or table whole, as * does.
func (q *Query) ReadsAllFields() bool {
	for _, shapes := range q.plan.Shapes {
		if slices.ContainsFunc(shapes, (*jsonrow.Shape).ReadsWholeRow) {
			return true
		}
	}
	return false
}

func (q *Query) fields(needed bool, names ...string) (fields []string) {
	seen := map[string]bool{}
	for _, name := range names {
		for _, shape := range q.plan.Shapes[name] {
			for _, field := range shape.Fields() {
				if _, isMeta := syntax.MetaKey(field); !seen[field] && !isMeta && (!needed || q.plan.Needs(shape, field)) {
					seen[field], fields = true, append(fields, field)
				}
			}
		}
	}
	return fields
}

// Unnests reports whether the query turns arrays into rows.
func (q *Query) Unnests() bool { return q.plan.Unnests }

// Warnings describes, for people, what is valid in the query but probably not meant, such as PI for pi(). The texts may change.
func (q *Query) Warnings() []string { return slices.Clone(q.plan.Warnings) }

// MultiplyingTables returns the names of the joined tables of which several rows may match one row.
func (q *Query) MultiplyingTables() []string { return slices.Clone(q.plan.Multiplying) }

// Explain describes the plan, and what its state grows with. The text is for people, and may change.
func (q *Query) Explain() string { return q.plan.Explain() }
