package rowfile

import (
	"bytes"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
)

// Numbers with either decimal mark, whose thousands may be grouped by the
// other mark, an apostrophe or a space. Four groups parted by points and
// nothing more are an IP address.
var (
	pointNumber  = regexp.MustCompile(`^-?(0|[1-9]\d*|[1-9]\d{0,2}([,'’ \x{a0}\x{202f}]\d{3})+)(\.\d+)?([eE][-+]?\d+)?$`)
	commaNumber  = regexp.MustCompile(`^-?((0|[1-9]\d*|[1-9]\d{0,2}(['’ \x{a0}\x{202f}]\d{3})+|[1-9]\d{0,2}(\.\d{3}){1,2})(,\d+)?|[1-9]\d{0,2}(\.\d{3})+,\d+)([eE][-+]?\d+)?$`)
	paddedNumber = regexp.MustCompile(`^[-+]?(\d[\d.'’ \x{a0}\x{202f}]*)?,\d`)
	spacedWhole  = regexp.MustCompile(`^-?[1-9]\d{0,2}(['’ \x{a0}\x{202f}]\d{3})+$`)
)

// minusSign is how spreadsheets write a negative number in Swedish, Norwegian and Finnish.
const minusSign = "\u2212"

// errMarkInDoubt is a doubt that later cells of the column may settle.
var errMarkInDoubt = errors.New("may have a decimal mark or a thousands mark")

// decimals reads the numbers of one CSV file. Where the mark is inferred, a
// decimal point counts for the whole file, and a decimal comma for its column.
type decimals struct {
	mark     byte // the decimal mark that the caller gave, or 0
	inferred bool // the cells decide the mark; never when commas part the cells

	sawPoint     bool
	sawComma     bool   // in any column
	sawReadComma bool   // in a column that is read
	takenComma   string // a cell such as 2,5 that was handed over as a number
	takenPoint   string // a cell such as 1.234 that was, before any showed the mark
	rewritten    []byte
}

func newDecimals(options Options, delimiter byte) decimals {
	return decimals{mark: options.DecimalMark, inferred: options.DecimalMark == 0 && delimiter != ','}
}

// number returns the cell as a JSON number, borrowed, or nil if it is text.
func (d *decimals) number(cell []byte, column *column) ([]byte, error) {
	if digits, found := bytes.CutPrefix(cell, []byte(minusSign)); found {
		cell = append([]byte{'-'}, digits...)
	}
	if d.mark != 0 || column.sawComma && !d.sawPoint {
		cell = unpadded(cell)
	}
	plain := isJSONNumber(cell)
	switch {
	case plain && (d.mark != ',' && !d.inferred || d.sawPoint || bytes.IndexByte(cell, '.') < 0):
		return cell, nil
	case d.mark == 0 && !d.inferred, cell[0] != '-' && !isDigit(cell[0]):
		return nil, nil
	case (d.mark == ',' || column.sawComma && !d.sawPoint && d.takenComma != "") && d.swapComma(cell):
		return d.rewritten, nil
	case d.mark == '.' && pointNumber.Match(cell), d.mark == ',' && commaNumber.Match(cell):
		return d.rewrite(cell, d.mark), nil
	case d.mark != 0 && plain:
		return cell, nil
	case d.mark != 0:
		return nil, nil
	}
	return d.infer(cell, column)
}

// unpadded turns an instrument's +021,5 or ,5 into 21,5 or 0,5. With a point, such text acts as a number as it is.
func unpadded(cell []byte) []byte {
	digits, negative := bytes.CutPrefix(cell, []byte{'-'})
	if len(digits) < 2 || digits[0] != '+' && digits[0] != ',' && (digits[0] != '0' || digits[1] == ',') || !paddedNumber.Match(cell) {
		return cell
	}
	digits = bytes.TrimLeft(digits, "+0")
	if digits[0] == ',' {
		digits = append([]byte{'0'}, digits...)
	}
	if negative {
		return append([]byte{'-'}, digits...)
	}
	return digits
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

// infer reads a number by the decimal marks that the file has shown so far.
func (d *decimals) infer(cell []byte, column *column) ([]byte, error) {
	asPoint, asComma := d.learn(cell, column)
	plain := isJSONNumber(cell)
	switch {
	case d.sawPoint && d.takenComma != "":
		return nil, fmt.Errorf("a decimal point has turned up, so the %q further up may have been no number", d.takenComma)
	case asPoint && !asComma:
		return d.rewrite(cell, '.'), nil
	case column.sawComma && !d.sawPoint && !plain && spacedWhole.Match(cell):
		return d.rewrite(cell, ','), nil
	case !asComma, d.sawPoint:
		return nil, nil
	case plain && !column.read:
		return cell, nil
	case plain && !d.sawReadComma:
		if d.takenPoint == "" {
			d.takenPoint = string(cell)
		}
		return cell, nil
	case plain:
		return nil, fmt.Errorf("%q may have a thousands mark, since other cells have a decimal comma", cell)
	case !column.read && column.sawComma:
		return d.rewrite(cell, ','), nil
	case !column.read:
		return nil, nil
	case !column.sawComma:
		return nil, fmt.Errorf("%q %w", cell, errMarkInDoubt)
	case d.takenPoint != "":
		return nil, fmt.Errorf("%q has a decimal comma, so the %q further up may have meant thousands", cell, d.takenPoint)
	}
	if d.takenComma == "" {
		d.takenComma = string(cell)
	}
	return d.rewrite(cell, ','), nil
}

// learn reports by which decimal marks the cell is a number, and remembers a
// mark that is the only one possible.
func (d *decimals) learn(cell []byte, column *column) (asPoint, asComma bool) {
	points, commas := bytes.Count(cell, []byte{'.'}), bytes.Count(cell, []byte{','})
	// With no single mark, as in 1.234.567 or 555 123, it may as well be a code.
	asPoint = (points == 1 || commas == 1) && pointNumber.Match(cell)
	asComma = (points == 1 || commas == 1) && commaNumber.Match(cell)
	d.sawPoint = d.sawPoint || asPoint && !asComma
	if asComma && !asPoint {
		column.sawComma, d.sawComma, d.sawReadComma = true, true, d.sawReadComma || column.read
	}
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

// loss says what a JSON number loses in 64 bits, if that changes what it means.
func loss(number []byte) string {
	const safeDigits = 18
	if len(number) <= safeDigits && !slices.ContainsFunc(number, func(c byte) bool { return c > '9' }) {
		return ""
	}
	if _, err := strconv.ParseFloat(string(number), 64); err != nil {
		return "is too large for a number, so it is NULL"
	}
	if !bytes.ContainsAny(number, ".eE") {
		if _, err := strconv.ParseInt(string(number), 10, 64); err != nil {
			return "has more digits than a number keeps, so it is rounded and may equal its neighbours"
		}
	}
	return ""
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
		s = s[1:]
		if s[0] == '+' || s[0] == '-' {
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
