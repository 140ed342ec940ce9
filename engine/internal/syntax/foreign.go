package syntax

import "strings"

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
	next := token{}
	_ = Catch(func() { next = p.peek() }) // a fault further on is not this one
	for _, pair := range [][2]token{{p.previous, p.token}, {p.token, next}} {
		at := Span{pair[0].Start, max(pair[0].End, pair[1].End)}
		if hint := foreignForms[strings.ToUpper(pair[0].text+" "+pair[1].text)]; hint != "" && pair[0].is(pair[0].text) {
			RefuseWithHint(at, hint, "%.40s is not supported", p.sql[at.Start:at.End])
		}
	}
}
