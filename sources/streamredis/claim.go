package streamredis

import (
	"context"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/weirsql/weir/internal/redisclient"
	"github.com/weirsql/weir/sources/internal/source"
)

// takeOver starts a lane for the entries that come out of turn: strays, and those that others have left
// for too long. They are then read as the consumer's own pending ones. Call it once those of the present lanes are taken.
func (m *member) takeOver(ctx context.Context, s *share) error {
	claims := m.claimAfter > 0 && time.Since(s.claimedAt) >= m.claimAfter/2
	if claims {
		s.claimedAt = time.Now()
		// Otherwise another consumer would claim the entries that wait for a checkpoint.
		if err := m.acknowledgeAll(ctx); err != nil {
			return err
		}
	}
	for _, f := range s.feeds {
		abandoned := false
		if claims {
			var err error
			abandoned, err = m.hasAbandoned(ctx, f)
			if err != nil {
				return about(f.key, redisclient.Explain(m.client, err))
			}
		}
		if !abandoned && !f.hasStrays {
			continue
		}
		s.behind = true
		err := m.changeLane(ctx, f)
		if err == nil && abandoned {
			err = m.claim(ctx, f)
		}
		if err != nil {
			return about(f.key, err)
		}
	}
	return nil
}

func (m *member) hasAbandoned(ctx context.Context, f *feed) (bool, error) {
	ctx, cancel := m.bounded(ctx)
	defer cancel()
	idle, err := m.client.XPendingExt(ctx, &redis.XPendingExtArgs{Stream: f.key, Group: m.name, Idle: m.claimAfter, Start: "-", End: "+", Count: 1}).Result()
	return len(idle) > 0, err
}

func (m *member) claim(ctx context.Context, f *feed) error {
	for from := "-"; from != "0-0"; {
		reply, err := m.call(ctx, 0, 1, "XAUTOCLAIM", f.key, m.name, m.consumer, m.claimAfter.Milliseconds(), from, "COUNT", source.MaxBatch, "JUSTID")
		if err != nil {
			return err
		}
		from = reply[0].(string)
		if len(reply) > 2 && len(reply[2].([]any)) > 0 { // Redis 7 drops these from the pending ones
			m.host.Warnf("%d entries of %.100q were trimmed or deleted before any consumer had acknowledged them", len(reply[2].([]any)), f.key)
		}
	}
	return nil
}
