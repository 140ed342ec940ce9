package stream

import (
	"errors"
	"fmt"
	"time"

	"github.com/weirsql/weir/internal/secret"
)

const (
	// fewTries is how often a letter is tried before its failure is put down to the letter itself.
	fewTries = 4
	// After a dead letter, the next bad ones get those tries with no pause for so long. Or else a steady share of them would outrun the pauses.
	badStreak = 10 * time.Second
	// mostDoublings of the delivery timeout let a slow sink through, and keep a dead one from piling up attempts.
	mostDoublings = 4
	// farthestProbe bounds the search, from the front, for a later letter that the node accepts.
	farthestProbe = 1024
	// A node that has lately refused some letters and accepted others is offered so many at each pause. Any other is offered one.
	mostProbes, latelyMixed = 64, time.Minute
)

// ErrNoAnswer is the failure of a node that has not answered within the timeout.
var ErrNoAnswer error = &NotNowError{errors.New("it has not answered within deliveryTimeout")}

// retrier is the one policy for sending a backlog's letters again.
//
//   - After a [NotNowError], the first letter is tried with backoff for as long as it takes.
//   - After a [SuspectError] too, but a later letter is tried in between. If the node accepts that one, the fault was the first letter's.
//   - A letter whose own fault it is becomes a dead letter after a few tries.
//   - A sink that takes batches gets those again as soon as it has accepted the first letter.
type retrier struct {
	running, trying bool
	// fault is the last failure of the first letter. refusals counts those that may be its own fault.
	fault    error
	refusals int
	timeouts int
	pauses   Backoff
	nextTry  time.Time
	// pass changes with each failure, and is mixed into the letters' runs.
	pass Run
	// probe counts the later letters that were tried, and provenBefore the number of the latest that was accepted.
	probe        int
	provenBefore int64
	lastDeadAt   time.Time
}

func (b *backlog) isAway() bool { return IsNotNow(b.fault) || isSuspect(b.fault) }

func (b *backlog) start() {
	if !b.running && b.length() > 0 && !b.paused && !b.closed {
		b.running = true
		go b.retryAll()
	}
}

func (b *backlog) retryAll() {
	b.Lock()
	defer b.Unlock()
	for b.length() > 0 && !b.closed {
		switch {
		case b.accepted[b.first]:
			b.advance()
		case b.paused:
			b.running = false
			return
		case !b.nextTry.IsZero() && !hasCome(b.nextTry):
			b.wait(b.nextTry)
		default:
			b.sendNext()
		}
	}
	b.running = false
}

// advance goes on to the next letter.
func (b *backlog) advance() {
	b.pop()
	b.forgetFailures()
}

// forgetFailures follows a change of the first letter.
func (b *backlog) forgetFailures() {
	b.fault, b.refusals, b.timeouts, b.nextTry, b.probe = nil, 0, 0, never, 0
	b.unburied = nil
	b.pauses.Reset()
}

func (b *backlog) retryFirst() {
	l, err := b.letterAt(0)
	if errors.Is(err, errVanished) {
		b.log.Warnf("the rest of the backlog of %q is lost: %v", b.to, err)
		b.renumber()
		b.resized()
		return
	}
	if err != nil {
		b.noteFailure(&NotNowError{fmt.Errorf("its backlog cannot be read: %w", err)})
		return
	}
	b.to, b.oldest = l.To, l.HeldAt
	number := b.first
	err = b.try(*l, number)
	if err == nil || b.closed || b.first != number {
		return
	}
	b.noteFailure(err)
	switch {
	case IsNotNow(err) || b.refusals < fewTries:
	case isSuspect(err) && number >= b.provenBefore:
		b.tryLater()
	default:
		b.giveUp(l, err)
	}
}

func (b *backlog) noteFailure(err error) {
	b.fault, b.pass = err, NewRun()
	b.log.Note(fmt.Sprintf("failures of %q, after which the message is sent again", b.to), 1, err)
	if errors.Is(err, ErrNoAnswer) {
		b.nextTry = never // it has had its wait
		b.timeouts++
		return
	}
	if IsNotNow(err) {
		b.provenBefore = 0
	} else {
		b.refusals++
	}
	b.pauses.Longest = longestPause
	b.nextTry = time.Now().Add(b.pauses.Next())
	if !IsNotNow(err) && b.refusals < fewTries && time.Since(b.lastDeadAt) < badStreak {
		b.nextTry = never
		b.pauses.Reset()
	}
}

// runOf returns the run in which a letter is sent now.
func (b *backlog) runOf(l *Letter) Run { return l.Position.Run ^ b.pass<<1 | 1 }

// try gives a letter to its node, and returns nil once that has taken it, by this attempt or an earlier one.
func (b *backlog) try(l Letter, number int64) error {
	var failure error // a late answer may set it after the return
	b.trying = true
	if b.fault != nil {
		b.repeated++
	}
	l.Position.Run = b.runOf(&l)
	chain, timeout := b.config.Chain, b.config.DeliveryTimeout<<min(max(b.timeouts-1, 0), mostDoublings)
	b.unlocked(func() {
		chain.Retry(&l, timeout, func(err error) {
			b.Lock()
			defer b.Unlock()
			if err == nil {
				b.markAccepted(number)
			}
			failure = err
			b.changed.Broadcast()
		})
	})
	b.waitUntil(never, func() bool { return failure != nil || b.accepted[number] || b.closed || number < b.first })
	b.trying = false
	b.changed.Broadcast()
	return failure
}

// tryLater offers the node later letters, to tell whether the node is away or only refuses the first.
func (b *backlog) tryLater() {
	probes, first := 1, b.first
	if time.Since(b.lastDeadAt) < latelyMixed {
		probes = min(mostProbes, 2*b.length())
	}
	for ; probes > 0 && b.length() > 1 && b.first == first && first >= b.provenBefore && !b.paused && !b.closed; probes-- {
		b.probe++
		// Those at the front take turns with the newest, which is another while input goes on.
		index := b.length() - 1
		if b.probe%2 == 1 {
			index = 1 + b.probe/2%min(index, farthestProbe)
		}
		b.offer(index)
	}
}

func (b *backlog) offer(index int) {
	number := b.first + int64(index)
	if b.accepted[number] {
		return
	}
	l, err := b.letterAt(index)
	if err != nil {
		return // it is reported when that letter is first
	}
	// It overtakes the others, so a later job must not take it for a sign that it has had them.
	l.Position = l.Position.Via(StepOf("overtaking"))
	b.pass = NewRun()
	if b.try(*l, number) == nil {
		b.provenBefore, b.nextTry = number, never
	}
}

// giveUp makes the first letter a dead one. If there is no room for that, the letter stays and is tried again.
func (b *backlog) giveUp(l *Letter, cause error) {
	dead := *l
	dead.Error = secret.Hide(cause.Error())
	if err := b.bury(&dead); err != nil {
		b.unburied = fmt.Errorf("there is no room for another dead letter, so its branch waits until some are sent again or dropped: %w", err)
		return
	}
	b.log.Note(fmt.Sprintf("messages that %q refuses, which are kept as dead letters", b.to), 1, cause)
	b.lastDeadAt = time.Now()
	b.advance()
}
