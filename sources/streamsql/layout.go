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
	columns []sqlclient.Column
	names   []string
	cursor  []cursorColumn
	// key has the places of the columns that tell tied rows apart.
	key []int
}

// describe takes the names of the key's columns, or none for all.
func (t *table) describe(ctx context.Context, db *sql.DB, key []string) (_ *layout, err error) {
	l := &layout{from: t.from}
	if l.columns, err = t.client.Describe(ctx, db, t.from); err != nil {
		return nil, err
	}
	for i, c := range l.columns {
		if l.names = append(l.names, c.Name); len(key) == 0 || slices.Contains(key, c.Name) {
			l.key = append(l.key, i)
		}
	}
	for _, name := range slices.Concat(t.Cursor, key) {
		if !slices.Contains(l.names, name) {
			return nil, fmt.Errorf("there is no column %s; the columns are %s", name, strings.Join(l.names, ", "))
		}
	}
	for _, name := range t.Cursor {
		c, err := newCursorColumn(l.columns[slices.Index(l.names, name)], t.client.Driver)
		if err != nil {
			return nil, err
		}
		l.cursor = append(l.cursor, c)
	}
	return l, nil
}

// statement is built from left to right, since that is the order of its arguments.
type statement struct {
	*layout
	args []any
	err  error
}

const never = "1 = 0"

// compare sets the cursor's first columns against values.
func (s *statement) compare(operator string, values []value) string {
	if len(values) == 0 {
		return never
	}
	var columns, parameters []string
	for i, v := range values {
		argument, err := v.argument()
		if s.args = append(s.args, argument); err != nil {
			s.err = fmt.Errorf("the position cannot be read: %w", err)
		}
		columns, parameters = append(columns, s.cursor[i].SQL), append(parameters, s.cursor[i].parameter(len(s.args)))
	}
	return "(" + strings.Join(columns, ", ") + ") " + operator + " (" + strings.Join(parameters, ", ") + ")"
}

// bound is a further condition, unless there are no values.
func (s *statement) bound(operator string, values []value) (text string) {
	if len(values) > 1 { // MariaDB uses no index to compare several columns
		text = s.bound(operator[:1]+"=", values[:1])
	}
	if len(values) > 0 {
		text += " AND " + s.compare(operator, values)
	}
	return text
}

// tied leaves it to the database, in which 1.0 may equal 1.00 and 'a' equal 'A'.
func (s *statement) tied(at *mark) string {
	if len(at.Values) < len(s.cursor) {
		return never
	}
	return s.compare("=", at.Values)
}

func (s *statement) run(ctx context.Context, db *sql.DB, text string) (*sql.Rows, error) {
	if s.err != nil {
		return nil, s.err
	}
	return db.QueryContext(ctx, text, s.args...)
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

// queryPage selects each row's columns, its cursor, and whether that is the mark's.
func (l *layout) queryPage(ctx context.Context, db *sql.DB, at *mark, upTo []value, limit int) (*sql.Rows, error) {
	s, text, operator := &statement{layout: l}, "SELECT ", ">="
	if at.Past {
		operator = ">"
	}
	for _, c := range l.columns {
		text += c.Selected + ", "
	}
	text += l.eachCursor(cursorColumn.exact, ", ") + ", " + s.tied(at) + " FROM " + l.from + " WHERE " + l.cursorIs("IS NOT NULL", " AND ")
	text += s.bound(operator, at.Values)
	text += s.bound("<=", upTo)
	return s.run(ctx, db, fmt.Sprintf("%s ORDER BY %s LIMIT %d", text, l.cursorIs("ASC", ", "), limit))
}

// end is the greatest cursor in the table, which is none if that is empty, and how it stands to a mark.
type end struct {
	cursor       []value
	tied, behind bool
}

func (l *layout) findEnd(ctx context.Context, db *sql.DB, at *mark) (e end, _ error) {
	s := &statement{layout: l}
	text := "SELECT " + l.eachCursor(cursorColumn.exact, ", ") + ", " + s.tied(at)
	text += ", " + s.compare("<", at.Values)
	rows, err := s.run(ctx, db, text+" FROM "+l.from+" WHERE "+l.cursorIs("IS NOT NULL", " AND ")+" ORDER BY "+l.cursorIs("DESC", ", ")+" LIMIT 1")
	if err != nil {
		return e, err
	}
	defer rows.Close()
	if scanned := make([]any, len(l.cursor)); rows.Next() {
		if err := rows.Scan(append(targets(scanned), &e.tied, &e.behind)...); err != nil {
			return e, err
		}
		e.cursor = l.readCursor(scanned)
	}
	return e, rows.Err()
}

func (l *layout) hasNullCursor(ctx context.Context, db *sql.DB) (found bool, _ error) {
	err := db.QueryRowContext(ctx, "SELECT EXISTS (SELECT 1 FROM "+l.from+" WHERE "+l.cursorIs("IS NULL", " OR ")+")").Scan(&found)
	return found, err
}

func (l *layout) readCursor(scanned []any) []value {
	values := make([]value, len(l.cursor))
	for i, c := range l.cursor {
		values[i] = c.read(scanned[i])
	}
	return values
}

func targets(values []any) (pointers []any) {
	for i := range values {
		pointers = append(pointers, &values[i])
	}
	return pointers
}
