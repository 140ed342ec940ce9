package server_test

import (
	"fmt"
	"net/http"
	"net/url"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestTheStatusSaysWhyAChainIsSilent(t *testing.T) {
	t.Parallel()
	s := serve(t, t.TempDir())
	s.save("plant", chain("plant", aggregator("SELECT count(*) AS n FROM stream WHERE temprature > 70 GROUP BY TumblingWindow('1m') WITH (TIMESTAMP='ts')"),
		httpEndpoint("127.0.0.1:0", "plant")))
	assert.Equal(t, "no_input", s.status("plant").Problems[0].Kind)
	for i := range 200 {
		s.send("plant", fmt.Sprintf(`{"temperature":80,"ts":%d}`, 1_700_000_000_000+i))
	}
	s.ask("POST /api/v1/rules/plant/execute/reading", `[{"temperature":80},{},{}]`)
	problems := s.status("plant").Problems
	require.Len(t, problems, 2)
	assert.Equal(t, `Node "q" reads the field temprature, which no row has had. Did you mean temperature?`, problems[0].Text)
	assert.Equal(t, `Node "q" has rejected 3 of 203 as no_timestamp.`, problems[1].Text)
	overview := s.must("GET /api/v1/weir/chains", "")
	assert.Contains(t, overview, `"filtered":200`)
	assert.Contains(t, overview, `"to":"q","relation":""`)
	assert.Contains(t, overview, `"watermark":"2023-11-14T`)
}

func TestRowsComeByKeyAndInPages(t *testing.T) {
	t.Parallel()
	s := serve(t, t.TempDir())
	s.save("plant", chain("plant", aggregator("SELECT id FROM stream GROUP BY id EMIT CHANGES")))
	s.send("plant", `[{"id":9007199254740992},{"id":9007199254740993},{"id":"<b>"}]`)
	const rows = "GET /api/v1/weir/chains/plant/nodes/q/rows"
	assert.Equal(t, `{"rows":[{"id":9007199254740993}]}`+"\n", s.must(rows+"?key="+url.QueryEscape(`{"id":9007199254740993}`), ""))
	next := decode[struct{ Next string }](t, s.must(rows+"?limit=2", "")).Next
	assert.JSONEq(t, `{"rows":[{"id":"<b>"}]}`, s.must(rows+"?after="+next, ""))
	s.refused(rows+"?key=id", "", http.StatusBadRequest, "must be a JSON object")
	s.refused(rows+"?limit=-1", "", http.StatusBadRequest, "whole number")
	s.refused("GET /api/v1/weir/chains/plant/nodes/none/rows", "", http.StatusNotFound, "no SQL node")
	s.save("plant", posting("plant", "http://127.0.0.1:1", ""))
	assert.Contains(t, s.must(rows, ""), `"rows":[],"note"`)
}

func TestACheckSaysWhatAnEditKeepsAndChangesNothing(t *testing.T) {
	t.Parallel()
	s := serve(t, t.TempDir())
	s.save("plant", chain("plant", aggregator(counting)))
	s.send("plant", "{}")
	check := func(nodes string) string {
		return s.must("POST /api/v1/weir/chains/plant/check", chain("plant", nodes))
	}
	assert.JSONEq(t, `{"errors":[],"warnings":[],"edits":[]}`, check(aggregator(counting)))
	added := check(aggregator("SELECT count(*) AS n, sum(v) AS total FROM stream EMIT CHANGES"))
	assert.Regexp(t, `"fate":"kept","state":"[^"]*count`, added)
	assert.Contains(t, added, `"fate":"fresh","state":"sum(v)"`)
	assert.Contains(t, check(`{"id": "other", "type": "end"}`), `"fate":"dropped"`)
	assert.Regexp(t, `"errors":\["[^\]]*line 1, column 8`, check(aggregator("SELECT nope(v) FROM stream")))
	assert.JSONEq(t, `[{"n":1}]`, s.rows("plant"))
}

func TestAResetNeverBringsBackAnEarlierState(t *testing.T) {
	t.Parallel()
	s := serve(t, t.TempDir())
	for range 2 {
		s.save("plant", chain("plant", aggregator(counting))) // with no stateVersion
		s.must("POST /api/v1/weir/chains/plant/nodes/q/reset", "")
		s.send("plant", "{}")
		assert.JSONEq(t, `[{"n":1}]`, s.rows("plant"))
	}
	s.stop()
	assert.JSONEq(t, `[{"n":1}]`, serve(t, s.dir).rows("plant"))
}
