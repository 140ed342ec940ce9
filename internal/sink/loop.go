package sink

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"sync"
	"time"

	"github.com/weirsql/weir/engine"
	"github.com/weirsql/weir/internal/stream"
)

// mostKeptRows bounds the memory that one batch leaves to the next.
const mostKeptRows = 4096

// loop gives a Writer one batch at a time.
type loop struct {
	writer  Writer
	changes changeReader
	// shaper is nil if rows are written as they come.
	shaper *Shaper
	// batchSize counts rows, or messages if countsMessages is set.
	batchSize      int
	countsMessages bool
	timeout        time.Duration
	mostDoublings  int
	// step is the sink's own on a message's way. It keeps apart the receipts of two sinks that write to one place.
	step stream.Step

	turn      sync.Mutex
	receipts  receipts
	batch     Batch
	messages  []Message
	usualRows engine.Recognizer
	// buried counts the rows of each message that became dead letters in an attempt which has not succeeded.
	buried map[Digest]int
	// doublings of the timeout follow attempts that ran out of time.
	doublings int
	closed    bool
}

// request is messages to write.
type request struct {
	messages []stream.Message
	// via is the step from their positions to the node, or 0 if they have made it.
	via stream.Step
	// serial is the one before the first message's, if they have serials.
	serial Serial
	bury   burier
	// write, if set, takes the place of the Writer's.
	write func(context.Context, *Batch) error
}

// message returns the one at an index, for the sink with this step.
func (r *request) message(index int, sink stream.Step) Message {
	m := Message{Message: &r.messages[index], Arrival: r.messages[index].Position, index: index, sink: sink}
	if r.via != 0 {
		m.Arrival = m.Arrival.Via(r.via)
	}
	m.at = m.Arrival.Via(sink)
	m.Serial = Serial{r.serial.Series, r.serial.Number + int64(index) + 1}
	return m
}

// refused is the rows of one message that will never be written.
type refused struct {
	// message has only those rows.
	message stream.Message
	// index is the message's place in its batch.
	index  int
	rows   int
	cause  error
	digest Digest
}

// outcome is what became of the messages that were written.
type outcome struct {
	// taken counts them, from the first.
	taken int
	rows  rowCounts
	// unkept are the refused rows that are no dead letters.
	unkept []refused
	// isPartial is set if a row was refused. For a batch of one message, written then has its other rows, if there are any.
	isPartial bool
	written   []byte
	// reply and changesOf are the first message's.
	reply     any
	changesOf *stream.LiveTable
}

// burier makes a dead letter, and reports false if there is no place for those.
type burier func(*refused) (bool, error)

// write writes the first of the messages, at least one unless it fails.
func (l *loop) write(ctx context.Context, r *request) (done outcome, err error) {
	l.turn.Lock()
	defer l.turn.Unlock()
	ctx, cancel := context.WithTimeout(ctx, l.timeout<<l.doublings)
	defer cancel()
	written := false
	defer func() { l.finish(written) }() // also after a panic

	done.taken, err = l.gather(ctx, r)
	if err == nil && len(l.batch.Rows) > 0 {
		bury := r.bury
		l.batch.keep = func() (err error) {
			done.unkept, err = l.keepRefused(bury)
			return err
		}
		write := l.writer.Write
		if r.write != nil {
			write = r.write
		}
		err = l.writeShaped(ctx, write)
		if err == nil {
			err = l.batch.keep()
		}
	}
	written = err == nil
	if written {
		l.doublings = 0
	} else {
		done.taken = l.cutToWritten()
	}
	if errors.Is(err, context.DeadlineExceeded) || errors.Is(err, os.ErrDeadlineExceeded) {
		l.doublings = min(l.doublings+1, l.mostDoublings)
	}
	if done.taken > 0 {
		l.settle(&done)
	} else {
		done = outcome{}
	}
	if err != nil && !errors.As(err, new(*stream.SuspectError)) && !stream.IsNotNow(err) {
		err = &stream.NotNowError{Err: err}
	}
	return done, err
}

func (l *loop) writeShaped(ctx context.Context, write func(context.Context, *Batch) error) error {
	if l.shaper == nil {
		return write(ctx, &l.batch)
	}
	defer l.shaper.Release()
	shaped := l.shaper.Apply(&l.batch)
	shaped.keep = func() error {
		l.shaper.PassRefusalsBack()
		return l.batch.keep()
	}
	err := write(ctx, shaped)
	l.shaper.PassRefusalsBack()
	l.batch.written = shaped.written
	return err
}

// cutToWritten leaves in a batch that has failed only the messages which were written all the same, and returns their number.
func (l *loop) cutToWritten() int {
	b := &l.batch
	if b.written == 0 {
		return 0
	}
	b.Rows = slices.DeleteFunc(b.Rows, func(row Row) bool { return row.Message.index >= b.written })
	if b.keep() != nil {
		return 0
	}
	return b.written
}

func (l *loop) gather(ctx context.Context, r *request) (taken int, _ error) {
	messages := r.messages
	// Rows point into messages, which therefore must not move.
	if most := min(len(messages), l.batchSize); cap(l.messages) < most {
		l.messages = make([]Message, 0, most)
	}
	for size := 0; taken < min(len(messages), l.batchSize) && (l.countsMessages || len(l.batch.Rows) < l.batchSize) && size < stream.MostBatchBytes; taken++ {
		l.messages = append(l.messages, r.message(taken, l.step))
		m := &l.messages[taken]
		rows := len(l.batch.Rows)
		l.batch.add(m, &l.usualRows)
		m.rows = len(l.batch.Rows) - rows
		if m.rows == 0 {
			continue
		}
		isNew, err := l.receipts.admit(ctx, &m.at, &l.batch)
		if err != nil {
			return 0, err
		}
		if !isNew {
			m.IsRepeat = true
			l.batch.Rows = slices.Delete(l.batch.Rows, rows, len(l.batch.Rows))
		}
		l.changes.read(m, l.batch.Rows[rows:])
		size += len(m.Data)
	}
	return taken, nil
}

func (l *loop) finish(written bool) {
	clear(l.messages)
	clear(l.batch.Rows)
	l.messages, l.batch = l.messages[:0], Batch{Rows: l.batch.Rows[:0], Receipts: l.batch.Receipts[:0]}
	if cap(l.batch.Rows) > mostKeptRows {
		l.batch.Rows = nil
	}
	l.receipts.trim()
	if !written || l.closed {
		l.receipts.forget()
	}
	if l.closed {
		l.writer.Close()
	}
}

func (l *loop) keepRefused(bury burier) (unkept []refused, _ error) {
	var buried []refused
	defer func() { // afterwards, since two messages of a batch may be alike
		for _, r := range buried {
			l.buried[r.digest] = r.rows
		}
	}()
	for _, r := range refusedOf(l.batch.Rows) {
		if l.buried[r.digest] == r.rows {
			continue
		}
		isKept, err := bury(&r)
		if err != nil {
			return nil, fmt.Errorf("a row was refused, and cannot be kept as a dead letter: %w", err)
		}
		if isKept {
			buried = append(buried, r)
		} else {
			unkept = append(unkept, r)
		}
	}
	return unkept, nil
}

// settle follows a batch that was written.
func (l *loop) settle(done *outcome) {
	for _, r := range refusedOf(l.batch.Rows) {
		delete(l.buried, r.digest)
		done.isPartial = true
		done.rows.refused += r.rows
	}
	for i := range done.taken {
		if m := &l.messages[i]; m.IsRepeat {
			done.rows.repeats += m.rows
		} else {
			done.rows.written += m.rows
		}
	}
	done.rows.written -= done.rows.refused
	done.reply, done.changesOf = l.messages[0].Reply, l.messages[0].ChangesOf
	if !done.isPartial || done.taken > 1 {
		return
	}
	for row := range l.batch.Accepted {
		done.written = append(append(done.written, ','), row.original...)
	}
	if done.written != nil {
		done.written[0] = '['
		done.written = append(done.written, ']')
	}
}

// refusedOf returns, for each message that has any, its refused rows and the first one's cause.
func refusedOf(rows []Row) (all []refused) {
	var last *Message
	for i := range rows {
		row := &rows[i]
		if row.Refusal == nil {
			continue
		}
		if row.Message != last {
			last = row.Message
			all = append(all, refused{message: *last.Message, index: last.index, cause: row.Refusal, digest: last.Digest()})
			all[len(all)-1].message.Data = nil
		}
		r := &all[len(all)-1]
		r.rows++
		data := r.message.Data
		switch r.rows {
		case last.rows:
			r.message.Data = last.Data
		case 1:
			r.message.Data = fmt.Appendf(data, "[%s]", row.original)
		default:
			r.message.Data = fmt.Appendf(data[:len(data)-1], ",%s]", row.original)
		}
		r.message.Rows = r.rows
	}
	return all
}

// close waits for the batch under way. Each later one opens the Writer, and closes it again.
func (l *loop) close() {
	l.turn.Lock()
	defer l.turn.Unlock()
	l.closed = true
	l.finish(false)
}
