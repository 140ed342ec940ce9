package streamdecode

import (
	"crypto/rand"
	"errors"
	"fmt"
	"time"

	"github.com/weirsql/weir/internal/stream"
)

const (
	// resumeWait comes before the intervals that an earlier run or a flush has left go out. The chains that they pass can load meanwhile.
	resumeWait = time.Second
	// mostDue bounds the intervals that flushes can leave during an outage.
	mostDue = 3
)

var errBacklogged = &stream.NotNowError{Err: errors.New("the messages of earlier intervals are not being delivered")}

// resume follows a load of the chain. It opens only a folder that exists.
func (l *limiter) resume() {
	l.mu.Lock()
	defer l.mu.Unlock()
	if !l.isOpened && l.folder().path != "" && l.folder().exists() {
		_ = l.open() // which logs its error, and is tried again for the first message
	}
}

// open needs the lock, and comes before anything is kept. An interval that a crash has cut short ends here.
func (l *limiter) open() error {
	if l.isOpened {
		return nil
	}
	file, stored, err := openKeptFile(l.folder(), l.ledger)
	if err != nil {
		return l.outage("read", err)
	}
	l.file, l.holdings, l.isOpened = file, stored, true
	if len(l.shelf.bySlot) > 0 {
		l.makeDue(true)
	}
	l.retryLater()
	return nil
}

func (l *limiter) outage(verb string, err error) error {
	err = fmt.Errorf("the kept messages cannot be %s: %w", verb, err)
	l.note("failures of storage", 1, err)
	return &stream.NotNowError{Err: err}
}

// record needs the lock. It makes a change whether or not that can be written now.
func (l *limiter) record(c *change) {
	if err := l.file.append(c, &l.holdings); err != nil {
		l.file.isBehind = true
		_ = l.outage("saved", err)
	}
	l.apply(c)
}

// close follows the last flush. What is still due stays in the file, and a straggler is kept in memory.
func (l *limiter) close() {
	l.turn <- struct{}{}
	defer func() { <-l.turn }()
	l.mu.Lock()
	defer l.mu.Unlock()
	l.isOpened = true
	if l.file == nil {
		return
	}
	if err := l.file.close(&l.holdings); err != nil {
		_ = l.outage("saved", err)
	}
	l.file, l.holdings, l.isStalled = nil, holdings{}, false
}

// These stand for an interval's number: whichever is open, and none.
const byFlush, byRetry = -1, -2

func (l *limiter) flush() {
	l.outlet.flushes.Add(1)
	defer l.outlet.flushes.Add(-1)
	l.release(byFlush)
}

// release sends what an interval has kept, after all that earlier ones did.
// Once a flush has met an outage, later ones only store their intervals, so that a stop does not wait for each.
func (l *limiter) release(interval int) {
	l.turn <- struct{}{}
	defer func() { <-l.turn }()
	l.mu.Lock()
	defer l.mu.Unlock()
	l.endInterval(interval)
	if l.isStalled && (interval == byFlush || l.stopped.Load()) {
		return
	}
	l.isStalled = false
	for len(l.due) > 0 {
		if !l.sendFirstDue() {
			l.isStalled = true
			l.retryLater()
			return
		}
		l.record(&change{kind: finished})
	}
}

// sendFirstDue needs the lock, and lets go of it meanwhile. It reports false if an outage has left some of the messages in the file.
func (l *limiter) sendFirstDue() bool {
	first, isStored := *l.due[0], l.file != nil
	l.mu.Unlock()
	defer l.mu.Lock()
	return l.outlet.sendInOrder(l.messages(&first), isStored, func(at stream.Position) {
		l.mu.Lock()
		defer l.mu.Unlock()
		l.record(&change{kind: progressed, sent: int(at.Offset.Minor)})
	})
}

func (l *limiter) retryLater() {
	if len(l.due) > 0 && !l.stopped.Load() {
		time.AfterFunc(resumeWait, func() {
			l.place.SeePool()
			l.release(byRetry)
		})
	}
}

func (l *limiter) endInterval(interval int) {
	if l.timer == nil || interval != byFlush && interval != l.ended {
		return
	}
	l.timer.Stop()
	l.timer = nil
	l.count(stageRateLimit, tally{held: -len(l.shelf.bySlot), out: len(l.shelf.bySlot)})
	l.makeDue(interval == byFlush)
}

func (l *limiter) makeDue(flushed bool) {
	if l.origin == 0 {
		l.origin = stream.OriginOf(rand.Text())
	}
	l.ended++
	l.record(&change{kind: ended, at: stream.Position{Origin: l.origin, Offset: stream.Offset{Major: uint64(l.ended)}}, flushed: flushed})
}
