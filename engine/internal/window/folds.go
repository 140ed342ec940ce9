package window

import (
	"math/bits"

	"github.com/weirsql/weir/engine/internal/aggregate"
	"github.com/weirsql/weir/engine/internal/flow"
	"github.com/weirsql/weir/engine/internal/state"
	"github.com/weirsql/weir/engine/internal/value"
)

// folds makes a sliding window cost a few merges, however many panes it has.
//
// Every window holds exactly one multiple of its size, its boundary. The fold of a pane is the
// merge of itself and all the panes between it and the boundary. So a window is two
// folds: its first pane's and its last's.
//
// Only some folds are kept: those of every stride-th pane, of the next few that a window
// will begin with, and of the last two, since a row out of order often changes the last pane.
// The others are worked out again from those. How merges group depends on the window alone,
// so floats round alike whichever are kept, and snapshots omit them.
type folds struct {
	boundary int64
	// before and after are stacks, with the fold that is furthest from the boundary on top.
	before, after []fold
	// parts hold the rows of the window that ends at partsEnd, which is Dawn if a pane has come, changed or gone since.
	parts    parts
	partsEnd int64
}

// parts are the folds that together hold the rows of a window.
type parts struct{ before, after aggregate.Cell }

// fold belongs to the pane with that end.
type fold struct {
	end  int64
	cell aggregate.Cell
	// left counts the panes, after the boundary, from this one to the next whose fold is kept for good. It is 0 in that one.
	left int32
}

const (
	foldBytes      = 20
	shortestStride = 8
)

// strideShift returns the logarithm of the stride for a window with so many panes. Near their square root, it keeps the fewest folds.
func strideShift(panes int) int { return bits.Len(uint(max(panes, shortestStride*shortestStride))) / 2 }

// mostFolds returns about how many such a window keeps at once.
func mostFolds(panes int64) int64 {
	shift := strideShift(int(panes))
	return min(panes, 1<<shift+panes>>shift+2)
}

// foldCells holds the cells of folds that have gone. They are not cleared, since a new fold overwrites its cell.
type foldCells []aggregate.Cell

func (spare *foldCells) take(table *aggregate.Table) aggregate.Cell {
	last := len(*spare) - 1
	if last < 0 {
		return table.New()
	}
	cell := (*spare)[last]
	*spare = (*spare)[:last]
	return cell
}

// top returns the last of a stack or, if it is empty, a fold of no panes at the boundary.
func (f *folds) top(stack []fold) fold {
	if len(stack) == 0 {
		return fold{end: f.boundary}
	}
	return stack[len(stack)-1]
}

// dropBefore frees the folds of the panes that end before t, on the early side of the boundary.
func (f *folds) dropBefore(spare *foldCells, t int64) {
	for n := len(f.before); n > 0 && f.before[n-1].end < t; n-- {
		*spare = append(*spare, f.before[n-1].cell)
		f.before = f.before[:n-1]
	}
}

// dropAfter frees the folds of the panes that end after t, on the late side of the boundary.
func (f *folds) dropAfter(spare *foldCells, t int64) {
	for n := len(f.after); n > 0 && f.after[n-1].end > t; n-- {
		*spare = append(*spare, f.after[n-1].cell)
		f.after = f.after[:n-1]
	}
}

func (f *folds) clear(spare *foldCells) {
	f.partsEnd = flow.Dawn
	f.dropBefore(spare, f.boundary+1)
	f.dropAfter(spare, f.boundary)
}

// invalidate frees the folds that include a pane which has changed.
func (f *folds) invalidate(spare *foldCells, p placement) {
	f.partsEnd = flow.Dawn
	if p.start < f.boundary {
		f.dropBefore(spare, p.end+1)
	} else {
		f.dropAfter(spare, p.start)
	}
}

// fold returns the parts of a window.
func (g *panes) fold(k *track, end int64) parts {
	f := &k.folds
	if f.partsEnd == end { // a window is ranked before it fires
		return f.parts
	}
	if end <= f.boundary || uint64(end-f.boundary) > uint64(g.size) {
		f.clear(&g.foldCells)
		f.boundary = value.FloorTo(end-1, g.size)
	}
	f.parts, f.partsEnd = parts{}, end
	spans := g.within(k, end)
	if len(spans) == 0 {
		return f.parts
	}
	f.parts.before = g.foldBefore(f, spans)
	f.parts.after = g.foldAfter(f, spans)
	return f.parts
}

// foldBefore returns the merge of those panes that lie before the boundary.
func (g *panes) foldBefore(f *folds, spans []span) aggregate.Cell {
	f.dropBefore(&g.foldCells, spans[0].end())
	later, until := aggregate.Empty, f.boundary+1
	if len(f.before) > 0 {
		later, until = f.top(f.before).cell, f.top(f.before).end
	}
	unfolded := 0
	for unfolded < len(spans) && spans[unfolded].end() < until {
		unfolded++
	}
	stride := 1 << strideShift(len(spans))
	for i := unfolded - 1; i >= 0; i-- {
		cell := g.passing[i%2]
		if i < stride || i&(stride-1) == 0 {
			cell = g.foldCells.take(g.table)
			f.before = append(state.Grow(f.before, 1), fold{end: spans[i].end(), cell: cell})
		}
		g.table.Combine(cell, spans[i].cell, later)
		later = cell
	}
	return later
}

// foldAfter returns the merge of those panes that lie after the boundary.
func (g *panes) foldAfter(f *folds, spans []span) aggregate.Cell {
	if spans[len(spans)-1].end() <= f.boundary {
		return aggregate.Empty
	}
	f.dropAfter(&g.foldCells, spans[len(spans)-1].end())
	top, unfolded := f.top(f.after), len(spans)
	for unfolded > 0 && spans[unfolded-1].end() > top.end {
		unfolded--
	}
	for _, s := range spans[unfolded:] {
		next := fold{end: s.end(), left: top.left - 1}
		if top.left == 0 {
			next.left = 1<<strideShift(len(spans)) - 1
		}
		if n := len(f.after); n >= 2 && f.after[n-2].left != 0 {
			next.cell = f.after[n-2].cell
			f.after[n-2], f.after[n-1] = top, next
		} else {
			next.cell = g.foldCells.take(g.table)
			f.after = append(state.Grow(f.after, 1), next)
		}
		g.table.Combine(next.cell, top.cell, s.cell)
		top = next
	}
	return top.cell
}
