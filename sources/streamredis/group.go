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
}

func newGroup(s server, c config) (_ source.Source, err error) {
	g := &group{server: s, name: c.Group, consumer: c.Consumer, format: entryFormat{c.Field, c.IDColumn}, skipsOld: c.Start == latest, joined: map[string]bool{}}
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

func (g *group) Connect(ctx context.Context, keys []string) (source.Conn, error) {
	if g.consumer == "" {
		chain, endpoint := g.host.Name()
		g.consumer = chain + "/" + endpoint
	}
	saved, at, err := source.OpenPosition(ctx, g.host, source.Positioning[position]{About: fmt.Sprintf("group %q as %q", g.name, g.consumer), Rewind: rewind})
	if err != nil {
		return nil, err
	}
	if at == nil {
		at = position{}
	}
	m := &member{group: g, client: g.open(), stopping: ctx.Done(), position: saved, at: at, feeds: map[string]*feed{}, page: firstPage}
	if err := m.resume(ctx, keys); err != nil {
		return nil, errors.Join(err, m.release())
	}
	return m, nil
}

func (m *member) resume(ctx context.Context, keys []string) error {
	_, isCluster := m.client.(*redis.ClusterClient)
	for i, key := range keys {
		if m.at[key] == nil {
			first := newProgress()
			m.at[key] = &first
		}
		f := &feed{key: key, progress: m.at[key], partition: source.Partition{ID: source.PartitionID(key), Topic: key, Path: key}}
		m.feeds[key] = f
		for _, step := range []func(context.Context, *feed) error{m.join, m.restore, m.listTaken} {
			if err := step(ctx, f); err != nil {
				return about(key, redisclient.Explain(m.client, err))
			}
		}
		if i == 0 || isCluster {
			m.shares = append(m.shares, share{behind: true})
		}
		last := &m.shares[len(m.shares)-1]
		last.feeds = append(last.feeds, f)
	}
	if err := m.position.Announce(m.at); err != nil {
		return err
	}
	return m.acknowledgeSettled(ctx)
}

// join asks before it creates, because a server that is out of memory refuses to, and reading is the cure for that.
func (m *member) join(ctx context.Context, f *feed) error {
	ctx, cancel := m.bounded(ctx)
	defer cancel()
	err := m.client.XPending(ctx, f.key, m.name).Err()
	if redis.HasErrorPrefix(err, "NOGROUP") {
		err = m.create(ctx, f)
	}
	m.joined[f.key] = m.joined[f.key] || err == nil
	return err
}

func (m *member) create(ctx context.Context, f *feed) error {
	if err := m.startLane(f); err != nil {
		return err
	}
	start := "0"
	if m.skipsOld && !m.joined[f.key] {
		start = "$"
	}
	err := m.client.XGroupCreateMkStream(ctx, f.key, m.name, start).Err()
	if redis.HasErrorPrefix(err, "BUSYGROUP") {
		return nil // another member was quicker
	}
	return err
}

func (m *member) startLane(f *feed) error {
	*f.progress, f.hasStrays = newProgress(), false
	return m.position.Announce(m.at)
}
