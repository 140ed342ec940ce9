package chaintest

import (
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"
)

var (
	errTooLong  = fmt.Errorf("the waits come to over %d years", maxYears)
	leadingDays = regexp.MustCompile(`^(\d+(?:\.\d+)?)d`)
)

// parseSpan reads one of Go's durations, which may start with a number of days.
func parseSpan(text string) (time.Duration, error) {
	if text == "" {
		return 0, errors.New("the time is missing")
	}
	rest, days := strings.ToLower(text), 0.0
	if found := leadingDays.FindStringSubmatch(rest); found != nil {
		days, _ = strconv.ParseFloat(found[1], 64) // too many digits give infinity
		rest = "0s" + rest[len(found[0]):]
	}
	span, err := time.ParseDuration(rest)
	switch {
	case err != nil || span < 0:
		return 0, fmt.Errorf("%.40q is no length of time; the units are d, h, m, s and ms", text)
	case days*24+span.Hours() > maxWait.Hours():
		return 0, errTooLong
	}
	return time.Duration(days*float64(24*time.Hour)) + span, nil
}
