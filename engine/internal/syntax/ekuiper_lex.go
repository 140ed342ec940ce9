package syntax

import (
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

// ekuiperReserved are the words that cannot be bare names in eKuiper. Those that it reserves only
// for the units of windows, such as ms, are left out: as names they can mean nothing else.
var ekuiperReserved = strings.Fields(`SELECT AS FROM WHERE AND OR GROUP HAVING ORDER BY DESC ASC FILTER INNER LEFT RIGHT FULL CROSS JOIN ON
	CASE WHEN THEN DEFAULT ELSE END IN NOT BETWEEN LIKE OVER PARTITION REPLACE EXCEPT INVISIBLE TRUE FALSE LIMIT`)

// spacedSymbols are the symbols of two characters, between which eKuiper allows blanks.
var spacedSymbols = []string{"!=", "<=", ">=", "->"}

// lexEKuiper is lex for eKuiper's dialect.
func lexEKuiper(sql string, offset int) token {
	start := skipBlank(sql, offset)
	rest := sql[start:]
	upTo := func(kind tokenKind, length int) token {
		return token{Span{start, start + length}, kind, rest[:length]}
	}
	first, size := utf8.DecodeRuneInString(rest)
	switch {
	case rest == "":
		return token{Span: Span{offset, offset}}
	case first == '\'' || first == '"':
		return lexEscaped(sql, start)
	case first == '`':
		length := strings.IndexByte(rest[1:], '`')
		if length < 0 {
			RefuseWithHint(Span{start, start + 1}, "end it with `", "this quote is never closed")
		}
		return token{Span{start, start + length + 2}, tokenQuotedName, rest[1 : length+1]}
	case startsWithDigit(strings.TrimPrefix(rest, ".")):
		return upTo(tokenNumber, len(rest)-len(strings.TrimLeft(rest, "0123456789.")))
	case first == '_' || unicode.IsLetter(first):
		return upTo(tokenWord, wordLength(rest))
	}
	second := strings.TrimLeft(rest[size:], " \t\r\n")
	for _, symbol := range spacedSymbols {
		if rest[0] == symbol[0] && strings.HasPrefix(second, symbol[1:]) {
			return token{Span{start, len(sql) - len(second) + 1}, tokenSymbol, symbol}
		}
	}
	if !strings.ContainsRune("=<>+-*/%&|^.,()[]:;#", first) {
		refuseStray(first, Span{start, start + size})
	}
	return upTo(tokenSymbol, 1)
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
