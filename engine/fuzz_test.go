package engine_test

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"errors"
	"hash/crc32"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/weirsql/weir/engine"
)

var withoutUserFunctions = strings.NewReplacer("replayed_range", "deduplicate", "mergeable_range", "merge_agg", "saved_history", "collect")

func requireValidResults(t *testing.T, events []string) {
	t.Helper()
	for _, event := range events {
		if verb, result, _ := strings.Cut(event, " "); verb[0] == '<' {
			require.True(t, json.Valid([]byte(result)), result)
		}
	}
}

// FuzzQuery holds that any text is refused with a place or runs, gives valid JSON, and survives a snapshot.
func FuzzQuery(f *testing.F) {
	for _, sql := range fixtures {
		f.Add(withoutUserFunctions.Replace(sql))
	}
	f.Add("SELECT *, unnest(o.k) u, -v << 2, substring(d FROM 1 FOR ts), lpad(d, v, o), date_trunc('week', ts + INTERVAL 1 DAY) FROM s x WHERE d MATCHES d;")
	f.Add("SELECT *, b.* FROM s a ASOF LEFT JOIN (SELECT *, unnest(o.k) e FROM s LIMIT 9) b ON a.d = b.d AND b.ts >= a.ts - INTERVAL 5 SECOND GROUP BY b.e, 1 + a.v WITH (TIMESTAMP='ts')")
	f.Add("SELECT erase(JSON_OBJECT(KEY d VALUE o, 'a': ARRAY[v, -1::char(2)] ABSENT ON NULL), o.k), array_sort(array_reverse(o.k), false), MAP[d, v::decimal(3, 1)] FROM s")
	f.Add("SELECT trim(BOTH d FROM position(d IN o)), ceil(timestampadd(DAY, v, ts) TO MONTH) + INTERVAL '1 02' DAY(2) TO HOUR, array_join(array_slice(o.k, -v), d, 0) FROM s")
	f.Add("SELECT * FROM s MATCH_RECOGNIZE (PARTITION BY d ORDER BY ts MEASURES corr(v, ts) c, last_n(o, 2) l, NEXT(v) n ALL ROWS PER MATCH SHOW EMPTY MATCHES PATTERN (A*) DEFINE A AS v > 1)")
	f.Add("SELECT DISTINCT m.name, grouping(d) FROM s JOIN (VALUES ('a', 1)) m(name, n) ON m.name = d WHERE v IN (VALUES 1, 2) GROUP BY CUBE (m.name, d) ORDER BY 1 LIMIT 2 EMIT CHANGES")
	f.Add("SELECT *, row_number() OVER w AS rn FROM TABLE(HOP(TABLE s, DESCRIPTOR(ts), INTERVAL '2' SECOND, INTERVAL '4' SECOND)) WINDOW w AS (PARTITION BY window_end ORDER BY v) QUALIFY rn < 3")
	f.Add("SELECT SESSION_END(a.ts, INTERVAL '2' SECOND), count(*) FROM s a JOIN s b ON a.d = b.d AND b.ts BETWEEN a.ts AND a.ts + 3000 GROUP BY SESSION(a.ts, INTERVAL '2' SECOND)")
	f.Add("SELECT a.v FROM s a, s b JOIN s c USING (d) WHERE a.d = b.d AND a.v NOT IN (SELECT v FROM s x WHERE x.d = b.d) AND EXISTS (SELECT 1 FROM s) EMIT CHANGES")
	f.Fuzz(func(t *testing.T, sql string) { checkRefusedOrRuns(t, sql) })
}

func checkRefusedOrRuns(t *testing.T, sql string, options ...engine.Option) {
	t.Helper()
	if _, err := engine.Compile(sql, options...); err != nil {
		var refusal *engine.SQLError
		require.ErrorAs(t, err, &refusal)
		require.Positive(t, refusal.Column)
		return
	}
	d := newDriver(t, sql, engine.Limits{}, restoring, options...)
	d.push(fixtureRows()...)
	d.flush()
	requireValidResults(t, d.events)
	require.NotEmpty(t, d.query.Explain())
}

// FuzzPathsAndTimes feeds the small languages inside SQL text: JSON paths, layouts, zones, durations and times.
func FuzzPathsAndTimes(f *testing.F) {
	f.Add("$..a[? @.t > 1 && !(@['u'] == 'x' || $.b)][0,-1:9:2].*", `{"a":[{"t":2,"u":[1,2]}],"b":null}`)
	f.Add("EEE, dd MMM yy 'at' hh:mm:ss.SSS a XXX", "Mon, 03 Mar 25 at 08:00:00.5 PM +01:00")
	f.Add("Europe/Berlin", "2025-03-30T02:30:00.123")
	f.Add("excel", "45717.33")
	f.Add("1d2h30m", "1740988800")
	f.Fuzz(func(t *testing.T, notation, text string) {
		row, err := json.Marshal(map[string]string{"ts": text})
		require.NoError(t, err)
		for _, sql := range []string{
			"SELECT json_path_query(ts, ?) AS r FROM s",
			"SELECT CAST(ts AS TIMESTAMP) AS r FROM s WITH (TIMESTAMP='ts', TIMEFORMAT=?)",
			"SELECT date_format(ts, ?) AS r FROM s",
			"SELECT convert_tz(ts, ?) AS r FROM s",
			"SELECT window_end() AS r FROM s GROUP BY TumblingWindow(?) WITH (TIMESTAMP='ts', TIMEZONE='America/Havana')",
		} {
			sql = strings.Replace(sql, "?", "'"+strings.ReplaceAll(notation, "'", "''")+"'", 1)
			if _, err := engine.Compile(sql); err != nil {
				require.ErrorAs(t, err, new(*engine.SQLError))
				continue
			}
			events := results(t, sql, string(row))
			require.Len(t, events, 1, "the row gives a result or is rejected")
			requireValidResults(t, events)
		}
	})
}

// FuzzRestore holds that any bytes, even under a good checksum, open or are refused with a documented error.
func FuzzRestore(f *testing.F) {
	const header, frameEnds = "WEIR\x02", 4
	var queries []*engine.Query
	for i, name := range slices.Sorted(maps.Keys(fixtures)) {
		query, err := engine.Compile(withoutUserFunctions.Replace(fixtures[name]))
		require.NoError(f, err)
		pipeline := query.Start(engine.Sink{}, engine.Limits{})
		for _, row := range fixtureRows() {
			pipeline.Push(engine.Batch{Rows: []engine.Row{{JSON: []byte(row)}}})
		}
		var saved bytes.Buffer
		require.NoError(f, pipeline.Snapshot(&saved))
		content := saved.Bytes()[len(header)+frameEnds : saved.Len()-3*frameEnds]
		require.Equal(f, saved.Bytes(), seal(header, content))
		f.Add(uint8(i), content)
		queries = append(queries, query)
	}
	f.Fuzz(func(t *testing.T, which uint8, content []byte) {
		for _, file := range [][]byte{content, seal(format1, content), seal(header, content)} {
			pipeline, err := queries[int(which)%len(queries)].Restore(bytes.NewReader(file), engine.Sink{}, engine.Limits{})
			require.Equal(t, err == nil, pipeline != nil)
			if err != nil && !errors.Is(err, engine.ErrSnapshotForeign) && !errors.Is(err, engine.ErrSnapshotNewer) {
				require.ErrorIs(t, err, engine.ErrSnapshotDamaged)
			}
		}
	})
}

const format1 = "WEIR\x01"

// seal returns a snapshot of one frame.
func seal(header string, content []byte) []byte {
	file, sum := []byte(header), uint32(0)
	if header != format1 {
		sum = crc32.ChecksumIEEE(file)
	}
	for _, body := range [][]byte{content, nil} {
		frame := append(binary.LittleEndian.AppendUint32(nil, uint32(len(body))), body...)
		sum = crc32.Update(sum, crc32.IEEETable, frame)
		file = binary.LittleEndian.AppendUint32(append(file, frame...), sum)
	}
	return file
}
