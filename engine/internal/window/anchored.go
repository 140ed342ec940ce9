package window

import (
	"github.com/weirsql/weir/engine/internal/flow"
	"github.com/weirsql/weir/engine/internal/state"
	"github.com/weirsql/weir/engine/internal/typed"
	"github.com/weirsql/weir/engine/internal/value"
)

// anchored runs tumbling or sliding windows that are counted from the start of the minute, or other unit, in which they begin.
// That is the time of the first row on event time, and of the first reading of the clock on arrival time.
type anchored struct {
	*timed
	isSet bool
}

func (w *anchored) set(t int64) {
	origin := w.spec.Units.Multiple(t, int64(w.spec.Anchor), 0) - int64(w.spec.Size)
	w.grid, w.isSet = Grid{shift: value.FloorTo(origin, int64(w.spec.Slide)) - origin}, true
}

func (w *anchored) Row(row *flow.Row) flow.Outcome {
	if !w.isSet {
		w.set(row.Time)
	}
	return w.timed.Row(row)
}

func (w *anchored) Signal(signal flow.Signal) {
	if !w.isSet && signal.Kind == flow.Watermark && w.spec.Idleness.OnArrival {
		w.set(signal.Time)
	}
	if !w.isSet && signal.Kind == flow.Loss {
		w.set(signal.Time)
	}
	if w.isSet {
		w.timed.Signal(signal)
	} else if signal.Kind != flow.WindowEnd {
		w.next.Signal(signal)
	}
}

func (w *anchored) Transfer(a *state.Archive) {
	a.Section("anchor", 1)
	a.Bool(&w.isSet)
	if w.isSet {
		shift := w.grid.shift
		a.Int(&shift)
		w.grid = Grid{shift: shift}
	}
	w.timed.Transfer(a)
}

// Inherit implements flow.Heir.
func (w *anchored) Inherit(former flow.Operator, sources typed.Sources) {
	before := former.(*anchored)
	w.grid, w.isSet = before.grid, before.isSet
	w.timed.Inherit(before.timed, sources)
}
