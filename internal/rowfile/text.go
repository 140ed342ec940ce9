package rowfile

import (
	"bytes"
	"errors"
	"io"
)

const bufferBytes = 64 << 10

// sampleStep is how much is read at a time while a file's layout is judged by what has been read.
const sampleStep = 4 << 10

// text is a window on the unread part of a stream, with every line end turned
// into LF. Unlike bufio, it can look several lines ahead and then take just
// one, which is how a row that never closes is rejected alone.
//
// Offsets count from the first unread byte. Peeking may move the bytes, so it
// invalidates slices returned earlier.
type text struct {
	source  io.Reader
	err     error // what source ended with
	storage []byte
	unread  []byte
	afterCR bool
	// isSettled is set once no layout is left to judge.
	isSettled bool
	line      int // of the first unread byte, from 1
	column    int // of the first unread byte, from 0
}

func newText(source io.Reader) *text {
	storage := make([]byte, bufferBytes)
	return &text{source: source, storage: storage, unread: storage[:0], line: 1}
}

// fill reads once more. It returns ErrTooLarge rather than hold more than one
// row may take.
func (t *text) fill() error {
	held := len(t.unread)
	if held > MaxRowBytes {
		return ErrTooLarge
	}
	if t.err != nil {
		return t.err
	}
	if held == cap(t.unread) || t.isSettled && held < sampleStep {
		if held > len(t.storage)/2 && len(t.storage) <= MaxRowBytes {
			t.storage = make([]byte, min(4*len(t.storage)+1, MaxRowBytes+1))
		}
		t.unread = t.storage[:copy(t.storage, t.unread)]
	}
	room := t.unread[held:cap(t.unread)]
	if !t.isSettled {
		room = room[:min(len(room), sampleStep)]
	}
	var n int
	n, t.err = t.source.Read(room)
	t.unread = t.unread[:held+t.unifyLineEnds(t.unread[held:held+n])]
	return nil
}

// unifyLineEnds rewrites fresh in place and returns its new length. A CR ends
// its line at once, so that no row waits to see whether an LF follows.
func (t *text) unifyLineEnds(fresh []byte) int {
	if !t.afterCR && bytes.IndexByte(fresh, '\r') < 0 {
		return len(fresh)
	}
	n := 0
	for rest := fresh; len(rest) > 0; {
		if t.afterCR && rest[0] == '\n' {
			rest = rest[1:]
		}
		var line []byte
		line, rest, t.afterCR = bytes.Cut(rest, []byte{'\r'})
		n += copy(fresh[n:], line)
		if t.afterCR {
			fresh[n] = '\n'
			n++
		}
	}
	return n
}

// peekLine returns the line that starts at an offset, without its end, and the
// offset of the next one.
func (t *text) peekLine(at int) (line []byte, next int, err error) {
	for searched := at; ; {
		if i := bytes.IndexByte(t.unread[searched:], '\n'); i >= 0 {
			return t.unread[at : searched+i], searched + i + 1, nil
		}
		searched = len(t.unread)
		if err := t.fill(); errors.Is(err, io.EOF) && searched > at {
			return t.unread[at:], searched, nil
		} else if err != nil {
			return nil, at, err
		}
	}
}

// holdsLine reports whether a line that is not blank can be peeked from an
// offset on without waiting.
func (t *text) holdsLine(at int) bool {
	return bytes.IndexByte(bytes.TrimLeft(t.unread[at:], " \t\n"), '\n') >= 0
}

// peekPastSpace returns the first byte from an offset on that is no white
// space, and its offset.
func (t *text) peekPastSpace(at int) (c byte, offset int, err error) {
	for ; ; at++ {
		for at == len(t.unread) {
			if err := t.fill(); err != nil {
				return 0, at, err
			}
		}
		if c := t.unread[at]; !isSpace(c) {
			return c, at, nil
		}
	}
}

// skipSpace takes white space, however much, and returns the byte after it.
func (t *text) skipSpace() (byte, error) {
	for {
		c, at, err := t.peekPastSpace(0)
		if at > 0 {
			t.take(at)
		}
		if err == nil || !errors.Is(err, ErrTooLarge) {
			return c, err
		}
	}
}

// skipMark takes a byte-order mark, which fills no column, and reports whether there was one.
func (t *text) skipMark() bool {
	for len(t.unread) < len(byteOrderMark) {
		if t.fill() != nil { // the next read meets the same error
			return false
		}
	}
	var found bool
	t.unread, found = bytes.CutPrefix(t.unread, byteOrderMark)
	return found
}

// take consumes n bytes and returns them.
func (t *text) take(n int) []byte {
	taken := t.unread[:n]
	t.unread = t.unread[n:]
	if ends := bytes.Count(taken, []byte{'\n'}); ends > 0 {
		t.line += ends
		t.column = n - 1 - bytes.LastIndexByte(taken, '\n')
	} else {
		t.column += n
	}
	return taken
}

// takePeekedLine is take for the one line that peekLine(0) found, without counting line ends.
func (t *text) takePeekedLine(next int) {
	t.unread, t.line, t.column = t.unread[next:], t.line+1, 0
}

// takeLine consumes the rest of the line as a row, or skips it piece by piece
// if it is too large.
func (t *text) takeLine() (Row, error) {
	row := Row{Line: t.line}
	for {
		line, next, err := t.peekLine(0)
		switch {
		case err == nil:
			t.take(next)
			if row.Fault == nil {
				row.JSON = line
			}
			return row, nil
		case errors.Is(err, ErrTooLarge):
			t.take(len(t.unread))
			row.Fault = ErrTooLarge
		case errors.Is(err, io.EOF) && row.Fault != nil:
			return row, nil
		default:
			return Row{}, err
		}
	}
}

// takeFilledLine is takeLine for the next line that is not blank.
func (t *text) takeFilledLine() (Row, error) {
	for {
		if row, err := t.takeLine(); err != nil || row.Fault != nil || len(bytes.TrimSpace(row.JSON)) > 0 {
			return row, err
		}
	}
}

// rejectLine consumes the rest of the line as a row with a fault.
func (t *text) rejectLine(fault error) (Row, error) {
	row, err := t.takeLine()
	if row.Fault == nil {
		row.Fault = fault
	}
	return row, err
}

func isSpace(c byte) bool {
	return c == ' ' || c == '\n' || c == '\t'
}
