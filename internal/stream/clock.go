package stream

import "time"

// leastStep is the least jump of the wall clock that is not taken for drift.
const leastStep = time.Second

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
}

// wasHeld says that input could not come in up to now.
func (c *clock) wasHeld() { c.heard, c.wasHeldSince = c.read(), true }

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
