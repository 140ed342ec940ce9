package value

import (
	"math"
	"time"
)

// Scale turns whole numbers of one unit into times, as Calendar.Instant would, with one multiplication.
// It takes the times from September 2001 on, for which a number's magnitude leaves no doubt about its unit. The zero Scale takes none.
type Scale struct {
	unit, least int64
	count       uint64
}

// ScaleOf returns the Scale for numbers such as n. The unit may be ByMagnitude.
func ScaleOf(n int64, unit time.Duration) Scale {
	const earliest = 1e9 * int64(time.Second)
	if unit == ByMagnitude {
		unit = unitOf(math.Abs(float64(n)))
	}
	least, most := earliest/int64(unit)+1, maxNanos/int64(unit)
	return Scale{int64(unit), least, uint64(most - least)}
}

// Time returns the time of v, if the scale takes that.
func (s *Scale) Time(v *Value) (nanos int64, ok bool) {
	n := int64(v.bits)
	return n * s.unit, v.kind == KindInt && uint64(n-s.least) < s.count
}
