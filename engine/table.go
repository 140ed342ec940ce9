package engine

import (
	"bytes"
	"fmt"
	"iter"
	"slices"
	"sync"
	"weak"

	"github.com/weirsql/weir/engine/internal/join"
	"github.com/weirsql/weir/engine/internal/jsonrow"
	"github.com/weirsql/weir/engine/internal/logical"
	"github.com/weirsql/weir/engine/internal/plan"
	"github.com/weirsql/weir/engine/internal/value"
)

// Table is reference data whose rows are replaced whole. Any number of queries can join it.
type Table struct {
	name string
	mu   sync.Mutex
	rows *join.Packed
	// indexes are weak, so that a table does not keep alive the queries that once joined it.
	indexes []weak.Pointer[join.Index]
}

// NewTable returns a table with no rows.
func NewTable(name string) *Table { return &Table{name: name, rows: new(join.Packed)} }

// Replace copies rows in place of the table's. It is safe at any time, and does
// not hold up running pipelines. After an error, which is the [Rejection] of
// the first bad row, the table is as it was.
func (t *Table) Replace(rows iter.Seq[Row]) error {
	copied := new(join.Packed)
	var arena value.Arena
	validator := jsonrow.NewShape()
	for row := range rows {
		arena.Reset()
		text, err := row.JSON, error(nil)
		if row.Map != nil {
			var object value.Value
			object, err = jsonrow.FromGo(row.Map, &arena)
			text = value.Bytes(object.Text())
		}
		if err == nil {
			err = validator.Decode(text, nil, &arena)
		}
		if err != nil {
			return Rejection{Reason(unreadable(err).Reason), err, bytes.Clone(text), copied.Len()}
		}
		copied.Add(text)
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	t.rows = copied
	for _, pointer := range t.indexes {
		if index := pointer.Value(); index != nil {
			index.Replace(copied)
		}
	}
	return nil
}

// Rows returns the rows that the table has at this call, whatever replaces them later. Do not change their bytes.
func (t *Table) Rows() iter.Seq[Row] {
	t.mu.Lock()
	defer t.mu.Unlock()
	rows := t.rows
	return func(yield func(Row) bool) { rows.All(func(text []byte) bool { return yield(Row{JSON: text}) }) }
}

// Supply makes a query that was compiled with another table of this name join
// this one from now on, for a pipeline that must run on. Replace the other no more.
func (t *Table) Supply(query *Query) {
	for _, index := range query.plan.Indexes {
		if index.Name == t.name {
			t.attach(index)
		}
	}
}

func (t *Table) attach(index *join.Index) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.indexes = append(slices.DeleteFunc(t.indexes, func(p weak.Pointer[join.Index]) bool { return p.Value() == nil }), weak.Make(index))
	index.Replace(t.rows)
}

// WithTable declares a table that the query may join.
func WithTable(table *Table) Option {
	return func(s *settings) {
		s.declare(table.name, plan.Table{})
		s.tables[table.name] = table
	}
}

// WithStreamTable declares a table that the rows of the stream of that name fill.
// A row replaces the one with the same values of the key fields. The table is part of the pipeline's state.
func WithStreamTable(name string, key ...string) Option {
	return func(s *settings) {
		s.streamTables = append(s.streamTables, name)
		s.declare(name, plan.Table{Key: slices.Clone(key)})
		if len(key) == 0 {
			s.err = fmt.Errorf("the table %s needs a key", name)
		}
	}
}

// TableSource is a table that your program keeps. StreamSQL's interface of that name fits it.
type TableSource interface {
	Name() string
	// Lookup is called for each row, and should be quick. key is a []any of the stream's side
	// of each equality in ON, in order, with numbers as a function of your own gets them.
	Lookup(key any) (row map[string]any, found bool)
}

// WithTableSource declares a table that is looked up in source.
func WithTableSource(source TableSource) Option {
	return func(s *settings) { s.declare(source.Name(), plan.Table{Source: source}) }
}

func (s *settings) declare(name string, table plan.Table) {
	if _, taken := s.Tables[name]; taken {
		s.err = fmt.Errorf("two tables are named %s", name)
	}
	s.Tables[name] = table
}

// ScanRows yields the rows of the tables that keep their last few, as eKuiper's scan tables do, from the oldest on.
// Each names its table as its Stream. The rows are borrowed, and the pipeline must not be called meanwhile.
func (p *Pipeline) ScanRows() iter.Seq[Row] {
	return func(yield func(Row) bool) {
		seen := map[string]bool{}
		for node := range p.plan.Root.All() {
			op, isJoin := node.Op.(*logical.UpsertJoin)
			if !isJoin || op.Last == 0 || seen[op.Partner] {
				continue
			}
			seen[op.Partner] = true
			for row := range join.Retained(p.nodes[node].operators[join.Right]) {
				if !yield(Row{Stream: op.Partner, JSON: row}) {
					return
				}
			}
		}
	}
}
