package stream

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/weirsql/weir/engine"
)

// lossDelay is how long after a message its evictions are logged.
const lossDelay = time.Second

// losses logs what a query gave up without rejecting a row. It looks by an alarm,
// because the counts cost too much to read for each message, and time alone can evict.
type losses struct {
	counters *counters
	doubts   *doubts
	alarm    alarm
	soon     bool
	// What has been logged: the joins of the running pipeline, and the rest of the node's whole life.
	joins               []engine.JoinStats
	guards              map[engine.Guard]int64
	invalid, unfinished int64
}

func (l *losses) lookSoon() {
	if !l.soon {
		l.soon = true
		l.alarm.ringWithin(lossDelay)
	}
}

// wake looks again later for as long as there is state that could be lost.
func (l *losses) wake(running engine.Stats) {
	l.soon = false
	l.look(running)
	if running.Keys > 0 {
		l.alarm.ringWithin(LogInterval)
	}
}

func (l *losses) look(running engine.Stats) {
	if l.joins == nil {
		l.joins = make([]engine.JoinStats, len(running.Joins))
	}
	for i, join := range running.Joins {
		l.noteSide("left", join, i, join.Left, l.joins[i].Left)
		l.noteSide("right", join, i, join.Right, l.joins[i].Right)
	}
	total := l.counters.total(running)
	l.doubts.report(&l.counters.Log, running, total.InvalidValues)
	guards := total.Guards
	for _, guard := range slices.Sorted(maps.Keys(guards)) {
		if more := guards[guard] - l.guards[guard]; more > 0 {
			counted, advice := guard.Describe()
			l.counters.Note(counted, int(more), errors.New(advice))
		}
	}
	l.joins, l.guards = running.Joins, guards
}

func (l *losses) noteSide(which string, join engine.JoinStats, stage int, side, seen engine.JoinSide) {
	if evicted := side.Evicted - seen.Evicted; evicted > 0 {
		l.counters.Note(fmt.Sprintf("rows evicted from the %s side of %s (stage %d)", which, join.Name, stage+1), int(evicted),
			fmt.Errorf("it holds %d keys and %d rows; raise the limit that it reached, or shorten the join's span", side.Keys, side.Rows))
	}
}

// sumUp adds, at a flush, what is too common to log as it happens.
func (l *losses) sumUp(running engine.Stats) {
	l.look(running)
	total := l.counters.total(running)
	if more := total.unfinished - l.unfinished; more > 0 {
		l.counters.Warnf("%d rows were in counting or global windows that never fired", more)
	}
	if more := total.invalid - l.invalid; more > 0 {
		l.counters.Warnf("%d values were of the wrong type or divided by zero, and gave NULL or were skipped", more)
	}
	l.invalid, l.unfinished = total.invalid, total.unfinished
}
