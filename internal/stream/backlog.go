package stream

import (
	"fmt"
	"slices"
	"time"
)

// backlog is the letters for one node, in order. They are numbered as they come, for this run only.
// Its methods need the lock of the Backlogs.
type backlog struct {
	*Backlogs
	stored *letters
	// waiting are the letters after those, whose senders wait for room.
	waiting []*waiter
	// first is the number of the first letter, and oldest when that was held.
	first  int64
	oldest time.Time
	// accepted has the numbers of later letters that the node has already taken.
	accepted map[int64]bool
	// to is the node, once a letter has been seen.
	to Address
	// blocked says why senders wait for room, and unburied why a dead letter does.
	blocked, unburied error
	retrier
	batcher
}

type waiter struct {
	letter *Letter
	number int64
	// done is set once the letter is stored, delivered or dead.
	done bool
}

func (b *backlog) length() int { return b.stored.count() + len(b.waiting) }

func (b *backlog) rows() int {
	rows := b.stored.rows
	for _, w := range b.waiting {
		rows += w.letter.rows()
	}
	return rows
}

// join lines a letter up. A failure of the first letter counts as its first try.
func (b *backlog) join(l *Letter, failure error) *waiter {
	if b.length() == 0 {
		b.to, b.oldest = l.To, l.HeldAt
		if failure != nil {
			b.noteFailure(failure)
		}
	}
	w := &waiter{letter: l, number: b.first + int64(b.length())}
	b.waiting = append(b.waiting, w)
	b.resized()
	b.start()
	return w
}

// store moves a waiting letter to the queue if it is next and there is room, and reports whether it did.
func (b *backlog) store(w *waiter) bool {
	if b.closed || b.waiting[0] != w {
		return false
	}
	if err := b.push(b.stored, w.letter, b.storedBytes(), b.config.MaxBacklogBytes); err != nil {
		b.blocked = fmt.Errorf("its backlog is full, so input waits: %w", err)
		return false
	}
	b.blocked = nil
	b.leave(w)
	return true
}

func (b *backlog) leave(w *waiter) {
	w.done = true
	b.waiting = slices.DeleteFunc(b.waiting, func(other *waiter) bool { return other == w })
	b.resized()
}

// letterAt returns the letter at an index, from 0 for the first. It stays valid without the lock.
func (b *backlog) letterAt(index int) (*Letter, error) {
	switch stored := b.stored.count(); {
	case index >= stored:
		return decodeLetter(b.waiting[index-stored].letter.encode(nil))
	case index == 0:
		return b.stored.first()
	}
	return b.stored.at(index)
}

// pop removes the first letter.
func (b *backlog) pop() {
	if b.stored.count() == 0 {
		b.blocked = nil
		b.leave(b.waiting[0])
	} else if _, err := b.stored.first(); err == nil {
		if err := b.stored.pop(); err != nil {
			b.log.Note("messages that may be sent again after a restart", 1, err)
		}
	}
	b.popped(1)
}

// popBatch removes the first stored letters together, so that a crash leaves all of them or none.
func (b *backlog) popBatch(batch []*Letter, sizes []int64) {
	if err := b.stored.popBatch(batch, sizes); err != nil {
		b.log.Note("messages that may be sent again after a restart", len(batch), err)
	}
	b.popped(len(batch))
}

func (b *backlog) popped(count int) {
	for range count {
		delete(b.accepted, b.first)
		b.first++
	}
	b.progress++
	b.gaveUp = false
	b.resized()
}

// accept notes that the node has taken the letter with a number.
func (b *backlog) accept(number int64) {
	b.Lock()
	defer b.Unlock()
	b.markAccepted(number)
}

func (b *backlog) markAccepted(number int64) {
	if number < b.first {
		return
	}
	if b.accepted == nil {
		b.accepted = map[int64]bool{}
	}
	b.accepted[number] = true
	b.changed.Broadcast()
}

// renumber follows a change in the stored letters that was not a pop. What was known about earlier numbers no longer applies.
func (b *backlog) renumber() {
	const gap = 1 << 32
	b.first += gap
	clear(b.accepted)
	for i, w := range b.waiting {
		w.number = b.first + int64(b.stored.count()+i)
	}
}

func (b *backlog) describe() error {
	err := fmt.Errorf("%d rows wait for the sink %q", b.rows(), b.to)
	if b.fault != nil {
		err = fmt.Errorf("%w: %w", err, b.fault)
	}
	for _, wait := range []error{b.unburied, b.blocked} {
		if wait != nil {
			err = fmt.Errorf("%w; %w", err, wait)
		}
	}
	return err
}
