package streamredis

import (
	"context"
	"errors"
	"slices"

	"github.com/redis/go-redis/v9"

	"github.com/weirsql/weir/sources/internal/source"
)

// mostUnacknowledged bounds the entries that are pending in Redis because they wait for a node's checkpoint.
var mostUnacknowledged = 100_000

// listTaken finds the consumer's pending entries that are not past the position.
func (m *member) listTaken(ctx context.Context, f *feed) error {
	for from := (entryID{}).next(); !from.after(f.Taken); {
		ids, err := m.listPending(ctx, f, from, f.Taken, source.MaxBatch)
		if err != nil {
			return err
		}
		for _, id := range ids {
			if id.after(f.Acked) {
				f.unacknowledged = append(f.unacknowledged, id)
			} else {
				f.hasStrays = true
			}
		}
		if len(ids) < source.MaxBatch {
			break
		}
		from = ids[len(ids)-1].next()
	}
	return nil
}

func (m *member) listPending(ctx context.Context, f *feed, from, to entryID, most int64) ([]entryID, error) {
	ctx, cancel := m.bounded(ctx)
	defer cancel()
	pending, err := m.client.XPendingExt(ctx, &redis.XPendingExtArgs{
		Stream: f.key, Group: m.name, Consumer: m.consumer, Start: from.String(), End: to.String(), Count: most,
	}).Result()
	ids := make([]entryID, len(pending))
	for i := 0; i < len(pending) && err == nil; i++ {
		ids[i], err = parseID(pending[i].ID)
	}
	return ids, err
}

func (m *member) countUnacknowledged() (count int) {
	for _, f := range m.feeds {
		count += len(f.unacknowledged)
	}
	return count
}

// acknowledgeSettled saves the position, and acknowledges the entries that no crash can take from a node.
func (m *member) acknowledgeSettled(ctx context.Context) error {
	if err := m.position.Save(m.at); err != nil {
		return err
	}
	settled, _, err := m.position.Settled()
	if err != nil {
		return err
	}
	for _, f := range m.feeds {
		if err := m.acknowledge(ctx, f, settled.takenIn(f.key, f.Lane)); err != nil {
			return about(f.key, err)
		}
	}
	return nil
}

// acknowledgeAll has the nodes save their state first, if any entry waits for that.
func (m *member) acknowledgeAll(ctx context.Context) error {
	if m.countUnacknowledged() == 0 {
		return nil
	}
	if err := m.position.Checkpoint(); err != nil {
		return err
	}
	return m.acknowledgeSettled(ctx)
}

func (m *member) acknowledge(ctx context.Context, f *feed, upTo entryID) error {
	count := 0
	for count < len(f.unacknowledged) && !f.unacknowledged[count].after(upTo) {
		count++
	}
	for ids := range slices.Chunk(f.unacknowledged[:count], source.MaxBatch) {
		_, err := m.send(ctx, 0, 1, appendIDs([]any{"XACK", f.key, m.name}, ids))
		// A key that has become another type would refuse for ever.
		if err != nil && !redis.HasErrorPrefix(err, "WRONGTYPE") {
			return err
		}
	}
	f.unacknowledged = slices.Delete(f.unacknowledged, 0, count)
	if upTo.after(f.Acked) {
		f.Acked = upTo
	}
	return nil
}

// appendIDs makes arguments that point into one buffer, so that an id costs no allocation.
func appendIDs(args []any, ids []entryID) []any {
	const longestID = 41
	buffer, texts := make([]byte, 0, len(ids)*longestID), make([]idText, len(ids))
	args = slices.Grow(args, len(ids))
	for i, id := range ids {
		start := len(buffer)
		buffer = id.appendTo(buffer)
		texts[i] = buffer[start:]
		args = append(args, &texts[i])
	}
	return args
}

// idText is an id as an argument of a command.
type idText []byte

func (t *idText) MarshalBinary() ([]byte, error) { return *t, nil }

// changeLane ends a stream's lane, all of whose entries must have been taken.
func (m *member) changeLane(ctx context.Context, f *feed) error {
	if err := m.acknowledgeAll(ctx); err != nil {
		return err
	}
	if len(f.unacknowledged) > 0 {
		return errors.New("a node has not saved the entries that it has taken")
	}
	return m.startLane(f)
}
