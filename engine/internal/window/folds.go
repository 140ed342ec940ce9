package window

import (
	"github.com/weirsql/weir/engine/internal/aggregate"
	"github.com/weirsql/weir/engine/internal/flow"
	"github.com/weirsql/weir/engine/internal/value"
)

// folds makes a sliding window cost a few merges, however many panes it has.
//
// Every window holds exactly one multiple of its size, its boundary. Each pane
// before the boundary saves the merge of itself and the later ones up to it (a
// suffix), and one cell merges the panes from the boundary on (the prefix). A
// window is one suffix and the prefix. How merges group depends on the window
// alone, so floats round alike with or without these cells, and snapshots omit them.
type folds struct {
	boundary   int64
	suffixFrom int64 // panes from here to the boundary have a valid suffix
	prefixTo   int64 // the prefix holds the panes from the boundary to here
	prefix     aggregate.Cell
}

// invalidate forgets the merges that include a pane which has changed.
func (f *folds) invalidate(p placement) {
	if p.start < f.boundary {
		f.suffixFrom = max(f.suffixFrom, p.end)
	} else if p.start < f.prefixTo {
		f.prefixTo = flow.Never
	}
}

func (f *folds) release(table *aggregate.Table) {
	if f.prefix != aggregate.Empty {
		table.FreeCopy(f.prefix)
	}
	*f = folds{}
}

// fold returns two cells that together hold a window's rows.
func (g *panes) fold(k *track, end int64) (suffix, prefix aggregate.Cell) {
	if k.folds == nil {
		k.folds = new(folds)
	}
	f, boundary := k.folds, value.FloorTo(end-1, g.size)
	if f.prefix == aggregate.Empty || f.boundary != boundary {
		f.release(g.table)
		*f = folds{boundary: boundary, suffixFrom: boundary, prefixTo: boundary, prefix: g.table.New()}
	}
	if f.prefixTo > end {
		g.table.Clear(f.prefix)
		f.prefixTo = boundary
	}
	for _, s := range k.spans()[k.endingAfter(f.prefixTo):k.endingAfter(end)] {
		g.table.Merge(f.prefix, s.cell)
	}
	f.prefixTo = end
	return g.suffix(k, end-g.size), f.prefix
}

func (g *panes) suffix(k *track, start int64) aggregate.Cell {
	f := k.folds
	before, first := k.spans()[:k.endingAfter(f.boundary)], k.endingAfter(start)
	for i := k.endingAfter(f.suffixFrom) - 1; i >= first; i-- {
		s := &before[i]
		if s.suffix == aggregate.Empty {
			s.suffix = g.table.New()
		}
		g.table.Clear(s.suffix)
		if g.table.Merge(s.suffix, s.cell); i+1 < len(before) {
			g.table.Merge(s.suffix, before[i+1].suffix)
		}
	}
	if f.suffixFrom = min(f.suffixFrom, start); first < len(before) {
		return before[first].suffix
	}
	return aggregate.Empty
}
