package body

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/weirsql/weir/internal/rawjson"
	"github.com/weirsql/weir/internal/sink"
)

// Influx is the keys of the format influx.
type Influx struct {
	Measurement string            `json:"measurement" template:"true" label:"Measurement" desc:"For influx. It may hold ${msg.field}"`
	Tags        []string          `json:"tags" label:"Tags" desc:"For influx: the columns that are tags"`
	TagValues   map[string]string `json:"tagValues" template:"true" label:"Other tags" desc:"For influx: names, each with text that may hold ${msg.field}"`
	Values      []string          `json:"valueColumns" label:"Fields" desc:"For influx: the columns that are fields. By default, all but the tags and the time"`
	Integers    []string          `json:"integers" label:"Integers" desc:"For influx: the fields that are integers. Any other number is a float"`
	Time        string            `json:"time" label:"Time" desc:"For influx: the column with a row's time. By default, timestamp"`
	Precision   string            `json:"precision" label:"Precision" desc:"For influx: the unit of the times that are written, and of the time's column. Without that column, a row gets the time of writing" component:"{\"type\":\"select\",\"options\":[{\"label\":\"ns\",\"value\":\"ns\"},{\"label\":\"us\",\"value\":\"us\"},{\"label\":\"ms\",\"value\":\"ms\"},{\"label\":\"s\",\"value\":\"s\"}]}"`
	KeepTime    bool              `json:"keepTime" label:"Keep the time" desc:"For influx: the time's column is a field too"`
}

// influx writes line protocol.
type influx struct {
	Influx
	measurement *sink.Template
	tagValues   *sink.Pairs
	// timeColumn is empty if rows get the time of writing. Unless the user has named it, a row that lacks it gets the server's time.
	timeColumn string
	// unit is 0 for nanoseconds, with a column whose unit is told from its size.
	unit time.Duration
}

var units = map[string]time.Duration{"": 0, "ns": time.Nanosecond, "us": time.Microsecond, "ms": time.Millisecond, "s": time.Second}

func newInflux(c Config, syntax sink.Syntax) (func([]*sink.Row) []byte, error) {
	if c.Measurement == "" {
		return nil, errors.New("the format influx needs the key measurement")
	}
	unit, isKnown := units[c.Precision]
	if !isKnown {
		return nil, fmt.Errorf("precision is %q, and must be ns, us, ms or s", c.Precision)
	}
	f := influx{Influx: c.Influx, timeColumn: c.Time, unit: unit}
	if unit == 0 {
		f.timeColumn = cmp.Or(c.Time, "timestamp")
	}
	var measurementErr, tagsErr error
	f.measurement, measurementErr = syntax.Template("measurement", c.Measurement)
	f.tagValues, tagsErr = syntax.Pairs("tagValues", c.TagValues)
	return func(rows []*sink.Row) (text []byte) {
		for _, row := range rows {
			line, err := f.line(row)
			text, row.Refusal = append(text, line...), err
		}
		return text
	}, cmp.Or(measurementErr, tagsErr)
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
	row = &sink.Row{JSON: row.JSON, Message: row.Message} // a point's templates read its own row, as that has been shaped
	measurement, err := f.measurement.Expand(row, sink.Unescaped)
	if err != nil {
		return "", err
	}
	if strings.HasPrefix(measurement, "#") {
		return "", errors.New("a measurement that starts with # would be a comment")
	}
	tags, err := f.tagsOf(row)
	faults := []error{checkName(measurement), err}
	line := escapeMeasurement.Replace(measurement)
	for _, name := range slices.Sorted(maps.Keys(tags)) {
		if tags[name] != "" {
			faults = append(faults, checkName(name), checkName(tags[name]))
			line += "," + escapeName.Replace(name) + "=" + escapeName.Replace(tags[name])
		}
	}
	var fields []string
	for name, value := range rawjson.Members(row.JSON) {
		if value[0] != 'n' && f.isField(name) {
			faults = append(faults, checkName(name))
			fields = append(fields, escapeName.Replace(name)+"="+fieldValue(value, slices.Contains(f.Integers, name)))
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

func (f *influx) tagsOf(row *sink.Row) (map[string]string, error) {
	tags := map[string]string{}
	for _, name := range f.Tags {
		if value := row.Field(name); value != nil {
			tags[name] = sink.Text(value)
		}
	}
	values, err := f.tagValues.Values(row)
	for i, value := range values {
		tags[f.tagValues.Names[i]] = value
	}
	return tags, err
}

func (f *influx) isField(column string) bool {
	if len(f.Values) > 0 {
		return slices.Contains(f.Values, column)
	}
	return (column != f.timeColumn || f.KeepTime) && !slices.Contains(f.Tags, column)
}

// fieldValue makes a number a float unless it is told otherwise: a mean of exactly 22 must have the type of one of 21.5.
func fieldValue(value []byte, isInteger bool) string {
	if strings.IndexByte(`"[{`, value[0]) >= 0 {
		return `"` + escapeText.Replace(sink.Text(value)) + `"`
	}
	if _, err := strconv.ParseInt(string(value), 10, 64); isInteger && err == nil {
		return string(value) + "i"
	}
	return string(value)
}

func (f *influx) stamp(row *sink.Row) (string, error) {
	if f.timeColumn == "" {
		return " " + strconv.FormatInt(time.Now().UnixNano()/int64(f.unit), 10), nil
	}
	value := row.Field(f.timeColumn)
	switch {
	case value == nil && f.Time != "":
		return "", fmt.Errorf("the row has no time in %q", f.timeColumn)
	case value == nil:
		return "", nil
	}
	if number, err := strconv.ParseFloat(string(value), 64); f.unit != 0 && err == nil {
		whole, _, _ := strings.Cut(string(value), ".")
		if strings.ContainsAny(string(value), "eE") {
			whole = strconv.FormatFloat(math.Trunc(number), 'f', 0, 64)
		}
		return " " + whole, nil
	}
	at, err := sink.Time(value)
	if err != nil {
		return "", fmt.Errorf("%s: %w", f.timeColumn, err)
	}
	if !time.Unix(0, at.UnixNano()).Equal(at) {
		return "", fmt.Errorf("%s: line protocol has no time before 1678 or after 2261", f.timeColumn)
	}
	return " " + strconv.FormatInt(at.UnixNano()/int64(max(f.unit, 1)), 10), nil
}
