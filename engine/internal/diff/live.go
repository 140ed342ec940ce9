package diff

import (
	"slices"

	"github.com/weirsql/weir/engine/internal/live"
	"github.com/weirsql/weir/engine/internal/logical"
	"github.com/weirsql/weir/engine/internal/typed"
)

// liveState is state for the operators of live tables. It is 0 for one that the operators before it fill again.
func (s *identities) liveState(node *logical.Node) identity {
	switch op := node.Op.(type) {
	case *logical.Group:
		if !op.ReadsLive {
			return s.origin(node)
		}
	case *logical.Rank:
		if !op.ReadsLive {
			return s.origin(node)
		}
	case *logical.LiveJoin:
		if op.Spec.IsLive != [2]bool{true, true} {
			return s.of("live join", s.streamSide(node, 0), s.streamSide(node, 1), s.parts(op.Pairing.KeyParts[0]), s.parts(op.Pairing.KeyParts[1]),
				op.Pairing.Keep, calendarText(&op.Pairing.Calendar))
		}
	case *logical.Changes:
		if op.IsLive {
			return s.of("changes")
		}
	}
	return 0
}

// streamSide returns the origin of one side of a join with no bound on time, or 0 if that is a live table.
func (s *identities) streamSide(node *logical.Node, side int) identity {
	if node.Op.(*logical.LiveJoin).Spec.IsLive[side] {
		return 0
	}
	return s.origin(node.From[side])
}

// hasRowsFor reports whether a former ranking of a stream has kept every row that the next one needs.
func hasRowsFor(former, next *live.Ranking) bool {
	if former.KeepsOne() || next.KeepsOne() {
		return former.KeepsOne() && next.KeepsOne()
	}
	return former.Limit == live.NoLimit || former.LimitBy == next.LimitBy && former.Limit >= next.Limit
}

// restartLiveStages lets go of a live table if the new query cannot choose its rows without a part that it lacks. It owes no result.
func (d *Diff) restartLiveStages(lacks func(*typed.Part) bool) {
	for stage, former := range d.Former {
		switch stage.Op.(type) {
		case *logical.Group, *logical.Rank, *logical.LiveJoin:
			if slices.ContainsFunc(PartsOf(stage), lacks) {
				delete(d.Former, stage)
				delete(d.successor, former)
			}
		}
	}
}
