package streamredis

import (
	"context"
	"errors"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/weirsql/weir/sources/internal/source"
)

var errShared = errors.New("other consumers read the stream, and Redis does not say which entries were whose")

// restore follows a rewind. It makes pending again the entries that a node has lost after they were acknowledged.
func (m *member) restore(ctx context.Context, f *feed) error {
	if f.Reached.after(f.Taken) && f.First != (entryID{}) {
		err := m.makePending(ctx, f)
		isRefused := errors.Is(err, errShared) || redis.HasErrorPrefix(err, "NOPERM")
		if err != nil && !isRefused {
			return err
		}
		if isRefused && f.Acked.after(f.Taken) {
			m.host.Warnf("a node may have lost entries of %.100q from after %s up to %s, which cannot be read again: %v", f.key, f.Taken, f.Acked, err)
		}
	}
	f.Reached = entryID{}
	if f.Acked.after(f.Taken) {
		f.Acked = f.Taken
	}
	return nil
}

// makePending works backwards from the first entry that is still pending, so that it can go on after a crash.
func (m *member) makePending(ctx context.Context, f *feed) error {
	from, to := f.Taken.next(), f.Reached
	if f.First.after(from) {
		from = f.First
	}
	pending, err := m.listPending(ctx, f, from, to, 1)
	if err != nil {
		return err
	}
	if len(pending) > 0 {
		to = pending[0].previous()
	}
	if from.after(to) {
		return nil
	}
	if err := m.checkAlone(ctx, f); err != nil {
		return err
	}
	for page := firstPage; !from.after(to); {
		reply, err := m.call(ctx, 0, 1, "XREVRANGE", f.key, to.String(), from.String(), "COUNT", page)
		if err != nil || len(reply) == 0 {
			return err
		}
		ids, bytes := make([]entryID, len(reply)), 0
		for i, element := range reply {
			e := entryOf(element)
			ids[i], bytes = e.id, bytes+e.size()
		}
		_, err = m.call(ctx, 0, 1, append(appendIDs([]any{"XCLAIM", f.key, m.name, m.consumer, 0}, ids), "FORCE", "JUSTID")...)
		if err != nil {
			return err
		}
		to, page = ids[len(ids)-1].previous(), source.PageFor(len(ids), bytes, source.MaxBatch)
	}
	return nil
}

// checkAlone returns errShared unless every entry of the lane, from its first on, went to this consumer.
func (m *member) checkAlone(ctx context.Context, f *feed) error {
	ctx, cancel := m.bounded(ctx)
	defer cancel()
	age := time.Since(time.UnixMilli(f.FirstAt))
	consumers, err := m.client.XInfoConsumers(ctx, f.key, m.name).Result()
	if err != nil {
		return err
	}
	isListed := false
	for _, c := range consumers {
		if c.Name == m.consumer {
			isListed = true
		} else if c.Idle < age {
			return errShared
		}
	}
	if !isListed { // so another consumer has made the group again
		return errShared
	}
	return nil
}
