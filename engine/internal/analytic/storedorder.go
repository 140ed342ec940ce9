package analytic

import (
	"cmp"
	"slices"

	"github.com/weirsql/weir/engine/internal/state"
)

// A partition's memory has a part for each call, in the order in which they run. A call that reads
// an alias may run later than its canonical text says, so a snapshot has the parts in the order of Call.Stored.

// setCalls gives the partitions their calls, in the order in which they run.
func (p *partitions) setCalls(calls []*call) {
	stored := slices.SortedFunc(slices.Values(calls), func(a, b *call) int { return cmp.Compare(a.Stored, b.Stored) })
	p.calls, p.stored = calls, stored
	for _, c := range stored {
		if c.keeper != nil {
			p.keepers = append(p.keepers, c.keeper)
		}
	}
	if slices.Equal(calls, stored) {
		return
	}
	for i := range calls {
		p.toStored, p.toRunning = append(p.toStored, slices.Index(calls, stored[i])), append(p.toRunning, slices.Index(stored, calls[i]))
	}
}

func (p *partitions) transferMemory(a *state.Archive, memory *[]byte) {
	switch {
	case p.toStored == nil:
		a.Bytes(memory)
	case a.Restoring():
		a.Bytes(memory)
		*memory = reorder(*memory, p.toRunning)
	default:
		stored := reorder(*memory, p.toStored)
		a.Bytes(&stored)
	}
}

// reorder returns memory with the part at order[i] in place i.
func reorder(memory []byte, order []int) (reordered []byte) {
	parts := make([][]byte, len(order))
	for i := range parts {
		parts[i], memory = state.NextBytes(memory)
	}
	for _, i := range order {
		reordered = state.AppendBytes(reordered, parts[i])
	}
	return reordered
}
