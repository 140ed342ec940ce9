package streamtosql

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/weirsql/weir/internal/sink"
	"github.com/weirsql/weir/internal/sqlclient"
	"github.com/weirsql/weir/internal/stream"
)

// writer puts each batch and its receipts in one transaction.
type writer struct {
	client *sqlclient.Client
	table  *table
	// receipts names their table, and step keeps this table's apart from those of others.
	receipts string
	step     stream.Step

	// db is nil until its first use.
	db          *sql.DB
	hasReceipts bool
	// file is the one that SQLite has open, once that is known.
	file os.FileInfo
}

func (w *writer) open() *sql.DB {
	if w.db == nil {
		w.db = w.client.Open()
	}
	return w.db
}

func (w *writer) Close() {
	if w.db != nil {
		_ = w.db.Close() // no transaction is under way
		w.db, w.file, w.hasReceipts, w.table.columns = nil, nil, false, nil
	}
}

func (w *writer) Write(ctx context.Context, batch *sink.Batch) error {
	err := w.write(ctx, batch)
	if err != nil {
		w.Close() // so that the next attempt sees the tables as they are then
	}
	return err
}

func (w *writer) write(ctx context.Context, batch *sink.Batch) error {
	if w.file != nil && !os.SameFile(w.file, w.client.File()) { // SQLite would go on with the one that has gone
		return errors.New("the database's file has been removed or replaced")
	}
	records, err := w.table.read(ctx, w.open(), batch)
	if err != nil {
		return err
	}
	if w.file == nil {
		w.file = w.client.File()
	}
	// Savepoints cost round trips, so they are only for a batch that has failed without them.
	err = w.transact(ctx, batch, func(tx *sql.Tx) error {
		for _, group := range w.groups(records) {
			if err := w.insert(ctx, tx, group); err != nil {
				return err
			}
		}
		return nil
	})
	if !sqlclient.IsRowFault(err) {
		return err
	}
	for groups := w.groups(records); ; groups = slices.Collect(slices.Chunk(records, 1)) {
		err = w.transact(ctx, batch, func(tx *sql.Tx) error { return w.insertAllThatFit(ctx, tx, groups) })
		if !errors.Is(err, errRolledBack) {
			return err
		}
		records = slices.DeleteFunc(records, func(r record) bool { return r.row.Refusal != nil })
	}
}

// errRolledBack tells of a row that has ended the whole transaction, as a constraint or a trigger can in SQLite.
var errRolledBack = errors.New("a row has rolled the transaction back")

func (w *writer) insertAllThatFit(ctx context.Context, tx *sql.Tx, groups [][]record) error {
	if w.client.Driver == sqlclient.Postgres { // so that a deferred one fails its row, and not the commit
		if _, err := tx.ExecContext(ctx, "SET CONSTRAINTS ALL IMMEDIATE"); err != nil {
			return err
		}
	}
	for _, group := range groups {
		if err := w.insertWhatFits(ctx, tx, group); err != nil {
			return err
		}
	}
	return nil
}

func (w *writer) transact(ctx context.Context, batch *sink.Batch, insert func(*sql.Tx) error) error {
	tx, err := w.db.BeginTx(ctx, nil)
	if err != nil {
		return err
	}
	defer func() { _ = tx.Rollback() }() // which does nothing after a commit
	// The receipts come first. Their locks make this wait for an earlier attempt whose commit is still under way.
	if err := w.storeReceipts(ctx, tx, batch.Receipts); err != nil {
		return err
	}
	if err := insert(tx); err != nil {
		return err
	}
	if err := batch.KeepRefused(); err != nil {
		return err
	}
	return tx.Commit()
}

// mostValues bounds a statement. SQLite's driver takes time with the square of their number.
var mostValues = map[sqlclient.Driver]int{sqlclient.Postgres: 8000, sqlclient.MySQL: 8000, sqlclient.SQLite: 100}

// groups returns the runs of records that one statement can insert: they have the same columns, and no key twice.
func (w *writer) groups(records []record) (groups [][]record) {
	keys := map[string]bool{}
	start := 0
	for i, r := range records {
		if i > start && (keys[r.key] || (i-start+1)*len(r.values) > mostValues[w.client.Driver] || !slices.Equal(r.columns, records[start].columns)) {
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

func (w *writer) insert(ctx context.Context, tx *sql.Tx, group []record) error {
	var names []string
	for _, column := range group[0].columns {
		names = append(names, w.client.Quote(column.Name))
	}
	var text strings.Builder
	fmt.Fprintf(&text, "INSERT INTO %s (%s) VALUES ", w.table.name, strings.Join(names, ", "))
	values := make([]any, 0, len(group)*len(names))
	for i, r := range group {
		if i > 0 {
			text.WriteByte(',')
		}
		text.WriteString(w.placeholders(len(values), len(r.values)))
		values = append(values, r.values...)
	}
	text.WriteString(w.onConflict(names))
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

// onConflict makes an upsert of a statement that gives these columns, if the table has a key.
func (w *writer) onConflict(names []string) string {
	if len(w.table.key) == 0 {
		return ""
	}
	format := "%[1]s = excluded.%[1]s"
	if w.client.Driver == sqlclient.MySQL {
		format = "%[1]s = VALUES(%[1]s)"
	}
	var settings, key []string
	for _, name := range names {
		settings = append(settings, fmt.Sprintf(format, name))
	}
	if w.client.Driver == sqlclient.MySQL {
		return " ON DUPLICATE KEY UPDATE " + strings.Join(settings, ", ")
	}
	for _, name := range w.table.key {
		key = append(key, w.client.Quote(w.table.find(name).Name))
	}
	return " ON CONFLICT (" + strings.Join(key, ", ") + ") DO UPDATE SET " + strings.Join(settings, ", ")
}

// insertWhatFits refuses the rows that the database does.
func (w *writer) insertWhatFits(ctx context.Context, tx *sql.Tx, group []record) error {
	rows, places := make([]*sink.Row, len(group)), map[*sink.Row]int{}
	for i, r := range group {
		rows[i], places[r.row] = r.row, i
	}
	execute := func(text string) error {
		_, err := tx.ExecContext(ctx, text)
		return err
	}
	return sink.Bisect(rows, func(rows []*sink.Row) (refusal, outage error) {
		if err := execute("SAVEPOINT weir"); err != nil {
			return nil, err
		}
		refusal = w.insert(ctx, tx, group[places[rows[0]]:][:len(rows)])
		if refusal != nil && !sqlclient.IsRowFault(refusal) {
			return nil, refusal
		}
		if refusal != nil {
			outage = execute("ROLLBACK TO SAVEPOINT weir")
		}
		if outage != nil && w.client.Driver == sqlclient.SQLite && ctx.Err() == nil {
			if len(rows) == 1 {
				rows[0].Refusal = refusal
			}
			return nil, errRolledBack
		}
		return refusal, errors.Join(outage, execute("RELEASE SAVEPOINT weir"))
	})
}
