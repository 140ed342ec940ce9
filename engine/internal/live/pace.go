package live

import (
	"github.com/weirsql/weir/engine/internal/flow"
	"github.com/weirsql/weir/engine/internal/state"
	"github.com/weirsql/weir/engine/internal/value"
	"github.com/weirsql/weir/engine/internal/window"
)

// pace decides when a Table with EMITEVERY gives its changes: when the watermark passes
// a multiple of the interval or, in a silence, once the oldest of them has waited that long.
type pace struct {
	every     int64
	multiples window.Grid
	onArrival bool
	// next is the multiple that the watermark is to pass, or Dawn.
	next int64
	// reading is the clock's, and deadline the one at which the changes are due, or Never.
	reading, deadline int64
	isDue             bool
}

func newPace(spec *TableSpec) pace {
	return pace{every: int64(spec.Every), multiples: spec.Multiples, onArrival: spec.OnArrival, next: flow.Dawn, deadline: flow.Never}
}

// reach takes a watermark, and reports whether it has passed a multiple.
func (p *pace) reach(watermark int64) bool {
	if p.every == 0 || p.onArrival || watermark < p.next {
		return false
	}
	isFirst := p.next == flow.Dawn
	p.next = p.multiples.Multiple(watermark, p.every, 1)
	return !isFirst
}

// await follows a change.
func (p *pace) await() {
	switch {
	case p.every == 0 || p.deadline != flow.Never:
	case p.onArrival:
		p.deadline = p.multiples.Multiple(p.reading, p.every, 1)
	default:
		p.deadline = value.AddClamped(p.reading, p.every)
	}
}

// rest follows the release of the changes.
func (p *pace) rest() { p.deadline, p.isDue = flow.Never, false }

// Tick implements flow.Clocked.
func (p *pace) Tick(now int64) {
	hasSteppedBack := p.deadline != flow.Never && now < p.reading
	p.reading, p.isDue = now, p.isDue || now >= p.deadline || hasSteppedBack
}

// Skip implements flow.Clocked. A change waits no longer because the pipeline was not listening.
func (*pace) Skip(int64) {}

// Settle implements flow.Clocked.
func (*pace) Settle() {}

// Deadline implements flow.Clocked.
func (p *pace) Deadline() int64 { return p.deadline }

func (p *pace) transfer(a *state.Archive) {
	a.Int(&p.next)
	a.Int(&p.reading)
	a.Int(&p.deadline)
	a.Bool(&p.isDue)
}
