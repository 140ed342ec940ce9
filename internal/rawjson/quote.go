package rawjson

import (
	"encoding/binary"
	"strings"
	"unicode/utf8"
)

// Quoter writes text as a JSON string. JSON can spell a line feed as \n or as \u000a, and a Quoter holds that choice.
type Quoter struct {
	// escapes gives for each byte the letter that follows its backslash, or else verbatim or checkUTF8.
	escapes [256]byte
}

const (
	verbatim  = 0 // the byte is copied
	checkUTF8 = 1 // the byte is copied if it starts a valid character
)

// Spelling configures a Quoter.
type Spelling struct {
	// ShortEscapes lists the control characters that are written as \b, \f, \n, \r or \t. The others are written as \u00XX.
	ShortEscapes string
	// RepairUTF8 replaces each byte that is not UTF-8 with U+FFFD. Without it, the caller must check the text.
	RepairUTF8 bool
}

// NewQuoter returns a Quoter, which is safe for concurrent use.
func NewQuoter(spelling Spelling) *Quoter {
	q := &Quoter{escapes: [256]byte{'"': '"', '\\': '\\'}}
	for c := range ' ' {
		q.escapes[c] = 'u'
	}
	for _, letter := range []byte("bfnrt") {
		if c := unescaped[letter]; strings.IndexByte(spelling.ShortEscapes, c) >= 0 {
			q.escapes[c] = letter
		}
	}
	if spelling.RepairUTF8 {
		for c := utf8.RuneSelf; c < len(q.escapes); c++ {
			q.escapes[c] = checkUTF8
		}
	}
	return q
}

// worthBulkCopy is the length from which finding a run of plain bytes and copying it at once beats copying by words.
const worthBulkCopy = 8 * word

// Append appends text in quotes.
func (q *Quoter) Append(dst, text []byte) []byte {
	dst = append(dst, '"')
	if len(text) >= worthBulkCopy {
		plain := SkipPlain(text, 0)
		dst = append(dst, text[:plain]...)
		text = text[plain:]
	}
	for len(text) >= word && specialBytes(wordAt(text, 0)) == 0 {
		dst = binary.LittleEndian.AppendUint64(dst, wordAt(text, 0))
		text = text[word:]
	}
	for i, c := range text {
		if q.escapes[c] != verbatim {
			return q.appendEscaped(dst, text[i:])
		}
		dst = append(dst, c)
	}
	return append(dst, '"')
}

// appendEscaped appends text, from the first byte that cannot just be copied, and the closing quote.
func (q *Quoter) appendEscaped(dst, text []byte) []byte {
	const hexDigits = "0123456789abcdef"
	for i := 0; uint(i) < uint(len(text)); i++ {
		c := text[i]
		escape := q.escapes[c]
		if escape == verbatim {
			dst = append(dst, c)
			continue
		}
		switch escape {
		case checkUTF8:
			r, size := utf8.DecodeRune(text[i:])
			dst = utf8.AppendRune(dst, r)
			i += size - 1
		case 'u':
			dst = append(dst, '\\', 'u', '0', '0', hexDigits[c>>4], hexDigits[c&0xf])
		default:
			dst = append(dst, '\\', escape)
		}
		// A long run of plain bytes, as between the line ends of a log, is copied at once.
		if len(text)-i > 2*word && specialBytes(wordAt(text, i+1)) == 0 {
			end := SkipPlain(text, i+1+word)
			dst = append(dst, text[i+1:end]...)
			i = end - 1
		}
	}
	return append(dst, '"')
}

// EscapedLength returns how many bytes Append writes between the quotes for valid UTF-8: up to six for one.
func (q *Quoter) EscapedLength(text []byte) int {
	length := len(text)
	for _, c := range text {
		switch escape := q.escapes[c]; {
		case escape <= checkUTF8:
		case escape == 'u':
			length += unicodeEscapeLength - 1
		default:
			length += shortEscapeLength - 1
		}
	}
	return length
}
