package window

import (
	"slices"

	"github.com/weirsql/weir/engine/internal/flow"
	"github.com/weirsql/weir/engine/internal/state"
	"github.com/weirsql/weir/engine/internal/value"
)

// Upstream is an earlier window of the query, whose results a window reads.
type Upstream struct {
	ID int
	// Known is set if each of the later window's keys is one of the earlier's. Keys then gives their indexes there.
	Known bool
	Keys  []int
	// OneToOne is set if the later window has all of the earlier's keys, and so needs at least as many groups.
	OneToOne bool
}

// follower is a window as one that it reads sees it.
type follower struct {
	*grouper
	oneToOne bool
}

// follow makes the earlier windows leave room for this one.
func (g *grouper) follow() {
	for _, u := range g.spec.Upstream {
		if g.ctx.Followers == nil {
			g.ctx.Followers = map[int]flow.Follower{}
		}
		g.ctx.Followers[u.ID] = follower{g, u.OneToOne}
	}
}

func (f follower) Needs(keys, keyLength int) (moreKeys int, moreBytes, headroom int64) {
	const guessedGroupSize = 8
	switch {
	case len(f.spec.Keys) == 0:
		keys = 1
	case !f.oneToOne:
		keys = (keys + guessedGroupSize - 1) / guessedGroupSize
	}
	held := f.holder.heldKeys()
	missing := max(0, keys-held)
	moreKeys, moreBytes, headroom = f.followerNeeds(held+missing, keyLength)
	moreBytes += int64(missing) * (int64(f.holder.entryBytes(keyLength)) + f.holder.keyBytes(0))
	if len(f.spec.Keys) > 0 {
		headroom = max(headroom, f.headroom(true))
	}
	return moreKeys + missing, moreBytes, headroom
}

// followerNeeds is flow.Follower.Needs for the window that reads this one's results, if there is one.
func (g *grouper) followerNeeds(keys, keyLength int) (moreKeys int, moreBytes, headroom int64) {
	if f := g.ctx.Followers[g.spec.ID]; f != nil {
		return f.Needs(keys, keyLength)
	}
	return 0, 0, 0
}

// keyOfLoss returns the key whose rows a Loss signal says are missing. known is false if they may be any key's.
func (g *grouper) keyOfLoss(signal flow.Signal) (key []byte, known bool) {
	if signal.Group == nil {
		return nil, false
	}
	at := slices.IndexFunc(g.spec.Upstream, func(u Upstream) bool { return u.ID == signal.Group.Window })
	if at < 0 || !g.spec.Upstream[at].Known {
		return nil, false
	}
	g.lostValues, g.lostKey = state.Values(g.lostValues[:0], signal.Group.Key), value.Recycle(g.lostKey)
	for _, i := range g.spec.Upstream[at].Keys {
		g.lostKey = g.ctx.Env.Keyer.Append(g.lostKey, g.lostValues[i])
	}
	clear(g.lostValues)
	return g.lostKey, true
}

// signalLoss tells later operators that results from one time to another may be missing: those of one key if that is known, or else any.
func (g *grouper) signalLoss(key []byte, known bool, from, to int64) {
	signal := flow.Signal{Kind: flow.Loss, From: from, Time: to}
	if known {
		g.lostGroup = flow.Group{Window: g.spec.ID, Key: key}
		signal.Group = &g.lostGroup
	}
	g.next.Signal(signal)
	g.lostGroup.Key = nil
}
