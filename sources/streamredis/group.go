package streamredis

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/weirsql/weir/internal/redisclient"
	"github.com/weirsql/weir/sources/internal/source"
)

// group is the source that reads streams.
type group struct {
	server
	name, consumer string
	// claimAfter is 0 for never.
	claimAfter time.Duration
	format     entryFormat
	// skipsOld holds until a stream has been joined. If its group then vanishes, so has the old stream, and all entries are new.
	skipsOld bool
	joined   map[string]bool
	// owed has, by stream, the ids that the chain has taken and Redis has not yet heard of. A new connection tells it first.
	owed map[string][]string
}

func newGroup(s server, c config) (_ source.Source, err error) {
	g := &group{server: s, name: c.Group, consumer: c.Consumer, format: entryFormat{c.Field, c.IDColumn}, skipsOld: c.Start == latest, joined: map[string]bool{}, owed: map[string][]string{}}
	switch {
	case c.Start != earliest && c.Start != latest:
		return nil, fmt.Errorf("start is %q, and must be %s or %s", c.Start, earliest, latest)
	case c.Field != "" && c.IDColumn != "":
		return nil, errors.New("field sends bytes as they are, so there is no row for an idColumn")
	case c.ClaimAfter != never:
		g.claimAfter, err = source.Duration("claimAfter", c.ClaimAfter, defaults().ClaimAfter)
	}
	return g, err
}

func (g *group) Connect(ctx context.Context, streams []string) (source.Conn, error) {
	if g.consumer == "" {
		chain, endpoint := g.host.Name()
		g.consumer = chain + "/" + endpoint
	}
	m := &member{group: g, client: g.open(), page: firstPage}
	for _, stream := range streams {
		if err := m.join(ctx, stream); err != nil {
			return nil, errors.Join(about(stream, redisclient.Explain(m.client, err)), m.Close())
		}
	}
	if err := m.acknowledge(ctx); err != nil {
		return nil, errors.Join(err, m.Close())
	}
	if _, isCluster := m.client.(*redis.ClusterClient); !isCluster {
		m.shares = []share{{streams: streams, behind: true}}
		return m, nil
	}
	for i := range streams {
		m.shares = append(m.shares, share{streams: streams[i : i+1], behind: true})
	}
	return m, nil
}

// join asks before it creates, because a server that is out of memory refuses to, and reading is the cure for that.
func (m *member) join(ctx context.Context, stream string) error {
	ctx, cancel := m.bounded(ctx)
	defer cancel()
	err := m.client.XPending(ctx, stream, m.name).Err()
	if redis.HasErrorPrefix(err, "NOGROUP") {
		start := "0"
		if m.skipsOld && !m.joined[stream] {
			start = "$"
		}
		if err = m.client.XGroupCreateMkStream(ctx, stream, m.name, start).Err(); redis.HasErrorPrefix(err, "BUSYGROUP") {
			err = nil // another member was quicker
		}
	}
	m.joined[stream] = m.joined[stream] || err == nil
	return err
}

// claim makes its own the entries that others have left for too long. They are then read as its own pending ones.
func (m *member) claim(ctx context.Context, s *share) error {
	if m.claimAfter == 0 || time.Since(s.claimedAt) < m.claimAfter/2 {
		return nil
	}
	s.claimedAt = time.Now()
	for _, stream := range s.streams {
		for from := "-"; from != "0-0"; {
			reply, err := m.call(ctx, 0, 1, "XAUTOCLAIM", stream, m.name, m.consumer, m.claimAfter.Milliseconds(), from, "COUNT", source.MaxBatch, "JUSTID")
			if err != nil {
				return about(stream, err)
			}
			from, s.behind = reply[0].(string), s.behind || len(reply[1].([]any)) > 0
			if len(reply) > 2 && len(reply[2].([]any)) > 0 { // Redis 7 drops these from the pending ones
				m.host.Warnf("%d entries of %.100q were trimmed or deleted before any consumer had acknowledged them", len(reply[2].([]any)), stream)
			}
		}
	}
	return nil
}
