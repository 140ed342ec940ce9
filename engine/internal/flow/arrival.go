package flow

import (
	"time"

	"github.com/weirsql/weir/engine/internal/state"
	"github.com/weirsql/weir/engine/internal/value"
)

// longestStandstill is the largest step back of the clock that arrival time waits out. It follows any larger one.
const longestStandstill = int64(time.Minute)

// arrivalTime is what a stream on arrival time knows beside its time.
type arrivalTime struct {
	// skipped is how far the time is ahead of the time spent listening, and rewound the sum of its steps back.
	skipped, rewound int64
	// gapFrom is when the listening stopped, or Never while it goes on.
	gapFrom int64
}

// tickArrivalTime follows a reading, of which so much was spent listening.
func (c *Clock) tickArrivalTime(listened int64) {
	before := c.highest
	switch step := value.AddClamped(c.reading, -before); {
	case before == Dawn:
		c.highest = c.reading
	case step < -longestStandstill:
		c.highest, c.signalled, c.gapFrom = c.reading, Dawn, Never
		c.skipped += step
		c.rewound -= step
		c.share()
		c.next.Signal(Signal{Kind: Rewind, Time: c.highest})
	case step > listened:
		c.highest, c.gapFrom = c.reading, min(c.gapFrom, before)
		c.skipped += step - listened
		c.share()
		c.next.Signal(Signal{Kind: Gap, From: c.gapFrom, Time: c.highest - listened})
	case step > 0:
		c.highest = c.reading
	}
	if listened > 0 {
		c.gapFrom = Never
	}
}

func (c *Clock) share() { c.ctx.Skipped, c.ctx.Rewound = c.skipped, c.rewound }

func (c *Clock) transferArrivalTime(a *state.Archive) {
	if a.Version() < 2 || c.Timestamp != nil {
		return
	}
	a.Int(&c.skipped)
	a.Int(&c.rewound)
	a.Int(&c.gapFrom)
	c.share()
}

// shifted moves the times of all that passes it by a multiple of Context.Skipped.
type shifted struct {
	Operator
	ctx  *Context
	sign int64
	row  Row
}

// listening is the input of an operator whose spans are used up only while the pipeline listens.
type listening struct {
	shifted
	after Operator
}

// ToListeningTime wraps an input of an operator on arrival time, so that the operator's time stands still
// while the pipeline is not listening. The operator's output must go to after, through FromListeningTime.
func ToListeningTime(ctx *Context, input, after Operator) Operator {
	return &listening{shifted{Operator: input, ctx: ctx, sign: -1}, after}
}

// FromListeningTime gives such an operator's output the arrival time again.
func FromListeningTime(ctx *Context, next Operator) Operator {
	return &shifted{Operator: next, ctx: ctx, sign: 1}
}

func (s *shifted) shift(t, sign int64) int64 {
	if t == Dawn || t == Never {
		return t
	}
	return value.AddClamped(t, sign*s.ctx.Skipped)
}

func (s *shifted) Row(row *Row) Outcome {
	s.row = Row{Time: s.shift(row.Time, s.sign), Values: row.Values}
	return s.Operator.Row(&s.row)
}

func (s *shifted) Signal(signal Signal) {
	signal.From, signal.Time = s.shift(signal.From, s.sign), s.shift(signal.Time, s.sign)
	s.Operator.Signal(signal)
}

func (s *shifted) Due() int64 { return s.shift(s.Operator.Due(), -s.sign) }

func (l *listening) Signal(signal Signal) {
	if signal.Kind == Gap || signal.Kind == Rewind {
		l.after.Signal(signal)
	} else {
		l.shifted.Signal(signal)
	}
}

func (l *listening) Due() int64 {
	if l.ctx.Source.CatchingUp {
		return Never
	}
	return l.shifted.Due()
}
