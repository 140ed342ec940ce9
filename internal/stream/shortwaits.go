package stream

import (
	"slices"
	"time"
)

const (
	// During a stop or a flush, a delivery gets firstWait. If it misses that, the next gets secondWait,
	// to tell one slow message from a dead sink, and those after it nothing. What
	// is still running then gets lastWait. Any delivery that ends starts this afresh.
	firstWait  = 4 * time.Second
	secondWait = time.Second
	lastWait   = 500 * time.Millisecond
	// mostSilence is how long a stop or a flush waits in all, while nothing is delivered.
	mostSilence = firstWait + secondWait + lastWait
	// mostOverdue stops a sink that loses every other message from costing firstWait for each.
	mostOverdue = 5
)

// shortWaits bound an emitter's waits during a stop or a flush, so that a branch which never ends cannot hang a stop.
type shortWaits struct {
	callers int         // the stops and flushes under way
	misses  int         // the waits in vain since a delivery last ended
	overdue []*delivery // passed over, and still running
	ends    uint64
	// lostRows are those of the abandoned deliveries that have not ended since.
	lostRows int
}

// ShortenWaits cuts the job's waits for its chain short until restore is called. Call it for all the jobs
// of a chain before a stop or a flush, because one may be waiting for room in another.
func (j *Job) ShortenWaits() (restore func()) {
	j.Lock()
	defer j.Unlock()
	h := &j.emitter.shortWaits
	h.callers++
	j.emitter.resume()
	j.changed.Broadcast()
	return func() {
		j.Lock()
		defer j.Unlock()
		h.callers--
		if h.callers == 0 {
			h.misses = 0
		}
		j.changed.Broadcast()
	}
}

// givesUp is never true of an outbox that outlives a stop, which has no need to give anything up.
func (e *emitter) givesUp() bool { return e.shortWaits.callers > 0 && !e.keeps }

func (h *shortWaits) noteEnd(d *delivery) {
	h.misses = 0
	h.ends++
	if d.abandoned {
		h.lostRows -= d.rows()
	}
	if at := slices.Index(h.overdue, d); at >= 0 {
		h.overdue = slices.Delete(h.overdue, at, at+1)
	}
}

func (h *shortWaits) patience() time.Duration {
	switch {
	case h.misses > 1 || len(h.overdue) >= mostOverdue:
		return 0
	case h.misses == 1:
		return secondWait
	}
	return firstWait
}

// shortWait is the wait for one delivery.
type shortWait struct {
	until time.Time
	limit time.Duration
	ends  uint64
}

func (w *shortWait) deadline(h *shortWaits, givesUp bool) time.Time {
	if !givesUp {
		w.until = never
	} else if w.until.IsZero() || w.ends != h.ends {
		w.limit, w.ends = h.patience(), h.ends
		w.until = time.Now().Add(w.limit)
	}
	return w.until
}

func (e *emitter) passOver(d *delivery, waited time.Duration) {
	if waited > 0 {
		e.counters.Warnf("the branch has not ended for a message of %d rows; sending the next without waiting for it", d.rows())
	}
	e.shortWaits.misses++
	e.shortWaits.overdue = append(e.shortWaits.overdue, d)
}

// awaitOverdue waits for the deliveries that were passed over for as long as they keep ending, and abandons the rest.
func (e *emitter) awaitOverdue() {
	// Input may go on during a flush, and its deliveries must not prolong the wait.
	running := slices.Clone(e.shortWaits.overdue)
	someEnded := func() bool {
		before := len(running)
		running = slices.DeleteFunc(running, func(d *delivery) bool { return d.ended })
		return len(running) < before
	}
	for len(running) > 0 {
		limit := lastWait
		for _, unspent := range []time.Duration{firstWait, secondWait}[min(e.shortWaits.misses, 2):] {
			limit += unspent
		}
		if !e.waitUntil(time.Now().Add(limit), someEnded) {
			e.abandon(running)
			return
		}
	}
}

// abandon counts each delivery once, however many flushes waited for it.
func (e *emitter) abandon(running []*delivery) {
	given := make(map[*delivery]bool, len(running))
	for _, d := range running {
		given[d] = true
	}
	var rows, messages int
	e.shortWaits.overdue = slices.DeleteFunc(e.shortWaits.overdue, func(d *delivery) bool {
		if given[d] {
			d.abandoned = true
			rows += d.rows()
			messages += len(d.messages)
		}
		return given[d]
	})
	e.counters.Abandoned += int64(rows)
	e.shortWaits.lostRows += rows
	if messages > 0 {
		e.counters.Warnf("abandoned %d rows in %d messages whose branches have not ended; they may never be delivered", rows, messages)
	}
}
