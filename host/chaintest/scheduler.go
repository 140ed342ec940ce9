package chaintest

import (
	"sync"
	"testing/synctest"
	"time"
)

// scheduler is the pool in which RuleGo runs each hop from node to node. It starts them in the order
// in which they were submitted, each once all else is at rest, so that branches do not race.
type scheduler struct {
	submitted chan struct{}

	mutex sync.Mutex
	ready []func()
	// later has the tasks that wait for a time, by its Unix nanoseconds.
	later map[int64][]func()
}

func newScheduler() *scheduler {
	return &scheduler{submitted: make(chan struct{}, 1), later: map[int64][]func(){}}
}

// Submit implements RuleGo's types.Pool.
func (s *scheduler) Submit(task func()) error {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.add(task)
	return nil
}

// Release implements RuleGo's types.Pool.
func (*scheduler) Release() {}

func (s *scheduler) add(tasks ...func()) {
	s.ready = append(s.ready, tasks...)
	select {
	case s.submitted <- struct{}{}:
	default:
	}
}

// submitAfter keeps the order of tasks that are due together, which Go's timers do not.
func (s *scheduler) submitAfter(delay time.Duration, task func()) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	due := time.Now().Add(delay).UnixNano()
	s.later[due] = append(s.later[due], task)
	time.AfterFunc(delay, func() {
		s.mutex.Lock()
		defer s.mutex.Unlock()
		s.add(s.later[due]...)
		delete(s.later, due)
	})
}

// run returns once work has ended, and all that follows from it without the clock moving on.
func (s *scheduler) run(work func()) {
	done := make(chan struct{})
	go func() {
		defer close(done)
		work()
	}()
	for {
		s.settle()
		select {
		case <-s.submitted:
		case <-done:
			s.settle()
			return
		}
	}
}

func (s *scheduler) settle() {
	for {
		synctest.Wait()
		task := s.next()
		if task == nil {
			return
		}
		go task()
	}
}

func (s *scheduler) next() func() {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if len(s.ready) == 0 {
		return nil
	}
	task := s.ready[0]
	s.ready = s.ready[1:]
	return task
}
