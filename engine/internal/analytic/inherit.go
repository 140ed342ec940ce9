package analytic

import (
	"github.com/weirsql/weir/engine/internal/flow"
	"github.com/weirsql/weir/engine/internal/state"
	"github.com/weirsql/weir/engine/internal/typed"
)

func (o *stream) self() *stream { return o }

// Inherit implements flow.Heir. A call that is new has no memory of any partition.
func (o *stream) Inherit(former flow.Operator, sources typed.Sources) {
	before := former.(interface{ self() *stream }).self()
	home := map[*typed.Part]*partitions{}
	for _, c := range before.calls {
		home[c.Part] = before.partitions[c.Partitioning]
	}
	taken := map[*partitions]bool{nil: true}
	for _, p := range o.partitions {
		for _, c := range p.calls {
			if from := home[sources[c.Part].Part]; !taken[from] {
				taken[from] = true
				p.inherit(from, sources)
				break
			}
		}
	}
}

func (p *partitions) inherit(former *partitions, sources typed.Sources) {
	p.Inherit(former.Expiring)
	from := p.inheritCalls(former, sources)
	keepsSlots := len(p.keepers) > 0 && len(former.keepers) > 0
	if keepsSlots {
		p.free, p.slots = former.free, former.slots
	}
	parts := make([][]byte, len(former.calls)+1) // the last stays empty
	var memory []byte
	for entry := range p.All() {
		k := &entry.State
		former.spill(k)
		rest := k.memory
		for i := range former.calls {
			parts[i], rest = state.NextBytes(rest)
		}
		memory = memory[:0]
		for _, i := range from {
			memory = state.AppendBytes(memory, parts[i])
		}
		k.memory = append(k.memory[:0], memory...)
		p.ctx.Evictable.Grow(len(k.memory))
		if !keepsSlots {
			k.slot = p.newSlot()
		}
		for _, keeper := range p.keepers {
			keeper.recharge(k.slot)
		}
	}
}

// inheritCalls hands the keepers over. It returns the place of each call among the former ones, or their number for one that is new.
func (p *partitions) inheritCalls(former *partitions, sources typed.Sources) (from []int) {
	places := map[*typed.Part]int{}
	for i, c := range former.calls {
		places[c.Part] = i
	}
	for _, c := range p.calls {
		place, isKept := places[sources[c.Part].Part]
		switch {
		case !isKept:
			place = len(former.calls)
		case c.keeper != nil:
			c.keeper.inherit(former.calls[place].keeper)
		}
		from = append(from, place)
	}
	return from
}
