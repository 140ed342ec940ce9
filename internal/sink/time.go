package sink

import (
	"fmt"
	"math"
	"strconv"
	"time"
)

// Time reads a JSON value as an instant: text in RFC 3339, or a number of seconds, milliseconds,
// microseconds or nanoseconds since 1970, whichever is the first to give a year before 5000.
func Time(value []byte) (time.Time, error) {
	if value[0] == '"' {
		return time.Parse(time.RFC3339Nano, Text(value))
	}
	number, err := strconv.ParseFloat(string(value), 64)
	if err != nil {
		return time.Time{}, fmt.Errorf("%.40s is not a time", value)
	}
	unit := int64(time.Second)
	for limit := 1e11; math.Abs(number) >= limit && unit > 1; limit *= 1000 {
		unit /= 1000
	}
	if math.Abs(number)*float64(unit) >= math.MaxInt64 {
		return time.Time{}, fmt.Errorf("%.40s is not a time before the year 2262", value)
	}
	if whole, err := strconv.ParseInt(string(value), 10, 64); err == nil {
		return time.Unix(0, whole*unit).UTC(), nil
	}
	return time.Unix(0, int64(number*float64(unit))).Round(time.Microsecond).UTC(), nil
}
