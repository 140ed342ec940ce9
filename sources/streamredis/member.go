package streamredis

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/weirsql/weir/internal/redisclient"
	"github.com/weirsql/weir/internal/stream"
	"github.com/weirsql/weir/sources/internal/source"
)

const (
	// longestBlock is how long a stop may wait, since the client cannot interrupt a call.
	longestBlock = 250 * time.Millisecond
	// lastAckTimeout bounds the last acknowledgements at a stop.
	lastAckTimeout = 2 * time.Second
	// firstPage is small, because the size of the entries is not yet known.
	firstPage = 16
)

// member is one connection of a group's consumer.
type member struct {
	*group
	client redis.UniversalClient
	// stopping is closed when the connection is to end for no fault of its own.
	stopping <-chan struct{}
	position *source.Position[position]
	at       position
	feeds    map[string]*feed
	// shares are read in turn. quiet counts the turns since the last entry.
	shares      []share
	turn, quiet int
	page        int
	// batch has the entries of the last one.
	batch     []batchEntry
	fetchedAt time.Time
	waiting   []source.Partition
}

// feed is one stream.
type feed struct {
	key string
	*progress
	// unacknowledged are the entries that are taken and still pending, in order.
	unacknowledged []entryID
	// hasStrays is set if the consumer has pending entries from before Acked, as when an operator has handed it some.
	hasStrays bool
	partition source.Partition
	// waits is set while the stream may have entries that have not been read.
	waits bool
}

// share is the streams that one command can read: all those of a single server, or one of a cluster's.
type share struct {
	feeds []*feed
	// behind is set while the consumer may have pending entries that are not taken, which come before any new one.
	behind    bool
	claimedAt time.Time
}

type batchEntry struct {
	feed *feed
	id   entryID
}

// once keeps the client from sending a command again. A second XREADGROUP would pass over the entries of an answer that was lost.
type once struct{ *redis.Cmd }

func (once) NoRetry() bool { return true }

// send runs a command whose first key is at keyAt, and which may block for so long.
func (m *member) send(ctx context.Context, block time.Duration, keyAt int8, args []any) (reply any, _ error) {
	ctx, cancel := context.WithTimeout(ctx, block+m.timeout)
	defer cancel()
	command := redis.NewCmd(ctx, args...)
	command.SetFirstKeyPos(keyAt)
	err := m.client.Process(ctx, once{command})
	if err != nil && !errors.Is(err, redis.Nil) {
		return nil, redisclient.Explain(m.client, err)
	}
	return command.Val(), nil
}

// call is send for a command whose reply is a list.
func (m *member) call(ctx context.Context, block time.Duration, keyAt int8, args ...any) ([]any, error) {
	reply, err := m.send(ctx, block, keyAt, args)
	list, _ := reply.([]any)
	return list, err
}

// Read may give no entry, so that a quiet stream's entries are acknowledged once a checkpoint covers them.
func (m *member) Read(ctx context.Context, batch *source.Batch) error {
	m.batch = m.batch[:0]
	m.doubtAfterPause()
	for turns := 0; turns < len(m.shares) && batch.Len() == 0 && ctx.Err() == nil; turns++ {
		m.turn = (m.turn + 1) % len(m.shares)
		if err := m.readShare(ctx, &m.shares[m.turn], batch); err != nil {
			return err
		}
	}
	return ctx.Err()
}

func (m *member) readShare(ctx context.Context, s *share, batch *source.Batch) error {
	if !s.behind {
		if err := m.takeOver(ctx, s); err != nil {
			return err
		}
	}
	pages, err := m.fetch(ctx, s)
	if err != nil {
		return err
	}
	if !s.behind {
		// If a lane has changed, the entries are read again as pending ones.
		s.behind, err = m.placeNew(ctx, pages)
		if s.behind || err != nil {
			return err
		}
	}
	bytes := m.add(pages, batch)
	if batch.Len() == 0 {
		s.behind, m.quiet = false, min(m.quiet+1, len(m.shares))
	} else {
		m.page, m.quiet = source.PageFor(batch.Len(), bytes, source.MaxBatch), 0
	}
	return nil
}

// page is the entries of one stream in a reply. It has at least one.
type page struct {
	feed    *feed
	entries []any
}

// fetch does not use the client's own XReadGroup, which loses the order of an entry's fields.
func (m *member) fetch(ctx context.Context, s *share) (pages []page, _ error) {
	count := max(m.page/len(s.feeds), 1)
	args, block := []any{"XREADGROUP", "GROUP", m.name, m.consumer, "COUNT", count}, time.Duration(0)
	if !s.behind && m.quiet >= len(m.shares)-1 {
		block = max(longestBlock/time.Duration(len(m.shares)), time.Millisecond)
		args = append(args, "BLOCK", block.Milliseconds())
	}
	args = append(args, "STREAMS")
	keyAt := int8(len(args))
	for _, f := range s.feeds {
		args = append(args, f.key)
	}
	for _, f := range s.feeds {
		if s.behind {
			args = append(args, f.Taken.String())
		} else {
			args = append(args, ">")
		}
	}
	reply, err := m.call(ctx, block, keyAt, args...)
	for _, pair := range reply {
		key, entries := pair.([]any)[0].(string), pair.([]any)[1].([]any)
		if len(entries) > 0 {
			pages = append(pages, page{m.feeds[key], entries})
		}
	}
	if err == nil {
		m.noteLag(s, pages, count)
	}
	return pages, err
}

// placeNew looks at the entries that the group has just given out, and starts a new lane for each stream whose ids have gone back.
func (m *member) placeNew(ctx context.Context, pages []page) (wentBack bool, _ error) {
	// An entry that has come again must stay pending, so this comes before any acknowledgement.
	for _, p := range pages {
		first, last := entryOf(p.entries[0]).id, entryOf(p.entries[len(p.entries)-1]).id
		if !first.after(p.feed.Taken) {
			p.feed.unacknowledged = slices.DeleteFunc(p.feed.unacknowledged, func(id entryID) bool { return !first.after(id) && !id.after(last) })
		}
	}
	for _, p := range pages {
		f, first := p.feed, entryOf(p.entries[0]).id
		if !first.after(f.Taken) {
			wentBack = true
			if err := m.changeLane(ctx, f); err != nil {
				return false, about(f.key, err)
			}
		}
		if f.First == (entryID{}) {
			f.First, f.FirstAt = first, time.Now().UnixMilli()
			if err := m.position.Save(m.at); err != nil {
				return false, err
			}
		}
	}
	return wentBack, nil
}

// add returns the size of the entries' fields.
func (m *member) add(pages []page, batch *source.Batch) (bytes int) {
	for _, p := range pages {
		message := source.Message{Topic: p.feed.key, Path: p.feed.key, Position: m.position.At(p.feed.Lane, stream.Offset{})}
		message.Position.Partition = p.feed.partition.ID
		for _, element := range p.entries {
			e := entryOf(element)
			bytes += e.size()
			message.Position.Offset = stream.Offset(e.id)
			message.Data, message.Rejected = m.format.read(e.idText, e.fields)
			batch.Add(message)
			m.batch = append(m.batch, batchEntry{p.feed, e.id})
		}
	}
	return bytes
}

func (m *member) Commit(ctx context.Context, n int) error {
	for _, e := range m.batch[:n] {
		e.feed.Taken = e.id
		e.feed.unacknowledged = append(e.feed.unacknowledged, e.id)
	}
	err := m.acknowledgeSettled(ctx)
	if err == nil && m.countUnacknowledged() >= mostUnacknowledged {
		return m.acknowledgeAll(ctx)
	}
	return err
}

func (m *member) Close() (err error) {
	select {
	case <-m.stopping:
		ctx, cancel := context.WithTimeout(context.Background(), lastAckTimeout)
		defer cancel()
		err = m.acknowledgeAll(ctx)
	default:
	}
	return errors.Join(err, m.position.Save(m.at), m.release())
}

func (m *member) release() error { return errors.Join(m.client.Close(), m.position.Close()) }
