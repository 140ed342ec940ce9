package stream

import (
	"cmp"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/weirsql/weir/components/metrics"
	"github.com/weirsql/weir/engine"
)

const (
	// Rejections go on until there has been none for rejectionsLast, and matter from fewestRejections rows.
	rejectionsLast   = 30 * time.Second
	fewestRejections = 10
	// leastFutility is how long a job must have rejected every message, for any reason, before that is a fault.
	leastFutility = 10 * time.Second
)

// rejectionWatch tells rejections that go on from the odd bad row. It is safe for concurrent use.
type rejectionWatch struct {
	mu sync.Mutex
	// forRoom are those for want of memory, and unbroken those of any kind since a message was last taken.
	forRoom, unbroken rejectionStreak
	tookOne           atomic.Bool
}

type rejectionStreak struct {
	since, last time.Time
	rows        int
	latest      engine.Rejection
}

func (s *rejectionStreak) add(r engine.Rejection, rows int, now time.Time) {
	if now.Sub(s.last) > rejectionsLast {
		*s = rejectionStreak{since: now}
	}
	s.last, s.latest = now, engine.Rejection{Reason: r.Reason, Err: r.Err}
	s.rows += rows
}

func (s *rejectionStreak) goesOn() bool {
	return s.rows >= fewestRejections && time.Since(s.last) <= rejectionsLast
}

func (w *rejectionWatch) note(r engine.Rejection, rows int) {
	w.mu.Lock()
	defer w.mu.Unlock()
	now := time.Now()
	if w.tookOne.Swap(false) {
		w.unbroken = rejectionStreak{}
	}
	w.unbroken.add(r, rows, now)
	if r.Reason == engine.ReasonStateFull {
		w.forRoom.add(r, rows, now)
	}
}

func (w *rejectionWatch) noteTaken() {
	if !w.tookOne.Load() {
		w.tookOne.Store(true)
	}
}

func (w *rejectionWatch) fault() error {
	w.mu.Lock()
	defer w.mu.Unlock()
	switch {
	case w.forRoom.goesOn():
		return fmt.Errorf("it has rejected %d rows as %w", w.forRoom.rows, w.forRoom.latest)
	case w.unbroken.goesOn() && !w.tookOne.Load() && w.unbroken.last.Sub(w.unbroken.since) >= leastFutility:
		return fmt.Errorf("it rejects every row, the latest as %w", w.unbroken.latest)
	}
	return nil
}

// Metrics returns the job's figures. It never waits for a sink.
func (j *Job) Metrics() metrics.Node {
	figures := j.ownMetrics()
	j.Backlogs.addTo(&figures)
	j.addClusterTo(&figures)
	return figures
}

// Rows returns a part of the query's current rows, as [engine.Pipeline.Rows] does. It never waits for a sink.
func (j *Job) Rows(request engine.RowsRequest) (engine.Page, error) {
	j.Lock()
	defer j.Unlock()
	if j.machine == nil {
		return engine.Page{}, errors.New("the node's state is not open")
	}
	if j.cluster.describe != nil {
		return engine.Page{}, errRowsClustered
	}
	return j.machine.pipeline.Rows(request)
}

func (j *Job) ownMetrics() metrics.Node {
	j.Lock()
	defer j.Unlock()
	if j.machine == nil {
		return j.counters.total(engine.Stats{}).Node
	}
	running := j.machine.pipeline.Stats()
	figures := j.counters.total(running).Node
	figures.MissingFields = j.doubts.missingFields(running)
	figures.QueueDepth = j.machine.outbox.rows
	if watermark, ok := j.machine.pipeline.Watermark(); ok {
		figures.WatermarkLag, figures.HasWatermark = time.Unix(0, j.clock.read().wall).Sub(watermark), true
	}
	if j.store.keeps() {
		figures.CheckpointAge, figures.Durable = time.Since(j.store.savedAt), true
	}
	if j.running.Query.Stateful() {
		figures.StateLimit = j.limits().MaxStateBytes
		figures.StateReserved = j.machine.pipeline.ReservedBytes()
	}
	figures.Fault = cmp.Or(j.store.trouble(), j.emitter.trouble(), j.counters.rejections.fault())
	return figures
}
