package streamsql

import (
	"context"
	"database/sql"
	"errors"
	"slices"
	"time"

	"github.com/weirsql/weir/internal/sleep"
	"github.com/weirsql/weir/internal/stream"
	"github.com/weirsql/weir/sources/internal/source"
)

// lane is the name of the only one, since the rows' numbers never start again.
const lane = "rows"

// poller is one connection. Each poll notes where the table ends, lets earlier rows be committed, and reads up to there.
// Now and then it also looks for rows that have come below the mark.
type poller struct {
	*table
	db     *sql.DB
	layout *layout
	// configured is the scheme that a new window gets. isUnique is set if the cursor holds all of the primary key.
	configured scheme
	primaryKey []string
	isUnique   bool

	position *source.Position[*position]
	at       *position
	window   *window

	// upTo is the end of the poll that is under way, or nil. last is where the table ended at the last poll.
	upTo []value
	last end
	// queue is what is left of the last page. The batch has the first batched of it.
	queue    []row
	batched  int
	pageRows int
	// polledAt is when the last poll began, and readAt the last that read rows. firstAt is when the table's first row was last read.
	polledAt, readAt, firstAt time.Time

	audit   audit
	writers writers
	// isStalled is set while the window is full, and none of it can be forgotten.
	isStalled bool
}

func (t *table) Connect(ctx context.Context, _ []string) (source.Conn, error) {
	if t.Repeat {
		return t.connectToRepeat(ctx)
	}
	saved, at, err := source.OpenPosition(ctx, t.host, source.Positioning[*position]{StateDir: t.StateDir, About: t.about(), Rewind: rewind})
	if err != nil {
		return nil, err
	}
	p := &poller{table: t, db: t.client.Open(), position: saved, at: at, pageRows: firstPage}
	p.window, err = loadWindow(saved)
	if err == nil {
		err = p.resume(ctx)
	}
	if err != nil {
		return nil, errors.Join(err, p.Close())
	}
	return p, nil
}

func (p *poller) findEnd(ctx context.Context, which string, other []value) (end, error) {
	ctx, cancel := context.WithTimeout(ctx, p.timeout)
	defer cancel()
	return p.layout.findEnd(ctx, p.db, which, other)
}

func (p *poller) scan(ctx context.Context, what scan, visit func(*scanned) bool) error {
	ctx, cancel := context.WithTimeout(ctx, p.timeout)
	defer cancel()
	return p.layout.scan(ctx, p.db, what, visit)
}

func (p *poller) count(ctx context.Context, spans ...span) (int, error) {
	ctx, cancel := context.WithTimeout(ctx, p.timeout)
	defer cancel()
	return p.layout.count(ctx, p.db, spans...)
}

func (p *poller) Read(ctx context.Context, batch *source.Batch) (err error) {
	for len(p.queue) == 0 {
		p.queue, err = p.step(ctx)
		if err == nil {
			err = p.save()
		}
		if err != nil {
			return err
		}
		if len(p.queue) == 0 && p.upTo == nil && !p.polledAt.IsZero() {
			break // so that the nodes hear that nothing is waiting
		}
	}
	message := source.Message{Topic: p.Topic, Position: p.position.At(lane, stream.Offset{})}
	for i := 0; i < len(p.queue) && !batch.Full(); i++ {
		r := &p.queue[i]
		message.Data, message.Rejected, message.Position.Offset.Major = r.data, r.rejected, uint64(r.number)
		batch.Add(message)
	}
	p.batched = batch.Len()
	return nil
}

func (p *poller) Lag() source.Lag {
	return source.Lag{Behind: len(p.queue) > p.batched || p.upTo != nil || p.polledAt.IsZero()}
}

// step does the next piece of work, which may give rows. The position must be saved before they are sent.
func (p *poller) step(ctx context.Context) ([]row, error) {
	if p.at.Done < p.at.Numbered {
		return p.replay(ctx)
	}
	if !slices.Equal(p.at.Scheme.Cursor, p.Cursor) {
		return nil, p.adoptScheme(ctx)
	}
	if err := p.trim(ctx); err != nil {
		return nil, err
	}
	if at := slices.IndexFunc(p.window.sections, func(s *section) bool { return s.suspect }); at >= 0 {
		return p.readLate(ctx, p.window.sections[at])
	}
	if p.upTo == nil || p.isStalled {
		return nil, p.poll(ctx)
	}
	rows, last, err := p.fetch(ctx, p.upTo)
	if err != nil {
		return nil, err
	}
	if last {
		p.upTo = nil
	}
	p.advance(rows)
	return rows, nil
}

// restPerTiedRow keeps an idle table that ends in a long tie from being read again at every poll.
const restPerTiedRow = 100 * time.Microsecond

// poll sets upTo if there may be rows to read.
func (p *poller) poll(ctx context.Context) error {
	if err := sleep.Until(ctx, p.polledAt.Add(p.interval)); err != nil {
		return err
	}
	p.polledAt, p.upTo = time.Now(), nil
	if err := p.findLast(ctx); err != nil {
		return err
	}
	rests := p.last.tied && time.Since(p.readAt) < time.Duration(p.at.Tie)*restPerTiedRow
	if p.last.cursor != nil && !p.last.behind && !rests {
		p.upTo, p.readAt = p.last.cursor, p.polledAt
	}
	if p.upTo != nil && !p.last.tied { // or nothing can come between the mark and the end
		if err := sleep.For(ctx, p.settle); err != nil {
			return err
		}
		if err := p.describeBy(ctx, *p.at.Scheme); err != nil { // the new rows may have new columns
			return err
		}
	}
	if p.polledAt.After(p.audit.dueAt) {
		return p.lookBack(ctx)
	}
	return nil
}

func (p *poller) Commit(_ context.Context, n int) error {
	if n > 0 {
		p.at.Done, p.queue = p.queue[n-1].number, p.queue[n:]
	}
	return p.position.Save(p.at)
}

// save is for rows that have just been numbered. A node that outlasts a power cut must not have a number that the position lacks.
func (p *poller) save() error {
	if len(p.queue) > 0 && p.host.Syncs() {
		return p.position.Announce(p.at)
	}
	return p.position.Save(p.at)
}

func (p *poller) Close() error {
	p.host.Report(source.Trouble{})
	return errors.Join(p.db.Close(), p.position.Close())
}
