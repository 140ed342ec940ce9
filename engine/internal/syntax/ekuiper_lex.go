package syntax

import (
	"strconv"
	"strings"
	"unicode/utf8"
)

// ekuiperReserved are the words that cannot be bare names in eKuiper. Those that it reserves only
// for the units of windows, such as ms, are left out: as names they can mean nothing else.
var ekuiperReserved = strings.Fields(`SELECT AS FROM WHERE AND OR GROUP HAVING ORDER BY DESC ASC FILTER INNER LEFT RIGHT FULL CROSS JOIN ON
	CASE WHEN THEN DEFAULT ELSE END IN NOT BETWEEN LIKE OVER PARTITION REPLACE EXCEPT INVISIBLE TRUE FALSE LIMIT`)

// spacedSymbols are the symbols of two characters, between which eKuiper allows blanks.
var spacedSymbols = []string{"!=", "<=", ">=", "->"}

func lexSpacedSymbol(sql string, start int) token {
	second := strings.TrimLeft(sql[start+1:], " \t\r\n")
	for _, symbol := range spacedSymbols {
		if sql[start] == symbol[0] && strings.HasPrefix(second, symbol[1:]) {
			return token{Span{start, len(sql) - len(second) + 1}, tokenSymbol, symbol}
		}
	}
	first := sql[start : start+1]
	if !strings.ContainsAny(first, "=<>+-*/%&|^.,()[]:;#") {
		refuseStray(sql, start)
	}
	return token{Span{start, start + 1}, tokenSymbol, first}
}

// decimalLength is that of a number, which has no exponent.
func decimalLength(s string) int { return len(s) - len(strings.TrimLeft(s, "0123456789.")) }

// lexBackticks reads a name, which can hold no backtick.
func lexBackticks(sql string, start int) token {
	name, _, isClosed := strings.Cut(sql[start+1:], "`")
	if !isClosed {
		RefuseWithHint(Span{start, start + 1}, "end it with `", "this quote is never closed")
	}
	return token{Span{start, start + len(name) + 2}, tokenQuotedName, name}
}

// lexEscaped reads text in either kind of quotes, with Go's backslash escapes.
func lexEscaped(sql string, start int) token {
	quote := sql[start]
	var text []byte
	for rest := sql[start+1:]; rest != ""; {
		at := len(sql) - len(rest)
		switch {
		case rest[0] == quote:
			return token{Span{start, at + 1}, tokenString, string(text)}
		case strings.HasPrefix(rest, `\"`), strings.HasPrefix(rest, `\'`):
			text, rest = append(text, rest[1]), rest[2:]
			continue
		}
		character, isWide, tail, err := strconv.UnquoteChar(rest, quote)
		switch {
		case err != nil:
			RefuseWithHint(Span{at, at + 1}, `write \\ for a backslash`, "this backslash starts no escape")
		case isWide:
			text = utf8.AppendRune(text, character)
		default:
			text = append(text, byte(character))
		}
		rest = tail
	}
	RefuseWithHint(Span{start, start + 1}, "end it with "+string(quote)+`, and write \`+string(quote)+" inside it", "this quote is never closed")
	return token{}
}
