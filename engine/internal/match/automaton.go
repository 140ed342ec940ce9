package match

import "slices"

// The limits on what an automaton remembers. Past them, the search does the work.
const (
	mostStages      = 128
	mostStageBytes  = 128
	mostTransitions = 16
	mostVerdicts    = 32
)

// automaton remembers the steps of a search. Where every definition reads only its own row, threads have no registers,
// and what a row makes of them follows from its verdicts alone. So each such step is searched for once, when it is first needed.
type automaton struct {
	// isDeterministic is set for such a pattern. Any other remembers only how attempts begin.
	isDeterministic bool
	hasExclusions   bool
	stages          map[string]*stage
	// atStart begins an attempt at the first row of a partition, and afterStart at any other.
	atStart, afterStart *stage
}

// stage is a list of threads that an attempt can have.
type stage struct {
	threads     string
	count       int64
	transitions []transition
}

// transition is the step from a stage over a row with those verdicts.
type transition struct {
	verdicts uint64
	to       *stage
	accepts  bool
}

func newAutomaton(spec *Spec) automaton {
	readsOthers := slices.ContainsFunc(spec.Definitions, func(d Definition) bool { return d.Reads != OwnRow })
	return automaton{
		isDeterministic: !readsOthers && len(spec.DefineTerms) == 0 && len(spec.Symbols) <= mostVerdicts,
		hasExclusions:   slices.ContainsFunc(spec.code, func(in instruction) bool { return in.excluded }),
		stages:          map[string]*stage{},
	}
}

// stageOf returns the stage of an attempt's threads, or nil if there is no room for it.
func (a *automaton) stageOf(t *attempt) *stage {
	known := a.stages[string(t.threads)]
	if known == nil && len(a.stages) < mostStages && len(t.threads) <= mostStageBytes {
		known = &stage{threads: string(t.threads), count: t.count}
		a.stages[known.threads] = known
	}
	return known
}

func (t *attempt) enter(s *stage) {
	t.threads, t.count, t.stage = append(t.threads[:0], s.threads...), s.count, s
}

// begin makes t the attempt that begins at a position.
func (s *search) begin(t *attempt, position int64) {
	start := &s.afterStart
	if position == 0 {
		start = &s.atStart
	}
	if *start != nil {
		t.enter(*start)
	} else {
		s.open()
		s.follow(0, nil, position == 0, false) // an empty match ends the threads after it, and is given by passOver
		s.close(t)
		*start = s.stageOf(t)
	}
	t.until, t.at, t.end = position+1, position, noMatch
}

// step moves t over its next row. It returns false, and leaves t as it was, if a definition needs a row that has not come.
func (s *search) step(t *attempt) bool {
	s.judge.ctx.Env.Watchdog.Check(0)
	if !s.isDeterministic || s.trail != nil {
		return s.stepThreads(t)
	}
	if t.stage == nil {
		t.stage = s.stageOf(t)
	}
	from, verdicts := t.stage, uint64(0)
	if from == nil {
		return s.stepThreads(t)
	}
	for _, verdict := range s.judge.row(t.at).data[:len(s.Symbols)] {
		verdicts = verdicts<<2 | uint64(verdict)
	}
	for _, known := range from.transitions {
		if known.verdicts == verdicts {
			t.enter(known.to)
			t.at++
			if known.accepts {
				t.end = t.at
			}
			s.dropped = 0 // a stage has too few threads for that
			return true
		}
	}
	s.stepThreads(t)
	t.stage = s.stageOf(t)
	if t.stage != nil && len(from.transitions) < mostTransitions {
		from.transitions = append(from.transitions, transition{verdicts, t.stage, t.end == t.at})
	}
	return true
}

// evidentLabels appends the label of each row of a match, if each fits only one symbol. Otherwise it takes a search to find them.
func (s *search) evidentLabels(labels []label, start, end int64) (_ []label, areEvident bool) {
	if !s.isDeterministic || s.hasExclusions || end <= start {
		return labels, false
	}
	before := len(labels)
	for position := start; position < end; position++ {
		for symbol, verdict := range s.judge.row(position).data[:len(s.Symbols)] {
			if verdict == holds {
				labels = append(labels, label{symbol: int32(symbol)})
			}
		}
		if int64(len(labels)-before) != position-start+1 {
			return labels[:before], false
		}
	}
	return labels, true
}
