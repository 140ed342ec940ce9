package join

import "github.com/weirsql/weir/engine/internal/state"

// rowBytes is what a stored row is charged beyond its own bytes.
const rowBytes = 96

// stored is a row that waits for partners.
type stored struct {
	time, seq int64
	data      []byte
	matched   bool
}

// entry holds the first run of one key's timeline.
type entry = state.Entry[run]

// store holds one side's rows by key, and finds the oldest without looking at the others.
type store struct {
	budget *state.Budget
	keys   *state.Keyed[run]
	// laterRuns holds the other runs of the keys that have more.
	laterRuns map[*entry][]*run
	rows      int
	// earliest is the time of the oldest row, if there is one.
	earliest int64
	// ages has a ticket for each row. Those of evicted rows stay until they are met, or outnumber the rest.
	ages  ages
	spare [][]byte
}

func newStore(budget *state.Budget) store {
	return store{budget: budget, keys: state.NewKeyed[run](budget)}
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
func (s *store) add(key *state.Key, row *stored) {
	e := s.keys.Use(key, row.seq)
	var buffer []byte
	if last := len(s.spare) - 1; last >= 0 {
		buffer, s.spare = s.spare[last], s.spare[:last]
	}
	row.data = append(buffer, row.data...)
	if rows := e.State.All(); len(s.laterRuns) == 0 && (len(rows) == 0 || rows[len(rows)-1].time <= row.time) {
		kept := e.State.Push()
		kept.time, kept.seq, kept.data, kept.matched = row.time, row.seq, row.data, row.matched
	} else {
		s.insert(e, row)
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

// oldest returns the ticket of the earliest row, which is the first of its key. There must be a row.
func (s *store) oldest() *ticket { return s.ages.first() }

// removeFirst drops a key's first row, and the key with its last.
func (s *store) removeFirst(e *entry) {
	row := &e.State.All()[0]
	if s.ages.first().seq == row.seq {
		s.ages.dropFirst()
	}
	s.rows--
	s.budget.Grow(-rowBytes - len(row.data))
	s.spare = append(s.spare, reusable(row.data))
	e.State.Drop(1)
	if len(e.State.All()) == 0 && !s.refill(e) {
		s.keys.Delete(e)
	}
	if s.ages.len() > s.rows || s.rows == 0 {
		s.tidy()
	}
	if s.rows > 0 {
		s.earliest = s.oldest().time
	}
}

// tidy makes sure that the first ticket is that of a row, and lets go of room that has no use.
func (s *store) tidy() {
	for s.ages.len() > s.rows && s.isStale(*s.ages.first()) {
		s.ages.dropFirst()
	}
	const worthFreeing = 1024
	switch {
	case s.rows == 0 && len(s.spare) > worthFreeing:
		s.keys.Shrink()
		s.ages, s.spare = ages{}, nil
	case s.ages.len() > 2*s.rows+worthFreeing:
		s.ages.drop(s.isStale)
	}
}

func (s *store) transferRows(a *state.Archive) {
	s.keys.Transfer(a, func(e *entry) {
		s.unite(e).Transfer(a, func(row *stored) {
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
