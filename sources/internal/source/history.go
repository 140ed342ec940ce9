package source

import (
	"encoding/json"
	"maps"
	"slices"
)

// The history is thinned past either of these.
const mostHistory, mostHistoryBytes = 64, 1 << 20

// history is the positions that were saved lately, oldest first, to find the last that a checkpoint covers.
// Thinning it only makes a source read more again.
type history struct {
	entries []historyEntry
	last    int64
}

type historyEntry struct {
	anchor
	nodes map[string]node
}

func (h *history) isEmpty() bool { return len(h.entries) == 0 }

// add numbers a position after the anchors, which may be of an earlier run. It drops the entries that all of them have passed.
func (h *history) add(position json.RawMessage, nodes map[string]node, anchors map[string]anchor) {
	passed := h.last
	for _, a := range anchors {
		h.last, passed = max(h.last, a.Number), min(passed, a.Number)
	}
	h.entries = slices.DeleteFunc(h.entries, func(e historyEntry) bool { return e.Number <= passed })
	h.last++
	h.entries = append(h.entries, historyEntry{anchor{h.last, position}, maps.Clone(nodes)})
	if len(h.entries) > mostHistory || len(h.entries) > 4 && len(h.entries)*len(position) > mostHistoryBytes {
		h.thin()
	}
}

// thin drops every other entry of the older half, but never the oldest. So the recent ones stay
// close together, and there is still one for a checkpoint that took long to reach the disk.
func (h *history) thin() {
	index, half := 0, len(h.entries)/2
	h.entries = slices.DeleteFunc(h.entries, func(historyEntry) bool {
		index++
		return index <= half && index%2 == 0
	})
}

// covered returns the last position before which a node had taken no more than its checkpoint holds, or the zero anchor.
func (h *history) covered(name string, saved int64) anchor {
	for _, entry := range slices.Backward(h.entries) {
		if n, wasThere := entry.nodes[name]; wasThere && n.Taken <= saved {
			return entry.anchor
		}
	}
	return anchor{}
}
