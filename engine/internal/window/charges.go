package window

import (
	"github.com/weirsql/weir/engine/internal/aggregate"
	"github.com/weirsql/weir/engine/internal/state"
	"github.com/weirsql/weir/engine/internal/syntax"
)

// These include the room that lists have to spare.
const (
	spanBytes = 15
	// alarmBytes is a key's place among the timers of its windows, and timerBytes that among any others.
	alarmBytes = 5
	timerBytes = 24
	annexBytes = 48
	// listBytes is what the first span takes again once it is in a list.
	listBytes  = 9
	startBytes = 9
)

// unpackedPanes is how many of a key's latest panes are left unpacked, since rows still come for them.
const unpackedPanes = 3

// charges says how a time window stores its keys, and what their parts are charged.
type charges struct {
	// spanBytes is a span with an unpacked cell that has not grown.
	spanBytes int
	// ownBytes is a key's timer and extras.
	ownBytes int
	// listBytes is what a key takes more while it has several spans.
	listBytes int
	isFolded  bool
	// packedBytes is the usual size of a packed cell, and 0 where panes are not packed.
	packedBytes int
}

func (w *keys) newCharges() charges {
	c := charges{spanBytes: spanBytes + w.table.CellBytes(), ownBytes: alarmBytes, listBytes: listBytes}
	const fewEnoughToMerge, fewEnoughUnpacked = 4, 15
	switch {
	case w.spec.Kind == syntax.Session:
		c.spanBytes += startBytes
	case w.spec.Panes() > fewEnoughToMerge && !w.table.Keeps(): // folds would copy the values that an aggregate keeps
		c.isFolded = true
		if w.spec.Panes() > fewEnoughUnpacked {
			c.packedBytes = w.table.UsualPackedBytes()
		}
	}
	if w.savesExtras || c.isFolded {
		c.ownBytes += annexBytes + state.SizeOf[extras]()
	} else {
		c.listBytes += annexBytes
	}
	if w.spec.Every > 0 || w.spec.PerKey != nil {
		c.ownBytes += timerBytes
	}
	if w.carries() {
		c.ownBytes += w.table.CellBytes()
	}
	return c
}

// listCharge returns what a key with so many spans is charged for their list.
func (c *charges) listCharge(spans int) int {
	if spans < 2 {
		return 0
	}
	return c.listBytes
}

// spanCharge returns what one more span is charged, in a key that holds so many.
func (c *charges) spanCharge(held int) int {
	return c.spanBytes + c.listCharge(held+1) - c.listCharge(held)
}

// insertSpan adds one at an index of a key's spans, and charges it.
func (w *keys) insertSpan(k *track, at int, s span) {
	w.ctx.Budget.Grow(w.spanCharge(len(k.spans())))
	w.tracks.insertSpan(k, at, s)
}

// removeSpan undoes insertSpan.
func (w *keys) removeSpan(k *track, at int) {
	w.tracks.removeSpan(k, at)
	w.ctx.Budget.Grow(-w.spanCharge(len(k.spans())))
}

// foldsBytes returns what the most folds of a key with so many panes are charged, if each grows by so much.
func (w *keys) foldsBytes(panes, growth int64) int64 {
	if !w.isFolded {
		return 0
	}
	return mostFolds(panes) * (int64(foldBytes+w.table.CellBytes()) + growth)
}

// chargeFolds brings up to date what a key's folds are charged. That follows from its panes, whichever folds it has at the moment.
func (w *keys) chargeFolds(k *track) {
	if w.isFolded {
		bytes := w.foldsBytes(int64(len(k.spans())), k.foldGrowth)
		w.ctx.Budget.Bytes += bytes - k.foldsCharged
		k.foldsCharged = bytes
	}
}

// foldsGrowth returns what a key's folds are charged more once the row last read has opened a pane. e is nil for a new key.
func (w *keys) foldsGrowth(e *entry) int {
	if !w.isFolded {
		return 0
	}
	growth := int64(w.table.Growth(aggregate.Empty))
	if e == nil {
		return int(w.foldsBytes(1, growth))
	}
	return int(w.foldsBytes(int64(len(e.State.spans()))+1, growth) - e.State.foldsCharged)
}

// spansBytes returns what so many spans of a key are expected to be charged, if each cell grows by so much or is packed into so much.
func (w *keys) spansBytes(count, growth, packed int64) int64 {
	unpacked := count
	if w.packedBytes > 0 {
		unpacked = min(count, unpackedPanes)
	}
	return unpacked*(int64(w.spanBytes)+growth) + (count-unpacked)*(spanBytes+packed) + int64(w.listCharge(int(count))) + w.foldsBytes(count, growth)
}

// pack packs a key's span, unless it is one of the latest.
func (w *keys) pack(k *track, at int) {
	if spans := k.spans(); w.packedBytes > 0 && at >= 0 && at < len(spans)-unpackedPanes {
		spans[at].cell = w.table.Pack(spans[at].cell)
	}
}
