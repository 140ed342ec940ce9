package source

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"
)

// session is one connection.
type session struct {
	*runner
	ctx   context.Context
	paths []string
	// progressed is set once a message was committed.
	progressed bool

	// using keeps Close from the other calls when a stop abandons the session.
	using  sync.Mutex
	conn   Conn
	closed bool
}

func (r *runner) newSession() *session {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.interrupt()
	s := &session{runner: r, paths: r.wiring.Load().paths()}
	s.ctx, r.interrupt = context.WithCancel(r.running)
	return s
}

func (s *session) connect() error {
	return s.use(func() error {
		began := time.Now()
		conn, err := s.settings.source.Connect(s.ctx, s.paths)
		if err == nil {
			s.conn = conn
			s.lag.connected(conn, time.Since(began))
			s.status.set(connected, nil)
		}
		return err
	})
}

// use turns a panic into a fault, which would otherwise end the host.
func (s *session) use(call func() error) (err error) {
	s.using.Lock()
	defer s.using.Unlock()
	if s.closed {
		return context.Canceled
	}
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("the source panicked: %v", cause)
		}
	}()
	return call()
}

func (s *session) close() {
	err := s.use(func() error {
		s.closed = true
		return s.conn.Close()
	})
	if err != nil && !errors.Is(err, context.Canceled) {
		s.host.Note("faults in closing", err)
	}
}

// read also returns what follows the batch.
func (s *session) read(batch *Batch) (rest Lag, ending error) {
	ending = s.use(func() error {
		err := s.conn.Read(s.ctx, batch)
		if lagger, ok := s.conn.(Lagger); ok {
			rest = lagger.Lag()
		}
		return err
	})
	return rest, ending
}

func (s *session) run() error {
	if len(s.paths) == 0 {
		s.release()
		return ErrFinished
	}
	batch := new(Batch)
	batch.setBusy(true)
	defer batch.setBusy(false)
	if err := s.connect(); err != nil {
		return err
	}
	defer s.close()
	defer context.AfterFunc(s.lasting, s.close)()
	dispatcher := newDispatcher(s)
	for s.ctx.Err() == nil || s.settings.drains && s.lasting.Err() == nil {
		batch.reset()
		batch.setBusy(false) // an idle source waits in Read
		rest, ending := s.read(batch)
		batch.setBusy(batch.Full())
		s.awaitTables()
		s.status.messages.Add(int64(batch.Len()))
		s.status.bytes.Add(int64(batch.Bytes()))
		if err := s.use(func() error { return s.host.beforeSending(batch.entries, s.settings.arrays) }); err != nil {
			return err
		}
		s.lag.beforeBatch(batch.entries, rest)
		taken := dispatcher.deliver(batch.entries)
		// What a connection leaves at its end is still waiting.
		if taken == batch.Len() && (ending == nil || errors.Is(ending, ErrFinished)) {
			s.lag.afterBatch(rest)
		}
		if taken > 0 || batch.Len() == 0 && (ending == nil || errors.Is(ending, ErrFinished)) {
			err := s.use(func() error { return s.conn.Commit(s.lasting, taken) })
			s.status.taken.Add(int64(taken))
			if err != nil {
				if s.ctx.Err() != nil {
					s.host.Warnf("the last %d messages were taken, but may come again: %v", taken, err)
				}
				return err
			}
			s.progressed = s.progressed || taken > 0
		}
		if left := batch.Len() - taken; left > 0 {
			s.host.Warnf("it stopped with %d messages that the chain had not taken, and did not acknowledge them", left)
			return context.Canceled
		}
		if ending != nil {
			return ending
		}
	}
	return nil
}
