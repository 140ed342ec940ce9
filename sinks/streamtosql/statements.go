package streamtosql

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/weirsql/weir/internal/sqlclient"
)

// mostValues bounds a statement. SQLite's driver takes time with the square of their number.
var mostValues = map[sqlclient.Driver]int{sqlclient.Postgres: 8000, sqlclient.MySQL: 8000, sqlclient.SQLite: 100}

// mostDeletes bounds the rows of a DELETE, whose condition grows deeper with each.
const mostDeletes = 100

// groups returns the runs of records that one statement can write: they are alike, and have no key twice.
func (w *writer) groups(records []record) (groups [][]record) {
	keys := map[string]bool{}
	start := 0
	for i, r := range records {
		if i > start && (keys[r.key] || !w.canJoin(records[start:i], &r)) {
			groups, start = append(groups, records[start:i]), i
			clear(keys)
		}
		if r.key != "" {
			keys[r.key] = true
		}
	}
	if start < len(records) {
		groups = append(groups, records[start:])
	}
	return groups
}

func (w *writer) canJoin(group []record, r *record) bool {
	first := &group[0]
	isAlike := r.table == first.table && r.row.IsDelete == first.row.IsDelete && r.mode.equal(&first.mode) && slices.Equal(r.columns, first.columns)
	isFull := r.mode.isOnlyRow || r.mode.isUpdate || (len(group)+1)*len(r.values) > mostValues[w.client.Driver] || r.row.IsDelete && len(group) == mostDeletes
	return isAlike && !isFull
}

// apply writes one of the groups.
func (w *writer) apply(ctx context.Context, tx *sql.Tx, group []record) error {
	first := &group[0]
	switch {
	case first.mode.isOnlyRow:
		return w.replaceOnlyRow(ctx, tx, group)
	case first.row.IsDelete:
		return w.delete(ctx, tx, group)
	case first.mode.isUpdate:
		return w.update(ctx, tx, first)
	}
	err := w.insert(ctx, tx, group)
	if err != nil && first.mode.isChange && len(first.mode.key) > 0 { // the database's error would not name the key
		return fmt.Errorf("an upsert by the key %q: %w", first.mode.key, err)
	}
	return err
}

// replaceOnlyRow takes a table of several rows for the wrong one, and fails so that they stay.
func (w *writer) replaceOnlyRow(ctx context.Context, tx *sql.Tx, group []record) error {
	var count int
	if err := tx.QueryRowContext(ctx, "SELECT count(*) FROM (SELECT 1 AS one FROM "+group[0].table.name+" LIMIT 2) t").Scan(&count); err != nil {
		return err
	}
	if count > 1 {
		return errors.New("the live table has one row, and the database's has several, which would all be deleted; empty it, or name another")
	}
	_, err := tx.ExecContext(ctx, "DELETE FROM "+group[0].table.name)
	if err != nil || group[0].row.IsDelete {
		return err
	}
	return w.insert(ctx, tx, group)
}

// delete takes records that have just their key's columns.
func (w *writer) delete(ctx context.Context, tx *sql.Tx, group []record) error {
	var conditions []string
	var values []any
	for _, r := range group {
		var terms []string
		for i, column := range r.columns {
			terms = append(terms, w.client.Quote(column.Name)+" = "+w.placeholders(len(values)+i, 1))
		}
		conditions = append(conditions, strings.Join(terms, " AND "))
		values = append(values, r.values...)
	}
	_, err := tx.ExecContext(ctx, "DELETE FROM "+group[0].table.name+" WHERE "+strings.Join(conditions, " OR "), values...)
	return err
}

func (w *writer) update(ctx context.Context, tx *sql.Tx, r *record) error {
	var settings, conditions []string
	values := slices.Clone(r.values)
	for i, column := range r.columns {
		name := w.client.Quote(column.Name)
		settings = append(settings, name+" = "+w.placeholders(i, 1))
		if r.mode.isKey(column.Name) {
			conditions = append(conditions, name+" = "+w.placeholders(len(values), 1))
			values = append(values, r.values[i])
		}
	}
	_, err := tx.ExecContext(ctx, "UPDATE "+r.table.name+" SET "+strings.Join(settings, ", ")+" WHERE "+strings.Join(conditions, " AND "), values...)
	return err
}

func (w *writer) insert(ctx context.Context, tx *sql.Tx, group []record) error {
	var names []string
	for _, column := range group[0].columns {
		names = append(names, w.client.Quote(column.Name))
	}
	var text strings.Builder
	fmt.Fprintf(&text, "INSERT INTO %s (%s) VALUES ", group[0].table.name, strings.Join(names, ", "))
	values := make([]any, 0, len(group)*len(names))
	for i, r := range group {
		if i > 0 {
			text.WriteByte(',')
		}
		text.WriteString(w.placeholders(len(values), len(r.values)))
		values = append(values, r.values...)
	}
	text.WriteString(w.onConflict(&group[0]))
	_, err := tx.ExecContext(ctx, text.String(), values...)
	return err
}

// placeholders returns a list of so many, in brackets, that follow some others.
func (w *writer) placeholders(after, count int) string {
	if w.client.Driver != sqlclient.Postgres {
		return "(?" + strings.Repeat(",?", count-1) + ")"
	}
	text := []byte{'('}
	for i := range count {
		text = append(strconv.AppendInt(append(text, '$'), int64(after+i+1), 10), ',')
	}
	return string(text[:len(text)-1]) + ")"
}

// onConflict makes an upsert of a statement that inserts records like this one, if they have a key.
func (w *writer) onConflict(r *record) string {
	if len(r.mode.key) == 0 {
		return ""
	}
	columns := r.columns
	if r.mode.resetsAbsent {
		columns = slices.Concat(columns, r.table.absent(columns))
	}
	format := "%[1]s = excluded.%[1]s"
	if w.client.Driver == sqlclient.MySQL {
		format = "%[1]s = VALUES(%[1]s)"
	}
	var settings, key []string
	for _, column := range columns {
		settings = append(settings, fmt.Sprintf(format, w.client.Quote(column.Name)))
	}
	if w.client.Driver == sqlclient.MySQL {
		return " ON DUPLICATE KEY UPDATE " + strings.Join(settings, ", ")
	}
	for _, name := range r.mode.key {
		key = append(key, w.client.Quote(r.table.find(name).Name))
	}
	return " ON CONFLICT (" + strings.Join(key, ", ") + ") DO UPDATE SET " + strings.Join(settings, ", ")
}
