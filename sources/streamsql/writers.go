package streamsql

import (
	"context"
	"database/sql"
	"errors"
	"slices"

	"github.com/weirsql/weir/internal/sqlclient"
)

var errOpenTransaction = errors.New("reading waits for a transaction that has written to the table long ago, and is still open")

// writers follows PostgreSQL's transactions that write to the table.
type writers struct {
	// awaited are left of those that were open before the row awaitedAt was read.
	awaited   []string
	awaitedAt int64
	// All have ended that were open when a row before cleared was read.
	cleared int64
}

// hasOpenTransaction reports whether rows that are not yet committed may lie in a section.
// SQLite has one writer at a time, so nothing is committed after such rows.
func (p *poller) hasOpenTransaction(ctx context.Context, s *section) (found bool) {
	var err error
	switch p.client.Driver {
	case sqlclient.Postgres:
		found, err = p.hasEarlierWriter(ctx, s)
	case sqlclient.MySQL:
		found, err = p.hasUncommittedRows(ctx, s)
	case sqlclient.SQLite:
	}
	if err != nil { // some servers have the protocol and not the feature; any other fault shows at the next statement
		p.host.Note("looks for open transactions that failed", err)
	}
	return found
}

func (p *poller) hasEarlierWriter(ctx context.Context, s *section) (bool, error) {
	w := &p.writers
	if s.entries.last() < w.cleared {
		return false, nil
	}
	// The statement's own locks say which tables a view or a query reads.
	text := `SELECT DISTINCT w.virtualtransaction FROM pg_locks w JOIN pg_locks r USING (database, relation) JOIN pg_class c ON c.oid = relation
		WHERE r.pid = pg_backend_pid() AND w.mode = 'RowExclusiveLock' AND c.relkind IN ('r', 'p') AND NOT EXISTS (SELECT 1 FROM ` + p.from + ` LIMIT 0)`
	var open []string
	var id string
	err := new(statement).run(ctx, p.db, text, []any{&id}, func() bool {
		open = append(open, id)
		return true
	})
	if err != nil {
		return false, err
	}
	w.awaited = slices.DeleteFunc(w.awaited, func(id string) bool { return !slices.Contains(open, id) })
	if len(w.awaited) == 0 {
		w.cleared, w.awaited, w.awaitedAt = w.awaitedAt, open, p.at.Numbered+1
	}
	if len(open) == 0 {
		w.cleared = w.awaitedAt
	}
	return s.entries.last() >= w.cleared, nil
}

// hasUncommittedRows needs no privilege, unlike a list of MySQL's transactions.
func (p *poller) hasUncommittedRows(ctx context.Context, s *section) (bool, error) {
	tx, err := p.db.BeginTx(ctx, &sql.TxOptions{Isolation: sql.LevelReadUncommitted, ReadOnly: true})
	if err != nil {
		return false, err
	}
	written, err := p.layout.count(ctx, tx, s.span)
	err = errors.Join(err, tx.Rollback())
	if err != nil {
		return false, err
	}
	committed, err := p.layout.count(ctx, p.db, s.span)
	return err == nil && written != committed, err
}
