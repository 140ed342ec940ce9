package exchange

import (
	"cmp"
	"container/heap"
	"encoding/binary"
	"slices"

	"github.com/weirsql/weir/engine/internal/flow"
	"github.com/weirsql/weir/engine/internal/state"
)

// Merge puts the rows that the partitions of the input deal to one key group in order of time.
//
// Each row comes with the time that its partition had reached, and waits until every other partition has reached that too.
// Rows of one partition keep their order. So a row is late here only if it would be late in its partition alone.
type Merge struct {
	// lanes is a heap, with the slowest first.
	lanes lanes
	byID  map[uint64]*lane
	last  *lane
	// Times has the highest time that each exchange has reached, in any partition.
	Times []int64
}

// lane holds the rows of one partition that wait.
type lane struct {
	id uint64
	// position is the last that the partition has announced, or -1, and reached the time that it is taken to have come to.
	position, reached int64
	// announced is the time that came with position. It is not stored.
	announced int64
	// queue holds each row after its partition's time, with its length before both. Those before head have gone.
	queue []byte
	head  int
	// next is the time of the first row or, if there is none, reached.
	next int64
}

// NewMerge returns a merge with no partitions.
func NewMerge(exchanges int) *Merge {
	return &Merge{byID: map[uint64]*lane{}, Times: slices.Repeat([]int64{flow.Dawn}, exchanges)}
}

func (m *Merge) lane(id uint64) *lane {
	if m.last == nil || m.last.id != id {
		m.last = m.byID[id]
	}
	if m.last == nil {
		m.last = &lane{id: id, position: -1, reached: flow.Dawn, announced: flow.Dawn}
		m.byID[id], m.lanes = m.last, append(m.lanes, m.last)
	}
	return m.last
}

// Has reports whether the merge waits for a partition.
func (m *Merge) Has(partition uint64) bool { return m.byID[partition] != nil }

// Add takes the content of a KindDealt.
func (m *Merge) Add(content []byte) {
	id, n := binary.Uvarint(content)
	l := m.lane(id)
	l.queue = state.AppendBytes(l.queue, content[n:])
	l.reached = max(l.reached, int64(binary.LittleEndian.Uint64(content[n:])))
}

// Note takes the content of a KindProgress.
func (m *Merge) Note(content []byte) {
	id, n := binary.Uvarint(content)
	l := m.lane(id)
	l.position, content = state.NextInt(content[n:])
	for i := range m.Times {
		var t int64
		t, content = state.NextInt(content)
		m.Times[i], l.reached, l.announced = max(m.Times[i], t), max(l.reached, t), max(l.announced, t)
	}
}

// Presume takes a partition to have reached a time. With Dawn, it only makes the others wait for that partition.
func (m *Merge) Presume(partition uint64, t int64) {
	l := m.lane(partition)
	l.reached = max(l.reached, t)
}

// Reached returns the time that a partition is taken to have come to.
func (m *Merge) Reached(partition uint64) int64 {
	if l := m.byID[partition]; l != nil {
		return l.reached
	}
	return flow.Dawn
}

// Announced returns the last position that a partition has announced, or -1, and a time that it had reached by there.
func (m *Merge) Announced(partition uint64) (position, reached int64) {
	if l := m.byID[partition]; l != nil {
		return l.position, l.announced
	}
	return -1, flow.Dawn
}

// Span returns the times that the slowest and the fastest partition have reached.
func (m *Merge) Span() (slowest, fastest int64) {
	if len(m.lanes) == 0 {
		return flow.Dawn, flow.Dawn
	}
	slowest, fastest = flow.Never, flow.Dawn
	for _, l := range m.lanes {
		slowest, fastest = min(slowest, l.reached), max(fastest, l.reached)
	}
	return slowest, fastest
}

// HeldBytes returns the size of the rows that wait.
func (m *Merge) HeldBytes() (bytes int64) {
	for _, l := range m.lanes {
		bytes += int64(len(l.queue) - l.head)
	}
	return bytes
}

// Release lends take each row that need wait no longer, with the time that all partitions have reached by then.
func (m *Merge) Release(take func(row Row, reached int64)) {
	for _, l := range m.lanes {
		l.look()
	}
	heap.Init(&m.lanes)
	for len(m.lanes) > 0 && !m.lanes[0].isEmpty() {
		l := m.lanes[0]
		record, rest := state.NextBytes(l.queue[l.head:])
		l.head = len(l.queue) - len(rest)
		take(ReadRow(record[8:]), l.next)
		l.look()
		heap.Fix(&m.lanes, 0)
	}
	for _, l := range m.lanes {
		l.compact()
	}
}

func (l *lane) isEmpty() bool { return l.head == len(l.queue) }

// look sets next.
func (l *lane) look() {
	l.next = l.reached
	if !l.isEmpty() {
		_, n := binary.Uvarint(l.queue[l.head:])
		l.next = int64(binary.LittleEndian.Uint64(l.queue[l.head+n:]))
	}
}

// compact reuses the room of the rows that have gone, and gives back that of a backlog.
func (l *lane) compact() {
	const keptBytes = 1 << 20
	switch rest := l.queue[l.head:]; {
	case cap(l.queue) > keptBytes && len(rest) < cap(l.queue)/16:
		l.queue, l.head = slices.Clone(rest), 0
		if len(rest) == 0 {
			l.queue = nil
		}
	case l.head >= len(rest):
		l.queue, l.head = append(l.queue[:0], rest...), 0
	}
}

// Transfer implements flow.Stateful.
func (m *Merge) Transfer(a *state.Archive) {
	a.Section("merge", 1)
	for i := range m.Times {
		a.Int(&m.Times[i])
	}
	all := slices.SortedFunc(slices.Values(m.lanes), func(x, y *lane) int { return cmp.Compare(x.id, y.id) })
	for i := range a.Count(len(all)) {
		var saved lane
		if !a.Restoring() {
			saved = *all[i]
		}
		id, queue := int64(saved.id), saved.queue[saved.head:]
		for _, n := range []*int64{&id, &saved.position, &saved.reached} {
			a.Int(n)
		}
		a.Bytes(&queue)
		if a.Restoring() {
			l := m.lane(uint64(id))
			l.position, l.reached, l.queue = saved.position, saved.reached, queue
		}
	}
}

// lanes implements heap.Interface. At one time, a lane with a row goes first, so that it does not wait for an empty one.
type lanes []*lane

func (h lanes) Len() int      { return len(h) }
func (h lanes) Swap(i, j int) { h[i], h[j] = h[j], h[i] }
func (h *lanes) Push(x any)   { *h = append(*h, x.(*lane)) }

func (h *lanes) Pop() any {
	last := (*h)[len(*h)-1]
	*h = (*h)[:len(*h)-1]
	return last
}

func (h lanes) Less(i, j int) bool {
	switch a, b := h[i], h[j]; {
	case a.next != b.next:
		return a.next < b.next
	case a.isEmpty() != b.isEmpty():
		return b.isEmpty()
	default:
		return a.id < b.id
	}
}
