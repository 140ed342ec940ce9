package window

import (
	"github.com/weirsql/weir/engine/internal/flow"
	"github.com/weirsql/weir/engine/internal/state"
	"github.com/weirsql/weir/engine/internal/typed"
	"github.com/weirsql/weir/engine/internal/value"
)

// An edit hands a window's keys and cells to the window of the new query. Nothing is copied, unless the packed panes get other aggregates.

func (g *grouper) inheritTable(former *grouper, sources typed.Sources) {
	g.table.Inherit(former.table, sources.Places(g.spec.Parts, former.spec.Parts))
	g.coverage.Inherit(&former.coverage, sources, former.table.Rows())
	g.sizes = former.sizes
}

// Inherit implements flow.Heir.
func (w *triggered) Inherit(former flow.Operator, sources typed.Sources) {
	before := former.(*triggered)
	w.inheritTable(before.grouper, sources)
	w.runs.Inherit(before.runs)
	w.resting.Inherit(before.resting)
	period := w.refused.period
	w.refused, w.missing, w.anyKey, w.seen = before.refused, before.missing, before.anyKey, before.seen
	w.refused.period, w.missing.period = period, period
	for entry := range w.runs.All() {
		w.table.InheritCell(before.table, entry.State.cell)
		w.ctx.Budget.Grow(w.table.CellBytes())
		w.ctx.Budget.Reserved += int64(entry.State.reserved)
	}
	for entry := range w.resting.All() {
		w.ctx.Budget.Reserved += int64(entry.State.reserved)
	}
}

// AddIncomplete implements flow.Covered.
func (w *triggered) AddIncomplete(set map[*typed.Part]bool) {
	w.coverage.AddIncomplete(set, func(yield func(int64) bool) {
		for entry := range w.runs.All() {
			if !yield(w.table.First(entry.State.cell)) {
				return
			}
		}
	})
}

// AddIncomplete implements flow.Covered.
func (w *keys) AddIncomplete(set map[*typed.Part]bool) {
	w.coverage.AddIncomplete(set, func(yield func(int64) bool) {
		for e := range w.tracks.All() {
			for _, s := range e.State.spans() {
				if !yield(w.table.First(s.cell)) {
					return
				}
			}
		}
	})
}

// Inherit implements flow.Heir.
func (w *timed) Inherit(former flow.Operator, sources typed.Sources) {
	before := former.(*timed)
	w.inherit(before.keys, sources)
	w.setWatermark(before.reached, before.reached+before.lead)
	w.closedTo, w.sealed, w.gapDone = before.closedTo, before.sealed, before.gapDone
	if w.lateness > before.lateness {
		w.sealed = max(w.sealed, value.AddClamped(w.closedTo, -before.lateness))
	}
	before.timers.clear()
	w.timers = before.timers
	for e := range w.tracks.All() {
		w.inheritKey(before.keys, e, w.watermark)
		if k := &e.State; len(k.spans()) == 0 && !w.spec.Fill && !w.carries() && (!w.mayRest || !before.mayRest) {
			w.forget(e) // it lingered for something that the query no longer has
			continue
		}
		w.arm(e)
		if w.early != nil && len(e.State.changed) > 0 {
			w.early.at = w.multiple(w.reached+w.lead, 1)
			w.early.arm(e)
		}
	}
}

// Inherit implements flow.Heir.
func (w *perKey) Inherit(former flow.Operator, sources typed.Sources) {
	before := former.(*perKey)
	w.inherit(before.keys, sources)
	w.Follow(before.KeyClocks)
	for e := range w.tracks.All() {
		k := &e.State
		own := before.Own(&k.clock)
		w.watermark = w.grid.position(before.Watermark(&k.clock))
		w.Close(&k.clock, own)
		if w.lateness > before.lateness {
			k.sealed = max(k.sealed, value.AddClamped(w.grid.position(own), -before.lateness))
		}
		w.inheritKey(before.keys, e, w.watermark)
		if w.spec.Every != before.spec.Every && w.spec.Every > 0 {
			k.earlyAt = w.multiple(before.Front(&k.clock, own), 1)
		}
		w.setTimer(e)
	}
}

// sealAtFlush returns what is sealed once a flush has let go of the windows that had fired, and only waited for late rows.
func (w *keys) sealAtFlush(sealed, watermark int64) int64 {
	if w.ctx.Editing && w.lateness > 0 {
		return max(sealed, watermark)
	}
	return sealed
}

// inherit takes all but the keys' own state, which inheritKey brings up to date.
func (w *keys) inherit(former *keys, sources typed.Sources) {
	if former.isFolded {
		for e := range former.tracks.All() {
			e.State.folds.clear(&former.foldCells)
		}
	}
	for _, cell := range former.foldCells {
		former.table.FreeCopy(cell)
	}
	for _, cell := range former.scratchCells() {
		former.table.FreeCopy(*cell)
	}
	w.inheritTable(former.grouper, sources)
	w.makeScratch()
	w.tracks, w.starts, w.births, w.review, w.missing = former.tracks, former.starts, former.births, former.review, former.missing
	w.tracks.Recharge()
}

// inheritKey charges a key, gives it what the new query keeps for it, and leaves its timers unset.
func (w *keys) inheritKey(former *keys, e *entry, watermark int64) {
	k := &e.State
	w.inheritExtras(former, e, watermark)
	for at := range k.spans() {
		s := &k.spans()[at]
		s.cell = w.table.InheritCell(former.table, s.cell)
		w.ctx.Budget.Grow(w.spanCharge(at))
		if !s.cell.IsPacked() {
			w.pack(k, at)
		}
	}
	if w.spec.Every > 0 && former.spec.Every == 0 { // no window has had an early result yet
		for _, s := range k.spans() {
			k.changed = append(k.changed, w.startOf(s))
		}
	}
	if w.spec.Fill || former.spec.Fill {
		k.next = w.following(k, watermark)
	}
	w.chargeFolds(k)
	w.ctx.Budget.Reserved += int64(k.reserved)
	if w.charges != former.charges || w.mostSpans != former.mostSpans || w.hasFixedNeeds(k) {
		w.reserve(k)
	}
}

func (w *keys) inheritExtras(former *keys, e *entry, watermark int64) {
	k := &e.State
	if former.carries() && !w.carries() {
		w.dropCarry(k)
	}
	if w.savesExtras && former.savesExtras {
		w.ctx.Budget.Grow(w.ownBytes)
		k.timer, k.foldsCharged = state.Timer[*entry]{Owner: e}, 0
		if w.spec.Every == 0 {
			k.changed, k.emittedTo = k.changed[:0], flow.Dawn
		}
		return
	}
	var foldGrowth int64
	if former.isFolded {
		foldGrowth = k.foldGrowth
	}
	if !w.savesExtras && !w.isFolded && k.hasExtras() {
		k.extras = nil
	}
	w.equip(e)
	if w.isFolded {
		k.foldGrowth = foldGrowth
	}
	if spans := k.spans(); w.savesExtras && len(spans) > 0 {
		newest := spans[len(spans)-1]
		w.births++
		k.birth, k.fillFrom = w.births, w.startOf(spans[0])
		k.last = max(w.startOf(newest), min(watermark, newest.end()-1)) // its last row lies there
	}
}
