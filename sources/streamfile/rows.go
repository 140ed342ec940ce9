package streamfile

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"time"
	"unicode/utf8"

	"github.com/rulego/rulego/api/types"

	"github.com/weirsql/weir/engine"
	"github.com/weirsql/weir/internal/rowfile"
	"github.com/weirsql/weir/sources/internal/source"
)

var (
	errNotUTF8  = errors.New("the row is not UTF-8")
	errCutShort = errors.New("the end of the row is lost: the file has zeros in its place")
)

// delivery is a row on its way to the chain.
type delivery struct {
	file *file
	at   place
	due  time.Time
	// text is borrowed from the file's cursor, and once it is in a batch, from that.
	text  []byte
	fault error
}

// nextDelivery returns false once a file has given all that it has for this round.
func (c *conn) nextDelivery(ctx context.Context, f *file) (_ delivery, ok bool, _ error) {
	if early := c.waiting; early != nil {
		c.waiting = nil
		return *early, true, nil
	}
	if f.rest == givenUp {
		return delivery{}, false, nil
	}
	if c.reading != f {
		if err := c.openCursor(f); errors.Is(err, errMoving) {
			c.putOff(f)
			return delivery{}, false, nil
		} else if err != nil {
			c.unreadable = fmt.Errorf("%s: %w", f.name(), err)
			return delivery{}, false, nil
		}
		c.reading = f
	}
	for ctx.Err() == nil {
		row, err, _ := f.cursor.next()
		if f.cursor.read.Bytes > f.Read.Bytes {
			f.Read = f.cursor.read
		}
		if err != nil {
			c.reading = nil
			last, ok := c.endTurn(f, err)
			return last, ok, nil
		}
		if f.cursor.count <= int64(len(f.First)) {
			f.First[f.cursor.count-1] = sumOfRow(row.JSON)
		}
		if f.cursor.at.after(f.sent) {
			return c.deliveryOf(f, row), true, nil
		}
	}
	return delivery{}, false, ctx.Err()
}

// putOff leaves the round's first file, which has moved, to the next look. Those that had its name after it must not overtake it.
func (c *conn) putOff(f *file) {
	later := slices.DeleteFunc(c.round[1:], func(other *file) bool { return other.Name == f.Name })
	c.round, c.unsettled = c.round[:1+len(later)], true
}

// endTurn deals with why a cursor gave no row. There is a last delivery if the rest of the file cannot be parsed.
func (c *conn) endTurn(f *file, why error) (last delivery, ok bool) {
	switch {
	case errors.Is(why, errCaughtUp):
		f.rest = nothing
		if f.cursor.rows.Holds() {
			f.rest = fragment
		}
		return last, false
	case errors.Is(why, errRewritten):
		f.info = nil
		c.putOff(f)
	case errors.As(why, new(ioError)):
		c.unreadable = why
	case errors.Is(why, io.EOF):
		f.rest = nothing
	case errors.Is(why, io.ErrUnexpectedEOF) && c.follow && isReadWhole(f.name()):
		f.rest = cutOff
	default:
		f.rest = givenUp
		last, ok = delivery{file: f, at: f.sent, fault: fmt.Errorf("%s: %w; the rest of the file is not read", f.name(), why)}, true
	}
	f.close()
	return last, ok
}

func (c *conn) deliveryOf(f *file, row rowfile.Row) delivery {
	d := delivery{file: f, at: f.cursor.at, text: row.JSON, fault: row.Fault}
	if f.cursor.rows.isCutShort(row.JSON) {
		d.fault = errCutShort
	}
	if d.fault == nil && c.layout.Format != rowfile.Lines {
		d.fault = checkJSON(row.JSON)
	}
	if d.fault != nil {
		d.fault = fmt.Errorf("%s: line %d: %w", f.name(), row.Line, d.fault)
		return d
	}
	var timed bool
	d.due, timed = c.pacer.due(row.JSON)
	if !timed {
		c.host.Note("rows sent with no pause", fmt.Errorf("%s: line %d has no time in the field that timestamp names; see timeUnit and timeFormat", f.name(), row.Line))
	}
	return d
}

// checkJSON is needed because the reader only delimits a JSON file's rows.
func checkJSON(row []byte) error {
	switch {
	case !utf8.Valid(row):
		return errNotUTF8
	case json.Valid(row):
		return nil
	}
	if _, err := engine.NormalizeJSON(row); err == nil { // it has a bare NaN
		return nil
	}
	return json.Unmarshal(row, new(json.RawMessage))
}

func (c *conn) add(batch *source.Batch, d delivery) {
	start := len(c.data)
	c.data = append(c.data, d.text...)
	message := source.Message{Topic: d.file.Name, Data: c.data[start:]}
	if c.layout.Format == rowfile.Lines || d.fault != nil {
		message.DataType = types.TEXT
	}
	if errors.Is(d.fault, rowfile.ErrTooLarge) {
		message.Rejected = &engine.Rejection{Reason: engine.ReasonTooLarge, Err: d.fault}
	} else if d.fault != nil {
		message.Rejected = source.Malformed(d.fault)
	}
	// The message about a file that is given up has no row of its own.
	if d.at != d.file.sent {
		message.Position = c.positionOf(d.file, d.at)
	}
	batch.Add(message)
	d.file.sent = d.at
	d.text = message.Data
	c.batch = append(c.batch, d)
}
