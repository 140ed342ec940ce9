package syntax

import (
	"cmp"
	"strings"
	"unicode/utf8"
)

// The limits on a query's text.
const (
	MaxBytes = 1 << 20
	MaxDepth = 200
	// maxWeight bounds the bytes of the tokens, each counted once for every level that it is nested, since planning may read it at each.
	maxWeight = 16 * MaxBytes
)

// reserved words are the only ones that cannot be bare names.
var reserved = strings.Fields("SELECT FROM WHERE AS CASE DISTINCT NOT NULL NIL TRUE FALSE")

// keywords are what a mistyped word is compared with.
var keywords = strings.Fields(`SELECT FROM WHERE GROUP HAVING ORDER LIMIT WITH DISTINCT BETWEEN LIKE ILIKE CONTAINS
	MATCHES CASE WHEN THEN ELSE END NULL NULLS FILTER DESC ASC ESCAPE INTERVAL GLOBAL WINDOW TRIGGER AND NOT
	JOIN INNER LEFT RIGHT FULL OUTER CROSS ASOF WITHIN UNION OVER MATCH_RECOGNIZE QUALIFY CHANGES`)

// Parse returns the tree of one query. It stops at the first fault through Refuse.
func Parse(sql string, dialect Dialect) *Query {
	checkText(sql)
	p := newParser(sql, 0, dialect)
	var query *Query
	if dialect == EKuiper {
		query = p.ekuiperQuery()
	} else {
		query = p.query()
	}
	if p.accept(";") && p.token.kind != tokenEnd {
		Refuse(p.token.Span, "only one query can run here")
	}
	if p.token.kind != tokenEnd {
		p.unexpected("the end of the query")
	}
	query.Called, query.Calls, query.Changes, query.Lookalikes = p.called, p.calls, p.changes, p.lookalikes
	return query
}

func checkText(sql string) {
	if len(sql) > MaxBytes {
		Refuse(Span{}, "the SQL text is longer than the limit of %d MiB", MaxBytes>>20)
	}
	for i, r := range sql {
		if r == utf8.RuneError && !strings.HasPrefix(sql[i:], "\uFFFD") {
			RefuseWithHint(Span{i, i + 1}, "save the query as UTF-8", "this byte is not UTF-8")
		}
	}
}

// ParsePath returns the field path that text spells, or nil.
func ParsePath(text string) (path *Path) {
	_ = Catch(func() { // a refusal leaves path nil
		p := newParser(text, 0, Weir)
		if p.token.kind == tokenWord && !p.peek().is("(") {
			p.token.kind = tokenQuotedName // alone, no word is reserved
		}
		if parsed, ok := p.postfix().(*Path); ok && parsed.Base == nil && p.token.kind == tokenEnd {
			path = parsed
		}
	})
	return path
}

type parser struct {
	sql      string
	dialect  Dialect
	lexicon  *lexicon
	previous token
	token    token
	depth    int
	weight   int
	repeats  int
	called   []string
	calls    []*Call
	// lookalikes become [Query.Lookalikes].
	lookalikes []string
	// changes is where EMIT CHANGES stands.
	changes *Span
	// namesWindows is set once an OVER has named a window, and reparsed counts the bytes of the definitions that were used.
	namesWindows bool
	reparsed     int
	// implicitAlias is the latest word that was taken as an alias without AS.
	implicitAlias Span
	// inMatch holds inside MATCH_RECOGNIZE, and inPattern inside its PATTERN.
	inMatch, inPattern bool
	patternParts       int
	// unnamed counts the columns that eKuiper names by their number.
	unnamed int
}

func newParser(sql string, start int, dialect Dialect) *parser {
	p := &parser{sql: sql, dialect: dialect, lexicon: lexicons[dialect]}
	p.token = p.lex(start)
	return p
}

// lex returns the first token at or after offset.
func (p *parser) lex(offset int) token { return p.lexicon.lex(p.sql, offset) }

func (p *parser) next() token {
	p.weight += p.depth * (p.token.End - p.token.Start)
	if p.weight > maxWeight {
		RefuseWithHint(p.token.Span, "move the long part out of the nesting, into a subquery or a table",
			"the text, counted once for each level of its nesting, passes the limit of %d MiB", maxWeight>>20)
	}
	p.previous, p.token = p.token, p.lex(p.token.End)
	return p.previous
}

func (p *parser) peek() token { return p.lex(p.token.End) }

func (p *parser) since(start int) Span { return Span{start, p.previous.End} }

// tokensSince returns the text from an offset on, with one space between its tokens.
func (p *parser) tokensSince(start int) string {
	var texts []string
	for t := p.lex(start); t.Start < p.previous.End && t.kind != tokenEnd; t = p.lex(t.End) {
		texts = append(texts, p.sql[t.Start:t.End])
	}
	return strings.Join(texts, " ")
}

func (p *parser) accept(spellings ...string) bool {
	found := p.token.is(spellings...)
	if found {
		p.next()
	}
	return found
}

func (p *parser) expect(spellings ...string) {
	for _, spelling := range spellings {
		if !p.accept(spelling) {
			p.unexpected(strings.Replace(spelling, ",", "a comma", 1))
		}
	}
}

func (p *parser) atName() bool {
	return p.token.kind == tokenQuotedName || p.token.kind == tokenWord && !p.token.is(p.lexicon.reserved...)
}

func (p *parser) name(what string) string {
	if p.atName() && p.token.text == "" {
		Refuse(p.token.Span, "a name cannot be empty")
	}
	return p.fieldName(what)
}

// fieldName is name for a key of the row, which may be empty.
func (p *parser) fieldName(what string) string {
	if !p.atName() {
		p.unexpected(what)
	}
	return p.next().text
}

// unexpected refuses the current token. A mistyped keyword is often taken for
// an alias, so that the fault shows one token later: both are suspects.
func (p *parser) unexpected(want string) {
	if p.dialect == Weir {
		p.refuseForeign()
	}
	if p.previous.kind == tokenWord && p.previous.End == p.token.Start && p.token.kind == tokenNumber {
		p.unexpectedWithHint(want, "put a name with a dot in backticks")
	}
	for _, suspect := range []token{p.previous, p.token} {
		if suspect.kind != tokenWord || len(suspect.text) < 3 || suspect.is(keywords...) {
			continue
		}
		if hint := DidYouMean(suspect.text, keywords); hint != "" && (suspect == p.token || suspect.Span == p.implicitAlias) {
			RefuseWithHint(suspect.Span, hint, "unexpected %s", suspect.text)
		}
	}
	p.unexpectedWithHint(want, "")
}

func (p *parser) unexpectedWithHint(want, hint string) {
	if p.token.is("{", "}", "?", "$") && !p.inPattern {
		refuseStray(p.sql, p.token.Start)
	}
	found := cmp.Or(p.sql[p.token.Start:p.token.End], "the end of the query")
	RefuseWithHint(p.token.Span, hint, "expected %s, found %.40s", want, found)
}

// deeper counts one level of nesting. The caller restores p.depth.
func (p *parser) deeper() {
	p.depth++
	if p.depth > MaxDepth {
		Refuse(p.token.Span, "the expression is nested deeper than the limit of %d", MaxDepth)
	}
}
