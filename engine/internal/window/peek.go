package window

import (
	"cmp"
	"slices"

	"github.com/weirsql/weir/engine/internal/flow"
	"github.com/weirsql/weir/engine/internal/state"
	"github.com/weirsql/weir/engine/internal/syntax"
)

// Peeker is a window that can show its open groups as they stand, and goes on as if it had not.
type Peeker interface {
	// Peek gives another operator about so many early results, of the keys from a position
	// of [state.Keyed.Scan] on, in the order in which they would fire. It returns the next position.
	Peek(to flow.Operator, from state.Position, most int) state.Position
}

// openGroup is a key's group in one window.
type openGroup struct {
	entry     *entry
	end, rank int64
}

// divert sends the results to another operator, until the function that it returns is called.
func (g *grouper) divert(to flow.Operator) (restore func()) {
	next, isEarly := g.next, g.isEarly
	g.next, g.isEarly = to, true
	return func() { g.next, g.isEarly = next, isEarly }
}

func (w *keys) Peek(to flow.Operator, from state.Position, most int) state.Position {
	defer w.divert(to)()
	var groups []openGroup
	next := w.tracks.Scan(from, func(e *entry) bool {
		k := &e.State
		for end := k.next; len(k.spans()) > 0 && end != flow.Never; {
			end = w.windowAfter(k, end-1)
			if end != flow.Never {
				groups = append(groups, openGroup{e, end, w.rank(k, end)})
				end++
			}
		}
		return len(groups) < most
	})
	slices.SortFunc(groups, func(a, b openGroup) int { return cmp.Or(cmp.Compare(a.end, b.end), cmp.Compare(a.rank, b.rank)) })
	until := int64(flow.Dawn)
	if w.spec.PerKey == nil {
		until = w.grid.time(w.watermark)
	}
	for i, group := range groups {
		w.give(group.entry, group.end, until)
		if i+1 == len(groups) || groups[i+1].end != group.end || w.spec.Kind == syntax.Session {
			w.endWindow()
		}
	}
	return next
}

func (w *triggered) Peek(to flow.Operator, from state.Position, most int) state.Position {
	defer w.divert(to)()
	var runs []*state.Entry[run]
	next := w.runs.Scan(from, func(e *state.Entry[run]) bool {
		if !e.State.isIncomplete {
			runs = append(runs, e)
		}
		return len(runs) < most
	})
	slices.SortFunc(runs, func(a, b *state.Entry[run]) int { return cmp.Compare(a.State.opened, b.State.opened) })
	for _, e := range runs {
		w.emit(e.Key(), e.State.cell, e.State.earliest, e.State.latest, e.State.latest)
		w.endWindow()
	}
	return next
}
