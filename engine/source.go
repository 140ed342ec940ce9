package engine

import (
	"time"

	"github.com/weirsql/weir/engine/internal/state"
)

// SourceState is what a source knows of the rows that it has yet to give. The zero value is that of a live source.
type SourceState struct {
	// CatchingUp is set while the source is connecting, or is working through a backlog. Such
	// time is not silence, as for [Pipeline.Skip], and the watermark does not follow the clock.
	CatchingUp bool
	// Waiting has the [Row.Partition] of each partition with rows to come, if those can run ahead of each other.
	// The watermark waits for the slowest of them, for as long as that takes under half of the room that the state has left.
	// If it is empty while the source is catching up or away, the partitions stay as they were.
	Waiting []uint64
	// Away is for a source that has been gone for long, and may not be the only one.
	// It counts as CatchingUp until every stream has had a row, which must have come from another.
	Away bool
}

// absence follows the streams that are heard while a source is away.
type absence struct {
	// told is the last state, less its partitions. hasPartitions is set if it named any.
	told          SourceState
	hasPartitions bool
	// unheard counts the inputs that have had no row since the source went away.
	unheard int
}

// SetSourceState is Advance for a change in the source's state, which holds from now on. It is part of a snapshot.
func (p *Pipeline) SetSourceState(now time.Time, source SourceState) (done bool) {
	if !p.advance(now) {
		return false
	}
	if source.Away != p.absence.told.Away {
		p.absence.unheard = 0
		for _, in := range p.inputs {
			in.setUnheard(source.Away && !in.IsTable, &p.absence)
		}
	}
	if len(source.Waiting) > 0 {
		p.ctx.Source.Await(&p.ctx, source.Waiting)
	}
	p.absence.told, p.absence.hasPartitions = SourceState{CatchingUp: source.CatchingUp, Away: source.Away}, len(source.Waiting) > 0
	p.followSource()
	return p.Advance(now)
}

func (in *input) setUnheard(isUnheard bool, a *absence) {
	in.isUnheard = isUnheard
	if isUnheard {
		a.unheard++
	}
}

// hear notes the first row of an input since a source went away.
func (p *Pipeline) hear(in *input) {
	in.isUnheard = false
	p.absence.unheard--
	p.followSource()
}

func (p *Pipeline) followSource() {
	source := &p.ctx.Source
	catchingUp := p.absence.told.CatchingUp || p.absence.unheard > 0
	if source.CatchingUp && !catchingUp {
		for _, clock := range p.ctx.Clocks {
			clock.EndBacklog()
		}
	}
	source.CatchingUp = catchingUp
	if !catchingUp && !p.absence.hasPartitions {
		source.Await(&p.ctx, nil)
	}
}

func (p *Pipeline) transferSource(a *state.Archive) {
	p.ctx.Source.Transfer(a)
	a.Bool(&p.absence.told.CatchingUp)
	a.Bool(&p.absence.told.Away)
	a.Bool(&p.absence.hasPartitions)
	p.absence.unheard = 0
	for _, in := range p.inputs {
		a.Bool(&in.isUnheard)
		in.setUnheard(in.isUnheard, &p.absence)
	}
}
