package flow

import (
	"time"

	"github.com/weirsql/weir/engine/internal/eval"
	"github.com/weirsql/weir/engine/internal/state"
	"github.com/weirsql/weir/engine/internal/value"
)

// PerKey describes an operator that gives each key a watermark of its own.
type PerKey struct {
	Disorder, Grace, Idle time.Duration
	// ObeysClock keeps each watermark behind the clock.
	ObeysClock bool
	// Where is the query's WHERE, or nil. The operator applies it, because the rows that it removes still move their key's time.
	Where func(*eval.Env) bool
}

// KeyClock is the time of one key.
type KeyClock struct {
	// Highest is the highest time seen, and Heard the waking time of the last row.
	Highest, Heard int64
	// lag is how far the watermark was then behind the highest time less the disorder. It passes with
	// the waking time. ahead is the part of it that comes from being ahead of the clock.
	lag, ahead int64
}

// Transfer implements Stateful.
func (k *KeyClock) Transfer(a *state.Archive) {
	a.Int(&k.Highest)
	a.Int(&k.Heard)
	if a.Version() >= 2 {
		a.Int(&k.lag)
		a.Int(&k.ahead)
	}
}

// KeyClocks does for each KeyClock what Clock does for a stream.
type KeyClocks struct {
	*PerKey
	// Awake is the waking time: all that has passed on the caller's clock, less what was skipped.
	Awake   int64
	reading int64
}

// NewKeyClocks returns clocks that have had no reading.
func NewKeyClocks(spec *PerKey) *KeyClocks { return &KeyClocks{PerKey: spec, reading: Dawn} }

// Follow takes the time of the clocks before an edit.
func (c *KeyClocks) Follow(former *KeyClocks) { c.Awake, c.reading = former.Awake, former.reading }

// Tick implements Clocked.
func (c *KeyClocks) Tick(now int64) {
	if c.reading != Dawn && now > c.reading {
		c.Awake = min(value.AddClamped(c.Awake, value.AddClamped(now, -c.reading)), Never-1)
	}
	c.reading = now
}

// Skip implements Clocked.
func (c *KeyClocks) Skip(now int64) { c.reading = now }

// Reading returns what the caller's clock will read at a waking time.
func (c *KeyClocks) Reading(awake int64) int64 {
	if awake == Never {
		return Never
	}
	return value.AddClamped(c.reading, max(awake, c.Awake)-c.Awake)
}

// Passes reports whether the row in env passes WHERE.
func (c *KeyClocks) Passes(env *eval.Env) bool { return c.Where == nil || c.Where(env) }

// target returns where a key's watermark comes to without idleness.
func (c *KeyClocks) target(k *KeyClock) int64 { return value.AddClamped(k.Highest, -int64(c.Disorder)) }

func (c *KeyClocks) obeysClock() bool { return c.ObeysClock && c.reading >= trustedFrom }

// Credit returns how much of a row's time counts.
func (c *KeyClocks) Credit(t int64) int64 {
	if c.obeysClock() {
		return min(t, c.reading)
	}
	return t
}

// Observe notes the time of a key's row.
func (c *KeyClocks) Observe(k *KeyClock, t int64) {
	before := c.Own(k)
	k.Highest, k.Heard, k.ahead = max(k.Highest, t), c.Awake, 0
	if c.obeysClock() {
		k.ahead = max(0, value.AddClamped(k.Highest, int64(c.Grace)-c.reading))
	}
	k.lag = c.target(k) - max(before, value.AddClamped(c.Credit(k.Highest), -int64(c.Disorder+c.Grace)))
}

// Own returns the watermark that a key's rows have brought, from which it goes on when it speaks again.
func (c *KeyClocks) Own(k *KeyClock) int64 {
	lag := k.lag
	if lag > 0 {
		lag = max(0, lag-(c.Awake-k.Heard))
	}
	return value.AddClamped(c.target(k), -lag)
}

// Close keeps a key's watermark from going back before a time that it has reached.
func (c *KeyClocks) Close(k *KeyClock, t int64) {
	if t > c.Own(k) {
		k.lag = min(k.lag, c.target(k)-t)
	}
}

// Settle lets a key's grace pass.
func (c *KeyClocks) Settle(k *KeyClock) {
	if k.lag > 0 {
		k.lag = max(0, k.lag-int64(c.Grace))
	}
}

// Watermark returns that of a key.
func (c *KeyClocks) Watermark(k *KeyClock) int64 {
	silence := c.Awake - k.Heard
	if c.Idle == 0 || silence < int64(c.Idle) || k.Highest == Dawn {
		return c.Own(k)
	}
	return max(c.Own(k), min(value.AddClamped(c.target(k), silence-k.ahead), Never-1))
}

// Front returns what a key's watermark would be without the grace.
func (c *KeyClocks) Front(k *KeyClock, watermark int64) int64 {
	return max(watermark, min(c.target(k), value.AddClamped(watermark, int64(c.Grace))))
}

// Reaches returns the waking time at which a key's watermark gets to due if no row arrives, or Never.
func (c *KeyClocks) Reaches(k *KeyClock, due int64) int64 {
	if due == Never {
		return Never
	}
	needed := value.AddClamped(due, -c.target(k))
	switch {
	case needed <= -k.lag:
		return k.Heard
	case needed <= 0:
		return value.AddClamped(k.Heard, min(k.lag+needed, c.idleWait(k, needed)))
	case c.Idle == 0:
		return Never
	}
	return value.AddClamped(k.Heard, c.idleWait(k, needed))
}

// FrontReaches is Reaches for Front.
func (c *KeyClocks) FrontReaches(k *KeyClock, due int64) int64 {
	if due <= c.target(k) {
		due = value.AddClamped(due, -int64(c.Grace))
	}
	return c.Reaches(k, due)
}

// idleWait returns the silence after which idleness has moved a key's watermark so far past its target.
func (c *KeyClocks) idleWait(k *KeyClock, needed int64) int64 {
	if c.Idle == 0 {
		return Never
	}
	return max(int64(c.Idle), value.AddClamped(needed, k.ahead))
}

// Transfer implements Stateful.
func (c *KeyClocks) Transfer(a *state.Archive) {
	a.Int(&c.Awake)
	a.Int(&c.reading)
}
