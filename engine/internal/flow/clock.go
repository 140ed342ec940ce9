package flow

import (
	"cmp"
	"errors"
	"fmt"
	"time"

	"github.com/weirsql/weir/engine/internal/eval"
	"github.com/weirsql/weir/engine/internal/state"
	"github.com/weirsql/weir/engine/internal/syntax"
	"github.com/weirsql/weir/engine/internal/value"
)

// Timing says how a stream's rows are dated.
type Timing struct {
	// Timestamp reads the event time from the field named Field. It is nil on arrival time.
	Timestamp eval.Func
	Field     string
	Clause    string // that names the field, if it is not TIMESTAMP
	value.Calendar
	Unit      time.Duration
	Disorder  time.Duration
	Idle      time.Duration // 0 for off
	MaxFuture time.Duration // negative for off
	// OrdersOnly is set where nothing measures the time, so that the field may as well be a sequence number.
	OrdersOnly bool

	// Grace is more disorder that is allowed, but only for as long again by the clock.
	Grace time.Duration
	// Superseded is set where a subquery computes another time for the rows, and Optional if nothing needs this one first.
	Superseded, Optional bool
	// ID names the clock, and Partners those whose time an operator waits for together with its own.
	ID       int
	Partners []int
}

// trustedFrom is 2020. An earlier clock has not been set, as on a gateway without a battery.
const trustedFrom = 1577836800 * int64(time.Second)

// Undated is the time of a row that has none yet, under a Timing that is Optional.
const Undated = Dawn

// Clock dates the rows of one stream, and gives the next operator its watermark.
type Clock struct {
	Timing
	ctx  *Context
	next Operator

	reading int64 // the caller's latest clock reading
	highest int64 // the highest time seen
	// signalled is the last watermark that the next operator was given, with its lead.
	signalled, signalledLead int64
	// bound is a time beyond which rows do not count yet, or Never.
	bound int64
	// hasTicked is set from a Tick until something happens that another, at the same reading, would follow up.
	hasTicked bool
	// slot is the row's slot that holds the timestamp, or negative if that is computed. scale converts whole numbers in the unit of the last one.
	slot  int
	scale value.Scale
	eventTime
	arrivalTime
}

// NewClock returns a clock that has seen no row.
func NewClock(ctx *Context, timing Timing, next Operator) *Clock {
	c := &Clock{
		Timing: timing, ctx: ctx, next: next, reading: Dawn, highest: Dawn, signalled: Dawn, bound: Never,
		eventTime: eventTime{credible: Dawn, floor: Dawn, idleFrom: Dawn}, arrivalTime: arrivalTime{gapFrom: Never},
	}
	c.slot = eval.OperandOf(timing.Timestamp).Slot
	if timing.Optional {
		c.Idle, c.MaxFuture = 0, -1
	}
	ctx.Clocks = append(ctx.Clocks, c)
	return c
}

// Tick takes a reading of the caller's clock.
func (c *Clock) Tick(now int64) {
	var elapsed int64
	if c.reading != Dawn && now > c.reading {
		elapsed = value.AddClamped(now, -c.reading)
	}
	c.reading, c.hasTicked = now, c.ctx.Source.isSteady()
	if c.Timestamp == nil {
		c.tickArrivalTime(elapsed)
	} else {
		c.tickEventTime(elapsed)
	}
}

// IsCurrent reports whether a Tick at now would change nothing.
func (c *Clock) IsCurrent(now int64) bool {
	return c.hasTicked && now == c.reading && c.ctx.Source.isSteady()
}

// Skip takes a reading without counting the time since the last one as silence.
func (c *Clock) Skip(now int64) {
	if c.reading != Dawn && now-c.reading > int64(time.Second) && !c.ctx.Source.CatchingUp {
		c.backlogFor = int64(time.Second)
	}
	c.reading, c.hasTicked = now, false
}

// Signalled returns the last watermark that the next operator was given.
func (c *Clock) Signalled() *int64 { return &c.signalled }

// Date returns the time of the row in env.
func (c *Clock) Date(env *eval.Env) (int64, *Rejection) {
	if c.Timestamp == nil {
		return c.highest, nil
	}
	v := c.Timestamp(env)
	if t, isUsual := c.scaled(&v); isUsual && !c.TooFar(t) {
		return t, nil
	}
	return c.dateValue(v, env)
}

// UsualTime returns the time of a row whose timestamp is a slot that holds a recent whole number, however far ahead of the clock.
func (c *Clock) UsualTime(row []value.Value) (t int64, isUsual bool) {
	if c.slot < 0 {
		return 0, false
	}
	return c.scaled(&row[c.slot])
}

// scaled returns the usual time, which needs no calendar.
func (c *Clock) scaled(v *value.Value) (t int64, isUsual bool) {
	t, isUsual = c.scale.Time(v)
	if isUsual || v.Kind() != value.KindInt || c.Layout != nil {
		return t, isUsual
	}
	c.scale = value.ScaleOf(v.Int(), c.Unit)
	return c.scale.Time(v)
}

func (c *Clock) dateValue(v value.Value, env *eval.Env) (int64, *Rejection) {
	if c.Optional && v.IsNull() {
		return Undated, nil
	}
	t, rejection := c.readValue(v, env, c.reading, c.highest)
	if c.Optional && rejection != nil {
		return Undated, nil
	}
	return t, rejection
}

// Read returns the event time of the row in env, when the clock reads now. last is the time that the
// field has reached, or Dawn. It decides a local time that autumn repeats, unless the stream has dated the row already.
func (c *Timing) Read(env *eval.Env, now, last int64) (int64, *Rejection) {
	return c.readValue(c.Timestamp(env), env, now, last)
}

func (c *Timing) readValue(v value.Value, env *eval.Env, now, last int64) (int64, *Rejection) {
	calendar := c.Calendar
	calendar.StreamTime, calendar.HasStreamTime = last, last != Dawn
	if env.HasStreamTime {
		calendar.StreamTime, calendar.HasStreamTime = env.StreamTime, true
	}
	t, err := calendar.Instant(v, c.Unit)
	if err != nil && errors.Is(err, value.ErrTooLate) {
		t = Never
	}
	if t < value.MisreadBefore || t == Never {
		if misread := c.misread(v, env, last); misread != nil {
			t, err = 0, misread
		}
	}
	switch {
	case c.tooFar(t, now):
		return 0, c.future(v, now)
	case err == nil:
		return t, nil
	case v.IsNull():
		return 0, Reject(NoTimestamp, fmt.Errorf("the row has no time in %s, which %s names", c.Field, cmp.Or(c.Clause, "TIMESTAMP")))
	default:
		return 0, Reject(NoTimestamp, fmt.Errorf("%s is %s, which is not a usable time: %w", c.Field, v.Describe(), err))
	}
}

func (c *Timing) future(v value.Value, now int64) *Rejection {
	return Reject(Future, fmt.Errorf("%s is %s, which is more than MAXFUTURE (%s) ahead of the clock (%s); "+
		"check the sender's clock, TIMEUNIT, TIMEFORMAT, and the TIMEZONE of text without an offset, which is read as %s",
		c.Field, v.Describe(), syntax.FormatDuration(c.MaxFuture), value.Time(now).Describe(), c.Zone))
}

// misread returns the fault of a number that looks like a date, such as 20250301. A stream whose
// times are already that small counts from a start-up, and only passes through such numbers.
func (c *Timing) misread(v value.Value, env *eval.Env, last int64) error {
	if c.Unit != value.ByMagnitude || c.OrdersOnly || last != Dawn && last < value.MisreadBefore || env.HasStreamTime && env.StreamTime < value.MisreadBefore {
		return nil
	}
	return c.Misread(v)
}

// TooFar reports whether a time is further ahead of the clock than MAXFUTURE.
func (c *Clock) TooFar(t int64) bool { return c.tooFar(t, c.reading) }

func (c *Timing) tooFar(t, now int64) bool {
	return c.MaxFuture >= 0 && now >= trustedFrom && t > value.AddClamped(now, int64(c.MaxFuture))
}

// Follow takes the time of the clock that dated the same rows before an edit.
func (c *Clock) Follow(former *Clock) {
	c.reading, c.highest, c.bound = former.reading, former.highest, former.bound
	c.signalled, c.signalledLead = former.signalled, former.signalledLead
	c.eventTime, c.arrivalTime, c.hasTicked = former.eventTime, former.arrivalTime, false
}

// Repeat gives the last watermark again, for the operators that an edit has added.
func (c *Clock) Repeat() {
	if c.signalled != Dawn {
		c.next.Signal(Signal{Kind: Watermark, Time: c.signalled, Lead: c.signalledLead})
	}
}

// Transfer implements Stateful.
func (c *Clock) Transfer(a *state.Archive) {
	c.hasTicked = false
	a.Int(&c.reading)
	a.Int(&c.highest)
	a.Int(&c.silence)
	c.transferEventTime(a)
	c.transferArrivalTime(a)
}
