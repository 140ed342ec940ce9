package window

import (
	"slices"

	"github.com/weirsql/weir/engine/internal/aggregate"
	"github.com/weirsql/weir/engine/internal/eval"
	"github.com/weirsql/weir/engine/internal/flow"
	"github.com/weirsql/weir/engine/internal/state"
	"github.com/weirsql/weir/engine/internal/value"
)

// Most rows only add numbers to the latest span of a key that is known. That cannot fail, and changes no charge and no timer.

// isPlain reports whether the window's keys can be read with no effect, and it keeps no more for a row than its aggregates.
func (w *keys) isPlain() bool {
	return !w.savesExtras && !slices.ContainsFunc(w.keyParts, func(part eval.Operand) bool { return part.Slot < 0 })
}

// findPlain returns the entry of a row's key, or nil.
func (w *keys) findPlain(row []value.Value) *entry {
	if len(w.keyParts) == 1 {
		if v := &row[w.keyParts[0].Slot]; state.IsShortText(*v) {
			return w.tracks.FindText(v.Text())
		}
	}
	env := &w.ctx.Env
	env.Row = row
	w.key = w.keyParts.AppendKey(value.Recycle(w.key), env)
	return w.tracks.Find(w.key)
}

// addPlain adds a row to the latest span of its key, and reports whether that was all there was to do. Otherwise it does nothing.
func (w *keys) addPlain(e *entry, row *flow.Row) bool {
	t, k := row.Time, &e.State
	if !w.grid.isIdentity() {
		t = w.grid.position(t)
	}
	if !w.isInRange(t) {
		return false
	}
	if g := w.panes; g != nil {
		cell := g.usualCell(k, t)
		if cell == aggregate.Empty || !w.table.AddPlain(cell, row.Values, row.Time) {
			return false
		}
		if w.isFolded {
			k.folds.invalidate(&w.foldCells, g.recent)
		}
		if w.mayRest {
			e.seen = max(e.seen, t)
		}
		return true
	}
	end, s := t+int64(w.spec.Size), &k.only[0]
	if !(sessions{w}).prolongs(k, t, end) || !w.table.AddPlain(s.cell, row.Values, row.Time) {
		return false
	}
	*s, k.next = newSpan(end, s.cell), end
	return true
}
