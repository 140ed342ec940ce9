package rowfile

import (
	"bytes"

	"github.com/weirsql/weir/engine"
)

// A chunk is full at either of these. It then takes well over a tenth of a millisecond, and fits a core's cache.
const (
	chunkBytes = 128 << 10
	chunkRows  = 2048
)

// Chunk is rows in the order of their file. It owns their bytes, so it can go to another goroutine while its Reader reads on.
type Chunk struct {
	// Stream is given to each row.
	Stream string
	Rows   []engine.Row
	// Lines has the line on which each row starts.
	Lines []int
	// Faults are those of the Rows that are no rows, in order.
	Faults []Fault

	text    []byte
	records []engine.Record
	cells   []engine.Cell
}

// Fault is the [Row.Fault] of the row at Index.
type Fault struct {
	Index int
	Err   error
}

// Reset empties the chunk, and keeps its memory.
func (c *Chunk) Reset() {
	c.Rows, c.Lines, c.Faults = c.Rows[:0], c.Lines[:0], c.Faults[:0]
	c.text, c.records, c.cells = c.text[:0], c.records[:0], c.cells[:0]
}

// IsFull reports whether the chunk should take no more rows.
func (c *Chunk) IsFull() bool { return len(c.text) >= chunkBytes || len(c.Rows) >= chunkRows }

// IsLarge reports whether a row has made the chunk far larger than is usual.
func (c *Chunk) IsLarge() bool { return len(c.text) > 8*chunkBytes }

// Add adds a copy of a row.
func (c *Chunk) Add(row Row) {
	if row.Fault != nil {
		c.Faults = append(c.Faults, Fault{len(c.Rows), row.Fault})
	}
	c.add(c.keep(row.JSON), nil, row.Line)
}

func (c *Chunk) add(json []byte, record *engine.Record, line int) {
	c.Rows, c.Lines = append(c.Rows, engine.Row{}), append(c.Lines, line)
	row := &c.Rows[len(c.Rows)-1]
	row.Stream, row.JSON, row.Record = c.Stream, json, record
}

// keep returns a copy of text.
func (c *Chunk) keep(text []byte) []byte {
	start := len(c.text)
	c.text = append(c.text, text...)
	return c.text[start:]
}

// AddAtHand adds the next rows to a chunk that is not full, for as long as they are usual ones that have been read
// already. That is far faster than Next, and never reads. If it reports that it added none, call Next for the next row.
//
// A row of CSV comes as an [engine.Record] of the columns that are read.
func (r *Reader) AddAtHand(chunk *Chunk) (added bool) {
	before := len(chunk.Rows)
	switch {
	case r.json != nil && r.json.inArray:
		r.json.addElements(chunk)
	case r.json != nil:
		r.json.addLines(chunk)
	case r.csv != nil:
		r.csv.addRecords(chunk)
	}
	return len(chunk.Rows) > before
}

// addLines is lineAtHand for many lines.
func (j *jsonRows) addLines(chunk *Chunk) {
	t := j.text
	if j.lastLine == t.line {
		return
	}
	// The work is done for all the lines at once, so a small piece comes first: the very next line may be unusual.
	for most := 2 << 10; !chunk.IsFull(); most *= 4 {
		lines := t.unread[:min(len(t.unread), most, chunkBytes)]
		lines = lines[:bytes.LastIndexByte(lines, '\n')+1]
		if len(lines) == 0 && most < min(len(t.unread), chunkBytes) {
			continue
		}
		if len(lines) == 0 || j.addObjects(chunk, lines) < len(lines) {
			return
		}
	}
}

// addObjects takes the first of the next lines, for as long as each is one object, and returns their length.
func (j *jsonRows) addObjects(chunk *Chunk, lines []byte) (length int) {
	t, start, first := j.text, len(chunk.text), len(chunk.Rows)
	lines = chunk.keep(lines)
	for length < len(lines) && lines[length] == '{' && len(chunk.Rows) < chunkRows {
		end := length + bytes.IndexByte(lines[length:], '\n')
		if lines[end-1] != '}' {
			break
		}
		chunk.add(lines[length:end], nil, t.line+len(chunk.Rows)-first)
		length = end + 1
	}
	// Where no line has a second brace, none needs a closer look.
	if added := chunk.Rows[first:]; bytes.Count(lines[:length], []byte{'{'}) > len(added) {
		length = 0
		for i := range added {
			if !fillsLine(added[i].JSON) {
				chunk.Rows, chunk.Lines = chunk.Rows[:first+i], chunk.Lines[:first+i]
				break
			}
			length += len(added[i].JSON) + 1
		}
	}
	chunk.text = chunk.text[:start+length]
	if length > 0 {
		t.unread, t.line, t.column = t.unread[length:], t.line+len(chunk.Rows)-first, 0
		j.lastLine = t.line - 1
	}
	return length
}

// addElements takes the elements of an array, for as long as each is a flat object on one line.
func (j *jsonRows) addElements(chunk *Chunk) {
	for t := j.text; !chunk.IsFull(); {
		start, hasComma := 0, false
		for start < len(t.unread) && (isSpace(t.unread[start]) || t.unread[start] == ',') {
			start, hasComma = start+1, hasComma || t.unread[start] == ','
		}
		length := flatObject(t.unread[start:min(len(t.unread), start+chunkBytes)])
		if length == 0 {
			return
		}
		t.take(start)
		chunk.add(chunk.keep(t.unread[:length]), nil, t.line)
		t.unread, t.column = t.unread[length:], t.column+length
		j.lastLine, j.cut = t.line, j.cut && !hasComma
	}
}

// flatObject returns the length of the object that starts text, if that has no escape, line end or bracket inside, and otherwise 0.
func flatObject(text []byte) int {
	if len(text) == 0 || text[0] != '{' {
		return 0
	}
	end := bytes.IndexByte(text, '}')
	if end < 0 {
		return 0
	}
	inside := text[1:end]
	for _, c := range []byte("{\n[\\") {
		if bytes.IndexByte(inside, c) >= 0 {
			return 0
		}
	}
	if bytes.Count(inside, []byte{'"'})%2 != 0 { // the brace is part of a string
		return 0
	}
	return end + 1
}
