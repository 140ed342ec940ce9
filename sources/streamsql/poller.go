package streamsql

import (
	"context"
	"database/sql"
	"errors"
	"slices"
	"time"

	"github.com/weirsql/weir/sources/internal/source"
)

// poller is one connection. Each poll notes where the table ends, lets earlier rows be committed, and reads up to there.
type poller struct {
	*table
	db       *sql.DB
	layout   *layout
	key      []string
	position *source.Position[*mark]
	at       *mark

	// upTo is the end of the poll that is under way, or nil.
	upTo []value
	// queue is what is left of the last page.
	queue    []row
	pageRows int
	// polledAt is when the last poll began, and readAt the last that read rows.
	polledAt, readAt time.Time
	behind           bool
}

func (t *table) Connect(ctx context.Context, _ []string) (_ source.Conn, err error) {
	p := &poller{table: t, key: t.Key, pageRows: firstPage}
	p.position, p.at, err = source.OpenPosition(ctx, t.host, source.Positioning[*mark]{StateDir: t.StateDir, About: t.about()})
	if err != nil {
		return nil, err
	}
	p.db = t.client.Open()
	if err = p.inspect(ctx); err == nil {
		err = p.resume(ctx)
	}
	if err != nil {
		return nil, errors.Join(err, p.Close())
	}
	return p, nil
}

func (p *poller) inspect(ctx context.Context) (err error) {
	ctx, cancel := context.WithTimeout(ctx, p.timeout)
	defer cancel()
	if p.layout, err = p.describe(ctx, p.db, p.key); err != nil {
		return err
	}
	if len(p.key) == 0 && p.Table != "" {
		primary, err := p.client.PrimaryKey(ctx, p.db, p.Table)
		if err != nil {
			return err
		}
		// Such a cursor has no ties, so a last row that differs from what was read has only been updated.
		if len(primary) > 0 && !slices.ContainsFunc(primary, func(name string) bool { return !slices.Contains(p.Cursor, name) }) {
			p.key = p.Cursor
			if p.layout, err = p.describe(ctx, p.db, p.key); err != nil {
				return err
			}
		}
	}
	hasNull, err := p.layout.hasNullCursor(ctx, p.db)
	if hasNull {
		p.host.Warnf("some rows have NULL in the cursor, and are not read until they have a value")
	}
	return err
}

func (p *poller) resume(ctx context.Context) error {
	if p.unsaved != nil {
		p.at = p.unsaved
	}
	if p.at == nil {
		if err := p.begin(ctx); err != nil {
			return err
		}
	}
	p.at.fit(p.Cursor)
	return p.save()
}

func (p *poller) begin(ctx context.Context) error {
	switch p.at = new(mark); p.Start {
	case earliest:
		return nil
	case latest:
		return p.skipToEnd(ctx)
	}
	first, err := p.layout.cursor[0].parse(p.Start)
	if err == nil {
		p.at.Columns, p.at.Values = p.Cursor[:1], []value{first}
		_, err = p.findEnd(ctx) // a value that the database refuses must not be saved
	}
	return err
}

// skipToEnd counts the last tie's rows as taken, so that one which joins it later is read.
func (p *poller) skipToEnd(ctx context.Context) error {
	end, err := p.findEnd(ctx)
	if err != nil || end.cursor == nil {
		return err
	}
	p.at.Columns, p.at.Values = p.Cursor, end.cursor
	for last := false; !last; {
		var page []row
		if page, last, err = p.fetch(ctx, end.cursor); errors.Is(err, errLongTie) {
			p.at.Taken, p.at.Past, last = nil, true, true
		} else if err != nil {
			return err
		}
		p.pass(page)
	}
	return nil
}

func (p *poller) findEnd(ctx context.Context) (end, error) {
	ctx, cancel := context.WithTimeout(ctx, p.timeout)
	defer cancel()
	return p.layout.findEnd(ctx, p.db, p.at)
}

func (p *poller) Read(ctx context.Context, batch *source.Batch) (err error) {
	for len(p.queue) == 0 {
		for p.queue = nil; p.upTo == nil; {
			if err := p.poll(ctx); err != nil {
				return err
			}
		}
		page, last, err := p.fetch(ctx, p.upTo)
		if err != nil {
			return err
		}
		if p.queue = page; last {
			p.upTo = nil
		}
	}
	for i := 0; i < len(p.queue) && !batch.Full(); i++ {
		batch.Add(source.Message{Topic: p.Topic, Data: p.queue[i].data, Rejected: p.queue[i].rejected})
	}
	return nil
}

// restPerTiedRow keeps an idle table that ends in a long tie from being read again at every poll.
const restPerTiedRow = 100 * time.Microsecond

// poll sets upTo if there may be rows to read.
func (p *poller) poll(ctx context.Context) error {
	if err := pause(ctx, time.Until(p.polledAt.Add(p.interval))); err != nil {
		return err
	}
	p.polledAt = time.Now()
	end, err := p.findEnd(ctx)
	if err != nil {
		return err
	}
	if end.behind && !p.behind && p.at.tieLength() > 0 {
		p.host.Warnf("the table now ends at %s, and rows before the position, %s, are not read; if it was filled anew, remove the position", spell(end.cursor), spell(p.at.Values))
	}
	if p.behind = end.behind; end.cursor == nil || end.behind || end.tied && time.Since(p.readAt) < time.Duration(p.at.tieLength())*restPerTiedRow {
		return nil
	}
	p.upTo, p.readAt = end.cursor, p.polledAt
	if end.tied { // nothing can come between the mark and the end
		return nil
	}
	if err := pause(ctx, p.settle); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, p.timeout)
	defer cancel()
	p.layout, err = p.describe(ctx, p.db, p.key) // the new rows may have new columns
	return err
}

func pause(ctx context.Context, wait time.Duration) error {
	select {
	case <-ctx.Done():
	case <-time.After(wait):
	}
	return ctx.Err()
}

func (p *poller) pass(rows []row) {
	for i := range rows {
		p.at.pass(p.Cursor, &rows[i])
	}
}

func (p *poller) Commit(_ context.Context, n int) error {
	p.pass(p.queue[:n])
	p.queue = p.queue[n:]
	return p.save()
}

func (p *poller) save() error {
	err := p.position.Save(p.at)
	if p.unsaved = nil; err != nil {
		p.unsaved = p.at
	}
	return err
}

func (p *poller) Close() error { return errors.Join(p.db.Close(), p.position.Close()) }
