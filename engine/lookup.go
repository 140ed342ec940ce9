package engine

import (
	"iter"
	"slices"
	"sync"
	"time"

	"github.com/weirsql/weir/engine/internal/flow"
	"github.com/weirsql/weir/engine/internal/plan"
	"github.com/weirsql/weir/engine/internal/state"
	"github.com/weirsql/weir/engine/internal/value"
)

// WithRemoteTable declares a table whose rows the caller fetches for each batch, through [Query.LookUp].
// key is a SQL expression over the rows that reach the join, and its text is what they ask
// for. If key is empty, they ask for the rows whose fields equal theirs, as ON pairs them.
//
// The table must be joined before anything that remembers rows.
func WithRemoteTable(name, key string) Option {
	return func(s *settings) { s.declare(name, plan.Table{Remote: true, RemoteKey: key}) }
}

// Lookup is one join with a remote table. It is safe for concurrent use.
type Lookup struct {
	plan    *plan.Plan
	planned *plan.Lookup
	probes  sync.Pool
}

func newLookups(q *Query) (lookups []*Lookup) {
	for _, planned := range q.plan.Lookups {
		lookups = append(lookups, &Lookup{plan: q.plan, planned: planned, probes: sync.Pool{New: func() any { return newProbe(q, planned) }}})
	}
	return lookups
}

// Lookups returns the query's joins with remote tables.
func (q *Query) Lookups() []*Lookup { return slices.Clone(q.lookups) }

// Table returns the name of the table.
func (l *Lookup) Table() string { return l.planned.Name }

// Reads reports whether the join has any use for a top-level field of the table's rows.
func (l *Lookup) Reads(field string) bool {
	return l.planned.Shape.ReadsWholeRow() || slices.Contains(l.planned.Shape.Fields(), field)
}

// Fields returns the top-level fields of the table's rows that the query needs. [Lookup.Reads] also holds for those that it reads if they are there.
func (l *Lookup) Fields() []string {
	return slices.DeleteFunc(l.planned.Shape.Fields(), func(field string) bool { return !l.plan.Needs(l.planned.Shape, field) })
}

// KeyFields returns the table's side of each equality in ON, or nil if the table was declared with a key.
func (l *Lookup) KeyFields() []string { return slices.Clone(l.planned.Fields) }

// KeyValues returns what a key asks of each of the KeyFields: a string, an int64,
// a float64, a bool or a [time.Time], or nil for an array or an object.
func (l *Lookup) KeyValues(key string) []any {
	values, stored := make([]any, len(l.planned.Fields)), []byte(key)
	for i := range values {
		var v value.Value
		v, stored = state.NextValue(stored)
		switch v.Kind() {
		case value.KindText:
			values[i] = v.Text()
		case value.KindInt:
			values[i] = v.Int()
		case value.KindFloat:
			values[i] = v.Float()
		case value.KindBool:
			values[i] = v.IsTrue()
		case value.KindTime:
			values[i] = v.GoTime()
		default:
		}
	}
	return values
}

// Match returns the answer to each of the keys, given the table's rows for them as JSON objects. It copies what it keeps.
// With KeyFields, each key gets the rows that equal it, so others do no harm. Without, each gets all the rows.
func (l *Lookup) Match(keys []string, rows [][]byte) []Answer {
	answers := make([]Answer, len(keys))
	for i, matched := range l.planned.Match(keys, rows) {
		answers[i] = Answer{matched}
	}
	return answers
}

// LookUp finds what rows will ask of the remote tables, and changes no state. It calls fetch at most once for
// each of the Lookups, in order, with its distinct keys; a later one's keys may come from an earlier one's answers.
// fetch returns an answer for each key, and must copy a key that it keeps.
//
// Put the result in the [Batch] of these rows. A row whose key has no answer there is rejected as [ReasonLookup].
func (q *Query) LookUp(now time.Time, rows iter.Seq[Row], fetch func(lookup *Lookup, keys []string) []Answer) Answers {
	answers := Answers{plan: q.plan, answered: make([]flow.Answered, len(q.lookups))}
	for i, lookup := range q.lookups {
		p := lookup.probes.Get().(*probe)
		asked := p.run(nanos(now), rows, answers.answered[:i])
		lookup.probes.Put(p)
		if len(asked.Keys) == 0 {
			continue
		}
		fetched := fetch(lookup, asked.Keys)
		asked.Answers = make([]*flow.Answer, len(asked.Keys))
		for k := range min(len(fetched), len(asked.Keys)) {
			asked.Answers[k] = fetched[k].held
		}
		answers.answered[i] = asked
	}
	return answers
}
