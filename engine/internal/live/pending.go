package live

import (
	"bytes"
	"encoding/binary"
	"slices"
	"sort"

	"github.com/weirsql/weir/engine/internal/state"
	"github.com/weirsql/weir/engine/internal/value"
)

// pending is what a Table has yet to give.
type pending struct {
	// touched are the IDs that have changed, and isTouched says so by ID.
	touched   []ID
	isTouched []bool
	// departed are the rows that those IDs had before, which lie in text.
	departed []departure
	text     []byte
	byKey    []int32
	upserts  []ID
	// queue holds changes as they go out, each after its length, from sent on.
	queue []byte
	sent  int
}

// departure is a row as it was last given. Its JSON runs from json to end, and what identifies it from start to keyEnd.
type departure struct {
	start, keyEnd, json, end int64
	isReplaced               bool
}

const departureBytes = 44

func (p *pending) keyOf(d *departure) []byte { return p.text[d.start:d.keyEnd] }

// identity returns the row's key or, in a table that has none, its JSON.
func (t *Table) identity(row *tableRow) []byte {
	if t.spec.KeyNames == nil {
		return row.json()
	}
	return row.data[:row.keyEnd]
}

// note comes before the row of an ID changes. former is nil if there was none.
func (t *Table) note(id ID, former *tableRow) {
	isTouched := at(&t.isTouched, id)
	if *isTouched {
		return
	}
	*isTouched, t.touched = true, append(t.touched, id)
	t.await()
	if former == nil {
		return
	}
	start := int64(len(t.text))
	d := departure{start: start, keyEnd: start + int64(former.keyEnd), json: start + int64(former.orderEnd), end: start + int64(len(former.data))}
	if t.spec.KeyNames == nil {
		d.start, d.keyEnd = d.json, d.end
	}
	t.departed, t.text = append(t.departed, d), append(t.text, former.data...)
	t.ctx.Budget.Grow(departureBytes + len(former.data))
}

// release queues the differences between the rows that were last given and those of now: first the deletes, then the upserts.
func (t *Table) release() {
	t.rest()
	if len(t.touched)+len(t.departed) == 0 {
		return
	}
	t.sortDeparted()
	t.upserts = t.upserts[:0]
	for _, id := range t.touched {
		t.isTouched[id-1] = false
		if t.rows.Has(id) && t.differs(t.rows.At(id)) {
			t.upserts = append(t.upserts, id)
		}
	}
	for i := range t.departed {
		if d := &t.departed[i]; !d.isReplaced {
			t.enqueue(t.text[d.json:d.end], Delete)
		}
	}
	for _, id := range t.upserts {
		t.enqueue(t.rows.At(id).json(), Upsert)
	}
	t.ctx.Budget.Grow(-t.departedBytes())
	t.touched, t.departed, t.text = value.Recycle(t.touched), value.Recycle(t.departed), value.Recycle(t.text)
}

func (p *pending) departedBytes() int { return departureBytes*len(p.departed) + len(p.text) }

func (p *pending) sortDeparted() {
	p.byKey = value.Recycle(p.byKey)
	for i := range p.departed {
		p.byKey = append(p.byKey, int32(i))
	}
	if len(p.byKey) > 1 {
		slices.SortFunc(p.byKey, func(a, b int32) int { return bytes.Compare(p.keyOf(&p.departed[a]), p.keyOf(&p.departed[b])) })
	}
}

// differs reports whether a row is news. It marks the departed row that this one replaces, if there is one.
func (t *Table) differs(row *tableRow) bool {
	key := t.identity(row)
	// Of equal rows, those that are replaced already come first.
	found := sort.Search(len(t.byKey), func(i int) bool {
		d := &t.departed[t.byKey[i]]
		order := bytes.Compare(t.keyOf(d), key)
		return order > 0 || order == 0 && !d.isReplaced
	})
	if found == len(t.byKey) {
		return true
	}
	d := &t.departed[t.byKey[found]]
	if !bytes.Equal(t.keyOf(d), key) {
		return true
	}
	d.isReplaced = true
	return !bytes.Equal(t.text[d.json:d.end], row.json())
}

func (p *pending) enqueue(json []byte, op string) {
	length := len(json) + len(`"`+OpColumn+`":""`) + len(op)
	if len(json) > len("{}") {
		length += len(",")
	}
	p.queue = markChange(append(binary.AppendUvarint(p.queue, uint64(length)), json...), len(json), op)
}

func (t *Table) transferPending(a *state.Archive) {
	TransferIDs(a, &t.touched)
	a.Bytes(&t.text)
	state.List(a, &t.departed, func(d *departure) {
		for _, n := range []*int64{&d.start, &d.keyEnd, &d.json, &d.end} {
			a.Int(n)
		}
	})
	unsent := t.queue[t.sent:]
	a.Bytes(&unsent)
	if !a.Restoring() || a.Failed() {
		return
	}
	t.queue = unsent
	for _, id := range t.touched {
		_ = t.rows.Has(id) // which fails on a damaged ID, before room is made for it
		*at(&t.isTouched, id) = true
	}
	t.ctx.Budget.Grow(t.departedBytes())
}

// inheritPending takes the rows that have left the table of the query before an edit. Under another key, none is replaced.
func (t *Table) inheritPending(former *pending, hasSameKey bool) {
	t.departed, t.text = former.departed, former.text
	if !hasSameKey {
		const noKey = "\xff" // no key starts with it, and no JSON
		start := int64(len(t.text))
		t.text = append(t.text, noKey...)
		for i := range t.departed {
			t.departed[i].start, t.departed[i].keyEnd = start, int64(len(t.text))
		}
		t.ctx.Budget.Grow(len(noKey))
	}
}
