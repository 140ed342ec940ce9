package source

import (
	"encoding/json"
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
	jobs map[string]jobCount
}

func (h *history) isEmpty() bool { return len(h.entries) == 0 }

// startAfter numbers the positions from now on after those of an earlier run.
func (h *history) startAfter(anchors map[string]anchor) {
	for _, a := range anchors {
		h.last = max(h.last, a.Number)
	}
}

func (h *history) add(position json.RawMessage, jobs map[string]jobCount) {
	h.last++
	h.entries = append(h.entries, historyEntry{anchor{h.last, position}, jobs})
	if len(h.entries) > mostHistory || len(h.entries) > 4 && len(h.entries)*len(position) > mostHistoryBytes {
		// Every other one of the older half goes, so the recent ones stay close together.
		index, half := 0, len(h.entries)/2
		h.entries = slices.DeleteFunc(h.entries, func(historyEntry) bool {
			index++
			return index <= half && index%2 == 1
		})
	}
}

// covered returns the last position before which a node had taken no more than its checkpoint holds.
// For a node that is new, that is the last one before it came, or else the first that it was there for.
func (h *history) covered(job string, saved int64, isNew bool) (anchor, bool) {
	for _, entry := range slices.Backward(h.entries) {
		count, wasThere := entry.jobs[job]
		if wasThere && count.Taken <= saved || !wasThere && isNew {
			return entry.anchor, true
		}
	}
	return h.entries[0].anchor, isNew
}
