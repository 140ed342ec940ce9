package rowfile

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"
)

// These bound the search for a closing quote, and the memory for a line of
// nothing but delimiters.
const (
	maxRecordLines = 10_000
	maxRecordCells = 100_000
)

var (
	errOpenQuote    = fmt.Errorf("a quoted cell is not closed before the input ends, or within %d lines", maxRecordLines)
	errAfterQuote   = errors.New(`a quoted cell goes on after its closing quote; inside a cell, write a quote as ""`)
	errTooManyCells = fmt.Errorf("the row is over the limit of %d cells", maxRecordCells)
)

// record is one CSV record, split into cells. encoding/csv is of no use here:
// it holds a line of any length, and loses every row after a stray quote.
type record struct {
	content []byte // of all cells, one after the other
	ends    []int
	fault   error

	// A quote that opens above futileLine meets futileFault, as an earlier one did.
	// Searching again for each such line would take quadratic time.
	futileLine  int
	futileFault error
}

func (r *record) reset() { r.content, r.ends, r.fault = r.content[:0], r.ends[:0], nil }

func (r *record) width() int { return len(r.ends) }

func (r *record) cell(i int) []byte {
	if i == 0 {
		return r.content[:r.ends[0]]
	}
	return r.content[r.ends[i-1]:r.ends[i]]
}

func (r *record) blank() bool { return len(r.content) == 0 && r.fault == nil }

// used is the width without the empty cells at the end.
func (r *record) used() int {
	n := r.width()
	for n > 0 && len(r.cell(n-1)) == 0 {
		n--
	}
	return n
}

// peek reads the record at an offset, and returns the offset after it. A
// record with a fault takes only its first line.
func (r *record) peek(text *text, at int, delimiter byte) (next int, err error) {
	r.reset()
	line, second, err := text.peekLine(at)
	if err != nil {
		return at, err
	}
	next = second
	lines, open := 1, r.split(line, delimiter, false)
	if open && at == 0 && text.line < r.futileLine {
		r.fault = r.futileFault
		return second, nil
	}
	for ; open; lines++ {
		line, next, err = text.peekLine(next)
		if lines == maxRecordLines || errors.Is(err, io.EOF) || errors.Is(err, ErrTooLarge) {
			r.fault = errOpenQuote
			break
		}
		if err != nil {
			return at, err
		}
		if cap(r.content)-len(r.content) <= len(line) {
			// The small steps of append would leave five times the cell as garbage.
			r.content = slices.Grow(r.content, max(len(line)+1, min(3*len(r.content), MaxRowBytes-len(r.content))))
		}
		r.content = append(r.content, '\n')
		open = r.split(line, delimiter, true)
	}
	if r.fault != nil {
		if at == 0 && lines > 1 {
			r.futileLine, r.futileFault = text.line+lines-1, r.fault
		}
		return second, nil
	}
	return next, nil
}

// split adds the cells of a line, and reports whether it ends inside quotes.
// Space around a cell is dropped; space inside its quotes is kept.
func (r *record) split(line []byte, delimiter byte, quoted bool) (open bool) {
	for more := true; more; quoted = false {
		if !quoted {
			for len(line) > 0 && line[0] != delimiter && isSpace(line[0]) {
				line = line[1:]
			}
			line, quoted = bytes.CutPrefix(line, []byte{'"'})
		}
		if quoted {
			line, open = r.unquote(line)
			if open {
				return true
			}
		}
		var bare []byte
		bare, line, more = bytes.Cut(line, []byte{delimiter})
		bare = bytes.TrimSpace(bare)
		switch {
		case quoted && len(bare) > 0:
			r.fault = errAfterQuote
			return false
		case len(r.ends) == maxRecordCells:
			r.fault = errTooManyCells
			return false
		}
		r.content = append(r.content, bare...)
		r.ends = append(r.ends, len(r.content))
	}
	return false
}

// unquote adds the text up to the closing quote, and returns what follows.
func (r *record) unquote(line []byte) (rest []byte, open bool) {
	for {
		inside, rest, found := bytes.Cut(line, []byte{'"'})
		r.content = append(r.content, inside...)
		if len(rest) == 0 || rest[0] != '"' {
			return rest, !found
		}
		r.content = append(r.content, '"')
		line = rest[1:]
	}
}
