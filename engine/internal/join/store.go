package join

import (
	"sort"

	"github.com/weirsql/weir/engine/internal/state"
)

// rowBytes is what a stored row is charged beyond its own bytes.
const rowBytes = 96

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
	// earliest is the time of the oldest row, if there is one.
	earliest int64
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
func (s *store) add(key state.Key, row *stored) {
	e := s.keys.Use(key, row.seq)
	var buffer []byte
	if last := len(s.spare) - 1; last >= 0 {
		buffer, s.spare = s.spare[last], s.spare[:last]
	}
	row.data = append(buffer, row.data...)
	if rows := e.State.All(); len(rows) == 0 || rows[len(rows)-1].time <= row.time {
		e.State.Append(*row)
	} else {
		e.State.Insert(after(rows, row.time), *row)
	}
	s.count(e, row)
}

func (s *store) count(e *entry, row *stored) {
	s.rows++
	if s.rows == 1 || row.time < s.earliest {
		s.earliest = row.time
	}
	s.budget.Grow(rowBytes + len(row.data))
	s.ages.add(ticket{row.time, row.seq, e})
}

// after returns the index of the first row later than t.
func after(rows []stored, t int64) int {
	if len(rows) == 0 || rows[len(rows)-1].time <= t {
		return len(rows)
	}
	return sort.Search(len(rows), func(i int) bool { return rows[i].time > t })
}

// between returns the rows of a key whose times lie from low to high.
func (s *store) between(key state.Key, low, high int64) []stored {
	e := s.keys.Get(key)
	if e == nil {
		return nil
	}
	rows := e.State.All()
	rows = rows[:after(rows, high)]
	if len(rows) == 0 || rows[0].time >= low {
		return rows
	}
	return rows[sort.Search(len(rows), func(i int) bool { return rows[i].time >= low }):]
}

// oldest returns the ticket of the earliest row, which is the first of its key. There must be a row.
func (s *store) oldest() *ticket {
	for s.ages.len() > s.rows && s.ages.first().stale() {
		s.ages.dropFirst()
	}
	return s.ages.first()
}

// removeFirst drops a key's first row, and the key with its last.
func (s *store) removeFirst(e *entry) {
	row := &e.State.All()[0]
	if s.ages.first().seq == row.seq {
		s.ages.dropFirst()
	}
	s.rows--
	s.budget.Grow(-rowBytes - len(row.data))
	s.spare = append(s.spare, reusable(row.data))
	e.State.Remove(0)
	if len(e.State.All()) == 0 {
		s.keys.Delete(e)
	}
	if s.rows > 0 {
		s.earliest = s.oldest().time
	}
	const worthFreeing = 1024
	switch {
	case s.rows == 0 && len(s.spare) > worthFreeing:
		s.keys.Shrink()
		s.ages, s.spare = ages{}, nil
	case s.ages.len() > 2*s.rows+worthFreeing:
		s.ages.dropStale()
	}
}

func (s *store) transferRows(a *state.Archive) {
	s.keys.Transfer(a, func(e *entry) {
		e.State.Transfer(a, func(row *stored) {
			a.Int(&row.time)
			a.Int(&row.seq)
			a.Bytes(&row.data)
			a.Bool(&row.matched)
			if a.Restoring() {
				s.count(e, row)
			}
		})
	})
}
