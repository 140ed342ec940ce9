package engine

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"slices"

	"github.com/weirsql/weir/engine/internal/plan"
	"github.com/weirsql/weir/engine/internal/state"
)

// definition is what a snapshot holds of the query that wrote it, so that this can be compiled again after an edit.
type definition struct {
	fingerprint          [sha256.Size]byte
	sql                  string
	dialect              Dialect
	windowColumns, batch bool
	// tables are those that it joins.
	tables []tableDefinition
	// functions are the scripts that it calls.
	functions []ScriptFunction
}

type tableDefinition struct {
	name, remoteKey string
	key             []string
	isRemote        bool
}

func newDefinition(sql string, chosen *settings, planned *plan.Plan) definition {
	d := definition{fingerprint: planned.Fingerprint, sql: sql, dialect: Dialect(chosen.Dialect), windowColumns: chosen.WindowColumns, batch: chosen.Batch}
	for _, name := range planned.Tables {
		table := chosen.Tables[name]
		d.tables = append(d.tables, tableDefinition{name: name, remoteKey: table.RemoteKey, key: table.Key, isRemote: table.Remote})
	}
	for _, script := range planned.Scripts {
		d.functions = append(d.functions, ScriptFunction{Name: script.Name, Source: script.Source, Aggregate: script.Aggregate})
	}
	return d
}

func (d *definition) transfer(a *state.Archive) {
	a.Section("query", 3)
	fingerprint := d.fingerprint[:]
	a.Bytes(&fingerprint)
	copy(d.fingerprint[:], fingerprint)
	if a.Version() < 2 {
		return
	}
	a.Text(&d.sql)
	a.Bool(&d.windowColumns)
	a.Bool(&d.batch)
	if !a.Restoring() {
		d.tables, d.functions = slices.Clone(d.tables), slices.Clone(d.functions) // the archive writes back what it saves, and pipelines share the query
	}
	state.List(a, &d.tables, func(t *tableDefinition) {
		a.Text(&t.name)
		a.Text(&t.remoteKey)
		state.List(a, &t.key, a.Text)
		a.Bool(&t.isRemote)
	})
	if a.Version() >= 3 {
		a.Text((*string)(&d.dialect))
		state.List(a, &d.functions, func(f *ScriptFunction) {
			a.Text(&f.Name)
			a.Text(&f.Source)
			a.Bool(&f.Aggregate)
		})
	}
}

// compileFormer compiles a saved query with the tables that q has. One that q lacks has no rows.
func (q *Query) compileFormer(saved *definition, more ...Option) (*Query, error) {
	if saved.sql == "" {
		return nil, ErrSnapshotForeign
	}
	options := []Option{WithDialect(saved.dialect), func(s *settings) { s.WindowColumns, s.Batch = saved.windowColumns, saved.batch }}
	options = append(options, WithFunctions(q.settings.interpreter, saved.functions...))
	for _, table := range saved.tables {
		switch source := q.settings.Tables[table.name].Source; {
		case table.key != nil:
			options = append(options, WithStreamTable(table.name, table.key...))
		case table.isRemote:
			options = append(options, WithRemoteTable(table.name, table.remoteKey))
		case source != nil:
			options = append(options, WithTableSource(source))
		default:
			options = append(options, WithTable(cmp.Or(q.settings.tables[table.name], NewTable(table.name))))
		}
	}
	former, err := Compile(saved.sql, append(options, more...)...)
	switch {
	case err != nil:
		return nil, fmt.Errorf("%w, which no longer compiles: %w", ErrSnapshotForeign, err)
	case former.plan.Fingerprint != saved.fingerprint:
		return nil, ErrSnapshotForeign
	}
	return former, nil
}
