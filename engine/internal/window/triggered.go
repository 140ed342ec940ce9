package window

import (
	"github.com/weirsql/weir/engine/internal/aggregate"
	"github.com/weirsql/weir/engine/internal/flow"
	"github.com/weirsql/weir/engine/internal/state"
)

// run is the open counting or global window of one key. Its bounds are the earliest and latest time of its rows.
type run struct {
	cell             aggregate.Cell
	rows             int64
	earliest, latest int64
}

// triggered runs the windows that a row closes: counting and global.
type triggered struct {
	*grouper
	runs *flow.Expiring[run]
}

func newTriggered(g *grouper) *triggered {
	w := &triggered{grouper: g}
	w.runs = flow.NewExpiring(g.ctx, &g.ctx.Budget, g.spec.Idleness, func(r *run) {
		g.ctx.Unfinished += r.rows
		w.release(r)
	})
	return w
}

func (w *triggered) release(r *run) {
	w.table.Free(r.cell)
	w.ctx.Budget.Grow(-w.table.CellBytes())
	*r = run{}
}

func (w *triggered) Row(row *flow.Row) (bool, *flow.Rejection) {
	if rejection := w.read(row); rejection != nil {
		return false, rejection
	}
	w.runs.Advance(row.Time)
	entry := w.runs.Find(w.key)
	cell, fixed := aggregate.Empty, w.table.CellBytes()
	if entry != nil {
		cell, fixed = entry.State.cell, 0
	}
	growth, rejection := w.admit(entry == nil, fixed, cell)
	if rejection != nil {
		return false, rejection
	}
	entry = w.runs.Use(entry, w.key)
	r := &entry.State
	if r.rows == 0 {
		*r = run{cell: w.table.New(), earliest: row.Time, latest: row.Time}
		w.ctx.Budget.Grow(fixed)
	}
	w.table.Add(r.cell, growth)
	r.rows, r.earliest, r.latest = r.rows+1, min(r.earliest, row.Time), max(r.latest, row.Time)
	if w.complete(r) {
		w.emit(w.key, r.cell, r.earliest, r.latest, r.latest)
		w.endWindow()
		w.release(r)
		w.runs.Delete(entry)
	}
	return true, nil
}

func (w *triggered) complete(r *run) bool {
	if w.spec.Fires == nil {
		return r.rows >= w.spec.Count
	}
	w.fill(w.key, r.cell, r.earliest, r.latest, w.spec.TriggerReads)
	w.ctx.Env.Row = w.out.Values
	fires := w.spec.Fires(&w.ctx.Env)
	if rejection := w.ctx.Failed(); rejection != nil {
		w.rejectResult(rejection)
		return false
	}
	return fires
}

func (w *triggered) Signal(signal flow.Signal) {
	switch signal.Kind {
	case flow.Watermark:
		w.runs.Reach(signal.Time)
	case flow.Flush:
		w.runs.Clear()
	case flow.WindowEnd:
		return
	case flow.Loss:
	}
	w.next.Signal(signal)
}

func (w *triggered) Due() int64 { return min(w.runs.Due(), w.next.Due()) }

func (w *triggered) Transfer(a *state.Archive) {
	w.table.Transfer(a)
	w.runs.Transfer(a, func(entry *state.Entry[run]) {
		r := &entry.State
		w.table.TransferCell(a, &r.cell)
		a.Int(&r.rows)
		a.Int(&r.earliest)
		a.Int(&r.latest)
		if a.Restoring() {
			w.ctx.Budget.Grow(w.table.CellBytes())
		}
	})
}
