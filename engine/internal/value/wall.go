package value

import (
	"math"
	"time"
)

// A wall time is what a zone's clocks show, counted as if it were UTC.

// Period is a stretch of time in which a zone's offset from UTC stays the same.
type Period struct{ Start, End, Offset int64 }

// PeriodAt returns the period that holds t.
func (z Zone) PeriodAt(t int64) Period {
	p := Period{math.MinInt64, math.MaxInt64, int64(z) * int64(time.Second)}
	if z < firstNamed {
		return p
	}
	local := time.Unix(0, t).In(z.Location())
	_, offset := local.Zone()
	p.Offset = int64(offset) * int64(time.Second)
	start, end := local.ZoneBounds()
	if v, ok := GoTime(start); ok {
		p.Start = v.Int()
	}
	if v, ok := GoTime(end); ok {
		p.End = v.Int()
	}
	if p.End <= t { // package time ends a leap year's last period a day early
		p.Start, p.End = t, AddClamped(t, int64(time.Hour))
	}
	return p
}

// Reach returns when the clocks first show a wall time, or jump over it. skipped is how far into such a jump it lies.
func (z Zone) Reach(wall int64) (t, skipped int64) {
	const beyondAnyOffset = 2 * 24 * time.Hour
	p := z.PeriodAt(AddClamped(wall, -int64(beyondAnyOffset)))
	for t = AddClamped(wall, -p.Offset); t >= p.End && p.End != math.MaxInt64; t = AddClamped(wall, -p.Offset) {
		before := t
		p = z.PeriodAt(p.End)
		if AddClamped(wall, -p.Offset) < p.Start {
			return p.Start, before - p.Start
		}
	}
	return t, 0
}

// Again returns when the clocks show a wall time for the second time, given the first. It returns first if they show it once.
func (z Zone) Again(wall, first int64) int64 {
	end := z.PeriodAt(first).End
	if end == math.MaxInt64 {
		return first
	}
	next := z.PeriodAt(end)
	if again := AddClamped(wall, -next.Offset); again >= end && again < next.End {
		return again
	}
	return first
}
