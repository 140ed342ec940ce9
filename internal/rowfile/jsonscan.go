package rowfile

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

	depth    int
	arrays   int  // how many of the open brackets are square
	last     byte // the last byte outside strings that is no space
	inString bool
	escaped  bool
	newLine  bool // only space has come since the line began
	indent   int
}

// scan continues through data and returns how much of it is part of the value.
func (s *valueScanner) scan(data []byte) (int, ending) {
	for i, c := range data {
		switch {
		case c == '\n':
			if s.depth == 0 || s.depth > maxOpenBrackets {
				return i, broken
			}
			// No string spans lines, so a lost quote spoils just one.
			s.inString, s.escaped, s.newLine, s.indent = false, false, true, 0
			continue
		case s.inString:
			s.inString = s.escaped || c != '"'
			s.escaped = !s.escaped && c == '\\'
			continue
		case c == ' ' || c == '\t':
			s.indent++
			continue
		case s.depth == 0 && (c == ',' || c == ']'):
			return i, closed
		case c == '"':
			s.inString = true
		case c == '{':
			if s.opensNextRow() {
				return i, broken
			}
			s.depth++
		case c == '[':
			s.depth++
			s.arrays++
		case s.depth > 0 && (c == '}' || c == ']'):
			if c == ']' {
				s.arrays--
			}
			if s.depth--; s.depth == 0 {
				return i + 1, closed
			}
		}
		s.last, s.newLine = c, false
	}
	return len(data), unfinished
}

// opensNextRow reports whether a brace here starts a row, not a nested object.
func (s *valueScanner) opensNextRow() bool {
	if s.arrays > 0 && (s.last == '[' || s.last == ',') {
		return false
	}
	return s.newLine && s.indent <= s.column || s.depth == 1 && s.last == ','
}
