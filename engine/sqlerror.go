package engine

import (
	"fmt"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/width"

	"github.com/weirsql/weir/engine/internal/syntax"
)

// SQLError is the refusal of a query. Its text shows the place with a caret.
type SQLError struct {
	// Line and Column count from 1, and Column counts characters.
	Line, Column int
	// Length counts the characters of that line that are at fault.
	Length  int
	Message string
	// Hint suggests what to write instead, and may be empty.
	Hint string

	excerpt string
}

func (e *SQLError) Error() string {
	text := fmt.Sprintf("line %d, column %d: %s\n%s", e.Line, e.Column, e.Message, e.excerpt)
	if e.Hint != "" {
		text += "\n  " + e.Hint
	}
	return text
}

func newSQLError(sql string, refusal *syntax.Error) *SQLError {
	before := sql[:refusal.Start]
	lineStart := strings.LastIndexByte(before, '\n') + 1
	rest, _, _ := strings.Cut(sql[refusal.Start:], "\n")
	rest = strings.TrimRight(rest, "\r")
	marked := min(len(rest), refusal.End-refusal.Start)
	return &SQLError{
		Line: 1 + strings.Count(before, "\n"), Column: 1 + utf8.RuneCountInString(before[lineStart:]),
		Length: utf8.RuneCountInString(rest[:marked]), Message: shorten(refusal.Message), Hint: shorten(refusal.Hint),
		excerpt: excerpt([]rune(before[lineStart:]), []rune(rest), utf8.RuneCountInString(rest[:marked])),
	}
}

// shorten cuts the middle out of a message that quotes a very long name.
func shorten(text string) string {
	const kept = 500
	if len(text) <= 2*kept {
		return text
	}
	return strings.ToValidUTF8(text[:kept]+"…"+text[len(text)-kept:], "")
}

// excerpt shows the line around the fault, and under it a caret for each marked character of after.
func excerpt(before, after []rune, marked int) string {
	const reach = 60
	if len(before) > reach {
		before = append([]rune("..."), before[len(before)-reach:]...)
	}
	if len(after) > reach {
		after, marked = append(after[:reach], []rune("...")...), min(marked, reach)
	}
	line := strings.Map(func(r rune) rune { return max(r, ' ') }, string(before)+string(after))
	return "  " + line + "\n  " + strings.Repeat(" ", cells(before)) + strings.Repeat("^", max(1, cells(after[:marked])))
}

// cells returns how wide text is on a terminal, where Chinese characters take two cells.
func cells(text []rune) (n int) {
	for _, r := range text {
		if kind := width.LookupRune(r).Kind(); kind == width.EastAsianWide || kind == width.EastAsianFullwidth {
			n++
		}
	}
	return n + len(text)
}
