package streamhttppull

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	_ "github.com/weirsql/weir"
	"github.com/weirsql/weir/components/metrics"
	"github.com/weirsql/weir/internal/testchain"
	"github.com/weirsql/weir/sources/internal/sourcetest"
)

type keys = sourcetest.Keys

func serve(t *testing.T, handle http.HandlerFunc) string {
	t.Helper()
	server := httptest.NewServer(handle)
	t.Cleanup(server.Close)
	return server.URL
}

func TestOnlyChangesGoOnAndAFaultShowsUntilTheNextAnswer(t *testing.T) {
	t.Parallel()
	var page atomic.Value
	var polls atomic.Int64
	show := func(text string) {
		page.Store(text)
		seen := polls.Load()
		testchain.Await(t, func() bool { return polls.Load() > seen+3 })
	}
	page.Store("a")
	url := serve(t, func(w http.ResponseWriter, _ *http.Request) {
		polls.Add(1)
		text := page.Load()
		if text == "fault" {
			w.WriteHeader(http.StatusServiceUnavailable)
		}
		fmt.Fprint(w, text)
	})
	c := sourcetest.Start(t, sourcetest.Setup{Type: Type, Keys: keys{"url": url, "interval": "1ms", "incremental": true}})
	show("a")
	show("fault")
	require.ErrorContains(t, c.AwaitSource(sourcetest.Away).Fault, "503")
	for _, text := range []string{"a", "b", "a"} {
		show(text)
	}
	assert.Equal(t, []string{"a", "b", "a"}, sourcetest.Data(c.Taken()))
	require.NoError(t, c.Source().Fault)
}

func TestStatesAndTimesGoOnAfterARestart(t *testing.T) {
	t.Parallel()
	var until atomic.Value
	url := serve(t, func(w http.ResponseWriter, r *http.Request) {
		after, _ := strconv.ParseInt(r.FormValue("after"), 10, 64)
		// The request says how many rows there are, so that one which the stop has abandoned cannot get the later ones.
		last, _ := strconv.ParseInt(r.FormValue("last"), 10, 64)
		if after >= last {
			w.WriteHeader(http.StatusNotFound)
			return
		}
		if former := until.Swap(r.FormValue("to")); former != nil {
			assert.Equal(t, former, r.FormValue("from"))
		}
		fmt.Fprintf(w, `[{"id":%d},{"id":%d},{"id":null}]`, after+1, after+2)
	})
	url += "/?after={{.id}}&from={{.LastPullTime}}&to={{.PullTime}}"
	setup := sourcetest.Setup{
		Type: Type, Keys: keys{"url": url + "&last=4", "interval": "2ms", "states": keys{"id": 0}},
		Nodes: []testchain.Node{{Type: "x/streamTransform", Keys: keys{"sql": "SELECT id, lag(id) AS was FROM s WHERE id % 2 = 0", "stateDir": t.TempDir()}}},
	}
	c := sourcetest.Start(t, setup)
	c.AwaitSource(func(s metrics.Source) bool { return s.Taken == 2 })
	c.Close()
	setup.Keys["url"] = url + "&last=6"
	c = sourcetest.Start(t, setup)
	assert.Contains(t, c.Await(1)[0].Data, `{"id":6,`)
}

// serveRows answers with the rows whose n is above the parameter after, up to last.
func serveRows(t *testing.T, last *atomic.Int64) sourcetest.Setup {
	t.Helper()
	url := serve(t, func(w http.ResponseWriter, r *http.Request) {
		var rows []string
		after, _ := strconv.ParseInt(r.FormValue("after"), 10, 64)
		for n := after + 1; n <= last.Load(); n++ {
			rows = append(rows, fmt.Sprintf(`{"n":%d}`, n))
		}
		fmt.Fprintf(w, "[%s]", strings.Join(rows, ","))
	})
	return sourcetest.Setup{Type: Type, Keys: keys{"url": url + "/?after={{.n}}", "interval": "5ms", "states": keys{"n": 0}}}
}

func TestAnAnswerThatANodeHasTakenCountsOnceThoughTheServerNowHasMore(t *testing.T) {
	t.Parallel()
	var last atomic.Int64
	last.Store(3)
	setup := serveRows(t, &last).Counting(t.TempDir(), "log")
	sourcetest.StopWhileASiblingRefuses(t, setup)
	last.Store(5)
	c := sourcetest.Start(t, setup)
	assert.Equal(t, sourcetest.TallyOf(1, 6), c.AwaitTally(5))
	c.Close()
	last.Store(6)
	assert.Equal(t, sourcetest.TallyOf(1, 7), sourcetest.Start(t, setup).AwaitTally(6))
}

func TestAnAnswerThatNoNodeHasTakenOutlastsACrash(t *testing.T) {
	t.Parallel()
	var last atomic.Int64
	last.Store(3)
	setup, data := serveRows(t, &last), t.TempDir()
	refused := setup.Counting(data, "log")
	refused.Nodes = []testchain.Node{{Type: sourcetest.RefuserType}}
	c := sourcetest.Start(t, refused)
	c.AwaitSource(func(s metrics.Source) bool { return s.Retries > 0 })
	left := sourcetest.CrashCopy(t, data)
	c.Close()
	last.Store(5)
	assert.Equal(t, sourcetest.TallyOf(1, 6), sourcetest.Start(t, setup.Counting(left, "log")).AwaitTally(5))
}

// The fixture is what a crash left of an answer with the rows 1 to 3. The sibling holds it up, so no request is made.
func TestAStoredAnswerOpens(t *testing.T) {
	t.Parallel()
	data := t.TempDir()
	require.NoError(t, os.CopyFS(filepath.Join(data, "test", "in.source"), os.DirFS("testdata/answer2")))
	setup := sourcetest.Setup{Type: Type, Keys: keys{"url": "http://127.0.0.1:21801/?after={{.n}}", "states": keys{"n": 0}}}
	assert.Equal(t, sourcetest.TallyOf(1, 4), sourcetest.StartWithARefusingSibling(t, setup.Counting(data, "log")).AwaitTally(3))
}

func TestAnAnswerThatMovesNoStateWritesNothing(t *testing.T) {
	t.Parallel()
	var last atomic.Int64
	data := t.TempDir()
	c := sourcetest.Start(t, serveRows(t, &last).Counting(data, "log"))
	positionAfter := func(polls int64) []byte {
		c.AwaitSource(func(s metrics.Source) bool { return s.Taken >= polls })
		content, err := os.ReadFile(filepath.Join(data, "test", "in.source", "position"))
		require.NoError(t, err)
		return content
	}
	first := positionAfter(1)
	assert.Equal(t, first, positionAfter(c.Source().Taken+3))
}

func TestOneFetchWaitsForItsServerAndLogsInAgainIfItIsRefused(t *testing.T) {
	t.Parallel()
	var logins atomic.Int64
	url := serve(t, func(w http.ResponseWriter, r *http.Request) {
		switch {
		case r.URL.Path == "/login" && logins.Add(1) == 1:
			w.WriteHeader(http.StatusServiceUnavailable)
		case r.URL.Path == "/login":
			fmt.Fprintf(w, `{"data":{"token":"t%d"}}`, logins.Load())
		case r.Header.Get("Authorization") != "Bearer t3":
			w.WriteHeader(http.StatusUnauthorized)
		default:
			fmt.Fprint(w, "page")
		}
	})
	c := sourcetest.Start(t, sourcetest.Setup{Type: Type, Keys: keys{
		"url": url, "interval": 0, "headers": keys{"Authorization": "Bearer {{.data.token}}"}, "oauth": keys{"access": keys{"url": url + "/login"}, "expire": 3600},
	}})
	assert.Equal(t, int64(1), c.AwaitSource(sourcetest.Finished).Reconnects)
	assert.Equal(t, []string{"page"}, sourcetest.Data(c.Taken()))
}

func TestASilentServerRunsOutOfTime(t *testing.T) {
	t.Parallel()
	url := serve(t, func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() })
	c := sourcetest.Start(t, sourcetest.Setup{Type: Type, Keys: keys{"url": url, "timeout": "10ms"}})
	require.ErrorContains(t, c.AwaitSource(sourcetest.Away).Fault, "deadline exceeded")
}
