package streamtosql

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/weirsql/weir/internal/sink"
	"github.com/weirsql/weir/internal/sqlclient"
	"github.com/weirsql/weir/internal/stream"
)

// receiptsTable has a row for each origin. Its numbers are unsigned ones, stored with the same bits.
const receiptsTable = "weir_receipts"

const receiptsColumns = `(origin BIGINT PRIMARY KEY, major BIGINT NOT NULL, minor BIGINT NOT NULL, part BIGINT NOT NULL,
	first_major BIGINT NOT NULL, writes BIGINT NOT NULL, written_at BIGINT NOT NULL)`

// bound writes each ? of a statement as the database does. The name of the receipts' table then takes the place of TABLE.
func (w *writer) bound(text string) string {
	for n := 1; w.client.Driver == sqlclient.Postgres && strings.Contains(text, "?"); n++ {
		text = strings.Replace(text, "?", "$"+strconv.Itoa(n), 1)
	}
	return strings.Replace(text, "TABLE", w.receipts, 1)
}

// createReceipts looks first, since even CREATE TABLE IF NOT EXISTS needs the right to create one.
func (w *writer) createReceipts(ctx context.Context) error {
	if w.hasReceipts {
		return nil
	}
	_, err := w.open().ExecContext(ctx, w.bound("SELECT origin FROM TABLE WHERE 1 = 0"))
	if err != nil && !sqlclient.IsLocked(err) {
		_, err = w.db.ExecContext(ctx, "CREATE TABLE IF NOT EXISTS "+w.receipts+" "+receiptsColumns)
	}
	if err != nil {
		return fmt.Errorf("the table %s cannot be read or made: %w", receiptsTable, err)
	}
	w.hasReceipts = true
	return nil
}

// Receipt implements [sink.Keeper].
func (w *writer) Receipt(ctx context.Context, origin stream.Origin) (sink.Receipt, error) {
	if err := w.createReceipts(ctx); err != nil {
		return sink.Receipt{}, err
	}
	var major, minor, part, firstMajor, writes int64
	err := w.db.QueryRowContext(ctx, w.bound("SELECT major, minor, part, first_major, writes FROM TABLE WHERE origin = ?"), int64(origin.Via(w.step))).
		Scan(&major, &minor, &part, &firstMajor, &writes)
	if err != nil && !errors.Is(err, sql.ErrNoRows) {
		w.Close()
		return sink.Receipt{}, err
	}
	return sink.Receipt{
		Origin: origin, Offset: stream.Offset{Major: uint64(major), Minor: uint64(minor)},
		Part: uint64(part), FirstMajor: uint64(firstMajor), Writes: writes,
	}, nil
}

var errOvertaken = errors.New("another attempt has written these rows meanwhile")

func (w *writer) storeReceipts(ctx context.Context, tx *sql.Tx, receipts []sink.Receipt) error {
	for _, r := range receipts {
		values := []any{int64(r.Offset.Major), int64(r.Offset.Minor), int64(r.Part), int64(r.FirstMajor), r.Writes, time.Now().Unix(), int64(r.Origin.Via(w.step))}
		text := "INSERT INTO TABLE (major, minor, part, first_major, writes, written_at, origin) VALUES (?, ?, ?, ?, ?, ?, ?)"
		if r.Writes > 1 {
			text = "UPDATE TABLE SET major = ?, minor = ?, part = ?, first_major = ?, writes = ?, written_at = ? WHERE origin = ? AND writes = ?"
			values = append(values, r.Writes-1)
		}
		result, err := tx.ExecContext(ctx, w.bound(text), values...)
		if sqlclient.IsRowFault(err) { // its key is taken
			return errOvertaken
		}
		if err != nil {
			return err
		}
		if stored, err := result.RowsAffected(); err != nil || stored != 1 {
			return errOvertaken
		}
	}
	return nil
}
