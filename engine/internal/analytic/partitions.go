package analytic

import (
	"slices"

	"github.com/weirsql/weir/engine/internal/eval"
	"github.com/weirsql/weir/engine/internal/flow"
	"github.com/weirsql/weir/engine/internal/state"
	"github.com/weirsql/weir/engine/internal/value"
)

// partition is one key's state. It is kept small: there is one for every device.
type partition struct {
	// memory holds that of each call, after its length, unless the slot is inRegisters.
	memory []byte
	slot   slot
	// used is the low half of the Context.Sequence at its last use.
	used uint32
}

// partitions holds the state of the calls that have one PARTITION BY.
type partitions struct {
	*flow.Expiring[partition]
	ctx *flow.Context
	by  eval.Operands
	// calls are in the order in which they run, and stored in that of a snapshot.
	calls, stored []*call
	keepers       []keeper
	free          []slot
	slots         slot
	// These reorder a memory for a snapshot, and back. They are nil if the two orders are the same.
	toStored, toRunning []int
	// recalling is nil unless memories may be in registers. serial is its scratch.
	recalling *recalling
	serial    []byte

	// These follow the row under way. unread is the memory of the calls still to run, and next that of the others.
	found, failed bool
	entry         *state.Entry[partition]
	slot          slot
	key           state.Key
	unread, next  []byte
}

func newPartitions(ctx *flow.Context, by []eval.Func, idleness flow.Idleness) *partitions {
	p := &partitions{ctx: ctx, by: eval.OperandsOf(by)}
	p.Expiring = flow.NewExpiring(ctx, &ctx.Evictable, idleness, p.release)
	p.Evicts = true
	return p
}

// find looks the row's partition up.
func (p *partitions) find(time int64) *flow.Rejection {
	p.by.ReadKey(&p.key, &p.ctx.Env)
	if trace := p.ctx.Trace; trace != nil {
		trace.Partition(p.key.Bytes(), len(p.by))
	}
	return p.enter(p.Get(&p.key), time)
}

// enter begins a row whose key has been read, and has that entry or nil. A partition that the row's time makes idle counts as new.
func (p *partitions) enter(entry *state.Entry[partition], time int64) *flow.Rejection {
	rejection := p.ctx.Failed()
	p.found, p.failed = true, rejection != nil
	if entry != nil && p.TTL != 0 && p.Lapses(entry, time) {
		entry = nil
	}
	p.setEntry(entry)
	return rejection
}

func (p *partitions) setEntry(entry *state.Entry[partition]) {
	p.entry, p.slot, p.unread, p.next = entry, noSlot, nil, value.Recycle(p.next)
	if entry != nil {
		p.spill(&entry.State)
		p.slot, p.unread = entry.State.slot, entry.State.memory
	}
}

// memoryOf returns a partition's memory as the rules have it. It is valid until the next call.
func (p *partitions) memoryOf(k *partition) []byte {
	if k.slot != inRegisters {
		return k.memory
	}
	p.serial = p.recalling.appendMemory(p.serial[:0], k.registers())
	return p.serial
}

// spill takes a partition's memory out of its registers, if it is there.
func (p *partitions) spill(k *partition) {
	if k.slot == inRegisters {
		k.memory, k.slot = append(k.memory[:0], p.memoryOf(k)...), noSlot
	}
}

// open marks the row's partition as in use, and makes it if it is new.
func (p *partitions) open(time int64) {
	if p.TTL != 0 {
		p.Advance(time)
	}
	isNew := p.entry == nil
	p.entry = p.Use(p.entry, p.key.Bytes())
	if isNew {
		p.slot = p.newSlot()
	}
}

// store keeps the memory that the row has left.
func (p *partitions) store() {
	k := &p.entry.State
	p.ctx.Evictable.Grow(len(p.next) - len(k.memory))
	const least, slack = 16, 256
	if cap(k.memory) < len(p.next) || cap(k.memory) > 2*len(p.next)+slack {
		k.memory = slices.Grow([]byte(nil), max(least, len(p.next)+len(p.next)/8))
	}
	k.memory, k.used, k.slot = append(k.memory[:0], p.next...), uint32(p.ctx.Sequence), p.slot
}

func (p *partitions) newSlot() slot {
	if last := len(p.free) - 1; last >= 0 {
		s := p.free[last]
		p.free = p.free[:last]
		return s
	}
	if len(p.keepers) > 0 {
		p.slots++
	}
	return p.slots
}

func (p *partitions) release(k *partition) {
	p.spill(k)
	for _, keeper := range p.keepers {
		keeper.release(k.slot)
	}
	if k.slot != noSlot {
		p.free = append(p.free, k.slot)
	}
	p.ctx.Evictable.Grow(-len(k.memory))
	const keptBytes = 64
	k.memory = k.memory[:0]
	if cap(k.memory) > keptBytes {
		k.memory = nil
	}
}

func (p *partitions) lastUse() int64 {
	if p.Oldest() == nil {
		return flow.Never
	}
	return p.ctx.Sequence - int64(uint32(p.ctx.Sequence)-p.Oldest().State.used)
}

func (p *partitions) transfer(a *state.Archive) {
	for _, c := range p.stored {
		a.Section(c.Part.Name, c.version)
	}
	for _, keeper := range p.keepers {
		keeper.transferShared(a)
	}
	p.Transfer(a, func(entry *state.Entry[partition]) {
		k := &entry.State
		used := int64(k.used)
		a.Int(&used)
		memory := p.memoryOf(k)
		p.transferMemory(a, &memory)
		if a.Restoring() {
			k.memory, k.used, k.slot = memory, uint32(used), p.newSlot()
			p.ctx.Evictable.Grow(len(k.memory))
		}
		for _, keeper := range p.keepers {
			keeper.transfer(a, k.slot)
		}
	})
}
