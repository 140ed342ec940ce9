package syntax

import (
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

type tokenKind uint8

const (
	tokenEnd tokenKind = iota
	tokenWord
	tokenQuotedName
	tokenString
	tokenNumber
	tokenSymbol
)

type token struct {
	Span
	kind tokenKind
	text string // without quotes
}

// is reports whether t is one of the given keywords or symbols.
func (t token) is(spellings ...string) bool {
	if t.kind != tokenWord && t.kind != tokenSymbol {
		return false
	}
	for _, spelling := range spellings {
		if len(t.text) == len(spelling) && strings.EqualFold(t.text, spelling) {
			return true
		}
	}
	return false
}

// Longer symbols come first.
var symbols = strings.Fields("<< >> <= >= <> != == || -> :: + - * / % & | ^ ~ = < > ( ) [ ] , . ; : { } ? $")

// strayHints are for characters that are no token or, as $ and ? are, one of patterns alone.
var strayHints = map[rune]string{
	'!': "write NOT",
	'$': "a ${…} variable that the chain does not define stays in the text",
	'?': "write CASE WHEN … THEN … ELSE … END",
	'#': "a comment starts with --",
	'‘': "use plain quotes", '’': "use plain quotes", '“': "use plain quotes", '”': "use plain quotes",
	'，': "use a plain comma", '（': "use plain parentheses", '）': "use plain parentheses",
}

// lexicon holds what the tokens of two dialects differ in.
type lexicon struct {
	// text, name and symbol read a token that starts at an offset. A name is in backticks.
	text, name, symbol func(sql string, start int) token
	numberLength       func(string) int
	reserved           []string
}

var lexicons = map[Dialect]*lexicon{
	Weir:    {text: lexQuoted, name: lexQuoted, symbol: lexSymbol, numberLength: numberLength, reserved: reserved},
	EKuiper: {text: lexEscaped, name: lexBackticks, symbol: lexSpacedSymbol, numberLength: decimalLength, reserved: ekuiperReserved},
}

// lex returns the first token at or after offset.
func (l *lexicon) lex(sql string, offset int) token {
	start := skipBlank(sql, offset)
	rest := sql[start:]
	upTo := func(kind tokenKind, length int) token {
		return token{Span{start, start + length}, kind, rest[:length]}
	}
	first, _ := utf8.DecodeRuneInString(rest)
	switch {
	case rest == "":
		return token{Span: Span{offset, offset}}
	case first == '\'' || first == '"':
		return l.text(sql, start)
	case first == '`':
		return l.name(sql, start)
	case startsWithDigit(strings.TrimPrefix(rest, ".")):
		return upTo(tokenNumber, l.numberLength(rest))
	case first == '_' || unicode.IsLetter(first):
		return upTo(tokenWord, wordLength(rest))
	case strings.HasPrefix(rest, "&&"):
		RefuseWithHint(Span{start, start + 2}, "write AND", "&& is not an operator")
	}
	return l.symbol(sql, start)
}

func lexSymbol(sql string, start int) token {
	at := slices.IndexFunc(symbols, func(symbol string) bool { return strings.HasPrefix(sql[start:], symbol) })
	if at < 0 {
		refuseStray(sql, start)
	}
	return token{Span{start, start + len(symbols[at])}, tokenSymbol, symbols[at]}
}

// refuseStray refuses the character at an offset.
func refuseStray(sql string, start int) {
	character, size := utf8.DecodeRuneInString(sql[start:])
	hint, known := strayHints[character]
	if !known {
		hint = "put a name that holds it in backticks"
	}
	RefuseWithHint(Span{start, start + size}, hint, "unexpected character %q", character)
}

func skipBlank(sql string, i int) int {
	for {
		rest := strings.TrimLeftFunc(sql[i:], func(r rune) bool { return unicode.IsSpace(r) || r == '\uFEFF' })
		i = len(sql) - len(rest)
		switch {
		case strings.HasPrefix(rest, "--"):
			end := strings.IndexAny(rest, "\r\n")
			if end < 0 {
				return len(sql)
			}
			i += end
		case strings.HasPrefix(rest, "/*"):
			end := strings.Index(rest[2:], "*/")
			if end < 0 {
				RefuseWithHint(Span{i, i + 2}, "end it with */", "this comment is never closed")
			}
			i += end + 4
		default:
			return i
		}
	}
}

// lexQuoted reads text or a name, in which a doubled quote stands for one.
func lexQuoted(sql string, start int) token {
	quote, kind := sql[start:start+1], tokenString
	if quote == "`" {
		kind = tokenQuotedName
	}
	for end := start + 1; ; end++ {
		next := strings.Index(sql[end:], quote)
		if next < 0 {
			RefuseWithHint(Span{start, start + 1}, "end it with "+quote+", and double a "+quote+" inside it", "this quote is never closed")
		}
		end += next + 1
		if !strings.HasPrefix(sql[end:], quote) {
			return token{Span{start, end}, kind, strings.ReplaceAll(sql[start+1:end-1], quote+quote, quote)}
		}
	}
}

func startsWithDigit(s string) bool { return s != "" && s[0]-'0' <= 9 }

func wordLength(s string) int {
	return len(s) - len(strings.TrimLeftFunc(s, func(r rune) bool {
		return r == '_' || unicode.IsLetter(r) || unicode.IsDigit(r) || unicode.IsMark(r)
	}))
}

// numberLength includes letters that touch the number, so that 10s is refused rather than read as 10 AS s.
func numberLength(s string) int {
	n := wordLength(s)
	if strings.HasPrefix(s[n:], ".") {
		n += 1 + wordLength(s[n+1:])
	}
	isHex := len(s) > 1 && s[1]|0x20 == 'x'
	if !isHex && s[n-1]|0x20 == 'e' && n < len(s) && (s[n] == '-' || s[n] == '+') && startsWithDigit(s[n+1:]) {
		n += 1 + wordLength(s[n+1:])
	}
	return n
}
