package order

import "time"

// stopwatchTime is how long a stopwatch has run in all.
type stopwatchTime time.Duration

// stopwatch uses the monotonic clock, so a step of the wall clock does not move it.
type stopwatch struct {
	total   stopwatchTime
	started time.Time
}

func (s *stopwatch) running() bool { return !s.started.IsZero() }

func (s *stopwatch) read() stopwatchTime {
	if !s.running() {
		return s.total
	}
	return s.total + stopwatchTime(time.Since(s.started))
}

func (s *stopwatch) start() {
	if !s.running() {
		s.started = time.Now()
	}
}

func (s *stopwatch) stop() { s.total, s.started = s.read(), time.Time{} }

// cancel stops it, and returns the time since its start in place of counting it.
func (s *stopwatch) cancel() time.Duration {
	lap := s.read() - s.total
	s.started = time.Time{}
	return time.Duration(lap)
}
