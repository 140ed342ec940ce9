package stream

import "time"

// Effort is the time that a job's query has taken, without that of its log and its deliveries.
type Effort struct {
	// Total goes on through every reload that keeps the node's id. Latest is that of one message of the last batch.
	Total, Latest time.Duration
}

// Effort returns what the query has taken so far.
func (j *Job) Effort() Effort {
	j.Lock()
	defer j.Unlock()
	return j.counters.stopwatch.Effort
}

// stopwatch times a machine's steps.
type stopwatch struct {
	Effort
	// loneAt is the time of the last step of one row that was timed, and lone what that took.
	loneAt int64
	lone   time.Duration
}

// loneInterval is how often a step of one row is timed. Two readings of the clock cost a good part of what its query does.
const loneInterval = int64(time.Millisecond)

// timedApply is apply, and adds what that takes to the job's effort.
func (m *machine) timedApply(s *step) (done bool) {
	w := &m.intake.counters.stopwatch
	isLone := s.isBatch() && len(s.inputs) == 1 && s.inputs[0].elements == nil && !s.wasPaused
	if isLone && s.time >= w.loneAt && s.time < w.loneAt+loneInterval {
		w.Total += w.lone
		return m.apply(s)
	}
	messages, began := len(s.inputs), time.Now()
	done = m.apply(s)
	spent := time.Since(began)
	w.Total += spent
	if s.isBatch() {
		w.Latest = spent / time.Duration(max(messages, 1))
	}
	if isLone {
		// A pause of the goroutine must not count again for each step of the next interval.
		w.loneAt, w.lone = s.time, min(spent, 2*w.lone+time.Microsecond)
	}
	return done
}
