package engine_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weirsql/weir/engine"
)

type fetchFunc = func(*engine.Lookup, []string) []engine.Answer

var lookupTime = time.Unix(1_700_000_000, 0)

func jsonRows(texts ...string) (rows []engine.Row) {
	for _, text := range texts {
		rows = append(rows, engine.Row{JSON: []byte(text)})
	}
	return rows
}

// pushAndFlush returns the results and the rejections, in order.
func pushAndFlush(query *engine.Query, rows []engine.Row, answers engine.Answers) (events []string) {
	pipeline := query.Start(engine.Sink{
		Result: func(r engine.Result) { events = append(events, r.String()) },
		Reject: func(r engine.Rejection) { events = append(events, r.Error()) },
	}, engine.Limits{})
	pipeline.Push(engine.Batch{Now: lookupTime, Rows: rows, Answers: answers})
	pipeline.Flush(lookupTime)
	return events
}

// lookUpAndPush also checks that stored answers give the same, in another compilation of the query.
func lookUpAndPush(t *testing.T, sql string, rows []engine.Row, fetch fetchFunc, options ...engine.Option) []string {
	t.Helper()
	query, err := engine.Compile(sql, options...)
	require.NoError(t, err)
	answers := query.LookUp(lookupTime, slices.Values(rows), fetch)
	events := pushAndFlush(query, rows, answers)

	again, err := engine.Compile(sql, options...)
	require.NoError(t, err)
	restored, err := again.ReadAnswers(answers.Bytes())
	require.NoError(t, err)
	assert.Equal(t, events, pushAndFlush(again, rows, restored), "from stored answers")
	assert.Equal(t, answers.Bytes(), restored.Bytes())
	return events
}

func TestARemoteTableJoinsAsAWholeOneDoes(t *testing.T) {
	queries := []string{
		"SELECT n, a.v FROM s JOIN a ON k = a.k",
		"SELECT * FROM s LEFT JOIN a ON a.k = k AND a.v > n",
		"SELECT n, a.v FROM s LEFT JOIN a ON k = a.k AND j = a.j",
		"SELECT n, a.v AS av, b.v AS bv FROM s LEFT JOIN a ON k = a.k LEFT JOIN b ON a.j = b.k",
		"SELECT n, x.v AS xv, y.v AS yv FROM s JOIN a x ON k = x.k JOIN a y ON j = y.k",
		"SELECT n, w.v AS wv, a.v AS av FROM s JOIN w ON k = w.k LEFT JOIN a ON w.j = a.k",
		"SELECT n, e, a.v FROM s CROSS JOIN UNNEST(list) AS u(e) LEFT JOIN a ON e = a.k",
		"SELECT e, a.v FROM (SELECT unnest(list) AS e FROM s WHERE n % 2 = 0) JOIN a ON e = a.k",
		"WITH c AS (SELECT n, k FROM s UNION ALL SELECT n, j FROM s) SELECT n, a.v FROM c JOIN a ON k = a.k",
		"SELECT n, a.v FROM s JOIN a ON k = a.k UNION ALL SELECT n, b.v FROM s LEFT JOIN b ON j = b.k",
		"SELECT n, a.v FROM s JOIN a ON k = a.k UNION ALL SELECT n, k FROM other",
		"SELECT a.j, sum(a.v) AS total FROM s JOIN a ON k = a.k GROUP BY a.j, TumblingWindow('1m')",
		"SELECT n, lag(a.v) AS before FROM s JOIN a ON meta('key') = a.k",
		"SELECT n, r.v FROM s JOIN (SELECT k, a.v AS v FROM other JOIN a ON k = a.k) r WITHIN 1 SECONDS ON j = r.k",
		"rule SELECT n, a.v FROM s LEFT JOIN a ON s.k = a.k GROUP BY COUNTWINDOW(3, 2)",
		"rule SELECT n, a.v FROM s INNER JOIN a ON s.k = a.k GROUP BY TUMBLINGWINDOW(ss, 10)",
		"rule SELECT lag(n) AS before, a.v FROM s INNER JOIN a ON s.k = a.k",
		"rule SELECT s.n, a.v AS av, b.v AS bv FROM s INNER JOIN other ON s.n < other.n INNER JOIN a ON other.k = a.k LEFT JOIN b ON s.j = b.k GROUP BY COUNTWINDOW(4)",
		"batch SELECT a.j, count(*) AS n FROM s LEFT JOIN a ON k = a.k GROUP BY a.j ORDER BY n, a.j",
	}
	for seed := range uint64(20) {
		random := rand.New(rand.NewPCG(seed, 0))
		key := func() string {
			keys := []string{`1`, `"1"`, `1.0`, `"1.0"`, `2`, `2.5`, `"x"`, `""`, `null`, `true`, `9007199254740993`, `[1]`}
			return keys[random.IntN(len(keys))]
		}
		contents, wholeTables := map[string][][]byte{}, map[string]engine.Option{}
		for _, name := range []string{"a", "b", "w"} {
			var rows []engine.Row
			for v := range random.IntN(40) {
				text := fmt.Appendf(nil, `{"k":%s,"j":%s,"v":%d}`, key(), key(), v)
				rows, contents[name] = append(rows, engine.Row{JSON: text}), append(contents[name], text)
			}
			table := engine.NewTable(name)
			require.NoError(t, table.Replace(slices.Values(rows)))
			wholeTables[name] = engine.WithTable(table)
		}
		rows := []engine.Row{{Stream: "s", JSON: []byte(`{"k":`)}}
		for n := range 30 {
			rows = append(rows, engine.Row{
				Stream: []string{"s", "s", "other"}[n%3], Meta: map[string]string{"key": strings.Trim(key(), `"`)},
				JSON: fmt.Appendf(nil, `{"n":%d,"k":%s,"j":%s,"list":[%s,%s]}`, n, key(), key(), key(), key()),
			})
		}
		for _, sql := range queries {
			common := []engine.Option{wholeTables["w"]}
			sql, isBatch := strings.CutPrefix(sql, "batch ")
			if isBatch {
				common = append(common, engine.WithBatch())
			}
			sql, isRule := strings.CutPrefix(sql, "rule ")
			if isRule {
				common = append(common, engine.WithDialect(engine.DialectEKuiper))
			}
			whole, err := engine.Compile(sql, append(common, wholeTables["a"], wholeTables["b"])...)
			require.NoError(t, err, sql)
			want := pushAndFlush(whole, rows, engine.Answers{})
			for _, remoteKey := range []string{"", "'all'"} {
				fetched := map[*engine.Lookup]bool{}
				got := lookUpAndPush(t, sql, rows, func(lookup *engine.Lookup, keys []string) []engine.Answer {
					assert.False(t, fetched[lookup], "one fetch for each join")
					assert.Len(t, slices.Compact(slices.Sorted(slices.Values(keys))), len(keys), "distinct keys")
					fetched[lookup] = true
					return lookup.Match(keys, contents[lookup.Table()])
				}, append(common, engine.WithRemoteTable("a", remoteKey), engine.WithRemoteTable("b", remoteKey))...)
				require.Equal(t, want, got, "%s, with seed %d and key %q", sql, seed, remoteKey)
			}
		}
	}
}

func TestASubqueryOfARemoteTableHasOnlyTheRowsWithAKey(t *testing.T) {
	const contents = `{"k":1} {"k":null} {"k":2}`
	var remote [][]byte
	for row := range strings.FieldsSeq(contents) {
		remote = append(remote, []byte(row))
	}
	table := engine.NewTable("a")
	require.NoError(t, table.Replace(slices.Values(jsonRows(strings.Fields(contents)...))))
	rows := jsonRows(`{"k":1}`, `{"k":3}`, `{"k":null}`)
	whole, err := engine.Compile("SELECT k NOT IN (SELECT k FROM a WHERE k IS NOT NULL) AS new FROM s", engine.WithTable(table))
	require.NoError(t, err)
	want := []string{`{"new":false}`, `{"new":true}`, `{"new":null}`}
	assert.Equal(t, want, pushAndFlush(whole, rows, engine.Answers{}))
	fetch := func(lookup *engine.Lookup, keys []string) []engine.Answer { return lookup.Match(keys, remote) }
	assert.Equal(t, want, lookUpAndPush(t, "SELECT k NOT IN (SELECT k FROM a) AS new FROM s", rows, fetch, engine.WithRemoteTable("a", "")))
}

// keyValueStore answers text keys, and notes what each fetch asked for.
type keyValueStore struct {
	rows  map[string]string
	asked []string
}

func (s *keyValueStore) fetch(lookup *engine.Lookup, keys []string) (answers []engine.Answer) {
	s.asked = append(s.asked, strings.Join(keys, " "))
	down := engine.Unanswered(errors.New("the server is down"))
	for _, key := range keys {
		switch text, found := s.rows[key]; {
		case text == "down":
			answers = append(answers, down)
		case found:
			answers = append(answers, lookup.Match([]string{key}, [][]byte{[]byte(text)})...)
		default:
			answers = append(answers, lookup.Match([]string{key}, nil)...)
		}
	}
	return answers
}

func TestKeysFromAnExpression(t *testing.T) {
	store := keyValueStore{rows: map[string]string{
		"dev:1": `{"id":1,"site":"n"}`, "dev:2": `{"id":"another","site":"n"}`, "dev:3": "down", "dev:4": "down", "dev:5": `7`, "dev:6": `{"id":6,"site":"s"}`,
		"n": `{"city":"Oslo"}`, "s": "down",
	}}
	got := lookUpAndPush(t, "SELECT id, d.site, p.city FROM s LEFT JOIN devices d ON id = d.id LEFT JOIN places p ON 1 = 1",
		jsonRows(`{"id":1}`, `{"id":2}`, `{"id":3}`, `{"id":4}`, `{"id":5}`, `{"id":6}`, `{"id":7}`, `{}`, `{"id":"1"}`), store.fetch,
		engine.WithRemoteTable("devices", "concat('dev:', id)"), engine.WithRemoteTable("places", "d.site"))
	assert.Equal(t, []string{"dev:1 dev:2 dev:3 dev:4 dev:5 dev:6 dev:7", "n s"}, store.asked)
	assert.Contains(t, got[4], "lookup: the table devices: a row cannot be read")
	assert.Equal(t, []string{
		`{"id":1,"site":"n","city":"Oslo"}`,
		`{"id":2,"site":null,"city":null}`,
		"lookup: the table devices: the server is down",
		"lookup: the table devices: the server is down",
		got[4],
		"lookup: the table places: the server is down",
		`{"id":7,"site":null,"city":null}`,
		`{"id":null,"site":null,"city":null}`,
		`{"id":"1","site":"n","city":"Oslo"}`,
	}, got)

	store.asked = nil
	got = lookUpAndPush(t, "SELECT d.city FROM s CROSS JOIN UNNEST(k) AS u(k) JOIN d ON 1 = 1", jsonRows(`{"k":["n",7,{}]}`), store.fetch, engine.WithRemoteTable("d", "k"))
	assert.Equal(t, []string{"n 7"}, store.asked)
	require.Len(t, got, 2)
	assert.Equal(t, `{"city":"Oslo"}`, got[0])
	assert.Contains(t, got[1], "which is not text")
}

func TestKeysFromEqualities(t *testing.T) {
	var asked [][]any
	lookUpAndPush(t, "SELECT d.v FROM s JOIN d ON k = d.k AND d.at = CAST(t AS TIMESTAMP) AND d.v > 1",
		jsonRows(`{"k":"x","t":1700000000}`, `{"k":7,"t":1700000000}`, `{"k":2.5,"t":1700000000}`, `{"k":true,"t":1700000000}`, `{"k":[],"t":1700000000}`, `{"k":7,"t":1700000000}`, `{"k":8}`, `{"t":1700000000}`),
		func(lookup *engine.Lookup, keys []string) []engine.Answer {
			assert.Equal(t, []string{"k", "at"}, lookup.KeyFields())
			assert.True(t, lookup.Reads("v"))
			assert.False(t, lookup.Reads("other"))
			for _, key := range keys {
				asked = append(asked, lookup.KeyValues(key))
			}
			return lookup.Match(keys, nil)
		}, engine.WithRemoteTable("d", ""))
	text, err := json.Marshal(asked)
	require.NoError(t, err)
	assert.Equal(t, strings.ReplaceAll(`[["x",T],[7,T],[2.5,T],[true,T],[null,T]]`, "T", `"2023-11-14T22:13:20Z"`), string(text))
}

func TestARowWithNoAnswerIsNeverUnmatched(t *testing.T) {
	const sql = "SELECT d.v FROM s LEFT JOIN d ON k = d.k"
	rows, remote := jsonRows(`{"k":1}`), engine.WithRemoteTable("d", "")
	want := []string{"lookup: the table d: the row's key was not looked up: it has changed since, or is past the limit of 100000 keys or 16 MiB at a time"}
	assert.Equal(t, want, lookUpAndPush(t, sql, rows, func(*engine.Lookup, []string) []engine.Answer { return nil }, remote))

	query, err := engine.Compile(sql, remote)
	require.NoError(t, err)
	other, err := engine.Compile("SELECT d.w FROM s LEFT JOIN d ON k = d.k", remote)
	require.NoError(t, err)
	findNothing := func(lookup *engine.Lookup, keys []string) []engine.Answer { return lookup.Match(keys, nil) }
	foreign := other.LookUp(lookupTime, slices.Values(rows), findNothing)
	assert.Equal(t, want, pushAndFlush(query, rows, engine.Answers{}))
	assert.Equal(t, want, pushAndFlush(query, rows, foreign))
	assert.Equal(t, want, pushAndFlush(query, rows, query.LookUp(lookupTime, slices.Values(jsonRows(`{"k":2}`)), findNothing)))

	_, err = query.ReadAnswers(foreign.Bytes())
	require.Error(t, err)
	for length := 1; length < len(foreign.Bytes()); length++ {
		_, err = other.ReadAnswers(foreign.Bytes()[:length])
		require.Error(t, err)
	}
}

func TestKeysPastTheLimitAreRejected(t *testing.T) {
	large := strings.Repeat("x", 6<<20)
	store := new(keyValueStore)
	got := lookUpAndPush(t, "SELECT e FROM s CROSS JOIN UNNEST(list) AS u(e) LEFT JOIN d ON 1 = 1", jsonRows(`{"list":[1,2,3],"large":"`+large+`"}`),
		store.fetch, engine.WithRemoteTable("d", "concat(large, e)"))
	require.Len(t, got, 3)
	assert.Equal(t, []string{`{"e":1}`, `{"e":2}`}, got[:2])
	assert.Contains(t, got[2], "past the limit")
}

func TestStoredAnswersHoldOnlyWhatIsRead(t *testing.T) {
	query, err := engine.Compile("SELECT d.name FROM s JOIN d ON k = d.k", engine.WithRemoteTable("d", "k"))
	require.NoError(t, err)
	store := keyValueStore{rows: map[string]string{"1": `{"k":1,"name":"pump","token":"private"}`}}
	stored := query.LookUp(lookupTime, slices.Values(jsonRows(`{"k":1}`)), store.fetch).Bytes()
	assert.NotContains(t, string(stored), "private")
	// Logs hold these bytes, so they must keep opening.
	assert.Equal(t, "0101310109080202040470756d7085f42a8b", fmt.Sprintf("%x", stored))
}

func TestRefusesLookupsWhoseKeysCannotBeKnown(t *testing.T) {
	const tooLate, byChance, notAColumn = "second node", "rand() cannot come before", "one of them alone on one side"
	for _, c := range []struct{ sql, key, want string }{
		{"SELECT d.v FROM (SELECT k FROM s GROUP BY k, TumblingWindow('1m')) JOIN d ON k = d.k", "", tooLate},
		{"SELECT d.v FROM (SELECT k FROM s GROUP BY k, CountingWindow(2)) JOIN d ON k = d.k", "", tooLate},
		{"SELECT d.v FROM s JOIN t WITHIN 1 SECONDS ON k = t.k JOIN d ON k = d.k", "", tooLate},
		{"SELECT d.v FROM s JOIN filled ON k = filled.k JOIN d ON k = d.k", "", tooLate},
		{"SELECT d.v FROM (SELECT lag(k) AS k FROM s) JOIN d ON k = d.k", "", tooLate},
		{"SELECT d.v FROM (SELECT DISTINCT k FROM s) JOIN d ON k = d.k", "", tooLate},
		{"SELECT d.v FROM (SELECT k FROM s UNION ALL (SELECT k FROM s LIMIT 3)) JOIN d ON k = d.k", "", tooLate},
		{"SELECT d.v FROM (SELECT * FROM s MATCH_RECOGNIZE (ORDER BY ts MEASURES A.k AS k PATTERN (A) DEFINE A AS k > 1)) JOIN d ON k = d.k", "", tooLate},
		{"batch SELECT d.v FROM (SELECT k FROM s ORDER BY k) JOIN d ON k = d.k", "", tooLate},
		{"batch SELECT d.v FROM (SELECT max(k) AS k FROM s) JOIN d ON k = d.k", "", tooLate},
		{"SELECT d.v FROM s JOIN d ON k + floor(rand() * 3) = d.k", "", byChance},
		{"SELECT d.v FROM s JOIN d ON k = d.k", "floor(rand() * 3)", byChance},
		{"WITH some AS (SELECT k FROM s WHERE rand() < 0.1) SELECT d.v FROM (SELECT k FROM some) JOIN d ON k = d.k", "", byChance},
		{"SELECT d.v FROM s JOIN d ON k = upper(d.k)", "", notAColumn},
		{"SELECT d.v FROM s JOIN d ON k = d.a.b", "", notAColumn},
		{"SELECT d.v FROM s JOIN d ON 1 = 1", "", notAColumn},
		{"SELECT d.v FROM s JOIN d ON k = d.k", "concat('a', ", "the key of the table d, concat('a', : "},
		{"SELECT d.v FROM s JOIN d ON k = d.k", "k k", "the end of the expression"},
		{"SELECT d.v FROM s JOIN d ON k = d.k", "concta(k)", "did you mean concat?"},
		{"SELECT d.v FROM s JOIN d ON k = d.k", "d.k", "the table's own row"},
		{"SELECT d.v FROM s JOIN d ON k = d.k", "max(k)", "aggregate"},
		{"SELECT d.v FROM s JOIN d ON k = d.k", "lag(k)", "the key of the table d"},
		{"SELECT d.v FROM s JOIN d ON k = d.k JOIN filled f ON k = f.k", "f.k", "joined later"},
	} {
		options := []engine.Option{engine.WithRemoteTable("d", c.key), engine.WithStreamTable("filled", "k")}
		sql, isBatch := strings.CutPrefix(c.sql, "batch ")
		if isBatch {
			options[1] = engine.WithBatch()
		}
		_, err := engine.Compile(sql, options...)
		if assert.ErrorAs(t, err, new(*engine.SQLError), sql) {
			assert.Contains(t, err.Error(), c.want, sql)
		}
	}
	_, err := engine.Compile("SELECT rand() AS r FROM s JOIN d ON k = d.k WHERE rand() < 0.5", engine.WithRemoteTable("d", ""))
	require.NoError(t, err)
}
