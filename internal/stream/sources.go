package stream

import (
	"slices"
	"time"

	"github.com/weirsql/weir/engine"
)

// sourceWait is how long a job takes a source for away that has stopped, or has not been heard of since a restart.
const sourceWait = 10 * time.Second

// awaitedPartition stands for those of such a source, beside the partitions of others. No row has it.
const awaitedPartition = 1

// sources is what those that feed a job have said of the rows that they have yet to give.
type sources struct {
	states map[any]engine.SourceState
	// awaited is set while one may be about to come back, until its alarm.
	awaited bool
	alarm   alarm
	// told is what the pipeline knows, unless isStale.
	told    engine.SourceState
	isStale bool
	changed bool
}

// SetSourceState takes the state of a source, which must be comparable. It holds for the batches from now on.
func (j *Job) SetSourceState(source any, state engine.SourceState) {
	j.Lock()
	defer j.Unlock()
	s := &j.sources
	if s.states == nil {
		s.states = map[any]engine.SourceState{}
	}
	_, isKnown := s.states[source]
	s.states[source], s.awaited, s.changed = state, s.awaited && isKnown, true
	j.proceed()
}

// ForgetSource follows the end of a source. Another may take its place, as at a reload.
func (j *Job) ForgetSource(source any) {
	j.Lock()
	defer j.Unlock()
	if !j.closed {
		delete(j.sources.states, source)
		j.awaitSource()
		j.proceed()
	}
}

func (j *Job) awaitSource() {
	j.sources.awaited, j.sources.changed = true, true
	j.sources.alarm.stop()
	j.sources.alarm.ringWithin(sourceWait)
}

func (j *Job) stopAwaitingSource() {
	if j.sources.awaited {
		j.sources.awaited, j.sources.changed = false, true
		j.proceed()
	}
}

// together returns the state of all the sources as one.
func (s *sources) together() engine.SourceState {
	all := engine.SourceState{CatchingUp: s.awaited}
	for _, state := range s.states {
		all.CatchingUp, all.Away = all.CatchingUp || state.CatchingUp, all.Away || state.Away
		all.Waiting = append(all.Waiting, state.Waiting...)
	}
	if s.awaited && len(all.Waiting) > 0 {
		all.Waiting = append(all.Waiting, awaitedPartition)
	}
	slices.Sort(all.Waiting)
	return all
}

// beginSourceState tells the pipeline what has changed.
func (j *Job) beginSourceState() {
	s := &j.sources
	state := s.together()
	isNews := s.isStale || state.CatchingUp != s.told.CatchingUp || state.Away != s.told.Away || !slices.Equal(state.Waiting, s.told.Waiting)
	s.changed = false
	if !isNews || !j.machine.stateful {
		return
	}
	s.told, s.isStale = state, false
	j.clock.told = j.now()
	j.begin(record{kind: kindSourceState, time: j.clock.told.wall, source: state, hasSource: len(s.states) > 0})
}

// retellSources follows a change of pipeline.
func (j *Job) retellSources() {
	j.sources.isStale = true
	j.sources.changed = len(j.sources.states) > 0 || j.machine.hasSource
}
