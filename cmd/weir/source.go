package main

import (
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/weirsql/weir/engine"
	"github.com/weirsql/weir/internal/prepare"
	"github.com/weirsql/weir/internal/rowfile"
)

// source is an input whose rows are read ahead, on a goroutine of its own, and prepared on others.
// Everything reaches the goroutine of the query in the order of the file: rows, notes and the end.
type source struct {
	stream string // empty unless it was given with --input
	in     *input
	rows   *rowfile.Reader
	// endsAtSignal lets a merge of pipes use up the rows that it has read from the others.
	endsAtSignal bool
	watcher      silenceWatcher
	stderr       io.Writer

	pool *prepare.Pool
	// A fixed number of chunks go round, which bounds the memory.
	filled, empty chan *chunk
	// These belong to the goroutine that reads. isSlow is set while a pipe gives little at a time.
	filling *chunk
	isSlow  bool

	// current is the chunk at hand. Its rows from start to end are the ones last read, and fault is set if that is one which is no row.
	current    *chunk
	start, end int
	fault      error
	// In a merge, time is that of the row last read.
	time  time.Time
	dated bool
}

// chunk is rows, with all else that their reading has brought.
type chunk struct {
	rowfile.Chunk
	task prepare.Task
	// faults and notes are those that have yet to be handed over.
	faults []rowfile.Fault
	notes  []pendingNote
	// err is what ended the input after these rows, or nil.
	err error
	// endsInWait is set if a pipe was read next.
	endsInWait bool
}

// pendingNote is printed before the row at its index.
type pendingNote struct {
	index int
	text  string
}

// silenceWatcher works while a pipe is silent. It is called on the goroutine of the query, so it needs no lock.
type silenceWatcher interface {
	// waiting is called before a wait, and resumed after it.
	waiting() error
	resumed()
	// alarm fires when wake should be called, if the wait lasts that long.
	alarm() <-chan time.Time
	wake() error
}

// open starts reading. Call close afterwards.
func (s *source) open(options rowfile.Options, pool *prepare.Pool) {
	options.Name = s.in.name
	options.Note = func(text string) { s.filling.notes = append(s.filling.notes, pendingNote{len(s.filling.Rows), text}) }
	s.rows, s.pool = rowfile.NewReader(eagerReader{s}, options), pool
	s.filled, s.empty = make(chan *chunk, pool.Ahead()), make(chan *chunk, pool.Ahead())
	for range pool.Ahead() {
		s.empty <- &chunk{Chunk: rowfile.Chunk{Stream: s.stream}}
	}
	go s.readAhead()
}

// close returns once nothing more is read or prepared.
func (s *source) close() {
	s.in.interrupt()
	s.release()
	for c := range s.filled {
		s.pool.Await(&c.task)
		s.empty <- c
	}
}

func (s *source) readAhead() {
	defer close(s.filled)
	s.takeEmpty()
	for {
		if s.filling.IsFull() {
			s.handOver(false)
		}
		if s.rows.AddAtHand(&s.filling.Chunk) {
			continue
		}
		row, err := s.rows.Next()
		if err != nil {
			s.filling.err = err
			s.send()
			return
		}
		s.filling.Add(row)
	}
}

func (s *source) send() {
	c := s.filling
	c.faults = c.Faults
	s.pool.Submit(&c.task, c.Rows)
	s.filled <- c
}

// handOver sends the chunk, and starts another. Reading does not go ahead of a large row, so that memory holds only one.
func (s *source) handOver(isInStep bool) {
	isInStep = isInStep || s.filling.IsLarge()
	s.send()
	if isInStep {
		s.awaitAllEmpty()
	}
	s.takeEmpty()
}

// awaitAllEmpty returns once the query has had all that was read.
func (s *source) awaitAllEmpty() {
	all := make([]*chunk, cap(s.empty))
	for i := range all {
		all[i] = <-s.empty
		if all[i].IsLarge() {
			all[i] = &chunk{Chunk: rowfile.Chunk{Stream: s.stream}}
		}
	}
	for _, c := range all {
		s.empty <- c
	}
}

func (s *source) takeEmpty() {
	s.filling = <-s.empty
	s.filling.Reset()
	s.filling.notes, s.filling.endsInWait = nil, false
}

// eagerReader hands over all that has been read before it waits for a pipe, so that a slow one is answered at once.
type eagerReader struct{ *source }

func (r eagerReader) Read(p []byte) (int, error) {
	const worthReadingAhead = 16 << 10
	if !r.in.isRegular() && (len(r.filling.Rows) > 0 || len(r.filling.notes) > 0) {
		r.filling.endsInWait = true
		r.handOver(r.isSlow)
	}
	n, err := r.in.Read(p)
	r.isSlow = n < worthReadingAhead
	return n, err
}

// read moves on to the next rows, at most so many, and returns io.EOF after the last. One with a fault comes alone.
func (s *source) read(most int) error {
	for {
		if c := s.current; c != nil {
			for len(c.notes) > 0 && c.notes[0].index == s.end {
				note(s.stderr, "%s: %s", s.in.name, c.notes[0].text)
				c.notes = c.notes[1:]
			}
			if s.end < len(c.Rows) {
				s.advance(most)
				return nil
			}
			// What was read ahead of a signal can be read again from a file, but not from a pipe.
			if s.in.isRegular() && s.in.isInterrupted() {
				return s.describe(errInterrupted)
			}
			if c.err != nil {
				return s.describe(c.err)
			}
		}
		if err := s.receive(); err != nil {
			return s.describe(err)
		}
		s.pool.Await(&s.current.task)
	}
}

func (s *source) advance(most int) {
	c := s.current
	s.start, s.fault = s.end, nil
	s.end += min(most, len(c.Rows)-s.start)
	if len(c.notes) > 0 {
		s.end = min(s.end, c.notes[0].index)
	}
	switch {
	case len(c.faults) == 0:
	case c.faults[0].Index == s.start:
		s.end, s.fault, c.faults = s.start+1, c.faults[0].Err, c.faults[1:]
	default:
		s.end = min(s.end, c.faults[0].Index)
	}
}

// lastRead returns the rows that read has moved to, and the line of each.
func (s *source) lastRead() (rows []engine.Row, lines []int) {
	return s.current.Rows[s.start:s.end], s.current.Lines[s.start:s.end]
}

// receive goes on to the next chunk. To the watcher, each read of a pipe is a wait, however far ahead it was made.
func (s *source) receive() error {
	if s.in.isRegular() || s.current != nil && !s.current.endsInWait && len(s.filled) > 0 {
		s.release()
		s.current = <-s.filled
		return nil
	}
	if err := s.watcher.waiting(); err != nil {
		return err
	}
	s.release()
	defer s.watcher.resumed()
	for s.current == nil {
		select {
		case s.current = <-s.filled:
		case <-s.watcher.alarm():
			if err := s.watcher.wake(); err != nil {
				return err
			}
		}
	}
	return nil
}

// release gives the chunk at hand back to be filled again.
func (s *source) release() {
	if s.current != nil {
		s.empty <- s.current
	}
	s.current, s.start, s.end = nil, 0, 0
}

func (s *source) describe(err error) error {
	if errors.Is(err, io.EOF) || s.endsAtSignal && errors.Is(err, errInterrupted) {
		return io.EOF
	}
	return fmt.Errorf("%s: %w", s.in.name, err)
}
