package stream

import (
	"context"
	"time"

	"github.com/weirsql/weir/engine"
)

const (
	// tapTick is how often an open tap gets more room, and its watchers look for events.
	tapTick = 100 * time.Millisecond
	// tapIdleness is how long a tap stays open after the last call of Watch.
	tapIdleness = 10 * time.Second
)

// FromNow asks [Job.Watch] for the events that are yet to come.
const FromNow = -1

// Tapped is what a tap has seen since some event.
type Tapped struct {
	Events []Event
	// Next is what to ask for next time, and Dropped how many events up to there have been left out.
	Next, Dropped int64
}

// watchers is what a job knows of those who watch its tap. It needs the job's lock.
type watchers struct {
	// alarm ticks while the tap is open.
	alarm   alarm
	askedAt time.Time
	// closedAfter is the job's count of events when the tap last closed, if hasClosed is set.
	closedAfter int64
	hasClosed   bool
}

// Watch opens the job's tap, or keeps it open, and returns the events since the answer whose Next was after.
// While there are none, it waits until ctx ends. Any number of watchers can share the tap, each at its own pace.
func (j *Job) Watch(ctx context.Context, after int64) Tapped {
	tap := &j.counters.tap
	last := j.openTap()
	if after < 0 || after > last { // the latter is from an earlier job
		after = last
	}
	ticker := time.NewTicker(tapTick)
	defer ticker.Stop()
	for {
		tapped := tap.since(after)
		if len(tapped.Events) > 0 || ctx.Err() != nil {
			return tapped
		}
		select {
		case <-ticker.C:
		case <-ctx.Done():
		}
	}
}

// openTap returns the number of the last event so far.
func (j *Job) openTap() int64 {
	j.Lock()
	defer j.Unlock()
	tap := &j.counters.tap
	j.watchers.askedAt = time.Now()
	if !tap.isOpen.Load() {
		var missed int64
		if j.watchers.hasClosed {
			missed = max(j.countEvents()-j.watchers.closedAfter, 0)
		}
		tap.open(missed)
		j.watchers.alarm.ringWithin(tapTick)
	}
	return tap.last.Load()
}

// tendTap gives the tap more room, or closes it if it has been forgotten.
func (j *Job) tendTap() {
	if time.Since(j.watchers.askedAt) < tapIdleness {
		j.counters.tap.refill(tapRefill)
		j.watchers.alarm.ringWithin(tapTick)
		return
	}
	j.counters.tap.close()
	j.watchers.closedAfter = j.countEvents()
	j.watchers.hasClosed = true
}

// countEvents returns how many a tap would have had, by the job's counters.
func (j *Job) countEvents() int64 {
	var running engine.Stats
	if j.machine != nil {
		running = j.machine.pipeline.Stats()
	}
	total := j.counters.total(running)
	events := total.In + total.Out + total.RejectedResults
	for _, rows := range total.Rejected {
		events += rows
	}
	return events
}
