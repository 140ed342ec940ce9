package engine

import (
	"time"

	"github.com/weirsql/weir/engine/internal/flow"
	"github.com/weirsql/weir/engine/internal/state"
	"github.com/weirsql/weir/engine/internal/value"
)

// Operators keep the room of state that has gone, so that keys which come and go cost no allocation.
// When most of that room stays unused, the pipeline copies its state into new operators and drops
// the old ones. That is a snapshot and a restore, so it changes no result, and it need not be saved.
const (
	// The state is low when it fills at most one part in lowShare of the room.
	lowShare = 3
	// leastRoom is too little to be worth giving back.
	leastRoom = 64 << 10
	// leastPatience is how long the state must stay low in a query with no longer window.
	leastPatience = 10 * time.Second
)

// room follows how much of the operators' memory is in use.
type room struct {
	// bytes is the most state that the operators have held.
	bytes int64
	isLow bool
	// These are the clock's reading and the watermark when the state became low.
	lowSince, lowWatermark int64
}

// noteUse is called whenever the state may be at a peak.
func (p *Pipeline) noteUse() {
	if held := p.StateBytes(); held*lowShare > p.room.bytes {
		p.room.bytes, p.room.isLow = max(p.room.bytes, held), false
	}
}

// isLow reports whether the state fills little of a room that is worth giving back.
func (p *Pipeline) isLow() bool {
	return p.room.bytes >= leastRoom && p.StateBytes()*lowShare <= p.room.bytes
}

// patience is longer than a tumbling window, whose state is low after each firing and then comes back.
func (p *Pipeline) patience() int64 {
	return max(int64(leastPatience), value.AddClamped(p.ctx.LongestSlide, p.ctx.LongestSlide/2))
}

// spareDeadline returns the clock reading at which the spare room is given back, or Never.
func (p *Pipeline) spareDeadline() int64 {
	if !p.room.isLow {
		return flow.Never
	}
	return value.AddClamped(p.room.lowSince, p.patience())
}

// releaseSpare gives back the spare room if the state has stayed low, or may no longer fill that room. No work may be under way.
func (p *Pipeline) releaseSpare() {
	p.noteUse()
	if !p.isLow() {
		return
	}
	watermark := int64(flow.Dawn)
	for _, clock := range p.ctx.Clocks {
		watermark = max(watermark, *clock.Signalled())
	}
	if !p.room.isLow {
		p.room.isLow, p.room.lowSince, p.room.lowWatermark = true, p.ctx.Env.Now, watermark
	}
	limit := p.ctx.Budget.MaxBytes
	if limit > 0 && p.room.bytes > limit || p.ctx.Env.Now >= p.spareDeadline() || watermark >= value.AddClamped(p.room.lowWatermark, p.patience()) {
		p.rebuild()
		p.room = room{bytes: p.StateBytes()}
	}
}

// rebuild moves the state into new operators. If that fails, the old ones go on.
func (p *Pipeline) rebuild() {
	old, oldContext := p.graph, p.ctx
	err := state.Copy(p.transfer, func(a *state.Archive) {
		p.build()
		p.transfer(a)
	})
	if err != nil {
		p.graph, p.ctx = old, oldContext
	}
}
