package streamfile

import (
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/weirsql/weir/engine"
	"github.com/weirsql/weir/internal/rowfile"
)

const (
	// mostBehind is how much of a rate is made up for after a slow chain or an idle file.
	mostBehind = time.Second
	// longestPause keeps the arithmetic of durations from overflowing.
	longestPause = 100 * 365 * 24 * time.Hour
)

// pace is how fast rows are sent. Its zero value sets no limit.
type pace struct {
	interval time.Duration
	speed    float64
	// timing is a query that is never fed: it only reads a row's time, as SQL would.
	timing *engine.Query
}

func (c config) pace() (p pace, err error) {
	inRange := func(x float64) bool { return x == 0 || x >= 1e-6 && x <= 1e9 }
	switch {
	case !inRange(c.Rate) || !inRange(c.Speed):
		return p, errors.New("rate and speed must be 0, or between 0.000001 and 1000000000")
	case c.Rate != 0 && c.Speed != 0:
		return p, errors.New("give rate or speed, not both")
	case c.Speed == 0 && c.Timestamp+c.TimeUnit+c.TimeFormat != "":
		return p, errors.New("timestamp, timeUnit and timeFormat need speed")
	case c.Rate != 0:
		return pace{interval: time.Duration(float64(time.Second) / c.Rate)}, nil
	case c.Speed == 0:
		return p, nil
	case c.Timestamp == "":
		return p, errors.New("speed needs timestamp, the field that holds a row's time; for rows a second, set rate")
	case rowfile.Format(c.Format) == rowfile.Lines:
		return p, errors.New("lines have no timestamp, so set rate in place of speed")
	}
	var options []string
	for _, option := range [][2]string{{"TIMESTAMP", c.Timestamp}, {"TIMEUNIT", c.TimeUnit}, {"TIMEFORMAT", c.TimeFormat}} {
		if option[1] != "" {
			options = append(options, option[0]+" = '"+strings.ReplaceAll(option[1], "'", "''")+"'")
		}
	}
	p.speed = c.Speed
	p.timing, err = engine.Compile("SELECT count(*) FROM stream GROUP BY TumblingWindow('1s')\nWITH (" + strings.Join(options, ", ") + ")")
	if err != nil {
		return p, fmt.Errorf("timestamp, timeUnit and timeFormat are read as in SQL: %w", err)
	}
	return p, nil
}

// pacer tells when each row of one connection is due.
type pacer struct {
	pace
	times *engine.Pipeline
	// next is for a rate. For a speed, the row whose time is origin was sent at began.
	next, began, origin time.Time
}

func (p pace) start() *pacer {
	started := &pacer{pace: p}
	if p.timing != nil {
		started.times = p.timing.Start(engine.Sink{}, engine.Limits{})
	}
	return started
}

// due is called once for each row. A row with no time is due at once, and is not timed.
func (p *pacer) due(row []byte) (at time.Time, timed bool) {
	switch {
	case p.interval > 0:
		now := time.Now()
		if p.next.IsZero() || now.Sub(p.next) > mostBehind {
			p.next = now
		}
		at, p.next = p.next, p.next.Add(p.interval)
	case p.times != nil:
		rowTime, ok := p.times.EventTime(engine.Row{JSON: row})
		if !ok {
			return at, false
		}
		if p.began.IsZero() {
			p.began, p.origin = time.Now(), rowTime
		}
		at = p.began.Add(time.Duration(min(max(float64(rowTime.Sub(p.origin))/p.speed, 0), float64(longestPause))))
	}
	return at, true
}
