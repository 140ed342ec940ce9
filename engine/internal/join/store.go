package join

import (
	"container/heap"
	"slices"
	"sort"

	"github.com/weirsql/weir/engine/internal/state"
)

// rowBytes is what a stored row is charged beyond its own bytes.
const rowBytes = 80

// stored is a row that waits for partners.
type stored struct {
	time, seq int64
	data      []byte
	matched   bool
}

// entry holds one key's rows, by time and then arrival.
type entry = state.Entry[state.Deque[stored]]

// store holds one side's rows by key, and finds the oldest without looking at the others.
type store struct {
	budget *state.Budget
	keys   *state.Keyed[state.Deque[stored]]
	rows   int
	// ages has a ticket for each row. Those of evicted rows stay until they are met, or outnumber the rest.
	ages  ages
	spare [][]byte
}

func newStore(budget *state.Budget) store {
	return store{budget: budget, keys: state.NewKeyed[state.Deque[stored]](budget)}
}

// reusable empties a buffer, and lets go of a large one, which would stay uncharged.
func reusable(data []byte) []byte {
	const keptBytes = 512
	if cap(data) > keptBytes {
		return nil
	}
	return data[:0]
}

// add stores a copy of row.
func (s *store) add(key []byte, row stored) {
	e := s.keys.Find(key)
	if e == nil {
		e = s.keys.Add(key, row.seq)
	} else {
		s.keys.Touch(e, row.seq)
	}
	var buffer []byte
	if last := len(s.spare) - 1; last >= 0 {
		buffer, s.spare = s.spare[last], s.spare[:last]
	}
	row.data = append(buffer, row.data...)
	e.State.Insert(after(e.State.All(), row.time), row)
	s.count(e, &row)
}

func (s *store) count(e *entry, row *stored) {
	s.rows++
	s.budget.Grow(rowBytes + len(row.data))
	s.ages = append(s.ages, ticket{row.time, row.seq, e})
	heap.Fix(&s.ages, len(s.ages)-1)
}

// after returns the index of the first row later than t.
func after(rows []stored, t int64) int {
	if len(rows) == 0 || rows[len(rows)-1].time <= t {
		return len(rows)
	}
	return sort.Search(len(rows), func(i int) bool { return rows[i].time > t })
}

// between returns the rows of a key whose times lie from low to high.
func (s *store) between(key []byte, low, high int64) []stored {
	e := s.keys.Find(key)
	if e == nil {
		return nil
	}
	rows := e.State.All()
	rows = rows[:after(rows, high)]
	return rows[sort.Search(len(rows), func(i int) bool { return rows[i].time >= low }):]
}

// oldest returns the ticket of the earliest row, which is the first of its key. There must be a row.
func (s *store) oldest() ticket {
	for len(s.ages) > s.rows && s.ages[0].stale() {
		s.ages.dropFirst()
	}
	return s.ages[0]
}

// removeFirst drops a key's first row, and the key with its last.
func (s *store) removeFirst(e *entry) {
	row := e.State.All()[0]
	if s.ages[0].seq == row.seq {
		s.ages.dropFirst()
	}
	s.rows--
	s.budget.Grow(-rowBytes - len(row.data))
	s.spare = append(s.spare, reusable(row.data))
	if e.State.Remove(0); len(e.State.All()) == 0 {
		s.keys.Delete(e)
	}
	const worthFreeing = 1024
	switch {
	case s.rows == 0 && len(s.spare) > worthFreeing:
		s.keys.Shrink()
		s.ages, s.spare = nil, nil
	case len(s.ages) > 2*s.rows+worthFreeing:
		s.ages = slices.DeleteFunc(s.ages, ticket.stale)
		heap.Init(&s.ages)
	}
}

func (s *store) transferRows(a *state.Archive) {
	s.keys.Transfer(a, func(e *entry) {
		e.State.Transfer(a, func(row *stored) {
			a.Int(&row.time)
			a.Int(&row.seq)
			a.Bytes(&row.data)
			if a.Bool(&row.matched); a.Restoring() {
				s.count(e, row)
			}
		})
	})
}

// ticket repeats a row's place in time, so that ordering tickets touches no row.
type ticket struct {
	time, seq int64
	entry     *entry
}

// stale reports whether the ticket's row is gone. Its entry may belong to another key by now.
func (t ticket) stale() bool {
	rows := t.entry.State.All()
	i := sort.Search(len(rows), func(i int) bool { return !(ticket{time: rows[i].time, seq: rows[i].seq}).before(t) })
	return i == len(rows) || rows[i].seq != t.seq
}

func (t ticket) before(other ticket) bool {
	return t.time < other.time || t.time == other.time && t.seq < other.seq
}

// ages is a container/heap of tickets. It changes through heap.Fix, since Push and Pop would allocate.
type ages []ticket

func (h ages) Len() int           { return len(h) }
func (h ages) Less(i, j int) bool { return h[i].before(h[j]) }
func (h ages) Swap(i, j int)      { h[i], h[j] = h[j], h[i] }
func (h *ages) Push(x any)        { *h = append(*h, x.(ticket)) }

func (h *ages) Pop() any {
	last := (*h)[len(*h)-1]
	*h = (*h)[:len(*h)-1]
	return last
}

func (h *ages) dropFirst() {
	last := len(*h) - 1
	if (*h)[0], *h = (*h)[last], (*h)[:last]; last > 0 {
		heap.Fix(h, 0)
	}
}
