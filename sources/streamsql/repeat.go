package streamsql

import (
	"context"
	"database/sql"
	"fmt"
	"strings"
	"time"

	"github.com/weirsql/weir/internal/sleep"
	"github.com/weirsql/weir/internal/sqlclient"
	"github.com/weirsql/weir/sources/internal/source"
)

// mostRepeatedBytes bounds one reading, which is held whole so that a slow chain holds no lock in the database.
const mostRepeatedBytes = 16 << 20

// repeater reads all of a table at each interval, and keeps no position.
type repeater struct {
	*table
	db     *sql.DB
	readAt time.Time
	// waiting are the messages of the last reading that the chain has not taken.
	waiting []source.Message
}

func (t *table) connectToRepeat(ctx context.Context) (source.Conn, error) {
	r := &repeater{table: t, db: t.client.Open()}
	if err := r.readAll(ctx); err != nil {
		_ = r.Close() // err says more
		return nil, err
	}
	return r, nil
}

func (r *repeater) Read(ctx context.Context, batch *source.Batch) error {
	if len(r.waiting) == 0 {
		if err := sleep.Until(ctx, r.readAt.Add(r.interval)); err != nil {
			return err
		}
		if err := r.readAll(ctx); err != nil {
			return err
		}
	}
	for i := 0; i < len(r.waiting) && !batch.Full(); i++ {
		batch.Add(r.waiting[i])
	}
	return nil
}

func (r *repeater) readAll(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, r.timeout)
	defer cancel()
	r.readAt = time.Now()
	columns, err := r.client.Describe(ctx, r.db, r.from)
	if err != nil {
		return err
	}
	selected, values, targets := make([]string, len(columns)), make([]any, len(columns)), make([]any, len(columns))
	for i, column := range columns {
		selected[i], targets[i] = column.Selected, &values[i]
	}
	rows, err := r.db.QueryContext(ctx, "SELECT "+strings.Join(selected, ", ")+" FROM "+r.from)
	if err != nil {
		return err
	}
	defer rows.Close()
	for size := 0; rows.Next(); {
		if err := rows.Scan(targets...); err != nil {
			return err
		}
		m := source.Message{Topic: r.Topic}
		m.Data, err = sqlclient.RowJSON(columns, values, r.MarkFloats)
		if err != nil {
			m.Rejected = source.Malformed(fmt.Errorf("row %d: %w", len(r.waiting)+1, err))
		}
		size += len(m.Data) + rowOverhead
		if size > mostRepeatedBytes {
			return fmt.Errorf("the rows take over %d MiB, which is too much to read again and again: give a cursor in place of repeat", mostRepeatedBytes>>20)
		}
		r.waiting = append(r.waiting, m)
	}
	return rows.Err()
}

func (r *repeater) Commit(_ context.Context, n int) error {
	r.waiting = r.waiting[n:]
	return nil
}

func (r *repeater) Close() error { return r.db.Close() }
