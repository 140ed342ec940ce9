package body

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/weirsql/weir/internal/rawjson"
	"github.com/weirsql/weir/internal/sink"
)

// influx writes line protocol, with times in nanoseconds.
type influx struct {
	measurement *sink.Template
	tags        []string
	time        string
	// needsTime is set if the user has named the time's column. Without it, a row with none gets the server's time.
	needsTime bool
}

func newInflux(c Config) (func([]*sink.Row) []byte, error) {
	if c.Measurement == "" {
		return nil, errors.New("the format influx needs the key measurement")
	}
	measurement, err := sink.ParseTemplate("measurement", c.Measurement)
	f := influx{measurement, slices.Sorted(slices.Values(c.Tags)), cmp.Or(c.Time, "timestamp"), c.Time != ""}
	return func(rows []*sink.Row) (text []byte) {
		for _, row := range rows {
			line, err := f.line(row)
			text, row.Refusal = append(text, line...), err
		}
		return text
	}, err
}

var (
	escapeMeasurement = strings.NewReplacer(",", `\,`, " ", `\ `)
	escapeName        = strings.NewReplacer(",", `\,`, " ", `\ `, "=", `\=`)
	escapeText        = strings.NewReplacer(`"`, `\"`, `\`, `\\`)
)

// checkName refuses what the protocol cannot spell in a measurement, a key or a tag.
func checkName(name string) error {
	if name == "" || strings.ContainsAny(name, "\\\n\r\t\f") {
		return fmt.Errorf("line protocol cannot hold %.40q as a name or a tag, since it is empty or has a backslash or a control character", name)
	}
	return nil
}

func (f *influx) line(row *sink.Row) (string, error) {
	measurement, err := f.measurement.Expand(row, func(_ int, text string) string { return text })
	if err != nil {
		return "", err
	}
	if strings.HasPrefix(measurement, "#") {
		return "", errors.New("a measurement that starts with # would be a comment")
	}
	faults := []error{checkName(measurement)}
	line := escapeMeasurement.Replace(measurement)
	for _, tag := range f.tags {
		if value := row.Field(tag); value != nil && sink.Text(value) != "" {
			faults = append(faults, checkName(tag), checkName(sink.Text(value)))
			line += "," + escapeName.Replace(tag) + "=" + escapeName.Replace(sink.Text(value))
		}
	}
	var fields []string
	for name, value := range rawjson.Members(row.JSON) {
		if value[0] != 'n' && name != f.time && !slices.Contains(f.tags, name) {
			faults = append(faults, checkName(name))
			fields = append(fields, escapeName.Replace(name)+"="+fieldValue(value))
		}
	}
	if len(fields) == 0 {
		faults = append(faults, errors.New("line protocol needs a column that is no tag and is not NULL"))
	}
	stamp, err := f.stamp(row)
	if err := cmp.Or(append(faults, err)...); err != nil {
		return "", err
	}
	return line + " " + strings.Join(fields, ",") + stamp + "\n", nil
}

// fieldValue makes every number a float: a mean of exactly 22 must have the type of one of 21.5.
func fieldValue(value []byte) string {
	if strings.IndexByte(`"[{`, value[0]) >= 0 {
		return `"` + escapeText.Replace(sink.Text(value)) + `"`
	}
	return string(value)
}

func (f *influx) stamp(row *sink.Row) (string, error) {
	value := row.Field(f.time)
	switch {
	case value == nil && f.needsTime:
		return "", fmt.Errorf("the row has no time in %q", f.time)
	case value == nil:
		return "", nil
	}
	at, err := sink.Time(value)
	if err != nil {
		return "", fmt.Errorf("%s: %w", f.time, err)
	}
	if !time.Unix(0, at.UnixNano()).Equal(at) {
		return "", fmt.Errorf("%s: line protocol has no time before 1678 or after 2261", f.time)
	}
	return " " + strconv.FormatInt(at.UnixNano(), 10), nil
}
