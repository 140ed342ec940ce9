package stream

import (
	"fmt"
	"time"
)

// MostBatchBytes ends a sink's batch before it has its rows.
const MostBatchBytes = 1 << 20

// Batching is how a sink takes several messages at once. The zero value is that of a node which takes one at a time.
type Batching struct {
	// Rows ends a batch with the message that brings it to so many.
	Rows int
	// CountsMessages takes each message for one row.
	CountsMessages bool
	// Linger is how long a message may wait for its batch to fill. If it is set, every
	// message goes through the backlog, so that its sender can go on and bring the next.
	Linger time.Duration
	// Repeatable asks that a batch which is sent again has the same messages, even after a restart.
	Repeatable bool
}

// batcher is what a backlog remembers from one batch to the next.
type batcher struct {
	// mostLetters halves with each batch that fails and doubles with each that succeeds,
	// so a sink that cannot finish a whole one within its timeout still gets on. 0 is no limit.
	mostLetters int
	// The letters before the number singlyBefore go one at a time, since one of them may be at fault.
	singlyBefore int64
}

// sendNext makes one attempt: with a batch if the node takes those and all is well, and otherwise with the first letter alone.
func (b *backlog) sendNext() {
	first, err := b.letterAt(0)
	if err != nil || len(first.Callers) > 0 || b.first < b.singlyBefore {
		b.retryFirst()
		return
	}
	b.to, b.oldest = first.To, first.HeldAt
	var batching Batching
	config, number := b.config, b.first
	b.unlocked(func() { batching = config.Chain.Batching(first.To) })
	interrupted := func() bool {
		return b.closed || b.paused || b.config != config || b.first != number || b.accepted[number]
	}
	if batching.Linger > 0 && b.fault == nil {
		waited := max(time.Since(first.HeldAt), 0) // the clock may have been set back
		b.waitUntil(time.Now().Add(batching.Linger-waited), func() bool { return interrupted() || b.isDue(batching) })
	}
	if interrupted() {
		return
	}
	var batch []*Letter
	var sizes []int64
	if batching.Rows > 0 && (b.fault == nil || batching.Repeatable) {
		batch, sizes = b.nextBatch(batching)
	}
	if len(batch) == 0 {
		b.retryFirst()
		return
	}
	b.tryBatch(batch, sizes, batching)
}

// isDue reports whether a batch is full, or someone waits for it: a sender that has no room, a flush or a stop.
func (b *backlog) isDue(batching Batching) bool {
	rows := b.stored.rows
	if batching.CountsMessages {
		rows = b.stored.count()
	}
	return rows >= batching.Rows || b.stored.bytes >= MostBatchBytes || len(b.waiting) > 0 || b.flushes > 0
}

// nextBatch returns the first of the stored letters, and the size of each.
// It stops at one that cannot be read, which is reported when that one is first.
func (b *backlog) nextBatch(batching Batching) (batch []*Letter, sizes []int64) {
	rows, bytes := 0, 0
	b.stored.each(func(l *Letter, size int64) bool {
		if len(l.Callers) > 0 || b.accepted[b.first+int64(len(batch))] || batching.Repeatable && l.startsBatch && len(batch) > 0 {
			return false
		}
		l.Position.Run = b.runOf(l)
		batch, sizes = append(batch, l), append(sizes, size)
		rows += l.rows()
		if batching.CountsMessages {
			rows = len(batch)
		}
		bytes += len(l.Data)
		return rows < batching.Rows && bytes < MostBatchBytes && (batching.Repeatable || len(batch) != b.mostLetters)
	})
	if batching.Repeatable && len(batch) == b.stored.count() {
		b.stored.endsBatch = true
	}
	return batch, sizes
}

func (b *backlog) tryBatch(batch []*Letter, sizes []int64, batching Batching) {
	if b.fault != nil {
		b.repeated += int64(len(batch))
	}
	var taken int
	var err error
	chain, number := b.config.Chain, b.first
	b.trying = true
	b.unlocked(func() { taken, err = chain.RetryBatch(batch) })
	b.trying = false
	b.changed.Broadcast()
	if b.closed || b.first != number {
		b.pass = NewRun() // the letters stay, and the node may have some of them
		return
	}
	if taken > 0 {
		b.popBatch(batch[:taken], sizes[:taken])
		b.forgetFailures()
	}
	if err != nil {
		b.noteBatchFailure(err, len(batch)-taken, batching)
	} else if taken == b.mostLetters {
		b.mostLetters *= 2
	}
}

// noteBatchFailure takes the number of letters that the node has not taken.
func (b *backlog) noteBatchFailure(err error, failed int, batching Batching) {
	if IsNotNow(err) || batching.Repeatable && b.refusals < fewTries-1 {
		b.noteFailure(err)
		b.mostLetters = max(failed/2, 1)
		return
	}
	b.log.Note(fmt.Sprintf("batches that %q has failed, whose messages are sent again one at a time", b.to), 1, err)
	b.singlyBefore, b.refusals, b.pass = b.first+int64(failed), 0, NewRun()
}
