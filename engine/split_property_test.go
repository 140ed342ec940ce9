package engine_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/weirsql/weir/engine"
)

// splitQueries must give on key groups what they give in one pipeline. Those on arrival time get rows that are keyed by d.
var splitQueries = []string{
	"SELECT d, v * 2 AS w FROM a WHERE v > 3",
	"SELECT d, count(*) AS n, avg(v) AS m, first_value(v) AS f, collect(v) AS c, window_end() AS e FROM a WHERE v > 1 GROUP BY d, TumblingWindow('10s')" + byTs + ")",
	"SELECT site, d, sum(v) AS s, window_end() AS e FROM a GROUP BY site, d, SlidingWindow('10s', '5s')" + byTs + ", MAXOUTOFORDERNESS='2s')",
	"SELECT d, count(*) AS n, window_start() AS s FROM a GROUP BY d, SessionWindow('3s') ORDER BY n LIMIT 1" + byTs + ")",
	"SELECT d, sum(v) AS s FROM a GROUP BY d, CountingWindow(3)" + byTs + ")",
	"SELECT sum(v) AS s FROM a GROUP BY CountingWindow(7)" + byTs + ")",
	"SELECT count(*) AS n, sum(v) AS s, avg(v) AS m, min(d) AS lo, count_if(v > 4) AS c, window_end() AS e FROM a GROUP BY SlidingWindow('10s', '5s') HAVING n > 1" + byTs + ")",
	"SELECT median(v) AS m, count(DISTINCT d) AS n, window_end() AS e FROM a GROUP BY TumblingWindow('10s')" + byTs + ")",
	"SELECT d, sum(v) AS s, window_end() AS e FROM a GROUP BY d, TumblingWindow('10s') ORDER BY s DESC, d LIMIT 2" + byTs + ")",
	"SELECT DISTINCT count(*) AS n, window_end() AS e FROM a GROUP BY d, TumblingWindow('10s')" + byTs + ")",
	"SELECT d, site, sum(v) AS s, window_end() AS e FROM a GROUP BY ROLLUP (site, d), TumblingWindow('10s')" + byTs + ")",
	"SELECT d, count(*) AS n, window_end() AS e FROM a WHERE d != 'end' GROUP BY d, TumblingWindow('10s')" + byTs + ", FILL='empty')",
	"SELECT d, count(*) AS n, window_end() AS e FROM a GROUP BY d, TumblingWindow('10s')" + byTs + ", WATERMARK='per_key', MAXOUTOFORDERNESS='0s')",
	"SELECT v % 3 AS r, sum(v * r) AS s, window_end() AS e FROM a WHERE r > 0 GROUP BY r, TumblingWindow('10s')" + byTs + ")",
	"SELECT site, max(s) AS m, window_end() AS e FROM (SELECT d, site, sum(v) AS s FROM a GROUP BY d, site, TumblingWindow('5s')) GROUP BY site, TumblingWindow('10s')" + byTs + ")",
	"SELECT max(s) AS m, count(*) AS n, window_end() AS e FROM (SELECT d, sum(v) AS s FROM a GROUP BY d, TumblingWindow('5s')) GROUP BY TumblingWindow('10s')" + byTs + ")",
	"SELECT d, sum(v) AS s, lag(sum(v)) AS before FROM a GROUP BY d, TumblingWindow('10s')" + byTs + ")",
	"SELECT site, d, sum(v) AS s, window_end() AS e FROM a GROUP BY site, d, TumblingWindow('10s') QUALIFY row_number() OVER (PARTITION BY site, window_end() ORDER BY s DESC, d) = 1" + byTs + ")",
	"SELECT k, count(*) AS n, window_end() AS e FROM a CROSS JOIN UNNEST(tags) AS u(k) GROUP BY k, TumblingWindow('10s')" + byTs + ")",
	"SELECT p.region, sum(v) AS s, window_end() AS e FROM a LEFT JOIN places p ON a.site = p.site GROUP BY p.region, TumblingWindow('10s')" + byTs + ")",
	"SELECT d, count(*) AS n, window_end() AS e FROM (SELECT d, ts FROM a UNION ALL SELECT d, ts FROM b) GROUP BY d, TumblingWindow('10s')" + byTs + ")",
	"WITH r AS (SELECT d, ts + 500 AS at FROM a) SELECT d, count(*) AS n, window_end() AS e FROM r GROUP BY d, TumblingWindow('10s') WITH (TIMESTAMP='at')",
	"SELECT site, count(*) AS n, window_end() AS e FROM a WHERE v > lag(v, 1, 0) OVER (PARTITION BY d) GROUP BY site, TumblingWindow('10s')" + byTs + ")",
	"SELECT d, ts, lag(v) OVER (PARTITION BY d) AS l, sum(v) OVER (PARTITION BY site, d ROWS 2 PRECEDING) AS s FROM a" + byTs + ")",
	"SELECT d, ts, lag(v) OVER (PARTITION BY d) AS l FROM a",
	"SELECT d, ts, lag(v) OVER (PARTITION BY d ORDER BY ts) AS l FROM a WITH (MAXOUTOFORDERNESS='2s')",
	"SELECT ts, lag(l) OVER (PARTITION BY v) AS m FROM (SELECT ts, v, lag(v) OVER (PARTITION BY d) AS l FROM a)" + byTs + ")",
	"SELECT DISTINCT d, v FROM a",
	"SELECT * FROM a MATCH_RECOGNIZE (PARTITION BY d ORDER BY ts MEASURES FIRST(L.ts) AS t, count(*) AS n PATTERN (L H+ L) WITHIN '1m' DEFINE L AS v < 5, H AS v >= 5)",
	"SELECT a.ts AS x, b.ts AS y FROM a JOIN b WITHIN 3 SECONDS ON a.d = b.d" + byTs + ")",
	"SELECT a.ts AS x, b.ts AS y FROM a FULL JOIN b WITHIN 1 SECONDS ON a.v = b.text AND a.site = b.site" + byTs + ")",
	"SELECT b.d, count(*) AS n, window_end() AS e FROM a LEFT JOIN b WITHIN 1 SECONDS ON a.d = b.d GROUP BY b.d, TumblingWindow('10s')" + byTs + ")",
	"SELECT y.d, count(*) AS n, window_end() AS e FROM a x JOIN a y WITHIN 1 SECONDS ON x.v = y.v GROUP BY y.d, TumblingWindow('10s')" + byTs + ")",
	"SELECT a.d, count(*) AS n, window_end() AS e FROM a JOIN b WITHIN 3 SECONDS ON a.d = b.d GROUP BY a.d, TumblingWindow('10s')" + byTs + ")",
	"SELECT d, count(*) AS n, last_value(v) AS v FROM a GROUP BY d EMIT CHANGES",
	"SELECT count(*) AS n, sum(v) AS s FROM a EMIT CHANGES",
	"SELECT v, d, ts FROM a QUALIFY row_number() OVER (PARTITION BY v ORDER BY ts DESC) <= 2 EMIT CHANGES",
	"SELECT site, max(n) AS m FROM (SELECT site, d, count(*) AS n FROM a GROUP BY site, d) GROUP BY site EMIT CHANGES",
	"SELECT n, count(*) AS devices FROM (SELECT d, count(*) AS n FROM a GROUP BY d) GROUP BY n EMIT CHANGES",
	"SELECT d, sum(v) AS s FROM a GROUP BY d ORDER BY s DESC, d LIMIT 3 EMIT CHANGES",
	"SELECT x.d, x.n, y.n AS m FROM (SELECT d, count(*) AS n FROM a GROUP BY d) x LEFT JOIN (SELECT site, d, count(*) AS n FROM b GROUP BY site, d) y ON x.d = y.d EMIT CHANGES",
	"SELECT b.ts, x.n FROM b JOIN (SELECT v, count(*) AS n FROM a GROUP BY v) x ON x.v = b.text EMIT CHANGES",
	"SELECT d, count(*) AS n FROM a GROUP BY d UNION ALL SELECT 'all', count(*) FROM a EMIT CHANGES",
}

const byTs = " WITH (TIMESTAMP='ts'"

func compileSplit(tb testing.TB, sql string) *engine.Split {
	tb.Helper()
	places := engine.NewTable("places")
	require.NoError(tb, places.Replace(slices.Values([]engine.Row{{JSON: []byte(`{"site":"s0","region":"north"}`)}, {JSON: []byte(`{"site":"s1","region":"south"}`)}})))
	query, err := engine.Compile(sql, engine.WithTable(places))
	require.NoError(tb, err, sql)
	split, err := query.Split()
	require.NoError(tb, err, sql)
	return split
}

func TestKeyGroupsGiveWhatOnePipelineGives(t *testing.T) {
	onOneGoroutine(t)
	for i, sql := range splitQueries {
		t.Run(fmt.Sprint(i), func(t *testing.T) {
			split := compileSplit(t, sql)
			for seed := range uint64(max(*seeds, 3)) {
				checkKeyGroups(t, split, seed, sql)
			}
		})
	}
}

func checkKeyGroups(t *testing.T, split *engine.Split, seed uint64, sql string) {
	t.Helper()
	random := rand.New(rand.NewPCG(seed, 21))
	c := newSimulatedCluster(t, split, random, 1+random.IntN(5))
	rows := c.produce(150, !split.Merges() || seed%2 == 0)
	c.run()

	var alone []string
	pipeline := split.Query().Start(engine.Sink{
		Result: func(r engine.Result) { alone = append(alone, r.String()) },
		Reject: func(r engine.Rejection) { t.Errorf("%s: %v", sql, r) },
	}, engine.Limits{})
	pipeline.Push(engine.Batch{Now: c.now, Rows: rows})
	pipeline.Advance(c.now.Add(time.Hour))
	require.NotEmpty(t, alone, sql)
	require.Equal(t, outcomeOf(t, split.Query(), alone), outcomeOf(t, split.Query(), c.results), "seed %d\n%s\n%s", seed, sql, split.Explain())
}

// outcomeOf sorts the results or, for a live table, the rows that they leave in it.
func outcomeOf(t *testing.T, query *engine.Query, results []string) (outcome []string) {
	t.Helper()
	if query.Kind() != engine.KindLive {
		return slices.Sorted(slices.Values(results))
	}
	key, hasKey := query.Key()
	var keys []string
	for _, result := range results {
		var row map[string]any
		require.NoError(t, json.Unmarshal([]byte(result), &row))
		op := row[engine.OpColumn]
		delete(row, engine.OpColumn)
		id := fmt.Sprint(row)
		if hasKey {
			id = ""
			for _, column := range key {
				id += fmt.Sprint(row[column], ",")
			}
		}
		if at := slices.Index(keys, id); at >= 0 && (hasKey || op == engine.OpDelete) {
			keys, outcome = slices.Delete(keys, at, at+1), slices.Delete(outcome, at, at+1)
		}
		if op == engine.OpUpsert {
			keys, outcome = append(keys, id), append(outcome, fmt.Sprint(row))
		}
	}
	return slices.Sorted(slices.Values(outcome))
}

// simulatedCluster runs key groups in a random order. Each commits now and then, and loses all that it has done since when it crashes.
type simulatedCluster struct {
	t      *testing.T
	split  *engine.Split
	random *rand.Rand
	now    time.Time
	// partitions is the input, and wires has, by receiver and sender, all that has been committed.
	partitions [][]engine.Row
	wires      [][][]byte
	members    []*simulatedMember
	results    []string
}

type simulatedMember struct {
	number  int
	group   *engine.KeyGroup
	dealers map[int]*engine.Dealer
	results []string
	// read has the position in each partition, and then in the wire from each sender.
	read, committedRead []int
	snapshot, changes   bytes.Buffer
}

func newSimulatedCluster(t *testing.T, split *engine.Split, random *rand.Rand, groups int) *simulatedCluster {
	t.Helper()
	c := &simulatedCluster{t: t, split: split, random: random, now: time.Date(2025, 6, 1, 0, 0, 0, 0, time.UTC)}
	c.partitions = make([][]engine.Row, groups+random.IntN(3))
	for number := range groups {
		m := &simulatedMember{number: number, committedRead: make([]int, len(c.partitions)+groups)}
		c.wires, c.members = append(c.wires, make([][]byte, groups)), append(c.members, m)
	}
	for _, m := range c.members {
		c.restart(m)
	}
	return c
}

// produce writes rows of rising times, and then one of each stream that is far ahead. It returns them in that order.
func (c *simulatedCluster) produce(count int, isKeyed bool) (rows []engine.Row) {
	streams, ts := c.split.Query().Streams(), int64(1_735_689_600_000)
	add := func(stream, device string, site, partition int) {
		v := c.random.IntN(10)
		text := fmt.Sprintf(`{"d":%q,"site":"s%d","v":%d,"text":"%d","ts":%d,"tags":["x%d","y"]}`, device, site, v, v, ts, v%3)
		row := engine.Row{Stream: stream, JSON: []byte(text)}
		rows, c.partitions[partition] = append(rows, row), append(c.partitions[partition], row)
	}
	for range count {
		ts += 1 + c.random.Int64N(700)
		device, partition := c.random.IntN(8), c.random.IntN(len(c.partitions))
		if isKeyed {
			partition = device % len(c.partitions)
		}
		add(streams[c.random.IntN(len(streams))], fmt.Sprint("d", device), device%3, partition)
	}
	for range 2 {
		ts += 200_000
		for _, stream := range streams {
			ts++
			add(stream, "end", 0, 0)
		}
	}
	return rows
}

func (c *simulatedCluster) restart(m *simulatedMember) {
	sink := engine.Sink{
		Result: func(r engine.Result) { m.results = append(m.results, r.String()) },
		Reject: func(r engine.Rejection) { c.t.Errorf("%s: %v", r.Row, r) },
	}
	m.read, m.results, m.dealers = slices.Clone(m.committedRead), nil, map[int]*engine.Dealer{}
	m.group = c.split.Start(m.number, len(c.members), sink)
	if m.snapshot.Len() > 0 {
		var err error
		m.group, _, err = c.split.Restore(bytes.NewReader(m.snapshot.Bytes()), bytes.NewReader(m.changes.Bytes()), m.number, len(c.members), sink)
		require.NoError(c.t, err)
	}
	for partition := range c.partitions {
		m.group.Await(uint64(partition))
		switch {
		case partition%len(c.members) != m.number:
		case c.split.HasState():
			m.dealers[partition] = m.group.NewDealer(uint64(partition), sink)
		default:
			m.dealers[partition] = c.split.NewDealer(sink)
		}
	}
}

func (c *simulatedCluster) read(m *simulatedMember, partition, most int) {
	if dealer := m.dealers[partition]; dealer != nil {
		rows := c.partitions[partition][m.read[partition]:]
		rows = rows[:min(most, len(rows))]
		m.read[partition] += len(rows)
		dealer.Push(engine.Batch{Now: c.now, Rows: rows}, int64(m.read[partition]))
	}
}

func (c *simulatedCluster) receive(m *simulatedMember, sender, most int) {
	at := &m.read[len(c.partitions)+sender]
	piece := c.wires[m.number][sender][*at:]
	piece = piece[:min(most, len(piece))]
	if len(piece) > 0 {
		*at += len(piece)
		m.group.Receive(c.now, sender, piece)
	}
}

func (c *simulatedCluster) commit(m *simulatedMember) {
	m.group.TakeParcels(func(group int, parcel []byte) { c.wires[group][m.number] = append(c.wires[group][m.number], parcel...) })
	if m.snapshot.Len() == 0 || c.random.IntN(6) == 0 {
		m.snapshot.Reset()
		m.changes.Reset()
		require.NoError(c.t, m.group.Snapshot(&m.snapshot))
	}
	require.NoError(c.t, m.group.TakeChanges(&m.changes))
	c.results, m.results, m.committedRead = append(c.results, m.results...), nil, slices.Clone(m.read)
}

func (c *simulatedCluster) run() {
	for range 60 * len(c.members) {
		c.now = c.now.Add(time.Duration(c.random.IntN(300)) * time.Millisecond)
		switch m := c.members[c.random.IntN(len(c.members))]; c.random.IntN(12) {
		case 0:
			c.restart(m)
		case 1:
			m.group.Advance(c.now, 0)
		case 2, 3:
			c.commit(m)
		case 4, 5, 6:
			c.receive(m, c.random.IntN(len(c.members)), 1+c.random.IntN(600))
		default:
			c.read(m, m.number+c.random.IntN(2)*len(c.members), c.random.IntN(12))
		}
	}
	for round := range 7 { // the first two leave nothing unread, and each later one lets a stage finish
		c.now = c.now.Add(time.Hour)
		for _, m := range c.members {
			for partition := range c.partitions {
				c.read(m, partition, len(c.partitions[partition]))
			}
			for sender := range c.members {
				c.receive(m, sender, len(c.wires[m.number][sender]))
			}
			if round >= 2 && c.split.Merges() {
				_, fastest := m.group.Span()
				for partition := range c.partitions {
					m.group.Presume(c.now, uint64(partition), fastest)
				}
				m.group.Advance(c.now, time.Hour)
			}
			c.commit(m)
		}
	}
}
