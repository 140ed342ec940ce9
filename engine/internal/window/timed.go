package window

import (
	"cmp"
	"container/heap"
	"fmt"
	"slices"

	"github.com/weirsql/weir/engine/internal/aggregate"
	"github.com/weirsql/weir/engine/internal/flow"
	"github.com/weirsql/weir/engine/internal/state"
	"github.com/weirsql/weir/engine/internal/syntax"
	"github.com/weirsql/weir/engine/internal/value"
)

// geometry is what differs between the time windows: how rows fall into spans, and spans into windows.
// A window is named by its end.
type geometry interface {
	// add places the row last read, whose key has the entry e or, if e is nil, none yet.
	add(e *entry, t int64) (used bool, rejection *flow.Rejection)
	// lastWindow returns the last window that reads a span.
	lastWindow(s *span) int64
	// windowAfter returns the first window that ends after t and holds a row, or Never.
	windowAfter(k *track, t int64) int64
	// firstRow returns when, in order of arrival, the key first appeared in a window.
	firstRow(k *track, end int64) int64
	// contents returns a window's start and a cell with its rows, valid until the next call.
	contents(k *track, end int64) (start int64, cell aggregate.Cell)
}

// timed runs the windows that the watermark closes: tumbling, sliding and session.
// Each key has a timer, so time costs nothing where there are no rows.
type timed struct {
	*grouper
	geometry
	tracks    *state.Keyed[track]
	timers    timers
	lateness  int64
	spanBytes int

	watermark int64
	forwarded int64 // the watermark last passed on
	flushing  bool
	// firing holds the groups still to emit for the window that ends at firingEnd, the next one last.
	// It is not saved: after a restore their timers bring them back.
	firing    []ready
	firingEnd int64
}

type ready struct {
	entry    *entry
	firstRow int64
}

func newTimed(g *grouper, newGeometry func(*timed) geometry) *timed {
	w := &timed{
		grouper: g, tracks: state.NewKeyed[track](&g.ctx.Budget), lateness: int64(g.spec.Lateness),
		spanBytes: g.table.CellBytes(), watermark: flow.Dawn, forwarded: flow.Dawn,
	}
	w.geometry = newGeometry(w)
	return w
}

func (w *timed) Row(row *flow.Row) (bool, *flow.Rejection) {
	size, slide := int64(w.spec.Size), int64(w.spec.Slide)
	if row.Time >= flow.Never-size || row.Time <= flow.Dawn+size+slide {
		return false, flow.Reject(flow.NoTimestamp, fmt.Errorf("the windows of a row at %s reach outside the years 1678 to 2262", value.Time(row.Time).Describe()))
	}
	if rejection := w.read(row); rejection != nil {
		return false, rejection
	}
	return w.add(w.tracks.Find(w.key), row.Time)
}

func (w *timed) closed(end int64) bool { return value.AddClamped(end, w.lateness) <= w.watermark }

func (w *timed) late(t int64) *flow.Rejection {
	return flow.TooLate(fmt.Errorf("the row's time is %s, and its windows are closed: the watermark is at %s; "+
		"MAXOUTOFORDERNESS or ALLOWEDLATENESS keeps them open longer", value.Time(t).Describe(), value.Time(w.watermark).Describe()))
}

// open puts the row last read into a new span, at an index of its key's track, which it creates if e is nil.
func (w *timed) open(e *entry, at int, start, end int64) (*entry, *flow.Rejection) {
	growth, rejection := w.admit(e == nil, w.spanBytes, aggregate.Empty)
	if rejection != nil {
		return nil, rejection
	}
	if e == nil {
		e = w.tracks.Add(w.key, 0)
	}
	cell := w.table.New()
	e.State.Insert(at, span{start: start, end: end, cell: cell})
	w.ctx.Budget.Grow(w.spanBytes)
	w.table.Add(cell, growth)
	return e, nil
}

// schedule finds the key's first window after t, and makes sure that its timer is early enough.
func (w *timed) schedule(e *entry, t int64) {
	e.State.next = w.windowAfter(&e.State, t)
	w.arm(e)
}

func (w *timed) arm(e *entry) {
	k := &e.State
	due := min(k.next, w.expiry(&k.spans()[0]))
	if k.position == 0 {
		k.due = due
		heap.Push(&w.timers, e)
	} else if due < k.due {
		k.due = due
		heap.Fix(&w.timers, int(k.position-1))
	}
}

func (w *timed) expiry(s *span) int64 { return value.AddClamped(w.lastWindow(s), w.lateness) }

func (w *timed) fire(e *entry, end int64) {
	start, cell := w.contents(&e.State, end)
	w.emit(e.Key(), cell, start, end, end-1)
}

func (w *timed) Signal(signal flow.Signal) {
	switch signal.Kind {
	case flow.Watermark:
		w.watermark = signal.Time
	case flow.Flush:
		if w.flushing = true; w.spec.Batch && len(w.spec.Keys) == 0 && len(w.timers) == 0 {
			w.emit(nil, aggregate.Empty, 0, 0, 0)
			w.endWindow()
		}
	case flow.Loss:
		w.next.Signal(flow.Signal{Kind: flow.Loss, Time: value.AddClamped(signal.Time, int64(w.spec.Size))})
	case flow.WindowEnd:
	}
}

func (w *timed) Due() int64 { return min(w.firstTimer(), w.next.Due()) }

func (w *timed) firstTimer() int64 {
	if len(w.timers) == 0 {
		return flow.Never
	}
	return w.timers[0].State.due
}

func (w *timed) Step() bool {
	switch {
	case len(w.firing) > 0:
		w.fireNext()
	case len(w.timers) > 0 && (w.flushing || w.firstTimer() <= w.watermark):
		w.wake(w.firstTimer())
	case w.flushing:
		w.flushing = false
		w.next.Signal(flow.Signal{Kind: flow.Flush})
	case w.forwarded < w.watermark:
		w.forwarded = w.watermark
		w.next.Signal(flow.Signal{Kind: flow.Watermark, Time: w.watermark})
	default:
		return false
	}
	return true
}

// wake takes the timers that are due at now, and lines up the keys that have a window ending then.
func (w *timed) wake(now int64) {
	for len(w.timers) > 0 && w.firstTimer() == now {
		e := heap.Pop(&w.timers).(*entry)
		if e.State.next == now && now != flow.Never {
			w.firing = append(w.firing, ready{e, w.firstRow(&e.State, now)})
		} else if w.expire(e, now) {
			w.arm(e)
		}
	}
	slices.SortFunc(w.firing, func(a, b ready) int { return cmp.Compare(b.firstRow, a.firstRow) })
	w.firingEnd = now
}

func (w *timed) fireNext() {
	last := len(w.firing) - 1
	e := w.firing[last].entry
	w.firing = w.firing[:last]
	w.fire(e, w.firingEnd)
	if w.expire(e, w.firingEnd) {
		w.schedule(e, w.firingEnd)
	}
	if last == 0 || w.spec.Kind == syntax.Session { // each session is a window of its own
		w.endWindow()
	}
}

// expire drops the spans that no window can read after now, and the key with its last. It reports whether the key remains.
func (w *timed) expire(e *entry, now int64) bool {
	k := &e.State
	for len(k.spans()) > 0 && w.expiry(&k.spans()[0]) <= now {
		s := k.spans()[0]
		if w.table.Free(s.cell); s.fold != aggregate.Empty {
			w.table.FreeCopy(s.fold)
		}
		w.ctx.Budget.Grow(-w.spanBytes)
		k.Remove(0)
	}
	if len(k.spans()) > 0 {
		return true
	}
	if k.folds != nil {
		*k.folds = folds{}
	}
	w.tracks.Delete(e)
	return false
}

func (w *timed) Transfer(a *state.Archive) {
	a.Int(&w.watermark)
	a.Int(&w.forwarded)
	a.Bool(&w.flushing)
	w.table.Transfer(a)
	w.tracks.Transfer(a, func(e *entry) {
		a.Int(&e.State.next)
		e.State.Transfer(a, func(s *span) {
			a.Int(&s.start)
			a.Int(&s.end)
			w.table.TransferCell(a, &s.cell)
		})
		if a.Restoring() && !a.Failed() {
			w.ctx.Budget.Grow(len(e.State.spans()) * w.spanBytes)
			w.arm(e)
		}
	})
}
