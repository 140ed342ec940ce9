package match

import (
	"bytes"
	"encoding/binary"

	"github.com/weirsql/weir/engine/internal/state"
	"github.com/weirsql/weir/engine/internal/value"
)

// search moves every thread of an attempt over a row at once, in order of preference.
// Of threads at one instruction with the same registers only the first goes on, which keeps the time polynomial.
type search struct {
	*Spec
	automaton
	judge *judge

	// marks holds, for each place, the stamp with which it was last reached.
	marks []uint64
	stamp uint64
	stack []branch
	// The threads that a step gives. With registers, seen finds those that repeat once there are more than a few.
	out     []byte
	count   int64
	seen    map[string]struct{}
	dropped int64

	registers, marked []byte
	// spare holds the buffers of attempts that have gone.
	spare [][]byte
	// trail is set while the threads' symbols are recorded.
	trail *trail
}

// branch is an instruction still to follow, inside so many rounds that have taken no row.
type branch struct{ at, fresh int32 }

func newSearch(spec *Spec, j *judge) *search {
	return &search{Spec: spec, automaton: newAutomaton(spec), judge: j, marks: make([]uint64, spec.places), seen: map[string]struct{}{}}
}

func nextThread(threads []byte) (at int32, registers, rest []byte) {
	n, size := binary.Uvarint(threads)
	registers, rest = state.NextBytes(threads[size:])
	return int32(n), registers, rest
}

// matchesEmpty reports whether the pattern can match with no row, at the start of a partition or after it.
func (s *search) matchesEmpty(atStart bool) bool {
	s.open()
	return s.follow(0, nil, atStart, false)
}

func (s *search) open() {
	s.out, s.count, s.dropped = value.Recycle(s.out), 0, 0
	s.stamp++
}

func (s *search) forget() {
	for rest := s.out; len(s.seen) > 0; {
		_, _, after := nextThread(rest)
		delete(s.seen, value.View(rest[:len(rest)-len(after)]))
		rest = after
	}
}

func (s *search) close(t *attempt) {
	s.forget()
	if last := len(s.spare) - 1; t.own == nil && last >= 0 {
		t.own, s.spare = s.spare[last], s.spare[:last]
	}
	t.own, t.count, t.stage = append(t.own[:0], s.out...), s.count, nil
}

// release takes the buffer of an attempt that is dropped.
func (s *search) release(t *attempt) {
	if t.own != nil && cap(t.own) <= keptBytes && len(s.spare) < mostPooled {
		s.spare = append(s.spare, t.own)
	}
}

// stepThreads is step, one thread after another.
func (s *search) stepThreads(t *attempt) bool {
	s.open()
	s.judge.goTo(t.at)
	for i, rest := 0, t.threads(); len(rest) > 0; i++ {
		var at int32
		var registers []byte
		at, registers, rest = nextThread(rest)
		in := &s.code[at]
		if in.op != opRow {
			continue
		}
		var takes bool
		s.registers, takes = s.judge.test(in.symbol, registers, value.Recycle(s.registers))
		if s.judge.waits {
			s.forget()
			return false
		}
		if !takes {
			continue
		}
		if !bytes.Equal(s.registers, s.marked) {
			s.stamp, s.marked = s.stamp+1, append(value.Recycle(s.marked), s.registers...)
		}
		before := s.count
		accepts := s.follow(in.next, s.registers, false, false)
		if s.trail != nil {
			s.trail.extend(i, in, t.at, s.count-before, accepts)
		}
		if accepts {
			t.end = t.at + 1
			break
		}
	}
	s.close(t)
	t.at++
	return true
}

// finish ends t where its partition does, which is what $ waits for.
func (s *search) finish(t *attempt) {
	s.open()
	for i, rest := 0, t.threads(); len(rest) > 0; i++ {
		var at int32
		at, _, rest = nextThread(rest)
		if s.code[at].op == opEnd && s.follow(at, nil, false, true) {
			t.end = t.at
			if s.trail != nil {
				s.trail.accepted = s.trail.tails[i]
			}
			break
		}
	}
	s.close(t)
}

// follow adds a thread for each instruction that can be reached without a row. It stops at the first way to a match, and reports it.
func (s *search) follow(from int32, registers []byte, atStart, atEnd bool) (accepts bool) {
	for s.stack = append(s.stack[:0], branch{from, 0}); len(s.stack) > 0; {
		b := s.stack[len(s.stack)-1]
		s.stack = s.stack[:len(s.stack)-1]
		in := &s.code[b.at]
		if in.op == opRow {
			b.fresh = 0
		}
		if s.marks[in.place+b.fresh] == s.stamp {
			continue
		}
		s.marks[in.place+b.fresh] = s.stamp
		switch {
		case in.op == opAccept:
			return true
		case in.op == opRow && atEnd, in.op == opStart && !atStart:
		case in.op == opRow, in.op == opEnd && !atEnd:
			s.add(b.at, registers)
		case in.op == opSplit:
			s.stack = append(s.stack, branch{in.other, b.fresh}, branch{in.next, b.fresh})
		case in.op == opEnter:
			s.stack = append(s.stack, branch{in.next, b.fresh + 1})
		case in.op == opLeave && b.fresh > 0:
			s.stack = append(s.stack, branch{in.other, b.fresh - 1})
		default:
			s.stack = append(s.stack, branch{in.next, b.fresh})
		}
	}
	return false
}

func (s *search) add(at int32, registers []byte) {
	start := len(s.out)
	s.out = state.AppendBytes(binary.AppendUvarint(s.out, uint64(at)), registers)
	if repeats := len(registers) > 0 && s.repeats(start); repeats || s.count == mostThreads {
		s.out = s.out[:start]
		if !repeats {
			s.dropped++
		}
		return
	}
	s.count++
	if len(registers) > 0 && s.count > fewThreads {
		s.seen[value.View(s.out[start:])] = struct{}{}
	}
}

// fewThreads are quicker to compare than to look up.
const fewThreads = 4

// repeats reports whether the last thread of out, which begins at start, is the same as an earlier one.
func (s *search) repeats(start int) bool {
	thread, rest := s.out[start:], s.out[:start]
	for range min(s.count, fewThreads) {
		if bytes.HasPrefix(rest, thread) {
			return true
		}
		_, _, rest = nextThread(rest)
	}
	_, isSeen := s.seen[value.View(thread)]
	return isSeen
}

// truncate keeps the preferred threads of t.
func (t *attempt) truncate(count int64) {
	threads := t.threads()
	rest := threads
	for range count {
		_, _, rest = nextThread(rest)
	}
	t.own, t.count, t.stage = append(t.own[:0], threads[:len(threads)-len(rest)]...), count, nil
}
