package match

import "slices"

// The limits on what an automaton remembers. Past them, the search does the work.
const (
	mostStages     = 128
	mostStageBytes = 128
	mostClasses    = 1 << fewSymbols
	mostVerdicts   = 64
)

// With so few symbols, a row's class is its verdicts.
const fewSymbols = 6

// noClass is that of a row whose steps are not remembered.
const noClass = mostClasses

// automaton remembers the steps of a search. Where every definition reads only its own row, threads have no registers,
// and what a row makes of them follows from its verdicts alone. So each such step is searched for once, when it is first needed.
type automaton struct {
	// isDeterministic is set for such a pattern. Any other remembers only how attempts begin.
	isDeterministic bool
	hasExclusions   bool
	stages          map[string]*stage
	// classes numbers the sets of verdicts that rows have had, where there are more than a few symbols.
	classes []uint64
	// atStart begins an attempt at the first row of a partition, and afterStart at any other.
	atStart, afterStart *stage
}

// stage is a list of threads that an attempt can have.
type stage struct {
	threads []byte
	count   int64
	// transitions are by the class of the row.
	transitions []transition
}

// transition is the step from a stage over a row. to is nil until it has been searched for.
type transition struct {
	to      *stage
	accepts bool
	effect  effect
}

func newTransition(to *stage, accepts bool) transition {
	t := transition{to: to, accepts: accepts}
	switch {
	case to == nil || accepts:
	case to.count == 0:
		t.effect = endsAll
	default:
		t.effect = extendsAll
	}
	return t
}

// over returns the step from a stage, which may be nil, over a row of a class.
func (s *stage) over(class uint) transition {
	if s == nil || class >= uint(len(s.transitions)) {
		return transition{}
	}
	return s.transitions[class]
}

func newAutomaton(spec *Spec) automaton {
	readsOthers := slices.ContainsFunc(spec.Definitions, func(d Definition) bool { return d.Reads != OwnRow })
	return automaton{
		isDeterministic: !readsOthers && len(spec.DefineTerms) == 0 && len(spec.Symbols) <= mostVerdicts,
		hasExclusions:   slices.ContainsFunc(spec.code, func(in instruction) bool { return in.excluded }),
		stages:          map[string]*stage{},
	}
}

// classOf returns a number that the rows with these verdicts share, or noClass.
func (a *automaton) classOf(verdicts []byte) uint {
	var set uint64
	for _, verdict := range verdicts {
		set = set<<1 | uint64(verdict/holds)
	}
	switch {
	case !a.isDeterministic:
		return noClass
	case len(verdicts) <= fewSymbols:
		return uint(set)
	default:
		return a.numberClass(set)
	}
}

func (a *automaton) numberClass(set uint64) uint {
	if class := slices.Index(a.classes, set); class >= 0 {
		return uint(class)
	}
	if len(a.classes) == mostClasses {
		return noClass
	}
	a.classes = append(a.classes, set)
	return uint(len(a.classes) - 1)
}

// stageOf returns the stage of an attempt's threads, or nil if there is no room for it.
func (a *automaton) stageOf(t *attempt) *stage {
	threads := t.threads()
	known := a.stages[string(threads)]
	if known == nil && len(a.stages) < mostStages && len(threads) <= mostStageBytes {
		known = &stage{threads: slices.Clone(threads), count: t.count}
		a.stages[string(threads)] = known
	}
	return known
}

// start returns the stage of an attempt that begins at a position, or nil if that is not known.
func (a *automaton) start(position int64) *stage {
	if position == 0 {
		return a.atStart
	}
	return a.afterStart
}

// take moves t over its next row, by a step that is known.
func (t *attempt) take(step transition) {
	t.stage, t.count = step.to, step.to.count
	t.at++
	if step.accepts {
		t.end = t.at
	}
}

// begin makes t the attempt that begins at a position.
func (s *search) begin(t *attempt, position int64) {
	t.until, t.at, t.end = position+1, position, noMatch
	if start := s.start(position); start != nil {
		t.stage, t.count = start, start.count
		return
	}
	s.open()
	s.follow(0, nil, position == 0, false) // an empty match ends the threads after it, and is given by passOver
	s.close(t)
	t.stage = s.stageOf(t)
	if position == 0 {
		s.atStart = t.stage
	} else {
		s.afterStart = t.stage
	}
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
	from, class := t.stage, s.classOf(s.judge.row(t.at).data[:len(s.Symbols)])
	if known := from.over(class); known.to != nil {
		t.take(known)
		s.dropped = 0 // a stage has too few threads for that
		return true
	}
	s.stepThreads(t)
	t.stage = s.stageOf(t)
	if from != nil && class != noClass {
		for uint(len(from.transitions)) <= class {
			from.transitions = append(from.transitions, transition{})
		}
		from.transitions[class] = newTransition(t.stage, t.end == t.at)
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
