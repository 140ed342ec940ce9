package window

import (
	"github.com/weirsql/weir/engine/internal/aggregate"
	"github.com/weirsql/weir/engine/internal/flow"
	"github.com/weirsql/weir/engine/internal/state"
)

// given groups the rows up to each end of a window. Its groups stand in for rows
// that were charged, so it has a budget of its own, with the same limits.
type given struct {
	*grouper
	budget *state.Budget
	groups *state.Keyed[aggregate.Cell]
	// isEnded is set while the groups go out. time is that of the last row.
	isEnded bool
	time    int64
	// undated is the row under way with no time, so that the first and the last are those of the order in which they come.
	undated flow.Row
}

func newGiven(g *grouper, budget *state.Budget) *given {
	return &given{grouper: g, budget: budget, groups: state.NewKeyed[aggregate.Cell](budget)}
}

func (w *given) Row(row *flow.Row) flow.Outcome {
	w.finish()
	w.undated.Values = row.Values
	if rejection := w.read(&w.undated); rejection != nil {
		return flow.Decline(rejection)
	}
	entry := w.groups.Find(w.key)
	cell, newKeys, fixed := aggregate.Empty, 1, w.groups.KeyBytes(len(w.key))+w.table.CellBytes()
	if entry != nil {
		cell, newKeys, fixed = entry.State, 0, 0
	}
	growth := w.table.Growth(cell)
	w.budget.MaxKeys, w.budget.MaxBytes = w.ctx.Budget.MaxKeys, 2*w.ctx.Budget.MaxBytes
	if err := w.budget.Check(newKeys, fixed+growth); err != nil {
		w.ctx.Spoil()
		return flow.Decline(flow.Reject(flow.StateFull, err))
	}
	if entry == nil {
		entry = w.groups.Add(w.key, 0)
		entry.State = w.table.New()
		w.budget.Grow(w.table.CellBytes())
	}
	w.table.Add(entry.State, growth)
	w.time = row.Time
	return flow.Use()
}

func (w *given) Signal(signal flow.Signal) {
	w.finish()
	if signal.Kind == flow.WindowEnd {
		w.isEnded = true
	} else {
		w.next.Signal(signal)
	}
}

// finish sends what is left of the last window, if the next begins with no step between them.
func (w *given) finish() {
	for w.isEnded {
		w.Step()
	}
}

func (w *given) Step() bool {
	if !w.isEnded {
		return false
	}
	if entry := w.groups.Oldest(); entry != nil {
		if !w.ctx.IsSpoiled {
			frame := &w.ctx.Env.Frame
			w.isEarly = !frame.IsFinal
			w.emit(entry.Key(), entry.State, frame.Start, frame.End, w.time)
		}
		w.table.Free(entry.State)
		w.budget.Grow(-w.table.CellBytes())
		w.groups.Delete(entry)
	}
	if w.groups.Len() == 0 {
		w.isEnded = false
		w.endWindow()
	}
	return true
}

func (w *given) Due() int64 { return w.next.Due() }

func (w *given) Transfer(a *state.Archive) {
	a.Section("groups", groupsVersion)
	a.Bool(&w.isEnded)
	a.Int(&w.time)
	w.table.Transfer(a)
	w.groups.Transfer(a, func(entry *state.Entry[aggregate.Cell]) {
		w.table.TransferCell(a, &entry.State)
		if a.Restoring() {
			w.budget.Grow(w.table.CellBytes())
		}
	})
}
