package window

import (
	"fmt"

	"github.com/weirsql/weir/engine/internal/aggregate"
	"github.com/weirsql/weir/engine/internal/flow"
	"github.com/weirsql/weir/engine/internal/state"
)

// At a limit, new keys are refused first. A key is admitted only if all that it is expected to need
// fits beside what the others hold and have reserved, and leaves some headroom for what nobody foresaw.
// From then on it may use any room up to the limit.

// holder is a kind of window, as admission sees it.
type holder interface {
	// heldKeys returns the number of its keys.
	heldKeys() int
	// entryBytes returns what a key of that length is charged by itself.
	entryBytes(keyLength int) int
	// keyBytes returns what a new key is expected to need, beyond its entry, if its first row grows a cell by so much.
	keyBytes(growth int) int64
	// hasManySpans reports whether a key's needs are a guess at its rate of rows.
	hasManySpans() bool
}

// checkOrder rejects the row last read if it belongs among values of a cell that have already been weighed.
func (g *grouper) checkOrder(cell aggregate.Cell) *flow.Rejection {
	if !g.table.Weighs() {
		return nil
	}
	return g.checkWeighed(cell)
}

func (g *grouper) checkWeighed(cell aggregate.Cell) *flow.Rejection {
	if g.table.Misses(cell) {
		return flow.TooLate(fmt.Errorf("the row is behind the watermark and more than %d rows of its group, whose time has been weighed; MAXOUTOFORDERNESS waits for it", aggregate.Unsettled))
	}
	return nil
}

// checkNewKey returns an error unless the key of the row last read may be added. The row needs fixed bytes and growth at once.
func (g *grouper) checkNewKey(fixed, growth int) error {
	budget, entryBytes := &g.ctx.Budget, g.holder.entryBytes(len(g.key))
	if g.spec.Batch || g.holder.heldKeys() == 0 || budget.MaxKeys == 0 && budget.MaxBytes == 0 {
		// Any refusal spoils a batch, and a window's only key competes with no other.
		if budget.MaxKeys > 0 && budget.Keys >= budget.MaxKeys {
			return budget.Check(1, 0)
		}
		return budget.Check(0, entryBytes+fixed+growth)
	}
	keys, bytes, headroom := g.followerNeeds(g.holder.heldKeys()+1, len(g.key))
	bytes += int64(entryBytes) + max(int64(fixed+growth), g.holder.keyBytes(growth))
	return budget.CheckUnreserved(1+keys, bytes+max(headroom, g.headroom(growth > 0)))
}

// headroom returns the bytes that new keys leave free.
func (g *grouper) headroom(holdsText bool) int64 {
	switch grows := g.table.Keeps() || g.table.Weighs(); {
	case grows && g.sizes.cells == 0: // nothing says yet how far
		return g.ctx.Budget.MaxBytes / 2
	case grows || holdsText || g.holder.hasManySpans():
		return g.ctx.Budget.MaxBytes / 8
	default:
		return 0
	}
}

// sizes learns what a cell typically grows by, from those that are finished.
type sizes struct {
	bytes, cells int64
	// at is when the last one finished.
	at int64
}

// note takes a finished cell. The order of those that finish together does not matter.
func (s *sizes) note(bytes int, at int64) {
	const remembered = 64
	if at != s.at && s.cells > remembered {
		s.bytes, s.cells = s.typical()*remembered, remembered
	}
	s.bytes, s.cells, s.at = s.bytes+int64(bytes), s.cells+1, at
}

func (s *sizes) typical() int64 {
	if s.bytes == 0 {
		return 0
	}
	return (s.bytes + s.cells - 1) / s.cells
}

func (s *sizes) transfer(a *state.Archive) {
	a.Int(&s.bytes)
	a.Int(&s.cells)
	a.Int(&s.at)
	if s.bytes != 0 && s.cells <= 0 {
		a.Fail(state.ErrDamaged)
	}
}
