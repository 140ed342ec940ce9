package live

import (
	"container/heap"
	"slices"
	"sort"

	"github.com/weirsql/weir/engine/internal/flow"
	"github.com/weirsql/weir/engine/internal/state"
	"github.com/weirsql/weir/engine/internal/value"
)

// ladders holds the partitions of a Ranking in order.
type ladders struct {
	*records
	budget *state.Budget
	rows   *Rows[rung]
	// keepsRest is set where rows can leave, so that one past the limit may be needed later.
	keepsRest bool
	// stale are the partitions whose rows have yet to be numbered.
	stale []*ladder
	// rest is the heap at work.
	rest restHeap
}

// ladder is one partition.
type ladder struct {
	// top has the rows within the limit, in order, and rest is a heap of the others.
	top, rest []ID
	// staleFrom is the first place in top whose numbers may be wrong, plus one, or 0.
	staleFrom int
}

// rung is one row.
type rung struct {
	record []byte
	ladder *state.Entry[ladder]
	// restPlace is its place in rest, plus one, and 0 in top.
	restPlace int32
	numbers   [Numberings]int32
}

const rungBytes = 54

func newLadders(ctx *flow.Context, next flow.Operator, port *Port, spec *Ranking) *ladders {
	records, out := newRecords(ctx, next, spec)
	l := &ladders{records: records, budget: &ctx.Budget, rows: NewRows[rung](out, port)}
	l.rest.ladders = l
	return l
}

func (l *ladders) recordOf(id ID) []byte { return l.rows.At(id).record }

// isPastLimit reports whether a record would be in a partition's rest.
func (l *ladders) isPastLimit(p *ladder, record []byte) bool {
	if len(p.top) == 0 || l.spec.Limit == NoLimit {
		return l.spec.Limit == 0
	}
	last := l.rows.At(p.top[len(p.top)-1])
	return l.compare(record, last.record) > 0 && l.numbersAfter(p, len(p.top), record)[l.spec.LimitBy] > l.spec.Limit
}

// numbersAfter returns the numbers of a record that follows so many rows of top.
func (l *ladders) numbersAfter(p *ladder, rows int, record []byte) [Numberings]int32 {
	if rows == 0 {
		return [Numberings]int32{1, 1, 1}
	}
	before, place := l.rows.At(p.top[rows-1]), int32(rows+1)
	if (l.spec.IsRead[Rank] || l.spec.IsRead[DenseRank]) && l.ties(before.record, record) {
		return [Numberings]int32{place, before.numbers[Rank], before.numbers[DenseRank]}
	}
	return [Numberings]int32{place, place, before.numbers[DenseRank] + 1}
}

// add stores the record last read.
func (l *ladders) add(entry *state.Entry[ladder]) ID {
	id := l.rows.New()
	row := l.rows.At(id)
	*row = rung{record: Store(row.record, l.record), ladder: entry}
	l.budget.Grow(rungBytes + recordBytes(row.record))
	l.place(id)
	return id
}

// place puts a row into its partition.
func (l *ladders) place(id ID) {
	row := l.rows.At(id)
	p := &row.ladder.State
	if l.isPastLimit(p, row.record) {
		l.rest.push(p, id)
		return
	}
	at := l.search(p, row.record)
	p.top = slices.Insert(state.Grow(p.top, 1), at, id)
	l.rows.Touch(id)
	l.renumberFrom(p, at)
}

func (l *ladders) search(p *ladder, record []byte) int {
	at, _ := slices.BinarySearchFunc(p.top, record, func(id ID, record []byte) int { return l.compare(l.recordOf(id), record) })
	return at
}

// unplace takes a row out of its partition.
func (l *ladders) unplace(id ID) {
	row := l.rows.At(id)
	p := &row.ladder.State
	if row.restPlace > 0 {
		l.rest.remove(p, int(row.restPlace-1))
		return
	}
	at := l.search(p, row.record)
	p.top = slices.Delete(p.top, at, at+1)
	l.rows.Touch(id)
	l.renumberFrom(p, at)
}

// discard lets go of a row that is in no partition.
func (l *ladders) discard(id ID) {
	row := l.rows.At(id)
	l.budget.Grow(-rungBytes - recordBytes(row.record))
	row.record, row.ladder = Store(row.record, nil), nil
	l.rows.Remove(id)
}

// renumberFrom follows a change at a place in top. With no limit that can wait, so that many changes cost one pass.
func (l *ladders) renumberFrom(p *ladder, place int) {
	switch {
	case l.spec.Limit != NoLimit:
		l.renumber(p, l.renumberTies(p, place))
	case p.staleFrom == 0:
		p.staleFrom, l.stale = place+1, append(l.stale, p)
	default:
		p.staleFrom = min(p.staleFrom, place+1)
	}
}

// renumberTies follows one change, where row_number is not read. It passes over each run of
// rows whose numbers stay as they are, and returns the place from which renumber must go on.
func (l *ladders) renumberTies(p *ladder, place int) int {
	spec := l.spec
	switch {
	case spec.IsRead == [Numberings]bool{}:
		return max(place, min(len(p.top), int(spec.Limit)))
	case spec.IsRead[RowNumber] || spec.LimitBy == RowNumber:
		return place
	}
	for place < len(p.top) {
		id := p.top[place]
		record := l.recordOf(id)
		numbers := l.numbersAfter(p, place, record)
		if numbers[spec.LimitBy] > spec.Limit {
			break
		}
		place++
		if !l.setNumbers(id, numbers) {
			later := p.top[place:]
			place += sort.Search(len(later), func(i int) bool { return !l.ties(record, l.recordOf(later[i])) })
		}
	}
	return place
}

// renumber numbers top from a place on, and moves rows across the limit.
func (l *ladders) renumber(p *ladder, place int) {
	for ; place < len(p.top) || len(p.rest) > 0; place++ {
		isInTop := place < len(p.top)
		var id ID
		if isInTop {
			id = p.top[place]
		} else {
			id = p.rest[0]
		}
		numbers := l.numbersAfter(p, place, l.recordOf(id))
		if numbers[l.spec.LimitBy] > l.spec.Limit {
			l.cut(p, place)
			return
		}
		if !isInTop {
			l.rest.remove(p, 0)
			p.top = append(p.top, id)
			l.rows.Touch(id)
		}
		l.setNumbers(id, numbers)
	}
}

// setNumbers reports whether one that is read has changed.
func (l *ladders) setNumbers(id ID, numbers [Numberings]int32) (hasChanged bool) {
	row := l.rows.At(id)
	for by, isRead := range l.spec.IsRead {
		if isRead && row.numbers[by] != numbers[by] {
			l.rows.Touch(id)
			hasChanged = true
		}
	}
	row.numbers = numbers
	return hasChanged
}

// cut ends top at a place.
func (l *ladders) cut(p *ladder, place int) {
	for _, id := range p.top[place:] {
		if l.keepsRest {
			l.rest.push(p, id)
			l.rows.Touch(id)
		} else {
			l.discard(id)
		}
	}
	p.top = p.top[:place]
}

func (l *ladders) Commit() {
	for _, p := range l.stale {
		if p.staleFrom > 0 {
			l.renumber(p, p.staleFrom-1)
			p.staleFrom = 0
		}
	}
	l.stale = l.stale[:0]
	l.rows.Send(l.emit)
}

func (l *ladders) emit(row *rung) {
	if row.restPlace > 0 {
		return
	}
	for by, number := range row.numbers {
		l.numbers[by] = value.Int(int64(number))
	}
	l.send(l.rows.Out, row.record)
}

// transferRows comes before transferLadder.
func (l *ladders) transferRows(a *state.Archive) {
	l.transfer(a)
	l.rows.Transfer(a, func(_ ID, row *rung) {
		a.Bytes(&row.record)
		if a.Restoring() {
			l.budget.Grow(rungBytes + recordBytes(row.record))
		}
	})
}

func (l *ladders) transferLadder(a *state.Archive, entry *state.Entry[ladder]) {
	p := &entry.State
	TransferIDs(a, &p.top)
	TransferIDs(a, &p.rest)
	if !a.Restoring() || a.Failed() {
		return
	}
	for place, id := range p.top {
		row := l.rows.At(id)
		row.ladder, row.numbers = entry, l.numbersAfter(p, place, row.record)
	}
	for place, id := range p.rest {
		row := l.rows.At(id)
		row.ladder, row.restPlace = entry, int32(place+1)
	}
}

// restHeap is [heap.Interface] for the rest of one partition at a time.
type restHeap struct {
	*ladders
	of *ladder
}

func (h *restHeap) push(p *ladder, id ID) {
	h.of, p.rest = p, append(state.Grow(p.rest, 1), id)
	h.rows.At(id).restPlace = int32(len(p.rest))
	heap.Fix(h, len(p.rest)-1) // heap.Push would allocate for the ID
}

func (h *restHeap) remove(p *ladder, place int) {
	h.of = p
	heap.Remove(h, place)
}

func (h *restHeap) Len() int { return len(h.of.rest) }

func (h *restHeap) Less(i, j int) bool {
	return h.compare(h.recordOf(h.of.rest[i]), h.recordOf(h.of.rest[j])) < 0
}

func (h *restHeap) Swap(i, j int) {
	ids := h.of.rest
	ids[i], ids[j] = ids[j], ids[i]
	h.rows.At(ids[i]).restPlace, h.rows.At(ids[j]).restPlace = int32(i+1), int32(j+1)
}

func (h *restHeap) Push(id any) { h.push(h.of, id.(ID)) }

func (h *restHeap) Pop() any {
	last := len(h.of.rest) - 1
	h.rows.At(h.of.rest[last]).restPlace = 0
	h.of.rest = h.of.rest[:last]
	return nil
}
