package action

import (
	"encoding/base64"
	"net/url"
	"strings"
)

func influx2Sink(a *action) Node {
	query := url.Values{"org": {a.Required("org")}, "bucket": {a.Required("bucket")}, "precision": {a.precision()}}
	s := a.httpSettings(strings.TrimSuffix(a.Required("addr"), "/") + "/api/v2/write?" + query.Encode())
	if token := a.String("token", ""); token != "" {
		s["headers"] = map[string]string{"Authorization": literal("Token " + token)}
	}
	// With useLineProtocol, eKuiper spells the lines itself, and gives an integer no i.
	spellsLines := a.Bool("useLineProtocol", false)
	if spellsLines && a.String("dataTemplate", "") != "" && a.String("measurement", "") == "" {
		s["format"] = "delimited" // which takes the template's text as it is, and gathers it in lines
		set(s, "gather", a.batch(s))
		return a.withRows(httpNode, s)
	}
	return a.withPoints(s, !spellsLines)
}

func influxSink(a *action) Node {
	precision := a.precision()
	if precision == "us" {
		precision = "u"
	}
	query := url.Values{"db": {a.Required("database")}, "precision": {precision}}
	s := a.httpSettings(strings.TrimSuffix(a.Required("addr"), "/") + "/write?" + query.Encode())
	if user, password := a.String("username", ""), a.String("password", ""); user != "" {
		s["headers"] = map[string]string{"Authorization": "Basic " + base64.StdEncoding.EncodeToString([]byte(user+":"+password))}
	}
	return a.withPoints(s, true)
}

func (a *action) precision() string { return a.Choice("precision", "ms", "ns", "us", "ms", "s") }

// withPoints finishes a sink that writes each row as a point.
func (a *action) withPoints(s settings, hasIntegers bool) Node {
	s["format"], s["measurement"], s["precision"], s["keepTime"] = "influx", a.Required("measurement"), a.precision(), true
	set(s, "time", a.String("tsFieldName", ""))
	if tags := a.StringMap("tags"); len(tags) > 0 {
		s["tagValues"] = tags
	}
	if hasIntegers && len(a.Integers) > 0 {
		s["integers"] = a.Integers
	}
	set(s, "gather", a.batch(s))
	node := a.withRows(httpNode, s)
	// The tags and the time can read the columns that are no fields.
	if fields, areChosen := s["keepFields"]; areChosen {
		s["valueColumns"] = fields
		delete(s, "keepFields")
	}
	return node
}
