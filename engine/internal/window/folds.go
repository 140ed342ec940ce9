package window

import (
	"github.com/weirsql/weir/engine/internal/aggregate"
	"github.com/weirsql/weir/engine/internal/value"
)

// folds makes a sliding window cost a few merges, however many panes it has.
//
// Every window holds exactly one multiple of its size, its boundary. Each pane
// saves the merge of itself and all the panes between it and the boundary, so a
// window is two of those: its first pane's and its last's. How merges group depends
// on the window alone, so floats round alike with or without these cells, and snapshots omit them.
type folds struct {
	// The panes between from and to have valid folds towards the boundary.
	from, boundary, to int64
}

// invalidate forgets the merges that include a pane which has changed.
func (f *folds) invalidate(p placement) {
	if p.start < f.boundary {
		f.from = max(f.from, p.end)
	} else {
		f.to = min(f.to, p.start)
	}
}

// fold returns two cells that together hold a window's rows.
func (g *panes) fold(k *track, end int64) (before, after aggregate.Cell) {
	f, start, boundary := &k.more().folds, end-g.size, value.FloorTo(end-1, g.size)
	if f.boundary != boundary {
		*f = folds{boundary, boundary, boundary}
	}
	spans, first, last := k.spans(), k.endingAfter(start), k.endingAfter(end)-1
	foldOf := func(i int, beforeBoundary bool) aggregate.Cell {
		if 0 <= i && i < len(spans) && spans[i].end <= boundary == beforeBoundary {
			return spans[i].fold
		}
		return aggregate.Empty
	}
	for i := k.endingAfter(f.from) - 1; i >= first; i-- {
		g.setFold(&spans[i], spans[i].cell, foldOf(i+1, true))
	}
	for i := k.endingAfter(f.to); i <= last; i++ {
		g.setFold(&spans[i], foldOf(i-1, false), spans[i].cell)
	}
	f.from, f.to = min(f.from, start), max(f.to, end)
	return foldOf(first, true), foldOf(last, false)
}

func (g *panes) setFold(s *span, earlier, later aggregate.Cell) {
	if s.fold == aggregate.Empty {
		s.fold = g.table.New()
	}
	g.table.Combine(s.fold, earlier, later)
}
