package api

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

type trialTimeline struct {
	EventTime bool
	Rows      []struct {
		Time, Watermark   *float64
		Fate, Stream, Key string
		Windows           []int
	}
	Windows []struct {
		Start, End float64
		Key        string
		FiredAfter *int
		Flushed    bool
	}
	Results []struct {
		After  int
		Window *int
	}
}

// timelineStart is a whole hour in 2020, in seconds.
const timelineStart = 1_599_998_400

// lines spells a timeline, with times in seconds from timelineStart and a dash for what is absent.
func (l *trialTimeline) lines() (lines []string) {
	seconds := func(millis *float64) any {
		if millis == nil {
			return "-"
		}
		return *millis/1000 - timelineStart
	}
	number := func(n *int) any {
		if n == nil {
			return "-"
		}
		return *n
	}
	add := func(words ...any) { lines = append(lines, strings.Join(strings.Fields(fmt.Sprintln(words...)), " ")) }
	for _, row := range l.Rows {
		add("row", row.Stream, row.Key, seconds(row.Time), row.Fate, row.Windows, "mark", seconds(row.Watermark))
	}
	for _, w := range l.Windows {
		add("window", w.Key, seconds(&w.Start), seconds(&w.End), map[bool]string{false: "fired", true: "flushed"}[w.Flushed], number(w.FiredAfter))
	}
	for _, result := range l.Results {
		add("result after", result.After, "of", number(result.Window))
	}
	return lines
}

// timedRows takes words such as a5, which is a row with the key a at second 5. Its v is its second, and a prefix such as l: is its stream.
func timedRows(words string) json.RawMessage {
	var steps []string
	for word := range strings.FieldsSeq(words) {
		stream, row, hasStream := strings.Cut(word, ":")
		if !hasStream {
			stream, row = "", word
		}
		var second int
		if _, err := fmt.Sscan(row[1:], &second); err != nil {
			steps = append(steps, `{"flush":true}`)
			continue
		}
		steps = append(steps, fmt.Sprintf(`{"stream":%q,"row":{"k":%q,"v":%d,"ts":%d}}`, stream, row[:1], second, timelineStart+second))
	}
	return arrayOf(steps...)
}

func TestATimelineShowsWhatTheQueryDid(t *testing.T) {
	const counts = "SELECT k, count(*) AS n FROM stream "
	for name, c := range map[string]struct{ sql, options, rows, want string }{
		"tumbling": {counts + "WHERE v != 3 GROUP BY k, TumblingWindow('10s')", "", "a1 b2 a3 a12 b4", `
			row a 1 used [0] mark 1
			row b 2 used [0] mark 2
			row 3 filtered [] mark 3
			row a 12 used [1] mark 12
			row b 4 late [] mark 12
			window 0 10 fired 3
			window 10 20 fired -
			result after 3 of 0
			result after 3 of 0`},
		"sliding, with a row that misses a closed window": {counts + "GROUP BY k, SlidingWindow('10s', '5s')", "", "a7 a11 a8", `
			row a 7 used [0 1] mark 7
			row a 11 used [1 2] mark 11
			row a 8 used [1] mark 11
			window 0 10 fired 1
			window 5 15 fired -
			window 10 20 fired -
			result after 1 of 0`},
		"a flush, after which the window starts afresh": {counts + "GROUP BY k, TumblingWindow('10s')", "", "a1 flush a2", `
			row a 1 used [0] mark 1
			row a 2 used [1] mark 2
			window 0 10 flushed 0
			window 0 10 fired -
			result after 0 of 0`},
		"a late row that fires sorted windows again": {counts + "GROUP BY k, SlidingWindow('10s', '5s') ORDER BY n", ", ALLOWEDLATENESS = '1m'", "a20 a7", `
			row a 20 used [0 1] mark 20
			row a 7 used [2 3] mark 20
			window 15 25 fired -
			window 20 30 fired -
			window 0 10 fired 1
			window 5 15 fired 1
			result after 1 of 2
			result after 1 of 3`},
		"an early result, and an empty window": {counts + "GROUP BY k, TumblingWindow('10s')", ", FILL = 'empty', EMITEVERY = '5s'", "a1 a6 a21", `
			row a 1 used [0] mark 1
			row a 6 used [0] mark 6
			row a 21 used [2] mark 21
			window 0 10 fired 2
			window 10 20 fired 2
			window 20 30 fired -
			result after 1 of 0
			result after 2 of 0
			result after 2 of 1`},
		"sessions that merge": {counts + "GROUP BY k, SessionWindow('5s')", ", MAXOUTOFORDERNESS = '10s'", "a1 a9 a5 b30", `
			row a 1 used [0] mark -9
			row a 9 used [0] mark -1
			row a 5 used [0] mark -1
			row b 30 used [1] mark 20
			window a 1 14 fired 3
			window b 30 35 fired -
			result after 3 of 0`},
		"counting": {counts + "GROUP BY k, CountingWindow(2)", "", "a1 b2 a3 a4", `
			row a 1 used [0] mark 1
			row b 2 used [1] mark 2
			row a 3 used [0] mark 3
			row a 4 used [2] mark 4
			window a 1 3 fired 2
			window b 2 2 fired -
			window a 4 4 fired -
			result after 2 of 0`},
		"a watermark for each key": {counts + "GROUP BY k, TumblingWindow('10s')", ", WATERMARK = 'per_key'", "a25 b1 b11", `
			row a 25 used [0] mark 25
			row b 1 used [1] mark 1
			row b 11 used [2] mark 11
			window a 20 30 fired -
			window b 0 10 fired 2
			window b 10 20 fired -
			result after 2 of 1`},
		"rows that are sorted before their window": {
			"SELECT sum(d) FROM (SELECT v - lag(v) OVER (PARTITION BY k ORDER BY ts) AS d FROM stream) GROUP BY TumblingWindow('10s')", ", MAXOUTOFORDERNESS = '5s'", "a11 a9 a30", `
			row a 11 used [1] mark 6
			row a 9 used [0] mark 6
			row 30 used [] mark 25
			window 0 10 fired 2
			window 10 20 fired 2
			result after 2 of 0
			result after 2 of 1`},
		"a join": {"SELECT l.k FROM l JOIN r WITHIN 5 SECONDS ON l.k = r.k AND r.v > 2", "", "l:a1 r:a2 l:b2 r:a3 x:a4", `
			row l a 1 matched [] mark -
			row r a 2 used [] mark 1
			row l b 2 used [] mark 2
			row r a 3 matched [] mark 2
			row x - rejected [] mark 2
			result after 3 of -`},
		"a window of pairs": {"SELECT count(*) FROM l JOIN r WITHIN 5 SECONDS ON l.k = r.k GROUP BY TumblingWindow('10s')", "", "l:a8 l:b9 r:a11", `
			row l a 8 matched [0] mark -
			row l b 9 used [] mark -
			row r a 11 matched [0] mark 9
			window 10 20 fired -`},
		"a pattern": {
			"SELECT * FROM stream MATCH_RECOGNIZE (PARTITION BY k ORDER BY ts MEASURES count(*) AS n PATTERN (A{2}) DEFINE A AS v > 1)", "", "a1 a2 b3 a4 a5", `
			row a 1 used [] mark 1
			row a 2 matched [] mark 2
			row b 3 used [] mark 3
			row a 4 matched [] mark 4
			row a 5 used [] mark 5
			result after 3 of -`},
	} {
		t.Run(name, func(t *testing.T) {
			if !strings.Contains(c.options, "MAXOUTOFORDERNESS") {
				c.options += ", MAXOUTOFORDERNESS = '0s'"
			}
			sql := c.sql + " WITH (TIMESTAMP = 'ts'" + c.options + ")"
			got := try(t, http.StatusOK, trialBody{"sql": sql, "steps": timedRows(c.rows), "flush": false, "timeline": true})
			assert.True(t, got.Timeline.EventTime)
			assert.Equal(t, strings.TrimSpace(strings.ReplaceAll(c.want, "\t", "")), strings.Join(got.Timeline.lines(), "\n"))
		})
	}
}

func TestOnArrivalTimeAWindowFiresBeforeTheNextRow(t *testing.T) {
	got := try(t, http.StatusOK, trialBody{
		"sql": "SELECT count(*) FROM stream GROUP BY TumblingWindow('10s')", "rows": arrayOf("{}", "{}"),
		"start": "2020-09-13T12:00:00Z", "interval": "15s", "timeline": true,
	})
	assert.False(t, got.Timeline.EventTime)
	assert.Equal(t, []string{
		"row 0 used [0] mark -", "row 15 used [1] mark -", "window 0 10 fired 0", "window 10 20 flushed 1", "result after 0 of 0", "result after 1 of 1",
	}, got.Timeline.lines())
}

func TestTooManyWindowsLeaveOutOnlyTheTimeline(t *testing.T) {
	got := try(t, http.StatusOK, trialBody{
		"sql": "SELECT count(*) FROM stream GROUP BY SlidingWindow('2h', '1s')", "rows": arrayOf("{}"), "flush": false, "timeline": true,
	})
	assert.Nil(t, got.Timeline)
	require.Len(t, got.Notes, 1)
	assert.Contains(t, got.Notes[0], "there is no timeline")
}
