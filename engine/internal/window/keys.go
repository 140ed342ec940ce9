package window

import (
	"fmt"

	"github.com/weirsql/weir/engine/internal/aggregate"
	"github.com/weirsql/weir/engine/internal/flow"
	"github.com/weirsql/weir/engine/internal/state"
	"github.com/weirsql/weir/engine/internal/syntax"
	"github.com/weirsql/weir/engine/internal/value"
)

// geometry is what differs between the time windows: how rows fall into spans, and spans into windows.
// A window is named by its end.
type geometry interface {
	// add places the row last read, whose key has the entry e or, if e is nil, none yet. It returns the entry if it used the row.
	add(e *entry, t int64) (*entry, *flow.Rejection)
	// lastWindow returns the last window that reads a span.
	lastWindow(s span) int64
	// windowAfter returns the first window that ends after t and holds a row, or Never.
	windowAfter(k *track, t int64) int64
	// windowOf returns the first window that reads a span and ends after t, or Never.
	windowOf(s span, t int64) int64
	// endsFor returns the first and the last end that a window can have because of rows from one position to another.
	endsFor(from, to int64) (first, last int64)
	// firstRow returns when, in order of arrival, the key first appeared in a window.
	firstRow(k *track, end int64) int64
	// contents returns a window's start and a cell with its rows, valid until the next call.
	contents(k *track, end int64) (start int64, cell aggregate.Cell)
}

// keys holds the tumbling, sliding or session windows of every key. Whoever runs
// it decides when each key's turn comes. Its times are positions on the grid.
type keys struct {
	*grouper
	geometry
	// panes is the geometry, unless that is one of sessions.
	panes    *panes
	grid     Grid
	tracks   *tracks
	lateness int64
	charges
	foldCells foldCells
	// savesExtras is set where a key's extras hold more than folds.
	savesExtras bool
	// starts holds the start of each session, by its cell. It is nil for panes.
	starts []int64
	births int64
	// arm is told whenever a key may have work sooner than it had.
	arm func(*entry)
	// A key holds at most mostSpans at once, which begin spanLength apart.
	mostSpans, spanLength int64
	review                review
	missing               missing
	// mayRest is set where keys can rest, and dismiss then removes one that does.
	mayRest bool
	dismiss func(*entry)
	// multiples is the grid of EMITEVERY.
	multiples Grid
	carried   aggregate.Cell // scratch

	// These are the same for all keys, or else those of the key at work. While closing, every window
	// with a row fires, whatever the watermark, and the empty ones up to the horizon.
	watermark, horizon int64
	closing            bool
	// front is the watermark without the default grace. A window that it has passed gives no early result.
	front int64
	// closedTo is where the watermark last fired a window or dropped a span. It cannot go back before that.
	closedTo int64
	// sealed is the last window that stays closed whatever the lateness, because its rows were let go before an edit.
	sealed int64
}

func newKeys(g *grouper, arm func(*entry)) *keys {
	w := &keys{
		grouper: g, grid: g.spec.Grid, multiples: g.spec.Multiples, tracks: newTracks(&g.ctx.Budget),
		lateness: int64(g.spec.Lateness), arm: arm, watermark: flow.Dawn, front: flow.Dawn, closedTo: flow.Dawn, sealed: flow.Dawn,
		missing: newMissing(int64(g.spec.Size)),
	}
	g.holder, w.review.watermark = w, flow.Dawn
	w.mostSpans, w.spanLength = w.countSpans()
	w.savesExtras = g.spec.Fill || g.spec.Every > 0 || g.spec.PerKey != nil || w.carries()
	w.charges = w.newCharges()
	if g.spec.Kind == syntax.Session {
		w.geometry, w.starts = sessions{w}, []int64{}
	} else {
		w.panes = newPanes(w)
		w.geometry = w.panes
		g.ctx.LongestSlide = max(g.ctx.LongestSlide, int64(g.spec.Slide))
	}
	w.makeScratch()
	return w
}

// makeScratch gives the window the cells that it works in.
func (w *keys) makeScratch() {
	for _, cell := range w.scratchCells() {
		*cell = w.table.New()
	}
}

func (w *keys) scratchCells() (cells []*aggregate.Cell) {
	if g := w.panes; g != nil {
		cells = append(cells, &g.merged)
		if w.isFolded {
			cells = append(cells, &g.passing[0], &g.passing[1])
		}
	}
	if w.carries() {
		cells = append(cells, &w.carried)
	}
	return cells
}

func (w *keys) startOf(s span) int64 {
	if w.starts != nil {
		return w.starts[s.cell]
	}
	return s.end() - w.spanLength
}

// setStart notes where a session begins. A pane's start follows from its end.
func (w *keys) setStart(s span, start int64) {
	if w.starts == nil {
		return
	}
	for len(w.starts) <= int(s.cell) {
		w.starts = append(w.starts, 0)
	}
	w.starts[s.cell] = start
}

// carries reports whether a key's last value counts in its next window.
func (w *keys) carries() bool { return w.table.Weighs() && w.spec.Kind != syntax.Session }

// read is grouper.read, and returns the row's position.
func (w *keys) read(row *flow.Row) (int64, *flow.Rejection) {
	t := row.Time
	if !w.grid.isIdentity() {
		t = w.grid.position(t)
	}
	if !w.isInRange(t) {
		return t, flow.Reject(flow.NoTimestamp, fmt.Errorf("the windows of a row at %s reach outside the years 1678 to 2262", value.Time(row.Time).Describe()))
	}
	return t, w.grouper.read(row)
}

// isInRange reports whether the windows of a position lie among the times that can be held.
func (w *keys) isInRange(t int64) bool {
	return t < flow.Never-int64(w.spec.Size) && t > flow.Dawn+int64(w.spec.Size)+int64(w.spec.Slide)
}

// take is geometry.add, and notes the key's use.
func (w *keys) take(e *entry, t int64) (*entry, *flow.Rejection) {
	e, rejection := w.add(e, t)
	if e == nil {
		return nil, rejection
	}
	if w.ctx.Trace != nil {
		w.traceTaken(e, t)
	}
	if w.mayRest {
		e.seen = max(e.seen, t)
	}
	if w.savesExtras {
		e.State.last = max(e.State.last, t)
	}
	return e, rejection
}

func (w *keys) closed(end int64) bool {
	return value.AddClamped(end, w.lateness) <= w.watermark || end <= w.sealed
}

func (w *keys) late(position int64) *flow.Rejection {
	whose, mover, advice := "the", w.ctx.Mover(), ""
	if w.spec.PerKey != nil {
		whose, mover = "its key's", ""
	} else if len(w.spec.Keys) > 0 {
		advice = ", and WATERMARK='per_key' keeps one key's clock from closing the windows of others"
	}
	return flow.TooLate(fmt.Errorf("the row's time is %s, and its windows are closed: %s watermark is at %s%s; MAXOUTOFORDERNESS or ALLOWEDLATENESS keeps them open longer%s",
		value.Time(w.grid.time(position)).Describe(), whose, value.Time(w.grid.time(w.watermark)).Describe(), mover, advice))
}

// adopt adds the key of the row last read, which lies at t.
func (w *keys) adopt(t int64) *entry {
	if !w.mayRest {
		t = 0 // it is never read, and snapshots are the smaller
	}
	e := w.tracks.Add(w.key, t)
	e.State.next = flow.Never
	w.equip(e)
	if w.savesExtras {
		w.births++
		e.State.birth = w.births
	}
	w.inheritLosses(e)
	return e
}

// equip charges a new key, and gives it extras if it needs them.
func (w *keys) equip(e *entry) {
	w.ctx.Budget.Grow(w.ownBytes)
	if !w.savesExtras && !w.isFolded {
		return
	}
	a := w.tracks.annexOf(&e.State)
	if a.extras == nil {
		a.extras = new(extras)
	}
	x := a.extras
	*x = extras{
		folds: x.folds, fillFrom: flow.Never, last: flow.Dawn, changed: x.changed[:0], emittedTo: flow.Dawn, sealed: flow.Dawn,
		clock: flow.KeyClock{Highest: flow.Dawn},
	}
	x.timer.Owner, x.folds.partsEnd = e, flow.Dawn
}

// remove deletes a key that has no spans.
func (w *keys) remove(e *entry) {
	if k := &e.State; k.hasExtras() {
		w.dropCarry(k)
	}
	w.missing.forget(e)
	w.ctx.Budget.Reserve(&e.State.reserved, 0)
	w.ctx.Budget.Grow(-w.ownBytes)
	w.tracks.Delete(e)
}

// open puts the row last read, which lies at t, into a new span at an index of its key's track. It creates that if e is nil.
func (w *keys) open(e *entry, at int, t, start, end int64) (*entry, *flow.Rejection) {
	held := 0
	if e != nil {
		held = len(e.State.spans())
	}
	growth, rejection := w.admit(e, t, w.spanCharge(held)+w.foldsGrowth(e), aggregate.Empty)
	if rejection != nil {
		return nil, rejection
	}
	if e == nil {
		e = w.adopt(t)
	}
	k := &e.State
	if w.savesExtras {
		k.fillFrom, k.last = min(k.fillFrom, t), max(k.last, t)
	}
	s, charged := newSpan(end, w.table.New()), w.ctx.Budget.Bytes
	w.setStart(s, start)
	w.insertSpan(k, at, s)
	w.table.Add(s.cell, growth)
	if w.isFolded {
		w.pack(k, min(at, len(k.spans())-unpackedPanes-1))
		k.foldGrowth = int64(growth)
		w.chargeFolds(k)
	}
	const everySoMany = 8
	if held+1 < everySoMany || (held+1)%everySoMany == 0 {
		w.reserve(k)
	} else { // one more pane changes little else
		w.ctx.Budget.Draw(&k.reserved, int(w.ctx.Budget.Bytes-charged))
	}
	return e, nil
}

// schedule finds the key's first window after t.
func (w *keys) schedule(e *entry, t int64) {
	e.State.next = w.following(&e.State, t)
	w.arm(e)
}

func (w *keys) following(k *track, t int64) int64 {
	next := int64(flow.Never)
	if len(k.spans()) > 0 {
		next = w.windowAfter(k, t)
	}
	if w.spec.Fill {
		next = min(next, w.emptyAfter(k, t))
	}
	return next
}

// due returns the watermark at which a key next has work.
func (w *keys) due(e *entry) int64 {
	k := &e.State
	if len(k.spans()) > 0 {
		return min(k.next, w.expiry(k.spans()[0]))
	}
	if w.closing {
		return k.next
	}
	if w.mayRest {
		return w.restEnd(e)
	}
	return min(k.next, w.lapse(k))
}

func (w *keys) expiry(s span) int64 { return value.AddClamped(w.lastWindow(s), w.lateness) }

func (w *keys) lastWindowOf(k *track) int64 {
	if spans := k.spans(); len(spans) > 0 {
		return w.lastWindow(spans[len(spans)-1])
	}
	return flow.Dawn
}

// fires reports whether a key whose turn has come has a window that ends now.
func (w *keys) fires(k *track, now int64) bool {
	if k.next == now && now != flow.Never && w.spec.Fill {
		w.skipEmpties(k)
	}
	return k.next == now && now != flow.Never
}

// rank orders the groups of a window. Empty ones have no first row, so with FILL the keys keep one order.
func (w *keys) rank(k *track, end int64) int64 {
	if w.spec.Fill {
		return k.birth
	}
	return w.firstRow(k, end)
}

func (w *keys) fire(e *entry, end int64) {
	w.noteClosed(end)
	w.give(e, end, flow.Never)
}

// noteClosed passes over what a flush closes ahead of the watermark.
func (w *keys) noteClosed(position int64) {
	if position <= w.watermark {
		w.closedTo = max(w.closedTo, position)
	}
}

// give emits a key's group in a window: its final result or, unless until is Never, the one at that time.
func (w *keys) give(e *entry, position, until int64) {
	w.ctx.ConfirmRefusals() // an earlier part of the input row may belong to this group
	first, cell := w.contents(&e.State, position)
	start, end := w.grid.time(first), w.grid.time(position)
	if start == end { // the clocks skipped it
		return
	}
	if w.table.Weighs() {
		w.table.Bound(start, min(end, until), w.carryInto(&e.State, first))
	}
	w.isEarly = until != flow.Never
	if trace := w.ctx.Trace; trace != nil {
		defer trace.Give(w.traced(e, first, position), w.isEarly)()
	}
	if w.isIncomplete(e, cell, first, position) {
		w.rejectIncomplete(w.tracks.Key(e), start, end, end-1)
	} else {
		w.emit(w.tracks.Key(e), cell, start, end, end-1)
	}
}

// expire drops the spans that no window can read after now. It reports whether the key has anything left.
func (w *keys) expire(e *entry, now int64) bool {
	k := &e.State
	held := len(k.spans())
	for len(k.spans()) > 0 && w.expiry(k.spans()[0]) <= now {
		cell := k.spans()[0].cell
		w.noteClosed(w.expiry(k.spans()[0]))
		if w.carries() {
			w.keepCarry(k, cell)
		}
		if !w.closing && w.packedBytes == 0 && len(w.missing.of(e)) == 0 {
			w.sizes.note(w.table.Size(cell), now)
		}
		w.dropOldest(k)
	}
	if len(k.spans()) < held { // a timer that is merely early must change nothing, since a restore does not repeat it
		if len(w.missing.of(e)) > 0 {
			w.shed(e, now)
			w.expireLosses(e, now)
		}
		w.reserve(k)
	}
	return len(k.spans()) > 0 || w.lingers(k, now) || w.restEnd(e) > now
}

func (w *keys) dropOldest(k *track) {
	w.table.Free(k.spans()[0].cell)
	w.removeSpan(k, 0)
	if !w.isFolded {
		return
	}
	k.folds.partsEnd = flow.Dawn
	if len(k.spans()) == 0 {
		k.folds.clear(&w.foldCells)
	}
	w.chargeFolds(k)
}

// closeEmptyBatch gives the one result of aggregates over no rows.
func (w *keys) closeEmptyBatch() {
	if !w.spec.Batch || len(w.spec.Keys) > 0 || w.tracks.Len() > 0 {
		return
	}
	if w.missing.ledger.isEmpty() && len(w.missing.anyKey) == 0 {
		w.emit(nil, aggregate.Empty, 0, 0, 0)
	} else {
		w.rejectIncomplete(nil, 0, 0, 0)
	}
	w.endWindow()
}

// transfer calls restored for each key that it restores.
func (w *keys) transfer(a *state.Archive, restored func(*entry)) {
	w.table.Transfer(a)
	if w.savesExtras {
		a.Int(&w.births)
		a.Int(&w.horizon)
	}
	if a.Version() >= 2 {
		a.Int(&w.review.watermark)
		a.Int(&w.review.newcomers)
		w.sizes.transfer(a)
		w.missing.transfer(a)
	}
	w.tracks.Transfer(a, func(e *entry) {
		if a.Restoring() {
			w.equip(e)
		}
		w.transferKey(a, e)
		if a.Restoring() && !a.Failed() {
			restored(e)
		}
	})
}

func (w *keys) transferKey(a *state.Archive, e *entry) {
	k := &e.State
	a.Int(&k.next)
	w.transferSpans(a, k)
	if w.savesExtras {
		k.transfer(a, w.table)
	}
	if a.Version() >= 2 {
		w.ctx.Budget.TransferReservation(a, &k.reserved)
		w.missing.transferKey(a, e)
		if w.isFolded {
			a.Int(&k.foldGrowth)
		}
	}
	if !a.Restoring() || a.Failed() {
		return
	}
	for at := range k.spans() {
		w.pack(k, at)
	}
	w.chargeFolds(k)
	if a.Version() < 2 || w.hasFixedNeeds(k) { // the release that saved it may have had other sizes
		w.reserve(k)
	}
}

func (w *keys) transferSpans(a *state.Archive, k *track) {
	count := int64(len(k.spans()))
	a.Int(&count)
	for at := 0; int64(at) < count && !a.Failed(); at++ {
		var start, end int64
		var cell aggregate.Cell
		if !a.Restoring() {
			s := k.spans()[at]
			start, end, cell = w.startOf(s), s.end(), s.cell
		}
		a.Int(&start)
		a.Int(&end)
		w.table.TransferCell(a, &cell)
		if a.Restoring() {
			s := newSpan(end, cell)
			w.setStart(s, start)
			w.insertSpan(k, at, s)
		}
	}
}
