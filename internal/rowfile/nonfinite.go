package rowfile

import "bytes"

// isNonFinite reports whether a cell is how a logger writes a reading that is no number, such as NAN.
// INF is also a level in a log, so it counts only with a sign, or in a column that has shown a number.
func isNonFinite(cell []byte, column *column) bool {
	if len(cell) < len("nan") || len(cell) > len("-Infinity") {
		return false
	}
	word := cell
	if cell[0] == '-' || cell[0] == '+' {
		word = cell[1:]
	}
	switch string(word) {
	case "NAN", "NaN", "nan", "Infinity": // but not the name Nan
		return true
	default:
		return bytes.EqualFold(word, []byte("inf")) && (column.sawNumber || len(word) < len(cell))
	}
}
