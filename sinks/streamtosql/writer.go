package streamtosql

import (
	"context"
	"database/sql"
	"errors"
	"os"
	"slices"

	"github.com/weirsql/weir/internal/sink"
	"github.com/weirsql/weir/internal/sqlclient"
	"github.com/weirsql/weir/internal/stream"
)

// writer puts each batch and its receipts in one transaction.
type writer struct {
	client *sqlclient.Client
	// name gives a row's table. tables has those that have been written to, each a copy of model.
	name   *sink.Template
	model  table
	tables map[string]*table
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
		w.db, w.file, w.hasReceipts = nil, nil, false
		clear(w.tables)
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
	records, err := w.read(ctx, batch)
	if err != nil {
		return err
	}
	if w.file == nil {
		w.file = w.client.File()
	}
	// Savepoints cost round trips, so they are only for a batch that has failed without them.
	// That one has all its changes, since the last of a key may be the one that is refused.
	err = w.transact(ctx, batch, func(tx *sql.Tx) error {
		for _, group := range w.groups(lastChanges(records)) {
			if err := w.apply(ctx, tx, group); err != nil {
				return err
			}
		}
		return nil
	})
	if !sqlclient.IsRowFault(err) {
		return err
	}
	for groups := w.groups(records); ; groups = slices.Collect(slices.Chunk(records, 1)) {
		err = w.transact(ctx, batch, func(tx *sql.Tx) error { return w.applyAllThatFit(ctx, tx, groups) })
		if !errors.Is(err, errRolledBack) {
			return err
		}
		records = slices.DeleteFunc(records, func(r record) bool { return r.row.Refusal != nil })
	}
}

// errRolledBack tells of a row that has ended the whole transaction, as a constraint or a trigger can in SQLite.
var errRolledBack = errors.New("a row has rolled the transaction back")

func (w *writer) applyAllThatFit(ctx context.Context, tx *sql.Tx, groups [][]record) error {
	if w.client.Driver == sqlclient.Postgres { // so that a deferred one fails its row, and not the commit
		if _, err := tx.ExecContext(ctx, "SET CONSTRAINTS ALL IMMEDIATE"); err != nil {
			return err
		}
	}
	for _, group := range groups {
		if err := w.applyWhatFits(ctx, tx, group); err != nil {
			return err
		}
	}
	return nil
}

func (w *writer) transact(ctx context.Context, batch *sink.Batch, write func(*sql.Tx) error) error {
	tx, err := w.db.BeginTx(ctx, nil)
	if err != nil {
		return err
	}
	defer func() { _ = tx.Rollback() }() // which does nothing after a commit
	// The receipts come first. Their locks make this wait for an earlier attempt whose commit is still under way.
	if err := w.storeReceipts(ctx, tx, batch.Receipts); err != nil {
		return err
	}
	if err := write(tx); err != nil {
		return err
	}
	if err := batch.KeepRefused(); err != nil {
		return err
	}
	return tx.Commit()
}

// applyWhatFits refuses the rows that the database does.
func (w *writer) applyWhatFits(ctx context.Context, tx *sql.Tx, group []record) error {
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
		refusal = w.apply(ctx, tx, group[places[rows[0]]:][:len(rows)])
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
