package api

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weirsql/weir/docs"
)

// trialBody is a request. A value that is a json.RawMessage goes in as it is.
type trialBody = map[string]any

type trialAnswer struct {
	Results  json.RawMessage
	Columns  []string
	Rejected []struct {
		Index         *int
		Reason, Error string
		Row           json.RawMessage
	}
	Notes    []string
	Fields   json.RawMessage
	Timeline *trialTimeline

	Error        string
	Line, Column int
}

func withNoChains() http.Handler {
	return New(func(*http.Request) (Chains, error) { return nil, nil })
}

func postJSON(t *testing.T, path string, body any) *httptest.ResponseRecorder {
	t.Helper()
	text, err := json.Marshal(body)
	require.NoError(t, err)
	response := httptest.NewRecorder()
	withNoChains().ServeHTTP(response, httptest.NewRequest(http.MethodPost, Prefix+path, strings.NewReader(string(text))))
	return response
}

func getJSON(t *testing.T, handler http.Handler, path string, into any) {
	t.Helper()
	response := httptest.NewRecorder()
	handler.ServeHTTP(response, httptest.NewRequest(http.MethodGet, Prefix+path, nil))
	require.Equal(t, http.StatusOK, response.Code, response.Body.String())
	require.NoError(t, json.Unmarshal(response.Body.Bytes(), into))
}

func try(t *testing.T, status int, body any) (answer trialAnswer) {
	t.Helper()
	response := postJSON(t, "/query", body)
	require.Equal(t, status, response.Code, "%.500s", response.Body)
	require.NoError(t, json.Unmarshal(response.Body.Bytes(), &answer))
	return answer
}

func arrayOf(elements ...string) json.RawMessage {
	return json.RawMessage("[" + strings.Join(elements, ",") + "]")
}

func TestATrialGivesTheSelectsColumnsWithExactNumbers(t *testing.T) {
	got := try(t, http.StatusOK, trialBody{
		"sql": "SELECT max(id) AS id, count(*) AS n FROM stream GROUP BY device, TumblingWindow('1m') WITH (TIMESTAMP = 'ts')",
		"rows": arrayOf(`{"ts":"2020-03-03 08:00:00","id":9007199254740993}`, `7`, `{"ts":"2020-03-03 08:05:00","id":1}`,
			`{"ts":"2020-03-03 08:00:01","id":9007199254740995}`),
	})
	assert.Equal(t, `[{"id":9007199254740993,"n":1},{"id":1,"n":1}]`, string(got.Results))
	assert.Equal(t, []string{"id", "n"}, got.Columns)
	require.Len(t, got.Rejected, 2)
	assert.Equal(t, "1 malformed 7", fmt.Sprint(*got.Rejected[0].Index, " ", got.Rejected[0].Reason, " ", string(got.Rejected[0].Row)))
	assert.Equal(t, "3 late", fmt.Sprint(*got.Rejected[1].Index, " ", got.Rejected[1].Reason))
	assert.Contains(t, string(got.Rejected[1].Row), "9007199254740995")
	assert.Equal(t, []string{`no row of stream has had the field "device", so it is NULL`}, got.Notes)
	assert.Nil(t, got.Timeline)
}

func TestTheOptionsOfATrial(t *testing.T) {
	t.Setenv("HIDDEN", "value")
	const perMinute = "SELECT count(*) AS n FROM stream GROUP BY TumblingWindow('1m')"
	const totals = "SELECT k, count(*) AS n FROM stream GROUP BY k EMIT CHANGES"
	const pairs = "SELECT a.id FROM a JOIN b WITHIN 10 SECONDS ON a.id = b.id"
	three := arrayOf(`{"k":"x"}`, `{"k":"y"}`, `{"k":"x"}`)
	for name, c := range map[string]struct {
		body trialBody
		want string
	}{
		"no input": {trialBody{"sql": perMinute}, `[]`},
		"interval": {trialBody{"sql": perMinute, "rows": three, "start": "2026-01-01T00:00:00Z", "interval": "40s"}, `[{"n":2},{"n":1}]`},
		"no flush": {trialBody{"sql": perMinute, "rows": three, "start": "2026-01-01T00:00:00Z", "interval": "40s", "flush": false}, `[{"n":2}]`},
		"final":    {trialBody{"sql": totals, "rows": three, "final": true}, `[{"k":"x","n":2},{"k":"y","n":1}]`},
		"batch":    {trialBody{"sql": "SELECT k FROM stream ORDER BY k DESC LIMIT 1", "rows": three, "batch": true}, `[{"k":"y"}]`},
		"CSV":      {trialBody{"sql": "SELECT v * 2 AS v FROM stream", "text": "k;v\nx;1\ny;2\n"}, `[{"v":2},{"v":4}]`},
		"variable": {trialBody{"sql": "SELECT '${global.HIDDEN}' AS v FROM stream", "rows": arrayOf(`{}`)}, `[{"v":"${global.HIDDEN}"}]`},
		"table": {
			trialBody{"sql": "SELECT t.v FROM stream s JOIN t ON s.k = t.k", "rows": three, "tables": trialBody{"t": arrayOf(`{"k":"y","v":5}`)}}, `[{"v":5}]`,
		},
		"streamField": {trialBody{"sql": pairs, "streamField": "of", "rows": arrayOf(`{"of":"a","id":1}`, `{"of":"b","id":1}`)}, `[{"id":1}]`},
		"steps in the past": {
			trialBody{"sql": "SELECT count(*) AS n, max(meta(topic)) AS topic FROM stream GROUP BY TumblingWindow('1m')", "steps": arrayOf(
				`{"at":"2021-01-01T00:00:50Z","row":{},"meta":{"topic":"a"}}`, `{"at":"2021-01-01T00:01:10Z","row":{},"meta":{"topic":"b"}}`)},
			`[{"n":1,"topic":"a"},{"n":1,"topic":"b"}]`,
		},
	} {
		assert.Equal(t, c.want, string(try(t, http.StatusOK, c.body).Results), name)
	}
}

func TestATrialOfCSVNamesItsFieldsAndItsBadLines(t *testing.T) {
	got := try(t, http.StatusOK, trialBody{"sql": "SELECT temprature FROM stream", "text": "room no,temperature\na,1\nb,2,3\nc,warm\n"})
	assert.JSONEq(t, `[{"name":"`+"`room no`"+`","types":["text"],"example":"\"a\""},{"name":"temperature","types":["number","text"],"example":"1"}]`, string(got.Fields))
	require.Len(t, got.Rejected, 1)
	assert.Equal(t, 1, *got.Rejected[0].Index)
	assert.Equal(t, `"b,2,3"`, string(got.Rejected[0].Row))
	require.Len(t, got.Notes, 1, "the reader and the query both miss the field")
	assert.Contains(t, got.Notes[0], "temprature")
}

func TestBadSQLIsRefusedWithItsPlace(t *testing.T) {
	got := try(t, http.StatusBadRequest, trialBody{"sql": "SELECT a,\n  uper(b) FROM stream"})
	assert.Equal(t, []int{2, 3}, []int{got.Line, got.Column})
	assert.Contains(t, got.Error, "uper")
}

func TestABadTrialIsRefusedWithItsCause(t *testing.T) {
	const all = "SELECT * FROM stream"
	for want, body := range map[string]any{
		"must be a JSON object":           []int{1},
		"sql must be text":                trialBody{"sql": 1},
		"rows must be an array":           trialBody{"sql": all, "rows": "x"},
		"only one of":                     trialBody{"sql": all, "rows": arrayOf(), "text": "a"},
		`"soon" is not a time`:            trialBody{"sql": all, "start": "soon"},
		"a time must be text":             trialBody{"sql": all, "start": 1},
		"years 1678 to 2262":              trialBody{"sql": all, "start": "2300-01-01T00:00:00Z"},
		`step 1: wait is "-1s"`:           trialBody{"sql": all, "steps": arrayOf(`{"row":{}}`, `{"wait":"-1s"}`)},
		"step 0: it needs one of":         trialBody{"sql": all, "steps": arrayOf(`{"device":"pump"}`)},
		`the table "t": row 1`:            trialBody{"sql": all, "tables": trialBody{"t": arrayOf(`{}`, `1`)}},
		"streams a, b: give streamField,": trialBody{"sql": "SELECT a.id FROM a JOIN b WITHIN 1 SECONDS ON a.id = b.id", "rows": arrayOf(`{}`)},
	} {
		assert.Contains(t, try(t, http.StatusBadRequest, body).Error, want)
	}
}

func TestATrialPastALimitIsRefused(t *testing.T) {
	const all = "SELECT * FROM stream"
	many := func(count int, element string) json.RawMessage {
		return arrayOf(strings.Repeat(element+",", count-1) + element)
	}
	numbered := make([]string, 200)
	for i := range numbered {
		numbered[i] = fmt.Sprintf(`{"k":%d}`, i)
	}
	for _, c := range []struct {
		status int
		want   string
		body   trialBody
	}{
		{413, "body is over the limit of 1024 KiB", trialBody{"sql": all, "text": strings.Repeat("a", 1<<20)}},
		{413, "SQL is over a trial's limit of 16 KiB", trialBody{"sql": all + strings.Repeat(" ", 16<<10)}},
		{413, "10000 rows or steps", trialBody{"sql": all, "rows": many(10_001, "{}")}},
		{413, "tables are over", trialBody{"sql": all, "tables": trialBody{"t": many(10_001, "{}")}}},
		{413, "as JSON", trialBody{"sql": all, "text": strings.Repeat("n", 10_000) + ",b\n" + strings.Repeat("1,2\n", 500)}},
		{422, "text computed", trialBody{"sql": "SELECT length(lpad('', 16000000, 'x')) FROM stream", "rows": arrayOf("{}")}},
		{422, "text computed", trialBody{"sql": "SELECT * FROM (VALUES (length(lpad('', 16000000, 'x')))) AS v(n)"}},
		{422, "text computed", trialBody{"sql": "SELECT s.k FROM stream s JOIN t ON s.k = lpad(t.k, 16000000, 'x')", "tables": trialBody{"t": arrayOf(`{"k":"a"}`)}}},
		{422, "state passed the limit of 8 MiB", trialBody{
			"sql": "SELECT k, last_value(lpad('', 100000, 'xxxxxxxxxxxxxxxxxxxx')) FROM stream GROUP BY k, TumblingWindow('1m')", "rows": arrayOf(numbered...),
		}},
		{422, "results and rejected rows", trialBody{
			"sql": "SELECT x FROM stream CROSS JOIN UNNEST(a) AS u(x) CROSS JOIN UNNEST(a) AS v(y)", "rows": arrayOf(`{"a":` + string(many(2000, "1")) + `}`),
		}},
	} {
		assert.Contains(t, try(t, c.status, c.body).Error, c.want)
	}
}

func TestExplainDescribesAPlanAndAnEdit(t *testing.T) {
	const sql = "SELECT k, count(*) AS n%s FROM stream GROUP BY k EMIT CHANGES"
	response := postJSON(t, "/explain", trialBody{"sql": fmt.Sprintf(sql, ", max(v) AS top"), "from": fmt.Sprintf(sql, "")})
	require.Equal(t, http.StatusOK, response.Code, response.Body.String())
	var got plan
	require.NoError(t, json.Unmarshal(response.Body.Bytes(), &got))
	assert.Contains(t, got.Text, "Node: x/streamAggregator\n\nThe edit\n")
	require.NotEmpty(t, got.Edit)
	assert.Equal(t, "kept", got.Edit[0].Fate)
	got.Text, got.Edit = "", nil
	assert.Equal(t, plan{
		Kind: "live", Node: "x/streamAggregator", Streams: []string{"stream"}, Fields: []string{"k", "v"},
		Columns: []string{"k", "n", "top", "_op"}, Key: []string{"k"},
	}, got)

	response = postJSON(t, "/explain", trialBody{"sql": "SELECT a FROM stream", "from": "SELEC"})
	assert.Equal(t, http.StatusBadRequest, response.Code)
	assert.Contains(t, response.Body.String(), `"error":"from: `)
	assert.NotContains(t, response.Body.String(), `"line"`)
}

func TestATrialAndAPlanTakeADialect(t *testing.T) {
	body := trialBody{"sql": "SELECT 7 / 2, missing FROM stream", "dialect": "ekuiper"}
	assert.Contains(t, postJSON(t, "/explain", body).Body.String(), `"columns":["kuiper_field_0","missing"]`)
	body["rows"] = []any{map[string]any{}}
	assert.Contains(t, postJSON(t, "/query", body).Body.String(), `"results":[{"kuiper_field_0":3}]`)
	body["dialect"] = "flink"
	response := postJSON(t, "/query", body)
	assert.Equal(t, http.StatusBadRequest, response.Code)
	assert.Contains(t, response.Body.String(), "there is no dialect")
}

func TestFunctionsAreListedWithTheirArguments(t *testing.T) {
	var got struct{ Functions []function }
	getJSON(t, withNoChains(), "/functions", &got)
	assert.Contains(t, got.Functions, function{"lpad", "scalar", "s, length [, pad]", "Text padded on the left to at least length"})
}

func TestEachRecipeGivesWhatTheCookbookShows(t *testing.T) {
	var listed struct{ Recipes []map[string]json.RawMessage }
	getJSON(t, withNoChains(), "/recipes", &listed)
	transcripts := strings.Split(docs.Cookbook, "```transcript\n")[1:]
	require.NotEmpty(t, transcripts)
	require.Len(t, listed.Recipes, len(transcripts))
	for i, recipe := range listed.Recipes {
		transcript, _, _ := strings.Cut(transcripts[i], "```")
		lines := func(verb string) (found []string) {
			for _, line := range regexp.MustCompile(`(?m)^`+verb+` +(.*)$`).FindAllStringSubmatch(transcript, -1) {
				found = append(found, line[1])
			}
			return found
		}
		recipe["timeline"] = json.RawMessage("true")
		got, title := try(t, http.StatusOK, recipe), string(recipe["title"])
		assert.Contains(t, docs.Cookbook, "\n## "+strings.Trim(title, `"`)+"\n")
		assert.Equal(t, string(arrayOf(lines("out")...)), string(got.Results), title)
		var reasons []string
		for _, rejected := range got.Rejected {
			reasons = append(reasons, rejected.Reason)
		}
		assert.Equal(t, lines("reject"), reasons, title)
		assert.Len(t, got.Timeline.Rows, len(lines("in")), title)
		assert.Len(t, got.Timeline.Results, len(lines("out")), title)
	}
}

func TestATrialAndAPlanTakeFunctions(t *testing.T) {
	body := trialBody{"sql": "SELECT twice(x) AS y FROM stream", "functions": map[string]any{"twice": map[string]any{"script": "const twice = x => 2 * x"}}}
	assert.Contains(t, postJSON(t, "/explain", body).Body.String(), `"columns":["y"]`)
	body["rows"] = []any{map[string]any{"x": 4}}
	assert.Contains(t, postJSON(t, "/query", body).Body.String(), `"results":[{"y":8}]`)
	body["functions"] = map[string]any{"twice": map[string]any{"script": "function ("}}
	assert.Equal(t, http.StatusBadRequest, postJSON(t, "/query", body).Code)
}
