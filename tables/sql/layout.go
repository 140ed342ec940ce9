package sql

import (
	"context"
	"database/sql"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/weirsql/weir/engine"
	"github.com/weirsql/weir/internal/sqlclient"
)

// database is a pool of connections, and what is known of the table through it.
type database struct {
	*sql.DB
	layouts sync.Map // of *engine.Lookup to *layout
}

// layout is the table's columns as one join uses them, and the statements that were prepared for those.
type layout struct {
	lookup       *engine.Lookup
	columns, key []sqlclient.Column
	describedAt  time.Time

	db *sql.DB
	// selection is each statement up to its condition.
	selection  string
	statements sync.Map // of a condition to its *sql.Stmt
	foreign    foreignCharacters
}

// layoutLife is how soon a column that was added is seen.
const layoutLife = time.Minute

func (d *database) layoutOf(lookup *engine.Lookup) *layout {
	found, _ := d.layouts.Load(lookup)
	known, _ := found.(*layout)
	if known != nil && time.Since(known.describedAt) > layoutLife {
		d.forget(known)
		return nil
	}
	return known
}

// remember returns the layout to use, which another fetch may have put there first.
func (d *database) remember(described *layout) *layout {
	kept, _ := d.layouts.LoadOrStore(described.lookup, described)
	return kept.(*layout)
}

// forget fails the fetches that are about to use the layout, which then try again.
func (d *database) forget(stale *layout) {
	if d.layouts.CompareAndDelete(stale.lookup, stale) {
		for _, statement := range stale.statements.Range {
			_ = statement.(*sql.Stmt).Close() // if that fails, so has its connection
		}
	}
}

func (s *source) describe(ctx context.Context, db *database, lookup *engine.Lookup) (*layout, error) {
	all, err := s.client.Describe(ctx, db.DB, s.from)
	if err != nil {
		return nil, err
	}
	l := &layout{lookup: lookup, db: db.DB, describedAt: time.Now()}
	var names, selected []string
	for _, c := range all {
		names = append(names, c.Name)
		if lookup.Reads(c.Name) {
			l.columns, selected = append(l.columns, c), append(selected, c.Selected)
		}
	}
	for _, field := range append(lookup.KeyFields(), lookup.Fields()...) {
		if !slices.Contains(names, field) { // a misspelt name would otherwise be NULL in every row
			return nil, fmt.Errorf("there is no column %s; the columns are %s", field, strings.Join(names, ", "))
		}
	}
	for _, field := range lookup.KeyFields() {
		at := slices.Index(names, field)
		if all[at].Class == sqlclient.Document {
			return nil, fmt.Errorf("the column %s holds JSON or an array, and cannot be a key", field)
		}
		l.key = append(l.key, all[at])
	}
	l.selection = "SELECT " + strings.Join(selected, ", ") + " FROM " + s.from + " WHERE "
	return l, nil
}

// prepare keeps the statement, since preparing is a round trip of its own.
func (l *layout) prepare(ctx context.Context, condition string) (*sql.Stmt, error) {
	if known, found := l.statements.Load(condition); found {
		return known.(*sql.Stmt), nil
	}
	statement, err := l.db.PrepareContext(ctx, l.selection+condition)
	if err != nil {
		return nil, err
	}
	kept, wasSecond := l.statements.LoadOrStore(condition, statement)
	if wasSecond {
		_ = statement.Close()
	}
	return kept.(*sql.Stmt), nil
}
