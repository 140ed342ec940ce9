package window

import (
	"github.com/weirsql/weir/engine/internal/aggregate"
	"github.com/weirsql/weir/engine/internal/flow"
	"github.com/weirsql/weir/engine/internal/value"
)

// A key lingers after its last window for FILL, or for the value that it carries into the next.

// mostEmpties is the longest gap, in windows, that FILL fills.
const mostEmpties = 10_000

// lapse returns the watermark at which STATETTL ends that, or Never.
func (w *keys) lapse(k *track) int64 {
	if w.spec.Idleness.TTL == 0 || !w.spec.Fill && !w.carries() || k.last == flow.Dawn {
		return flow.Never
	}
	return value.AddClamped(k.last, int64(w.spec.Idleness.TTL))
}

// lapsesBy reports whether a key is idle at the watermark that its own row brings.
func (w *keys) lapsesBy(e *entry, watermark int64) bool {
	return e != nil && w.lapse(&e.State) <= w.grid.position(watermark)
}

// lingers reports whether a key with no spans is still wanted after now.
func (w *keys) lingers(k *track, now int64) bool {
	if !w.spec.Fill && !w.carries() || k.last == flow.Dawn {
		return false
	}
	if w.closing {
		return w.spec.Fill
	}
	if w.lapse(k) > now {
		return true
	}
	w.dropCarry(k)
	k.last, k.fillFrom, k.next = flow.Dawn, flow.Never, flow.Never
	w.ctx.Expired++
	return false
}

// emptyAfter returns the first window after t that FILL emits for a key, or Never.
func (w *keys) emptyAfter(k *track, t int64) int64 {
	if k.fillFrom == flow.Never {
		return flow.Never
	}
	if end := w.panes.firstEnd(max(t, k.fillFrom)); end <= w.lapse(k) {
		return end
	}
	return flow.Never
}

// skipEmpties moves a key's next window on if it lies past a flush's horizon, or begins too long a gap.
func (w *keys) skipEmpties(k *track) {
	withRows, until := int64(flow.Never), w.watermark
	if len(k.spans()) > 0 {
		withRows = w.windowAfter(k, k.next-1)
	}
	if w.closing {
		until = max(until, w.horizon)
	}
	switch gapEnd := min(until, withRows-1, w.lapse(k)); {
	case k.next == withRows:
	case k.next > until:
		k.next = withRows
	case uint64(gapEnd-k.next)/uint64(w.spec.Slide) >= mostEmpties:
		k.next = w.following(k, gapEnd)
		w.ctx.Guards[flow.LongGap]++
	}
}

// reopen makes a key go on after a flush, which has closed the windows up to the horizon.
func (w *keys) reopen(e *entry) {
	k := &e.State
	w.dropCarry(k)
	if k.fillFrom != flow.Never {
		k.fillFrom = max(k.fillFrom, w.horizon)
	}
	w.schedule(e, w.watermark)
}

func (w *keys) keepCarry(k *track, from aggregate.Cell) {
	if k.carry == aggregate.Empty {
		k.carry = w.table.New()
	}
	w.table.Carry(k.carry, from)
}

func (w *keys) dropCarry(k *track) {
	if k.carry != aggregate.Empty {
		w.table.FreeCopy(k.carry)
		k.carry = aggregate.Empty
	}
}

// carryInto returns a cell with the key's last values before start.
func (w *keys) carryInto(k *track, start int64) aggregate.Cell {
	if !w.carries() {
		return aggregate.Empty
	}
	w.table.Clear(w.carried)
	w.table.Carry(w.carried, k.carry)
	for _, s := range k.spans()[:k.endingAfter(start)] {
		w.table.Carry(w.carried, s.cell)
	}
	return w.carried
}
