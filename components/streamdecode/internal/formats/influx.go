package formats

import (
	"errors"
	"fmt"
	"math"
	"strconv"
	"time"

	"github.com/influxdata/line-protocol/v2/lineprotocol"

	"github.com/weirsql/weir/components/streamdecode/internal/payload"
)

// Influx reads InfluxDB's line protocol as an array with a row for each point.
// precision is the unit of timestamps, or 0 to tell it from their size.
func Influx(precision time.Duration) Func {
	return func(content []byte) (Decoded, error) {
		text, err := plainText(content)
		if err != nil {
			return Decoded{}, err
		}
		if len(text) == 0 {
			return Decoded{}, errEmpty
		}
		p := points{lines: lineprotocol.NewDecoderWithBytes(text), precision: precision}
		p.Open('[')
		for number := 1; !p.Failed() && p.lines.Next(); number++ {
			if err := p.point(); err != nil {
				return Decoded{}, atPoint(number, err)
			}
		}
		p.Close(']')
		return asRows(p.Value())
	}
}

// atPoint says where a fault is. It shortens the parser's message, which may quote a whole line.
func atPoint(number int, err error) error {
	var syntax *lineprotocol.DecodeError
	if errors.As(err, &syntax) {
		return fmt.Errorf("line %d, column %d: %.200s", syntax.Line, syntax.Column, syntax.Err.Error())
	}
	return fmt.Errorf("point %d: %w", number, err)
}

// pointPart is the part of a point that a column comes from.
type pointPart string

const (
	tagPart   pointPart = "tag"
	fieldPart pointPart = "field"

	measurementColumn = "measurement"
	timeColumn        = "time"
)

// points writes the rows of one payload.
type points struct {
	payload.Writer
	lines     *lineprotocol.Decoder
	precision time.Duration
	// columns has the tags and fields of the point at hand.
	columns map[string]pointPart
}

func (p *points) point() error {
	measurement, err := p.lines.Measurement()
	if err != nil {
		return err
	}
	const mostReused = 64 // clearing a map takes as long as it was ever large
	if p.columns == nil || len(p.columns) > mostReused {
		p.columns = map[string]pointPart{}
	}
	clear(p.columns)
	p.Open('{')
	p.Name(measurementColumn)
	p.Text(measurement)
	if err := p.tags(); err != nil {
		return err
	}
	if err := p.fields(); err != nil {
		return err
	}
	err = p.timestamp()
	p.Close('}')
	return err
}

func (p *points) tags() error {
	for {
		key, text, err := p.lines.NextTag()
		if err != nil || key == nil {
			return err
		}
		if err := p.column(tagPart, string(key)); err != nil {
			return err
		}
		p.Text(text)
	}
}

func (p *points) fields() error {
	for {
		key, v, err := p.lines.NextField()
		if err != nil || key == nil {
			return err
		}
		if err := p.column(fieldPart, string(key)); err != nil {
			return err
		}
		switch v.Kind() {
		case lineprotocol.Int:
			p.Int(v.IntV())
		case lineprotocol.Uint:
			p.Uint(v.UintV())
		case lineprotocol.Float:
			p.Float(v.FloatV(), 64)
		case lineprotocol.Bool:
			p.Bool(v.BoolV())
		default:
			p.Text(v.BytesV())
		}
	}
}

// column starts one. Its name gets the part's in front if another part of the point has it.
func (p *points) column(part pointPart, name string) error {
	owner, isTaken := p.columns[name]
	if isTaken && owner != part || name == measurementColumn || name == timeColumn {
		name = string(part) + "_" + name
		_, isTaken = p.columns[name]
	}
	switch {
	case isTaken:
		return fmt.Errorf("the %s %.100q comes twice", part, name)
	case len(p.columns) == payload.MaxFields:
		return payload.ErrTooWide
	}
	p.columns[name] = part
	p.Name(name)
	return nil
}

func (p *points) timestamp() error {
	digits, err := p.lines.TimeBytes()
	if err != nil {
		return err
	}
	p.Name(timeColumn)
	if digits == nil {
		p.Null()
		return nil
	}
	count, err := strconv.ParseInt(string(digits), 10, 64)
	if err != nil {
		return fmt.Errorf("the timestamp %.40s is not an integer of 64 bits", digits)
	}
	unit := int64(p.precision)
	if unit == 0 {
		unit = int64(unitBySize(count))
	}
	if count > math.MaxInt64/unit || count < math.MinInt64/unit {
		return fmt.Errorf("the timestamp %d, in units of %v, is not within the years 1678 to 2262; check precision", count, time.Duration(unit))
	}
	p.Time(time.Unix(0, count*unit))
	return nil
}

// unitBySize is right for any time from March 1973 on. A smaller count is in the protocol's own default unit.
func unitBySize(count int64) time.Duration {
	switch {
	case count < 1e8:
		return time.Nanosecond
	case count < 1e11:
		return time.Second
	case count < 1e14:
		return time.Millisecond
	case count < 1e17:
		return time.Microsecond
	default:
		return time.Nanosecond
	}
}
