// Package csvtext writes CSV in which text stays text, also in a spreadsheet.
package csvtext

import (
	"encoding/json"
	"strings"
	"unicode"
	"unicode/utf8"
)

// AppendLine appends a record. It quotes more than csv.Writer would: a spreadsheet may also part cells at semicolons
// and tabs, and so find a formula in the middle of one; readers drop space around a cell, and skip an empty line.
func AppendLine(line []byte, record []string) []byte {
	for i, text := range record {
		if i > 0 {
			line = append(line, ',')
		}
		text = Defuse(text)
		if strings.ContainsAny(text, ",;\t\"\r\n") || strings.TrimSpace(text) != text || len(record) == 1 && text == "" {
			text = `"` + strings.ReplaceAll(text, `"`, `""`) + `"`
		}
		line = append(line, text...)
	}
	return append(line, '\n')
}

// Defuse puts an apostrophe wherever a spreadsheet could start a formula. One that parts cells at
// semicolons or tabs heeds no quote in the middle of a line, so a cell also starts after those, and after a line end.
func Defuse(s string) string {
	if !strings.ContainsAny(s, breaks) {
		return defusePart(s, "")
	}
	var safe strings.Builder
	if strings.ContainsAny(s[:1], "\t\r\n") {
		safe.WriteByte('\'')
	}
	for quote := ""; ; quote = `"` {
		end := strings.IndexAny(s, breaks)
		if end < 0 {
			return safe.String() + defusePart(s, quote)
		}
		safe.WriteString(defusePart(s[:end], quote))
		safe.WriteByte(s[end])
		s = s[end+1:]
	}
}

const breaks = ";\t\r\n"

// defusePart looks past space and the characters of ignored. East Asian spreadsheets also start
// a formula with a full-width sign. A negative number is none.
func defusePart(s, ignored string) string {
	first, _ := utf8.DecodeRuneInString(strings.TrimLeftFunc(s, func(r rune) bool {
		return unicode.IsSpace(r) || r == 0 || strings.ContainsRune(ignored, r)
	}))
	if !strings.ContainsRune("=+-@＝＋－＠", first) || s[0] == '-' && json.Valid([]byte(s)) {
		return s
	}
	return "'" + s
}
