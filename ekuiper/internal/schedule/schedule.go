// Package schedule reads the options that say when a rule runs.
package schedule

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/robfig/cron/v3"

	"github.com/weirsql/weir/ekuiper/internal/catalog"
	"github.com/weirsql/weir/ekuiper/internal/props"
)

// Schedule says when a rule runs. The zero Schedule means always.
type Schedule struct {
	zone     *time.Location
	starts   cron.Schedule
	duration time.Duration
	ranges   []span
}

type span struct{ begin, end time.Time }

// Parse reads a rule's options. Times with no zone of their own are in zone.
func Parse(options catalog.Props, zone *time.Location) (Schedule, error) {
	r, s := props.New(options), Schedule{zone: zone}
	if r.Value("duration") != "" {
		s.duration = r.Duration("duration", 0)
	}
	expression, ranges := r.String("cron", ""), r.List("cronDatetimeRange")
	err := r.Err()
	if err != nil {
		return s, err
	}
	for _, given := range ranges {
		parsed, err := parseSpan(given, zone)
		if err != nil {
			return s, fmt.Errorf("validate cronDatetimeRange failed, err:%w", err)
		}
		s.ranges = append(s.ranges, parsed)
	}
	if expression != "" && s.duration != 0 {
		s.starts, err = parseCron(expression)
	}
	return s, err
}

func parseSpan(given any, zone *time.Location) (s span, err error) {
	members, ok := given.(map[string]any)
	if !ok {
		return s, errors.New("a range must be an object")
	}
	r := props.New(members)
	begin, end := r.Float("beginTimestamp", 0), r.Float("endTimestamp", 0)
	s = span{time.UnixMilli(int64(begin)), time.UnixMilli(int64(end))}
	if begin <= 0 || end <= 0 {
		var endErr error
		s.begin, err = time.ParseInLocation(time.DateTime, r.String("begin", ""), zone)
		s.end, endErr = time.ParseInLocation(time.DateTime, r.String("end", ""), zone)
		err = errors.Join(err, endErr)
	}
	if err == nil && s.begin.After(s.end) {
		err = errors.New("begin time shouldn't after end time")
	}
	return s, errors.Join(r.Err(), err)
}

func parseCron(expression string) (cron.Schedule, error) {
	if strings.Contains(expression, "TZ=") && !strings.Contains(expression, " ") { // on which the library panics
		return nil, errors.New("cron has a zone and no fields")
	}
	starts, err := cron.ParseStandard(expression)
	if err != nil {
		return nil, fmt.Errorf("cron: %w", err)
	}
	if delay, ok := starts.(cron.ConstantDelaySchedule); ok {
		return every(delay.Delay), nil
	}
	return starts, nil
}

// every is @every, on multiples of its period, so that a start does not depend on when it is asked for.
type every time.Duration

func (e every) Next(t time.Time) time.Time {
	return t.Truncate(time.Duration(e)).Add(time.Duration(e))
}

// Covers reports whether the rule is to run at a time.
func (s Schedule) Covers(now time.Time) bool {
	if !s.inRange(now) {
		return false
	}
	if s.starts == nil {
		return true
	}
	start := s.starts.Next(now.Add(-s.duration).In(s.zone))
	return !start.IsZero() && !start.After(now)
}

func (s Schedule) inRange(now time.Time) bool {
	return len(s.ranges) == 0 || slices.ContainsFunc(s.ranges, func(r span) bool { return !now.Before(r.begin) && now.Before(r.end) })
}

// Next returns when cron next starts the rule. It is zero without cron, and outside the ranges.
func (s Schedule) Next(now time.Time) time.Time {
	if s.starts == nil || !s.inRange(now) {
		return time.Time{}
	}
	return s.starts.Next(now.In(s.zone))
}

// IsOver reports whether a rule with a duration and no cron has run for that long.
func (s Schedule) IsOver(started, now time.Time) bool {
	return s.starts == nil && s.duration > 0 && now.Sub(started) >= s.duration
}
