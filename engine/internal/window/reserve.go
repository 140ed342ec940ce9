package window

import (
	"slices"

	"github.com/weirsql/weir/engine/internal/aggregate"
	"github.com/weirsql/weir/engine/internal/flow"
	"github.com/weirsql/weir/engine/internal/syntax"
	"github.com/weirsql/weir/engine/internal/value"
)

// Each key of a time window reserves room for the spans that it is expected to open.
// A new key may turn out to have a row in every pane, so it reserves them all.
// One that shows a lower rate, or falls silent, gives the rest back.

// fewSpans are reserved whatever a key's rate.
const fewSpans = 2

// countSpans returns how many spans a key with rows at all times holds at once, and the time from one to the next.
func (w *keys) countSpans() (most, length int64) {
	wait := value.AddClamped(w.lateness, w.disorder())
	if !w.spec.Direct || w.ctx.SplitsRows {
		wait = value.AddClamped(wait, 1) // rows of the next span can come before the watermark has closed the last
	}
	if w.spec.Kind == syntax.Session {
		return 1 + min(wait, 1), int64(w.spec.Size)
	}
	const mostWaiting = 100_000
	length = int64(w.spec.Size) / w.spec.Panes()
	return w.spec.Panes() + min(value.AddClamped(wait, length-1)/length, mostWaiting), length
}

func (w *keys) disorder() int64 {
	if w.spec.PerKey != nil {
		return int64(w.spec.PerKey.Disorder + w.spec.PerKey.Grace)
	}
	return int64(w.spec.Idleness.Disorder + w.spec.Idleness.Grace)
}

func (w *keys) heldKeys() int                { return w.tracks.Len() }
func (w *keys) entryBytes(keyLength int) int { return w.tracks.KeyBytes(keyLength) }
func (w *keys) hasManySpans() bool           { return w.mostSpans > fewSpans }

func (w *keys) keyBytes(growth int) int64 {
	expected := max(int64(growth), w.sizes.typical())
	return int64(w.ownBytes) + w.spansBytes(w.mostSpans, expected, int64(w.packedBytes)+expected)
}

// reserve brings a key's reservation up to date.
func (w *keys) reserve(k *track) {
	spans, typical := k.spans(), w.sizes.typical()
	held := int64(len(spans))
	if held >= w.mostSpans && typical == 0 && k.reserved == 0 {
		return
	}
	growth, bytes := typical, int64(0)
	if held > 0 {
		newest := int64(w.table.Size(spans[held-1].cell))
		growth = max(growth, newest, int64(w.table.Size(spans[max(0, held-2)].cell)))
		bytes = growth - newest
	}
	switch expected := w.expectedSpans(spans); {
	case expected <= held:
	case expected == held+1 && held > shortestStride: // as in most steps of a sliding window, which this spares the sums
		bytes += int64(w.spanBytes) + growth
	default:
		packed := int64(w.packedBytes) + growth
		if w.packedBytes > 0 && held > unpackedPanes {
			packed = int64(max(w.packedBytes, w.table.CellBytes()+w.table.Size(spans[held-unpackedPanes-1].cell)))
		}
		bytes += w.spansBytes(expected, growth, packed) - w.spansBytes(held, growth, packed)
	}
	w.ctx.Budget.Reserve(&k.reserved, bytes)
}

// hasFixedNeeds reports whether a key's reservation follows from the number of its spans alone, and not from its past.
func (w *keys) hasFixedNeeds(k *track) bool {
	hasGrown := func(s span) bool { return w.table.Size(s.cell) != 0 }
	return !w.hasManySpans() && !w.table.Keeps() && !w.table.Weighs() && w.sizes.bytes == 0 && !slices.ContainsFunc(k.spans(), hasGrown)
}

// expectedSpans returns the most that a key will hold if it keeps to the rate that it has had so far.
func (w *keys) expectedSpans(spans []span) int64 {
	if len(spans) == 0 || !w.hasManySpans() {
		return min(w.mostSpans, fewSpans)
	}
	if int64(len(spans)+fewSpans) >= w.mostSpans {
		return w.mostSpans
	}
	now := max(value.AddClamped(w.watermark, w.disorder()), w.startOf(spans[len(spans)-1]))
	age := float64(uint64(now - w.startOf(spans[0])))
	covered := float64(float64(len(spans)) * float64(w.spanLength)) // rounded here, or some processors would fuse it with the sum
	if age <= covered+float64(w.spanLength) {
		return w.mostSpans
	}
	return min(w.mostSpans, int64(float64(w.mostSpans)*covered/age)+fewSpans)
}

// review says when all reservations were last brought up to date. A key's own rows
// and results do that too, but a silent key whose windows still wait has neither.
type review struct {
	watermark int64
	// newcomers counts the new keys that have asked for room since.
	newcomers int64
}

// checkNewcomer is checkNewKey, but before it refuses a key it takes back what silent keys have reserved.
func (w *keys) checkNewcomer(fixed, growth int) error {
	err := w.checkNewKey(fixed, growth)
	if !w.hasManySpans() || w.spec.PerKey != nil {
		return err
	}
	const keysForEachNewcomer = 256 // bounds the work
	w.review.newcomers++
	isDue := w.watermark >= value.AddClamped(w.review.watermark, w.spanLength) && w.review.newcomers*keysForEachNewcomer >= int64(w.tracks.Len())
	if err == nil || !isDue {
		return err
	}
	w.review = review{watermark: w.watermark}
	for e := range w.tracks.All() {
		w.reserve(&e.State)
	}
	return w.checkNewKey(fixed, growth)
}

// admit checks that there is room for the row last read, which lies at t: for its key if e is nil,
// for fixed more bytes, and for cell to grow. It returns that growth.
func (w *keys) admit(e *entry, t int64, fixed int, cell aggregate.Cell) (growth int, _ *flow.Rejection) {
	if rejection := w.checkOrder(cell); rejection != nil {
		return 0, rejection
	}
	isRecovering := false
	if lost := w.lossesBeforeRow(e); len(lost) > 0 {
		var isFutile bool
		isRecovering, isFutile = w.judgeRow(lost, t)
		if isFutile {
			w.table.SkipKept(0)
		}
	}
	growth = w.table.Growth(cell)
	var err error
	switch need := fixed + growth; {
	case e == nil:
		err = w.checkNewcomer(fixed+w.ownBytes, growth)
	case need <= 0:
	case isRecovering: // it gives way to the keys that are whole
		err = w.ctx.Budget.CheckUnreserved(0, max(0, int64(need)-int64(e.State.reserved)))
		if err == nil {
			err = w.ctx.Budget.Check(0, need)
		}
	default:
		err = w.ctx.Budget.Check(0, need)
	}
	if err != nil {
		return 0, w.ctx.Refuse(w, flow.LostRow{Key: w.key, Time: t, Watermark: w.watermark, Weights: w.table.Weights()}, err)
	}
	return growth, nil
}

// addTo adds the row last read, which lies at t, to one of its key's cells.
func (w *keys) addTo(e *entry, t int64, cell aggregate.Cell) *flow.Rejection {
	if !w.table.MayGrow() {
		w.table.Add(cell, 0)
		return nil
	}
	growth, rejection := w.admit(e, t, 0, cell)
	if rejection != nil {
		return rejection
	}
	w.table.Add(cell, growth)
	w.ctx.Budget.Draw(&e.State.reserved, growth)
	if growth < 0 && w.hasFixedNeeds(&e.State) {
		w.reserve(&e.State)
	}
	return nil
}
