package rawjson

const zeros = 0x3030303030303030

// LongWhole reads text of 8 to 16 digits, such as a time since the epoch, a word at a time. ok is false for any other text.
func LongWhole(text []byte) (n int64, ok bool) {
	if !isLongWhole(text) {
		return 0, false
	}
	// The two words may overlap, so the first is cut to the digits that the last lacks.
	first, last := wordAt(text, 0)-zeros, wordAt(text, len(text)-word)-zeros
	return int64(eightDigits(first<<(8*uint(2*word-len(text))))*1e8 + eightDigits(last)), true
}

// isLongWhole reports whether text is 8 to 16 digits.
func isLongWhole(text []byte) bool {
	return len(text) >= word && len(text) <= 2*word && nonDigits(wordAt(text, 0))|nonDigits(wordAt(text, len(text)-word)) == 0
}

// nonDigits is 0 if each byte of w is a digit.
func nonDigits(w uint64) uint64 {
	const ones = 0x0101010101010101
	return ((w + ones*(0x80-':')) | (w - zeros)) & (ones * 0x80)
}

// eightDigits takes a byte for each, with the first lowest. It joins them in pairs, fours and eights.
func eightDigits(w uint64) uint64 {
	w = (w*10 + w>>8) & 0x00ff00ff00ff00ff
	w = (w*100 + w>>16) & 0x0000ffff0000ffff
	return (w*10_000 + w>>32) & 0xffffffff
}
