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
}

// trustedFrom is 2020. An earlier clock has not been set, as on a gateway without a battery.
const trustedFrom = 1577836800 * int64(time.Second)

// Clock dates the rows of one stream and derives its watermark.
type Clock struct {
	Timing
	reading int64 // the caller's latest clock reading
	highest int64 // the highest time seen
	silence int64 // clock time since the last row was taken
	mute    bool  // highest was seeded, and the stream has had no row
}

// NewClock returns a clock that has seen no row.
func NewClock(timing Timing) *Clock { return &Clock{Timing: timing, reading: Dawn, highest: Dawn} }

// Tick takes a reading of the caller's clock. One that steps back never takes the stream's time with it.
func (c *Clock) Tick(now int64) {
	if c.Timestamp == nil {
		c.highest = max(c.highest, now)
	} else if c.Idle > 0 && c.highest != Dawn && now > c.reading {
		c.silence = value.AddClamped(c.silence, value.AddClamped(now, -c.reading))
	}
	c.reading = now
}

// Skip takes a reading without counting the time since the last one as silence.
func (c *Clock) Skip(now int64) { c.reading = now }

// Date returns the time of the row in env.
func (c *Clock) Date(env *eval.Env) (int64, *Rejection) {
	if c.Timestamp == nil {
		return c.highest, nil
	}
	return c.Read(env, c.reading, c.highest)
}

// Read returns the event time of the row in env, when the clock reads now. last is the time that the
// field has reached, or Dawn. It decides a local time that autumn repeats, unless the stream has dated the row already.
func (c *Timing) Read(env *eval.Env, now, last int64) (int64, *Rejection) {
	v := c.Timestamp(env)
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
		return 0, Reject(Future, fmt.Errorf("%s is %s, which is more than MAXFUTURE (%s) ahead of the clock (%s); "+
			"check the sender's clock, TIMEUNIT, TIMEFORMAT, and the TIMEZONE of text without an offset, which is read as %s",
			c.Field, v.Describe(), syntax.FormatDuration(c.MaxFuture), value.Time(now).Describe(), c.Zone))
	case err == nil:
		return t, nil
	case v.IsNull():
		return 0, Reject(NoTimestamp, fmt.Errorf("the row has no time in %s, which %s names", c.Field, cmp.Or(c.Clause, "TIMESTAMP")))
	default:
		return 0, Reject(NoTimestamp, fmt.Errorf("%s is %s, which is not a usable time: %w", c.Field, v.Describe(), err))
	}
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

// Observe notes the time of a row that counts.
func (c *Clock) Observe(t int64) { c.highest, c.silence, c.mute = max(c.current(), t), 0, false }

// Started reports whether the stream has had a row, or was seeded.
func (c *Clock) Started() bool { return c.highest != Dawn }

// Seed gives a stream that has had no row the time of another's first. It still has
// no watermark, but if it stays silent for IDLETIMEOUT, its time moves on from there.
func (c *Clock) Seed(t int64) {
	if !c.Started() && c.Timestamp != nil {
		c.highest, c.mute = t, true
	}
}

func (c *Clock) current() int64 {
	if c.Idle > 0 && c.silence >= int64(c.Idle) {
		return min(value.AddClamped(c.highest, c.silence), Never-1)
	}
	if c.mute {
		return Dawn
	}
	return c.highest
}

// Watermark returns the time up to which the stream is taken to be complete.
func (c *Clock) Watermark() int64 { return value.AddClamped(c.current(), -int64(c.Disorder)) }

// Reaches returns the clock reading at which the watermark gets to due if no row arrives, or Never.
func (c *Clock) Reaches(due int64) int64 {
	if c.Timestamp == nil || due == Never {
		return due
	}
	if c.Idle == 0 || c.highest == Dawn {
		return Never
	}
	needed := max(int64(c.Idle), value.AddClamped(value.AddClamped(due, int64(c.Disorder)), -c.highest))
	return value.AddClamped(c.reading, needed-c.silence)
}

// Transfer implements Stateful.
func (c *Clock) Transfer(a *state.Archive) {
	a.Int(&c.reading)
	a.Int(&c.highest)
	a.Int(&c.silence)
	a.Bool(&c.mute)
}
