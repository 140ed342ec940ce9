package flow

import (
	"time"

	"github.com/weirsql/weir/engine/internal/eval"
	"github.com/weirsql/weir/engine/internal/state"
	"github.com/weirsql/weir/engine/internal/value"
)

// PerKey describes an operator that gives each key a watermark of its own.
type PerKey struct {
	Disorder, Idle time.Duration
	// Where is the query's WHERE, or nil. The operator applies it, because the rows that it removes still move their key's time.
	Where func(*eval.Env) bool
}

// KeyClock is the time of one key.
type KeyClock struct {
	// Highest is the highest time seen, and Heard the waking time of the last row.
	Highest, Heard int64
}

// Transfer implements Stateful.
func (k *KeyClock) Transfer(a *state.Archive) {
	a.Int(&k.Highest)
	a.Int(&k.Heard)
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

// Observe notes the time of a key's row.
func (c *KeyClocks) Observe(k *KeyClock, t int64) { k.Highest, k.Heard = max(c.current(k), t), c.Awake }

func (c *KeyClocks) current(k *KeyClock) int64 {
	if silence := c.Awake - k.Heard; c.Idle > 0 && silence >= int64(c.Idle) && k.Highest != Dawn {
		return min(value.AddClamped(k.Highest, silence), Never-1)
	}
	return k.Highest
}

// Watermark returns that of a key.
func (c *KeyClocks) Watermark(k *KeyClock) int64 {
	return value.AddClamped(c.current(k), -int64(c.Disorder))
}

// Reaches returns the waking time at which a key's watermark gets to due if no row arrives, or Never.
func (c *KeyClocks) Reaches(k *KeyClock, due int64) int64 {
	switch needed := value.AddClamped(value.AddClamped(due, int64(c.Disorder)), -k.Highest); {
	case due == Never || needed > 0 && c.Idle == 0:
		return Never
	case needed <= 0:
		return k.Heard
	default:
		return value.AddClamped(k.Heard, max(int64(c.Idle), needed))
	}
}

// Transfer implements Stateful.
func (c *KeyClocks) Transfer(a *state.Archive) {
	a.Int(&c.Awake)
	a.Int(&c.reading)
}
