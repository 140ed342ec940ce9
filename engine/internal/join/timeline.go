package join

import (
	"slices"
	"sort"

	"github.com/weirsql/weir/engine/internal/state"
)

// mostMoved is how many rows a row that comes out of order may move. A run in which it would move more is cut first.
const mostMoved = 64

// run is some neighbouring rows of one key, by time and then arrival.
type run = state.Deque[stored]

// timeline is all the rows of one key, as runs that are in order and not empty. Unless its rows come far out of order, it has one.
type timeline struct {
	first *run
	later []*run
}

func (s *store) timelineOf(e *entry) timeline {
	if len(s.laterRuns) == 0 {
		return timeline{first: &e.State}
	}
	return timeline{&e.State, s.laterRuns[e]}
}

func (t timeline) at(index int) *run {
	if index == 0 {
		return t.first
	}
	return t.later[index-1]
}

// find returns the index of the run in which a row with that time and number belongs.
func (t timeline) find(time, seq int64) int {
	if len(t.later) == 0 {
		return 0
	}
	return t.search(time, seq)
}

func (t timeline) search(time, seq int64) int {
	return sort.Search(len(t.later), func(i int) bool { return (ticket{time: time, seq: seq}).isBeforeRow(&t.later[i].All()[0]) })
}

// within returns the rows of one run whose times lie from low to high.
func (t timeline) within(index int, low, high int64) []stored {
	rows := t.at(index).All()
	if rows[len(rows)-1].time > high {
		rows = rows[:after(rows, high)]
	}
	switch {
	case len(rows) == 0 || rows[0].time >= low:
		return rows
	case rows[len(rows)-1].time < low:
		return nil
	}
	return rows[sort.Search(len(rows), func(i int) bool { return rows[i].time >= low }):]
}

// after returns the index of the first row later than t.
func after(rows []stored, t int64) int {
	if len(rows) == 0 || rows[len(rows)-1].time <= t {
		return len(rows)
	}
	return sort.Search(len(rows), func(i int) bool { return rows[i].time > t })
}

// insert puts a row among those of its key, after any of the same time.
func (s *store) insert(e *entry, row *stored) {
	line := s.timelineOf(e)
	index := line.find(row.time, row.seq)
	rows := line.at(index)
	at := after(rows.All(), row.time)
	if min(at, len(rows.All())-at) <= mostMoved {
		rows.Insert(at, *row)
		return
	}
	var pieces []*run
	for piece := range slices.Chunk(rows.All(), mostMoved) {
		pieces = append(pieces, state.DequeOf(piece))
	}
	if s.laterRuns == nil {
		s.laterRuns = map[*entry][]*run{}
	}
	*rows, s.laterRuns[e] = *pieces[0], slices.Insert(line.later, index, pieces[1:]...)
	s.insert(e, row)
}

// refill follows the removal of the last row of a key's first run. It reports whether the key has more rows.
func (s *store) refill(e *entry) bool {
	later := s.timelineOf(e).later
	if len(later) == 0 {
		return false
	}
	e.State, later[0] = *later[0], nil
	if len(later) == 1 {
		delete(s.laterRuns, e)
	} else {
		s.laterRuns[e] = later[1:]
	}
	return true
}

// unite makes one run of a key's rows, and returns it.
func (s *store) unite(e *entry) *run {
	for _, rows := range s.timelineOf(e).later {
		for _, row := range rows.All() {
			e.State.Append(row)
		}
	}
	delete(s.laterRuns, e)
	return &e.State
}

// isStale reports whether a ticket's row is gone. Its entry may belong to another key by now.
func (s *store) isStale(t ticket) bool {
	line := s.timelineOf(t.entry)
	rows := line.at(line.find(t.time, t.seq)).All()
	next := sort.Search(len(rows), func(i int) bool { return t.isBeforeRow(&rows[i]) })
	return next == 0 || rows[next-1].seq != t.seq
}

// all yields every row.
func (s *store) all(yield func(*stored) bool) {
	for e := range s.keys.All() {
		line := s.timelineOf(e)
		for index := range 1 + len(line.later) {
			rows := line.at(index).All()
			for i := range rows {
				if !yield(&rows[i]) {
					return
				}
			}
		}
	}
}
