package engine

import "time"

// SourceState is what a source knows of the rows that it has yet to give. The zero value is that of a live source.
type SourceState struct {
	// CatchingUp is set while the source is away, or is working through a backlog. Such
	// time is not silence, as for [Pipeline.Skip], and the watermark does not follow the clock.
	CatchingUp bool
	// Waiting has the [Row.Partition] of each partition with rows to come, if those can run ahead of each other.
	// The watermark waits for the slowest of them, for as long as that takes under half of the room that the state has left.
	Waiting []uint64
}

// SetSourceState is Advance for a change in the source's state, which holds from now on. It is part of a snapshot.
func (p *Pipeline) SetSourceState(now time.Time, state SourceState) (done bool) {
	if !p.advance(now) {
		return false
	}
	if p.ctx.Source.CatchingUp && !state.CatchingUp {
		for _, clock := range p.ctx.Clocks {
			clock.EndBacklog()
		}
	}
	p.ctx.Source.CatchingUp = state.CatchingUp
	p.ctx.Source.Await(&p.ctx, state.Waiting)
	return p.Advance(now)
}
