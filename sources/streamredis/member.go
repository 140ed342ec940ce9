package streamredis

import (
	"context"
	"errors"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/weirsql/weir/internal/redisclient"
	"github.com/weirsql/weir/sources/internal/source"
)

const (
	// longestBlock is how long a stop may wait, since the client cannot interrupt a call.
	longestBlock = 250 * time.Millisecond
	// firstPage is small, because the size of the entries is not yet known.
	firstPage = 16
)

// member is one connection of a group's consumer.
type member struct {
	*group
	client redis.UniversalClient
	// shares are read in turn. quiet counts the turns since the last entry.
	shares      []share
	turn, quiet int
	page        int
	// unacknowledged are the entries of the last batch.
	unacknowledged []entryID
}

// share is the streams that one command can read: all those of a single server, or one of a cluster's.
type share struct {
	streams []string
	// behind is set while the consumer may have pending entries, which come before any new one.
	behind    bool
	claimedAt time.Time
}

type entryID struct{ stream, id string }

// once keeps the client from sending a command again. A second XREADGROUP would pass over the entries of an answer that was lost.
type once struct{ *redis.Cmd }

func (once) NoRetry() bool { return true }

// call sends a command whose first key is at keyAt, and which may block for so long. Its reply is a list.
func (m *member) call(ctx context.Context, block time.Duration, keyAt int8, args ...any) ([]any, error) {
	ctx, cancel := context.WithTimeout(ctx, block+m.timeout)
	defer cancel()
	command := redis.NewCmd(ctx, args...)
	command.SetFirstKeyPos(keyAt)
	if err := m.client.Process(ctx, once{command}); errors.Is(err, redis.Nil) {
		return nil, nil
	} else if err != nil {
		return nil, redisclient.Explain(m.client, err)
	}
	return command.Slice()
}

func (m *member) Read(ctx context.Context, batch *source.Batch) error {
	m.unacknowledged = m.unacknowledged[:0]
	for batch.Len() == 0 && ctx.Err() == nil {
		m.turn = (m.turn + 1) % len(m.shares)
		if err := m.readShare(ctx, &m.shares[m.turn], batch); err != nil {
			return err
		}
	}
	return ctx.Err()
}

// readShare does not use the client's own XReadGroup, which loses the order of an entry's fields.
func (m *member) readShare(ctx context.Context, s *share, batch *source.Batch) error {
	args, after, block := []any{"XREADGROUP", "GROUP", m.name, m.consumer, "COUNT", max(m.page/len(s.streams), 1)}, ">", time.Duration(0)
	if !s.behind {
		if err := m.claim(ctx, s); err != nil {
			return err
		}
	}
	if s.behind {
		after = "0"
	} else if m.quiet >= len(m.shares)-1 {
		block = max(longestBlock/time.Duration(len(m.shares)), time.Millisecond)
		args = append(args, "BLOCK", block.Milliseconds())
	}
	args = append(args, "STREAMS")
	keyAt := int8(len(args))
	for _, stream := range s.streams {
		args = append(args, stream)
	}
	for range s.streams {
		args = append(args, after)
	}
	reply, err := m.call(ctx, block, keyAt, args...)
	if err != nil {
		return err
	}
	if bytes := m.add(reply, batch); batch.Len() == 0 {
		s.behind, m.quiet = false, min(m.quiet+1, len(m.shares))
	} else {
		m.page, m.quiet = source.PageFor(batch.Len(), bytes, source.MaxBatch), 0
	}
	return nil
}

// add takes a reply of [stream, [[id, fields], …]] pairs, and returns the size of the fields.
func (m *member) add(reply []any, batch *source.Batch) (bytes int) {
	for _, pair := range reply {
		stream, entries := pair.([]any)[0].(string), pair.([]any)[1].([]any)
		for _, entry := range entries {
			id := entry.([]any)[0].(string)
			fields, _ := entry.([]any)[1].([]any) // none if it was deleted while it was pending
			for _, text := range fields {
				bytes += len(text.(string))
			}
			message := source.Message{Topic: stream, Path: stream}
			message.Data, message.Rejected = m.format.read(id, fields)
			batch.Add(message)
			m.unacknowledged = append(m.unacknowledged, entryID{stream, id})
		}
	}
	return bytes
}

func (m *member) Commit(ctx context.Context, n int) error {
	for _, entry := range m.unacknowledged[:n] {
		m.owed[entry.stream] = append(m.owed[entry.stream], entry.id)
	}
	return m.acknowledge(ctx)
}

func (m *member) acknowledge(ctx context.Context) error {
	ctx, cancel := m.bounded(ctx)
	defer cancel()
	for stream, ids := range m.owed {
		// A key that has become another type would refuse for ever.
		if err := m.client.XAck(ctx, stream, m.name, ids...).Err(); err != nil && !redis.HasErrorPrefix(err, "WRONGTYPE") {
			return about(stream, err)
		}
		delete(m.owed, stream)
	}
	return nil
}

func (m *member) Close() error { return m.client.Close() }
