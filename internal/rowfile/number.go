package rowfile

import (
	"bytes"
	"cmp"
	"fmt"
	"regexp"
)

// Numbers with either decimal mark, whose thousands may be grouped by the
// other mark, an apostrophe or a space. Four groups parted by points and
// nothing more are an IP address.
var (
	pointNumber = regexp.MustCompile(`^-?(0|[1-9]\d*|[1-9]\d{0,2}([,'’ \x{a0}\x{202f}]\d{3})+)(\.\d+)?([eE][-+]?\d+)?$`)
	commaNumber = regexp.MustCompile(`^-?((0|[1-9]\d*|[1-9]\d{0,2}(['’ \x{a0}\x{202f}]\d{3})+|[1-9]\d{0,2}(\.\d{3}){1,2})(,\d+)?|[1-9]\d{0,2}(\.\d{3})+,\d+)([eE][-+]?\d+)?$`)
)

// decimals reads the numbers of one CSV file.
type decimals struct {
	mark     byte // the decimal mark that the caller gave, or 0
	inferred bool // the cells decide the mark; never when commas part the cells

	sawPoint, sawComma bool
	assumed            string // a cell such as 1.234, read before any other showed the mark
	rewritten          []byte
}

// number returns the cell as a JSON number, borrowed, or nil if it is text.
func (d *decimals) number(cell []byte) ([]byte, error) {
	plain := isJSONNumber(cell)
	switch {
	case plain && (d.settled() == '.' || bytes.IndexByte(cell, '.') < 0):
		return cell, nil
	case d.mark == 0 && !d.inferred, cell[0] != '-' && !isDigit(cell[0]):
		return nil, nil
	case d.settled() == ',' && d.swapComma(cell):
		return d.rewritten, nil
	case d.mark == '.' && pointNumber.Match(cell), d.mark == ',' && commaNumber.Match(cell):
		return d.rewrite(cell, d.mark), nil
	case d.mark != 0 && plain:
		return cell, nil
	case d.mark != 0:
		return nil, nil
	}
	return d.infer(cell)
}

// settled returns the decimal mark once it is beyond doubt, or else 0.
func (d *decimals) settled() byte {
	switch {
	case !d.inferred:
		return cmp.Or(d.mark, '.')
	case d.sawPoint && !d.sawComma:
		return '.'
	case d.sawComma && !d.sawPoint && d.assumed == "":
		return ','
	}
	return 0
}

// swapComma rewrites a number that differs from JSON's only by its comma,
// which is most of them, several times faster than the patterns match.
func (d *decimals) swapComma(cell []byte) bool {
	i := bytes.IndexByte(cell, ',')
	if i < 0 {
		return false
	}
	d.rewritten = append(d.rewritten[:0], cell...)
	d.rewritten[i] = '.'
	return isJSONNumber(d.rewritten)
}

// infer reads a number by the decimal mark that the file has shown so far.
func (d *decimals) infer(cell []byte) ([]byte, error) {
	asPoint, asComma := d.learn(cell)
	switch {
	case d.sawComma && d.assumed != "":
		return nil, fmt.Errorf("%q has a decimal comma, so the %q further up may have meant thousands", cell, d.assumed)
	case !asPoint && !asComma:
		return nil, nil
	case !asComma:
		return d.rewrite(cell, '.'), nil
	case !asPoint:
		return d.rewrite(cell, ','), nil
	case isJSONNumber(cell) && !d.sawComma:
		if !d.sawPoint && d.assumed == "" {
			d.assumed = string(cell)
		}
		return cell, nil
	case !isJSONNumber(cell) && d.sawComma && !d.sawPoint:
		return d.rewrite(cell, ','), nil
	}
	return nil, fmt.Errorf("%q may have a decimal mark or a thousands mark", cell)
}

// learn reports by which decimal marks the cell is a number, and remembers a
// mark that is the only one possible.
func (d *decimals) learn(cell []byte) (asPoint, asComma bool) {
	points, commas := bytes.Count(cell, []byte{'.'}), bytes.Count(cell, []byte{','})
	// With no single mark, as in 1.234.567 or 555 123, it may as well be a code.
	asPoint = (points == 1 || commas == 1) && pointNumber.Match(cell)
	asComma = (points == 1 || commas == 1) && commaNumber.Match(cell)
	d.sawPoint = d.sawPoint || asPoint && !asComma
	d.sawComma = d.sawComma || asComma && !asPoint
	return asPoint, asComma
}

func (d *decimals) rewrite(cell []byte, mark byte) []byte {
	d.rewritten = d.rewritten[:0]
	for _, c := range cell {
		switch {
		case c == mark:
			d.rewritten = append(d.rewritten, '.')
		case isDigit(c), c == '-', c == '+', c == 'e', c == 'E':
			d.rewritten = append(d.rewritten, c)
		}
	}
	return d.rewritten
}

func isJSONNumber(s []byte) bool {
	s = bytes.TrimPrefix(s, []byte{'-'})
	if len(s) > 1 && s[0] == '0' && isDigit(s[1]) {
		return false
	}
	s, ok := cutDigits(s)
	if ok && len(s) > 0 && s[0] == '.' {
		s, ok = cutDigits(s[1:])
	}
	if ok && len(s) > 1 && (s[0] == 'e' || s[0] == 'E') {
		if s = s[1:]; s[0] == '+' || s[0] == '-' {
			s = s[1:]
		}
		s, ok = cutDigits(s)
	}
	return ok && len(s) == 0
}

func cutDigits(s []byte) (rest []byte, found bool) {
	n := 0
	for n < len(s) && isDigit(s[n]) {
		n++
	}
	return s[n:], n > 0
}

func isDigit(c byte) bool { return '0' <= c && c <= '9' }
