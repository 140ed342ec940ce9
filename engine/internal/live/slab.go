// Package live keeps tables up to date, for a query that ends in EMIT CHANGES.
//
// An operator that holds a table gives each of its rows an ID. Once an input row has been taken, it sends
// each row that has changed through the operators after it, which know nothing of changes. The next operator that
// holds rows is told the ID, and replaces all that it had made of that row by what now arrives, which may be nothing.
// So no row is computed a second time in order to take it back, and a function may give what it likes.
package live

import (
	"iter"

	"github.com/weirsql/weir/engine/internal/state"
)

// ID names a row of one operator, for as long as that holds it. It counts from 1, and is used again.
type ID int32

// pageRows is one short of a power of two, so that a page with its bits and the allocator's header fits a size class.
const pageRows = 63

// Slab holds rows by their IDs. The zero Slab is empty.
type Slab[T any] struct {
	pages []*page[T]
	last  ID
	free  []ID
}

type page[T any] struct {
	// used has a bit for each row that is in use.
	used uint64
	rows [pageRows]T
}

// locate returns the page of an ID, and its place there.
func (s *Slab[T]) locate(id ID) (*page[T], uint32) {
	return s.pages[uint32(id-1)/pageRows], uint32(id-1) % pageRows
}

// At returns a row, which never moves.
func (s *Slab[T]) At(id ID) *T {
	p, place := s.locate(id)
	return &p.rows[place]
}

// Has reports whether an ID is in use.
func (s *Slab[T]) Has(id ID) bool {
	p, place := s.locate(id)
	return p.used&(1<<place) != 0
}

func (s *Slab[T]) setUsed(id ID, isUsed bool) {
	p, place := s.locate(id)
	if isUsed {
		p.used |= 1 << place
	} else {
		p.used &^= 1 << place
	}
}

// Last returns the highest ID that has been in use.
func (s *Slab[T]) Last() ID { return s.last }

// New returns the ID of a row that is as a freed one left it, so that its buffers are used again.
func (s *Slab[T]) New() ID {
	last := len(s.free) - 1
	if last < 0 {
		return s.extend()
	}
	id := s.free[last]
	s.free = s.free[:last]
	s.setUsed(id, true)
	return id
}

func (s *Slab[T]) extend() ID {
	if s.last%pageRows == 0 {
		s.pages = append(s.pages, new(page[T]))
	}
	s.last++
	s.setUsed(s.last, true)
	return s.last
}

// Free ends the use of an ID.
func (s *Slab[T]) Free(id ID) {
	s.setUsed(id, false)
	s.free = append(s.free, id)
}

// All yields the rows in order of their IDs. The loop may free the one it was given.
func (s *Slab[T]) All() iter.Seq2[ID, *T] {
	return func(yield func(ID, *T) bool) {
		for id := ID(1); id <= s.Last(); id++ {
			if s.Has(id) && !yield(id, s.At(id)) {
				return
			}
		}
	}
}

// Transfer saves or restores which IDs are in use, and then calls each, unless it is nil, for their rows.
func (s *Slab[T]) Transfer(a *state.Archive, each func(ID, *T)) {
	TransferIDs(a, &s.free)
	for i := range a.Count(int(s.last)) {
		if a.Restoring() {
			s.extend()
		}
		id := ID(i + 1)
		isUsed := s.Has(id)
		a.Bool(&isUsed)
		s.setUsed(id, isUsed)
		if isUsed && each != nil {
			each(id, s.At(id))
		}
	}
}

// TransferID saves or restores an ID, or any other small number.
func TransferID[N ~int32](a *state.Archive, id *N) {
	wide := int64(*id)
	a.Int(&wide)
	*id = N(wide)
}

// TransferIDs is TransferID for a list.
func TransferIDs(a *state.Archive, ids *[]ID) {
	state.List(a, ids, func(id *ID) { TransferID(a, id) })
}

// Store returns a copy of data, in room if that is about its size.
func Store(room, data []byte) []byte {
	const slack = 96
	if cap(room) < len(data) || cap(room) > 2*len(data)+slack {
		room = nil
	}
	return append(room[:0], data...)
}

// at returns the element of a list for an ID, and makes the list long enough for it.
func at[T any](list *[]T, id ID) *T {
	for len(*list) < int(id) {
		*list = append(state.Grow(*list, 1), *new(T))
	}
	return &(*list)[id-1]
}
