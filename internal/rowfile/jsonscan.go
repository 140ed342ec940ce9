package rowfile

import "bytes"

// ending is how the scan of a value ended.
type ending int

const (
	unfinished ending = iota
	closed
	broken // the next row begins before this one has closed
)

// maxOpenBrackets ends the scan of lines that only ever open, far deeper than
// any row may nest.
const maxOpenBrackets = 1024

// valueScanner finds where a JSON value ends, by brackets and quotes alone. A
// JSON decoder would stop for good at the first damaged row; this finds the
// start of the next.
type valueScanner struct {
	column int // at which the value starts
	// doubt is the offset of the first line that was taken as part of the value
	// though it starts like a row, or 0.
	doubt int

	open     []byte // the brackets, up to maxOpenBrackets
	deeper   int    // how many more are open
	scanned  int
	lines    int
	last     byte // the last byte outside strings that is no space
	inString bool
	escaped  bool
	newLine  bool // only space has come since the line began
	indent   int
}

func (s *valueScanner) reset(column int) {
	*s = valueScanner{column: column, open: s.open[:0]}
}

// scan continues through data and returns how much of it is part of the value.
func (s *valueScanner) scan(data []byte) (int, ending) {
	for i, c := range data {
		switch {
		case c == '\n':
			if len(s.open) == 0 || s.deeper > 0 {
				return i, broken
			}
			// No string spans lines, so a lost quote spoils just one.
			s.inString, s.escaped, s.newLine, s.indent = false, false, true, 0
			s.lines++
			continue
		case s.inString:
			s.inString = s.escaped || c != '"'
			s.escaped = !s.escaped && c == '\\'
			continue
		case c == ' ' || c == '\t':
			s.indent++
			continue
		case len(s.open) == 0 && (c == ',' || c == ']'):
			return i, closed
		case c == '"':
			s.inString = true
		case c == '{' || c == '[':
			if !s.push(c, s.scanned+i) {
				return i, broken
			}
		case len(s.open) > 0 && (c == '}' || c == ']'):
			s.pop(c)
			if len(s.open) == 0 {
				return i + 1, closed
			}
		}
		s.last, s.newLine = c, false
	}
	s.scanned += len(data)
	return len(data), unfinished
}

// push opens a bracket, and returns false if it starts the next row instead.
func (s *valueScanner) push(bracket byte, offset int) bool {
	isElement := (s.last == '[' || s.last == ',') && s.open[len(s.open)-1] == '['
	switch atMargin := s.newLine && s.indent <= s.column; {
	case atMargin && (isElement || s.last == ':' && s.lines > 1):
		if s.doubt == 0 {
			s.doubt = offset
		}
	case atMargin, bracket == '{' && len(s.open) == 1 && s.last == ',' && !isElement:
		return false
	}
	if len(s.open) == maxOpenBrackets {
		s.deeper++
	} else {
		s.open = append(s.open, bracket)
	}
	return true
}

// pop lets a brace close the arrays that its object left open, and ignores a
// square bracket that closes none.
func (s *valueScanner) pop(bracket byte) {
	switch top := len(s.open) - 1; {
	case s.deeper > 0:
		s.deeper--
	case bracket == '}':
		s.open = s.open[:max(0, bytes.LastIndexByte(s.open, '{'))]
	case s.open[top] == '[':
		s.open = s.open[:top]
	}
}

// fillsLine reports whether a line that starts with a brace looks like exactly
// one object. It jumps from brace to brace, which costs far less than a scan.
func fillsLine(line []byte) bool {
	if line[len(line)-1] != '}' {
		return false
	}
	opened := 1
	for rest := line[1:]; ; opened++ {
		i := bytes.IndexByte(rest, '{')
		if i < 0 {
			return opened == 1 || opened == bytes.Count(line, []byte{'}'})
		}
		if before := trimEnd(rest[:i]); len(before) > 0 && before[len(before)-1] == '}' {
			return false
		}
		rest = rest[i+1:]
	}
}

func trimEnd(line []byte) []byte {
	for len(line) > 0 && isSpace(line[len(line)-1]) {
		line = line[:len(line)-1]
	}
	return line
}
