package flow

import (
	"cmp"
	"encoding/binary"
	"slices"

	"github.com/weirsql/weir/engine/internal/state"
	"github.com/weirsql/weir/engine/internal/value"
)

// SortKey orders rows by one of their columns.
type SortKey struct {
	Column     int
	Descending bool
	NullsFirst bool
}

// CompareStored orders two rows that start with the stored forms of their keys.
func CompareStored(keys []SortKey, a, b []byte) int {
	for _, key := range keys {
		var x, y value.Value
		x, a = state.NextValue(a)
		y, b = state.NextValue(b)
		order, reversed := value.Rank(x, y), key.Descending
		if x.IsNull() || y.IsNull() {
			reversed = !key.NullsFirst
		}
		if reversed {
			order = -order
		}
		if order != 0 {
			return order
		}
	}
	return 0
}

type sorter struct {
	next Outlet
	keys []SortKey
	keep int64 // how many rows LIMIT will let through; negative for all

	// isAllOrNothing drops the rows of a window that is spoiled. isBounded holds them to twice the query's limit on bytes.
	isAllOrNothing, isBounded bool

	budget  *state.Budget
	charged int

	// rows lie in buffer, each as its sort keys, its time, then its columns.
	rows          []extent
	buffer, spare []byte
	sorted        bool // the window has ended, and rows[sent:] are still to go
	sent          int64
	out           Row
}

type extent struct{ start, end int64 }

// NewSort holds a window's results until its end, then passes them on in
// order, with ties in order of arrival. When keep is not negative, it holds few more than that.
func NewSort(next Outlet, keys []SortKey, keep int64, budget *state.Budget) Operator {
	return &sorter{next: next, keys: keys, keep: keep, budget: budget}
}

// NewAllOrNothing is NewSort, perhaps with no keys, for windows that give no result at all if any has been rejected for a fault.
// isBounded is for results that can far outnumber what the window held, as those of a join can.
func NewAllOrNothing(next Outlet, keys []SortKey, keep int64, isBounded bool) Operator {
	return &sorter{next: next, keys: keys, keep: keep, budget: new(state.Budget), isAllOrNothing: true, isBounded: isBounded}
}

const extentBytes = 16

// charge brings the budget up to date with the rows held.
func (s *sorter) charge() {
	held := len(s.buffer) + extentBytes*len(s.rows)
	s.budget.Grow(held - s.charged)
	s.charged = held
}

func (s *sorter) Row(row *Row) Outcome {
	s.finish()
	start := len(s.buffer)
	for _, key := range s.keys {
		s.buffer = state.AppendValue(s.buffer, row.Values[key.Column])
	}
	s.buffer = binary.AppendVarint(s.buffer, row.Time)
	for _, v := range row.Values {
		s.buffer = state.AppendValue(s.buffer, v)
	}
	if s.isBounded {
		s.budget.MaxBytes = 2 * s.next.Ctx.Budget.MaxBytes
	}
	if err := s.budget.Check(0, len(s.buffer)-start+extentBytes); err != nil {
		s.buffer = s.buffer[:start]
		return Decline(s.next.Ctx.Refuse(Relay{s.next.Operator}, LostRow{Time: row.Time}, err))
	}
	s.rows = append(s.rows, extent{int64(start), int64(len(s.buffer))})
	if trace := s.next.Ctx.Trace; trace != nil {
		trace.HoldWindow(s)
	}
	const slack = 64
	if s.keep >= 0 && int64(len(s.rows)-slack)/2 > s.keep {
		s.prune()
	}
	s.charge()
	return Use()
}

func (s *sorter) prune() {
	s.sort()
	s.rows, s.spare = s.rows[:s.keep], s.spare[:0]
	for i, row := range s.rows {
		start := len(s.spare)
		s.spare = append(s.spare, s.buffer[row.start:row.end]...)
		s.rows[i] = extent{int64(start), int64(len(s.spare))}
	}
	s.buffer, s.spare = s.spare, s.buffer
}

func (s *sorter) sort() {
	slices.SortFunc(s.rows, func(a, b extent) int {
		return cmp.Or(CompareStored(s.keys, s.buffer[a.start:], s.buffer[b.start:]), int(a.start-b.start))
	})
}

func (s *sorter) Signal(signal Signal) {
	s.finish()
	if signal.Kind != WindowEnd {
		s.next.Signal(signal)
		return
	}
	if s.isAllOrNothing && s.next.Ctx.endWindow() {
		s.rows = s.rows[:0]
	}
	if len(s.keys) > 0 {
		s.sort()
	}
	s.sorted = true
}

// finish sends what is left of the last window. One late row can fire several windows with no step between them.
func (s *sorter) finish() {
	for s.sorted {
		s.Step()
	}
}

func (s *sorter) Step() bool {
	if !s.sorted {
		return false
	}
	if s.sent < int64(len(s.rows)) {
		s.send(s.buffer[s.rows[s.sent].start:s.rows[s.sent].end])
		s.sent++
	}
	if s.sent == int64(len(s.rows)) {
		s.rows, s.buffer, s.sent, s.sorted = value.Recycle(s.rows), value.Recycle(s.buffer), 0, false
		s.charge()
		s.next.Signal(Signal{Kind: WindowEnd})
	}
	return true
}

func (s *sorter) send(encoded []byte) {
	if trace := s.next.Ctx.Trace; trace != nil {
		defer trace.Release(s, 0)()
	}
	for range s.keys {
		_, encoded = state.NextValue(encoded)
	}
	s.out.Time, encoded = state.NextInt(encoded)
	s.out.Values = state.Values(s.out.Values[:0], encoded)
	s.next.Emit(&s.out)
}

func (s *sorter) Due() int64 { return s.next.Due() }

func (s *sorter) Transfer(a *state.Archive) {
	a.Section("sort", 1)
	a.Bytes(&s.buffer)
	state.List(a, &s.rows, func(row *extent) {
		a.Int(&row.start)
		a.Int(&row.end)
	})
	a.Bool(&s.sorted)
	a.Int(&s.sent)
	if s.isAllOrNothing {
		s.next.Ctx.transferFrame(a)
	}
	s.charge()
}
