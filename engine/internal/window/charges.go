package window

import (
	"github.com/weirsql/weir/engine/internal/aggregate"
	"github.com/weirsql/weir/engine/internal/state"
	"github.com/weirsql/weir/engine/internal/syntax"
)

// These include the room that lists have to spare.
const (
	spanBytes = 15
	// timerBytes is a key's place among the timers, and among the groups that are firing.
	timerBytes = 24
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
	isFolded bool
	// packedBytes is the usual size of a packed cell, and 0 where panes are not packed.
	packedBytes int
}

func (w *keys) newCharges() charges {
	c := charges{spanBytes: spanBytes + w.table.CellBytes(), ownBytes: timerBytes}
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
		c.ownBytes += state.SizeOf[extras]()
	}
	if w.spec.Every > 0 || w.spec.PerKey != nil {
		c.ownBytes += timerBytes
	}
	if w.carries() {
		c.ownBytes += w.table.CellBytes()
	}
	return c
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
	return unpacked*(int64(w.spanBytes)+growth) + (count-unpacked)*(spanBytes+packed) + w.foldsBytes(count, growth)
}

// pack packs a key's span, unless it is one of the latest.
func (w *keys) pack(k *track, at int) {
	if spans := k.spans(); w.packedBytes > 0 && at >= 0 && at < len(spans)-unpackedPanes {
		spans[at].cell = w.table.Pack(spans[at].cell)
	}
}
