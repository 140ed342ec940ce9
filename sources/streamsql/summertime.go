package streamsql

import (
	"context"
	"errors"
	"strings"
	"time"

	"github.com/weirsql/weir/internal/sqlclient"
)

var errRepeatedHour = errors.New("reading waits for the hour that the end of summer time repeats to pass, since it has too many rows to remember")

// wallTimeOf returns the time with no zone that a cursor starts with, as if it were UTC.
func wallTimeOf(cursor []value) (time.Time, bool) {
	if len(cursor) == 0 {
		return time.Time{}, false
	}
	t, err := time.Parse(time.DateTime, strings.Replace(cursor[0].text(), "T", " ", 1))
	return t, err == nil
}

// isInLastHour reports whether a clock that is set back by an hour could still write into a section.
func (p *poller) isInLastHour(s *section) bool {
	to, isTime := wallTimeOf(s.To)
	last, hasLast := wallTimeOf(p.last.cursor)
	return isTime && (!hasLast || last.Sub(to) < time.Hour)
}

// isNearEndOfSummerTime reports whether the clocks go back within two hours of a section, in the zone of this machine or of the database.
func (p *poller) isNearEndOfSummerTime(ctx context.Context, s *section) bool {
	const near = 2 * time.Hour
	to, _ := wallTimeOf(s.To)
	before, after := to.Add(-near).Format(time.DateTime), to.Add(near).Format(time.DateTime)
	localBefore, _ := time.ParseInLocation(time.DateTime, before, time.Local) // Format has just made them
	localAfter, _ := time.ParseInLocation(time.DateTime, after, time.Local)
	if localAfter.Sub(localBefore) > 2*near {
		return true
	}
	var text string
	switch p.client.Driver {
	case sqlclient.Postgres:
		text = "SELECT extract(epoch FROM $2::timestamptz - $1::timestamptz)"
	case sqlclient.MySQL: // the session's own zone is UTC
		text = "SELECT TIMESTAMPDIFF(SECOND, CONVERT_TZ(?, @@global.time_zone, '+00:00'), CONVERT_TZ(?, @@global.time_zone, '+00:00'))"
	case sqlclient.SQLite:
		return false
	}
	var seconds float64
	if err := p.db.QueryRowContext(ctx, text, before, after).Scan(&seconds); err != nil {
		p.host.Note("looks at the database's time zone that failed", err)
	}
	return seconds > 2*near.Seconds()
}
