package chaintest

import (
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestRowsCompareAsJSON(t *testing.T) {
	for _, c := range []struct {
		want, got string
		same      bool
	}{
		{`{"a": 1, "b": {"c": [1, "é"], "d": null}}`, `{"b":{"d":null,"c":[1.0,"\u00e9"]},"a":1e0}`, true},
		{`{"a": 9007199254740993}`, `{"a":9007199254740992}`, false},
		{`{"a": 1}`, `{"a":"1"}`, false},
		{`{"a": [1, 2]}`, `{"a":[2,1]}`, false},
		{`{"a": 1}`, `{"a":{}}`, false},
		{`{"a": 1}`, `{"a":1,"b":null}`, false},
		{`{"a": 1}`, `{"a":1,"window_id":"0_5","timestamp":5}`, true},
		{`{"a": 1, "timestamp": 6}`, `{"a":1,"window_id":"0_5","timestamp":5}`, false},
		{`{"a": 1}`, `{"a":1,"timestamp":5}`, false},
		{`on`, `on`, true},
		{`on`, `off`, false},
	} {
		assert.Equal(t, c.same, sameRow([]byte(c.want), []byte(c.got)), "%s and %s", c.want, c.got)
	}
}

func TestAReportGivesEachDifferenceWithItsLine(t *testing.T) {
	report := reportOf(t, passAll, `in {"a": 1}
out {"a": 2}

in [{"a": 1}, {"a": 2}]
out {"a": 2}
out {"a": 1}
in meta.site=north {"a": 3}
out meta.site=south {"a": 3}
in {"a": 4}
out {"a": 4}
out {"a": 4}
in {"a": 5}
out type=row {"a": 5}`)
	assert.False(t, report.Passed())
	assert.Equal(t, `t:1: in {"a": 1}
  - out {"a": 2}  # line 2
  + out    q {"a":1}
t:4: in [{"a": 1}, {"a": 2}]
  - out {"a": 1}  # line 6; it came in another order
  + out    q {"a":1}
t:7: in meta.site=north {"a": 3}
  - out meta.site=south {"a": 3}  # line 8
  + out    q meta.site=north {"a":3}
t:9: in {"a": 4}
  - out {"a": 4}  # line 11
t: FAILED at 4 of 5 steps (- is expected and did not come, + came and is not expected)
`, report.String())
}

func TestAReportsLinesCanBePasted(t *testing.T) {
	chain := chainOf("", `{"id": "my sink", "type": "mqttClient"},`+aggregator("q", "SELECT count(*) AS n FROM stream GROUP BY CountingWindow(1)"))
	for _, in := range []string{`in "a\tb\n"`, `in "21.5"`, `in hex=ff00`, `in [[1], [2]]`, `in [1, "a"]`, `in to=q "{"`, `in to=q {}`} {
		added := regexp.MustCompile(`(?m)^  \+ (.*)$`).FindAllStringSubmatch(reportOf(t, chain, in).String(), -1)
		assert.NotEmpty(t, added, in)
		for _, found := range added {
			in += "\n" + found[1]
		}
		passes(t, chain, in)
	}
}

func TestAReportIsBoundedAndHasTheWarnings(t *testing.T) {
	report := reportOf(t, chainOf("", transform("SELECT celsiuz FROM stream")), strings.Repeat("in {\"celsius\": 1}\n", 150)+"flush").String()
	assert.Less(t, strings.Count(report, "\n"), maxShown+5)
	assert.Contains(t, report, "only the first 200 lines")
	assert.Regexp(t, "log: .*celsiuz.*celsius", report)
}
