package aggregate

import "math"

const pageCells = 512

// pages holds a T for each cell. It grows a page at a time, so it copies nothing and has little room to spare. Its first page starts small.
type pages[T any] [][]T

func (p *pages[T]) get(cell Cell) *T { return &(*p)[uint32(cell)/pageCells][uint32(cell)%pageCells] }

func (p *pages[T]) len() int {
	if len(*p) == 0 {
		return 0
	}
	return (len(*p)-1)*pageCells + len((*p)[len(*p)-1])
}

func (p *pages[T]) extend() {
	if count := len(*p); count == 0 || len((*p)[count-1]) == pageCells {
		*p = append(*p, make([]T, 0, min(count, 1)*pageCells))
	}
	last := &(*p)[len(*p)-1]
	*last = append(*last, *new(T))
}

// sparse is pages for what few cells need. It makes a page when one of its cells is first asked for.
type sparse[T any] [][]T

func (s *sparse[T]) get(cell Cell) *T {
	index, at := int(cell/pageCells), int(cell%pageCells)
	for len(*s) <= index {
		*s = append(*s, nil)
	}
	page := &(*s)[index]
	if *page == nil && index > 0 {
		*page = make([]T, pageCells)
	}
	for len(*page) <= at {
		*page = append(*page, *new(T))
	}
	return &(*page)[at]
}

// isWide stands in the place of an integer that does not fit 32 bits.
const isWide = math.MinInt32

func isNarrow(n int64) bool { return n > isWide && n <= math.MaxInt32 }

// integers holds an int64 for each cell, in 32 bits where it fits.
type integers struct {
	narrow pages[int32]
	wide   sparse[int64]
}

func (p *integers) get(cell Cell) int64 {
	if n := *p.narrow.get(cell); n != isWide {
		return int64(n)
	}
	return *p.wide.get(cell)
}

func (p *integers) set(cell Cell, n int64) {
	if isNarrow(n) {
		*p.narrow.get(cell) = int32(n)
	} else {
		*p.narrow.get(cell), *p.wide.get(cell) = isWide, n
	}
}

func (p *integers) isZero(cell Cell) bool { return *p.narrow.get(cell) == 0 }
