// Package census finds the fields that a query reads and no row has had, and the names that rows had instead.
package census

import "github.com/weirsql/weir/engine/internal/value"

// Plan lists where a query looks for its fields. Pipelines share it.
type Plan struct {
	Places []*Place
	// Sources names the stream or table of each source.
	Sources []string
}

// Place is one path in the rows of one source.
type Place struct {
	// Index is its position in Plan.Places, and Source that of its source in Plan.Sources.
	Index, Source int
	// Slots hold each spelling of the path in a decoded row. They are nil where an expression looks the path up.
	Slots []int
	// Wanted is set if its absence would be reported.
	Wanted bool
}

// NewSource adds a source of rows, and returns its number.
func (p *Plan) NewSource(name string) int {
	p.Sources = append(p.Sources, name)
	return len(p.Sources) - 1
}

// NewPlace adds a place in a source.
func (p *Plan) NewPlace(source int) *Place {
	place := &Place{Index: len(p.Places), Source: source}
	p.Places = append(p.Places, place)
	return place
}

// Tally is what the rows have shown so far. The zero Tally notes nothing.
type Tally struct {
	counts []count
	names  []Names
}

type count struct {
	found  bool
	misses int64
}

// NewTally returns a tally that has seen no row.
func NewTally(plan *Plan) Tally {
	return Tally{make([]count, len(plan.Places)), make([]Names, len(plan.Sources))}
}

// Found reports whether a row has had the place, and else how many have lacked it.
func (t *Tally) Found(place *Place) (found bool, misses int64) {
	return t.counts[place.Index].found, t.counts[place.Index].misses
}

// Names returns the sample of a source's names.
func (t *Tally) Names(source int) *Names { return &t.names[source] }

// Awaits reports whether the place has yet to be found.
func (t *Tally) Awaits(place *Place) bool {
	return place.Index < len(t.counts) && !t.counts[place.Index].found
}

// Note records whether one row has a place that the tally awaits, and reports whether to sample the row's names.
func (t *Tally) Note(place *Place, found bool) (sample bool) {
	// The stride is prime, so that it meets each of several senders that take turns.
	const firstRows, stride = 100, 251
	c := &t.counts[place.Index]
	if found {
		c.found = true
		return false
	}
	c.misses++
	return c.misses <= firstRows || c.misses%stride == 0
}

// Pending holds the places of one source that no decoded row has had yet.
type Pending []*Place

// Pending returns the places to look for in the decoded rows of a source.
func (p *Plan) Pending(source int) (pending Pending) {
	for _, place := range p.Places {
		if place.Source == source && place.Wanted && place.Slots != nil {
			pending = append(pending, place)
		}
	}
	return pending
}

// Check looks for the places in a decoded row, and drops those that it finds. It reports whether to sample the row's names.
func (p *Pending) Check(tally *Tally, row []value.Value) (sample bool) {
	left := (*p)[:0]
	for _, place := range *p {
		found := false
		for _, slot := range place.Slots {
			found = found || row[slot].IsFound()
		}
		sample = tally.Note(place, found) || sample
		if !found {
			left = append(left, place)
		}
	}
	*p = left
	return sample
}
