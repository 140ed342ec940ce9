package stream

import "time"

const (
	// leastStep is the least jump of the wall clock that is not taken for drift.
	leastStep = time.Second
	// A jump forward of doubtfulStep is believed once it has lasted for stepProof, unless the clock read before setSince.
	doubtfulStep, stepProof = time.Minute, 15 * time.Second
	setSince                = 1577836800 * int64(time.Second) // 2020
)

// reading is one moment by the wall clock, which can step, and by one that cannot.
type reading struct {
	wall   int64
	steady time.Time
}

func readSystemClock() reading {
	now := time.Now()
	return reading{now.UnixNano(), now}
}

// clock gives a pipeline its time, and finds the time that must not count as silence, for IDLETIMEOUT.
type clock struct {
	read func() reading
	// told is the pipeline's latest time, and heard the end of the latest hold on input since then.
	told, heard  reading
	wasHeldSince bool
	// doubtsSteps is set on arrival time, where a clock that is wrong for a moment would cut every open window in two.
	doubtsSteps bool
	// last is the latest result of now, and jumpedAt when the clock began to be doubted.
	last     reading
	jumpedAt time.Time
}

// now reads the clock. It goes on from the last reading while a jump forward is in doubt.
func (c *clock) now() reading {
	now := c.read()
	expected := c.last.wall + int64(now.steady.Sub(c.last.steady))
	switch {
	case !c.doubtsSteps || c.last.wall < setSince || now.wall-expected < int64(doubtfulStep):
		c.jumpedAt = never
	case c.jumpedAt.IsZero():
		c.jumpedAt, now.wall = now.steady, expected
	case now.steady.Sub(c.jumpedAt) < stepProof:
		now.wall = expected
	default:
		c.jumpedAt = never
	}
	c.last = now
	return now
}

// wasHeld says that input could not come in up to now.
func (c *clock) wasHeld() { c.heard, c.wasHeldSince = c.now(), true }

// skip returns the time that the pipeline must skip to before it is told now, if there is one.
func (c *clock) skip(now reading) (to int64, must bool) {
	from := c.told
	if c.wasHeldSince {
		from = c.heard
	}
	to = now.wall - int64(now.steady.Sub(from.steady))
	if !c.wasHeldSince && time.Duration(to-from.wall).Abs() < leastStep {
		return 0, false
	}
	c.told, c.wasHeldSince = reading{to, from.steady}, false
	return to, true
}
