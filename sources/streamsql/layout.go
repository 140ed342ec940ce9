package streamsql

import (
	"context"
	"database/sql"
	"fmt"
	"slices"
	"strings"

	"github.com/weirsql/weir/internal/sqlclient"
)

// layout is the table's columns, as the statements use them.
type layout struct {
	from    string
	driver  sqlclient.Driver
	columns []sqlclient.Column
	names   []string
	cursor  []cursorColumn
	// These have the places of all columns, of those that tell tied rows apart, and of those that identify a row.
	all, key, identity []int
}

func (t *table) describe(ctx context.Context, db *sql.DB, s scheme) (*layout, error) {
	columns, err := t.client.Describe(ctx, db, t.from)
	if err != nil {
		return nil, err
	}
	l := &layout{from: t.from, driver: t.client.Driver, columns: columns}
	for i, c := range columns {
		l.names, l.all = append(l.names, c.Name), append(l.all, i)
		if len(t.Key) == 0 || slices.Contains(t.Key, c.Name) {
			l.key = append(l.key, i)
		}
	}
	for _, name := range slices.Concat(s.Identity, t.Key) {
		if !slices.Contains(l.names, name) {
			return nil, &missingColumnError{name, l.names}
		}
	}
	for _, name := range s.Identity {
		l.identity = append(l.identity, slices.Index(l.names, name))
	}
	for _, name := range s.Cursor {
		c, err := newCursorColumn(columns[slices.Index(l.names, name)], l.driver)
		if err != nil {
			return nil, err
		}
		l.cursor = append(l.cursor, c)
	}
	return l, nil
}

type missingColumnError struct {
	name    string
	columns []string
}

func (e *missingColumnError) Error() string {
	return fmt.Sprintf("there is no column %s; the columns are %s", e.name, strings.Join(e.columns, ", "))
}

// idOf returns a cursor as a whole number, if it is one column of those.
func (l *layout) idOf(cursor []value) (uint64, bool) {
	if len(l.cursor) != 1 || len(cursor) != 1 || !l.cursor[0].holdsIDs() {
		return 0, false
	}
	return cursor[0].whole()
}

func (l *layout) eachCursor(spell func(cursorColumn) string, separator string) string {
	var parts []string
	for _, c := range l.cursor {
		parts = append(parts, spell(c))
	}
	return strings.Join(parts, separator)
}

func (l *layout) cursorIs(what, separator string) string {
	return l.eachCursor(func(c cursorColumn) string { return c.SQL + " " + what }, separator)
}

func (l *layout) readCursor(scanned []any) []value {
	values := make([]value, len(l.cursor))
	for i, c := range l.cursor {
		values[i] = c.read(scanned[i])
	}
	return values
}
