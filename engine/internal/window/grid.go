package window

import (
	"time"

	"github.com/weirsql/weir/engine/internal/flow"
	"github.com/weirsql/weir/engine/internal/syntax"
	"github.com/weirsql/weir/engine/internal/value"
)

// Grid maps time to positions, among which windows are plain multiples of their slide.
//
// A position is the local time less the window's offset. While the clocks repeat an hour it
// stands still, and every month is as long as the longest. The zero Grid leaves time as it is.
type Grid struct {
	shift int64
	// zone is set where its changes of offset move the windows' edges. Otherwise shift holds its offset.
	zone   value.Zone
	months bool

	// period is the last one looked up, and repeated the wall time that had been reached when it began.
	period   value.Period
	repeated int64
}

// NewGrid returns the grid for windows that begin every step in a zone, offset from its midnight.
func NewGrid(zone value.Zone, step, offset time.Duration, months bool) Grid {
	g := Grid{shift: -int64(offset), zone: zone, months: months}
	const firstYear, lastYear, shortestChange = 1990, 2040, 30 * time.Minute
	offsetIn := func(month int) int64 {
		return zone.PeriodAt(time.Date(firstYear, time.Month(month), 1, 0, 0, 0, 0, time.UTC).UnixNano()).Offset
	}
	latest := offsetIn(12 * (lastYear - firstYear))
	for month := 0; month < 12*(lastYear-firstYear) && zone != 0 && step >= shortestChange; month++ {
		if (offsetIn(month)-latest)%int64(step) != 0 {
			return g
		}
	}
	// Windows that the changes do not move keep their length, so a repeated hour has its own.
	g.shift, g.zone = g.shift+latest, 0
	return g
}

func (g *Grid) isIdentity() bool { return g.shift == 0 && g.zone == 0 && !g.months }

func (g *Grid) position(t int64) int64 {
	if g.isIdentity() || t == flow.Dawn || t == flow.Never {
		return t
	}
	if g.zone != 0 {
		if t < g.period.Start || t >= g.period.End {
			g.period = g.zone.PeriodAt(t)
			before := value.AddClamped(g.period.Start, -1)
			g.repeated = value.AddClamped(before, g.zone.PeriodAt(before).Offset)
		}
		t = max(value.AddClamped(t, g.period.Offset), g.repeated)
	}
	t = value.AddClamped(t, g.shift)
	if !g.months {
		return t
	}
	date := time.Unix(0, t).UTC()
	month := int64(date.Year()-1970)*12 + int64(date.Month()-1)
	start, fits := value.MultiplyExact(month, int64(syntax.Month))
	switch {
	case fits:
		return value.AddClamped(start, t-monthStart(month))
	case month < 0:
		return flow.Dawn
	default:
		return flow.Never
	}
}

// Multiple returns the last multiple of a step at or before t, or one that is so many later.
func (g *Grid) Multiple(t, step, later int64) int64 {
	position := max(g.position(t), flow.Dawn+2*step)
	return g.time(value.AddClamped(value.FloorTo(position, step), later*step))
}

func monthStart(month int64) int64 {
	return time.Date(1970, time.Month(month+1), 1, 0, 0, 0, 0, time.UTC).UnixNano()
}

// time returns the first time whose position is at least the given one.
func (g *Grid) time(position int64) int64 {
	if position == flow.Dawn || position == flow.Never {
		return position
	}
	if g.months {
		start := value.FloorTo(position, int64(syntax.Month))
		month := start / int64(syntax.Month)
		position = min(monthStart(month)+position-start, monthStart(month+1))
	}
	wall := value.AddClamped(position, -g.shift)
	if g.zone == 0 {
		return wall
	}
	if t := value.AddClamped(wall, -g.period.Offset); wall > g.repeated && t >= g.period.Start && t < g.period.End {
		return t
	}
	t, _ := g.zone.Reach(wall)
	return t
}
