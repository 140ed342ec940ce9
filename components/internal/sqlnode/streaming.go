package sqlnode

import (
	"sync"

	"github.com/weirsql/weir/engine"
)

// streaming runs a query whose state lasts from message to message.
type streaming struct {
	// mu gives one message at a time the runner and the fields below. The
	// runner's timer goes without it: what time fires touches none of them.
	mu        sync.Mutex
	runner    *engine.Runner
	intake    intake
	evictions *evictionWatch // nil unless the query joins streams
	closed    bool
	reported  leftovers
}

func newStreaming(query *engine.Query, limits engine.Limits, log *throttle, emitter *emitter) *streaming {
	s := new(streaming)
	push := func(rows []engine.Row) { _ = s.runner.Push(rows...) } // the sink has heard of each rejection
	s.intake = intake{log: log, emitter: emitter, push: push}
	sink := s.intake.sink()
	if query.Kind() != engine.KindRow {
		results := newResultMessages(query, emitter)
		sink.Result, sink.WindowEnd = results.add, results.send
		sink.Reject = func(rejection engine.Rejection) {
			if rejection.Index < 0 { // a result here belongs to no message
				s.intake.rejectResult(rejection)
			} else {
				s.intake.reject(rejection)
			}
		}
	}
	s.runner = engine.NewRunner(query.Start(sink, limits))
	if query.Kind() == engine.KindJoin {
		s.evictions = &evictionWatch{stats: s.runner.Stats, log: log}
	}
	return s
}

func (s *streaming) take(in input) (Outcome, bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.closed {
		return Outcome{}, false
	}
	if s.evictions != nil {
		defer s.evictions.lookSoon()
	}
	if in.elements == nil { // only an array's answer has counts
		s.intake.feed(in)
		return s.intake.settle(in, 0), true
	}
	before := s.runner.Stats().Used
	s.intake.feed(in)
	return s.intake.settle(in, s.runner.Stats().Used-before), true
}

func (s *streaming) flush() leftovers {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.flushLocked()
}

func (s *streaming) flushLocked() leftovers {
	if s.runner.Flush(); s.evictions != nil {
		s.evictions.lookNow()
	}
	stats, before := s.runner.Stats(), s.reported
	s.reported = leftovers{stats.Unfinished, stats.Invalid}
	return leftovers{stats.Unfinished - before.unfinished, stats.Invalid - before.invalid}
}

func (s *streaming) close() leftovers {
	s.mu.Lock()
	defer s.mu.Unlock()
	left := s.flushLocked()
	s.runner.Close()
	if s.closed = true; s.evictions != nil {
		s.evictions.stop()
	}
	return left
}
