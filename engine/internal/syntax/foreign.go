package syntax

import (
	"slices"
	"strings"
)

const windowHint = "write GROUP BY TumblingWindow('1m') or SlidingWindow('1m', '10s'), and WITH (TIMESTAMP = 'ts')"

// foreignForms say what to write in place of two tokens that start a form of another dialect.
var foreignForms = map[string]string{
	"INSERT INTO":     "write the SELECT alone, and connect its node to a sink",
	"EMIT FINAL":      "remove it: a window gives its result when it ends",
	"WINDOW TUMBLING": windowHint,
	"WINDOW HOPPING":  windowHint,
	"WINDOW SESSION":  "write GROUP BY SessionWindow('1m')",
	"WITHIN GROUP":    "write percentile_cont(x, 0.5)",
	"AT TIME":         "write convert_tz(t, 'Europe/Berlin')",
	"FETCH FIRST":     "write LIMIT n",
	"FETCH NEXT":      "write LIMIT n",
	"-> >":            "write a->b, which gives the value in its own type",
	"[ *":             "write json_path_query(a, '$[*].b'), or CROSS JOIN UNNEST(a)",
}

// refuseForeign refuses such a form if the current token is a part of it.
func (p *parser) refuseForeign() {
	p.refuseSetOperator()
	next := token{}
	_ = Catch(func() { next = p.peek() }) // a fault further on is not this one
	for _, pair := range [][2]token{{p.previous, p.token}, {p.token, next}} {
		at := Span{pair[0].Start, max(pair[0].End, pair[1].End)}
		if hint := foreignForms[strings.ToUpper(pair[0].text+" "+pair[1].text)]; hint != "" && pair[0].is(pair[0].text) {
			RefuseWithHint(at, hint, "%.40s is not supported", p.sql[at.Start:at.End])
		}
	}
}

// refuseSetOperator refuses EXCEPT or INTERSECT before a query, if the current token is
// one of them or lies between one and its SELECT. The word may have been taken for an alias.
func (p *parser) refuseSetOperator() {
	for _, start := range []int{p.token.Start, p.previous.Start, p.implicitAlias.Start} {
		var operator, next token
		_ = Catch(func() { // a fault further on is not this one
			operator = p.lex(start)
			next = p.lex(operator.End)
			for next.is("ALL", "DISTINCT", "(") {
				next = p.lex(next.End)
			}
		})
		if !operator.is("EXCEPT", "MINUS", "INTERSECT") || !next.is("SELECT", "VALUES") || next.Start < p.token.Start {
			continue
		}
		test := "NOT IN (SELECT …) or NOT EXISTS"
		if operator.is("INTERSECT") {
			test = "IN (SELECT …) or EXISTS"
		}
		RefuseWithHint(operator.Span, "write SELECT DISTINCT, with "+test+" in WHERE", "%s is not supported", strings.ToUpper(operator.text))
	}
}

// lookalikes say what to write for a form of other dialects that is a field here, by its word.
var lookalikes = map[string]string{
	"PI":    "for the number, write pi()",
	"ARRAY": "for an array of one element, write [x] in place of ARRAY[x]",
}

// LookalikeHint returns what to write if the path of a field, with dots between its names, may have been meant as such a form. Otherwise it returns "".
func LookalikeHint(path string) string {
	name, _, isNested := strings.Cut(strings.ToUpper(path), ".")
	if isNested && name == "PI" {
		return ""
	}
	return lookalikes[name]
}

// noteLookalike records a word that is read as a field, if it is spelled as those dialects spell their keywords.
func (p *parser) noteLookalike(word token) {
	if lookalikes[word.text] != "" && !slices.Contains(p.lookalikes, word.text) {
		p.lookalikes = append(p.lookalikes, word.text)
	}
}
