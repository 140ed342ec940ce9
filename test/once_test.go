package test

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/rulego/rulego"
	"github.com/rulego/rulego/api/types"
	ruleengine "github.com/rulego/rulego/engine"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weirsql/weir"
	_ "github.com/weirsql/weir/components/streamdecode"
	_ "github.com/weirsql/weir/components/streampublish"
	"github.com/weirsql/weir/internal/testchain"
	_ "github.com/weirsql/weir/sources/streamfile"
	_ "github.com/weirsql/weir/sources/streammemory"
)

// layout is a chain that a file feeds, and perhaps another. Each node whose id starts with q sums the rows' n.
type layout struct {
	nodes       []node
	connections []string
	// entries are the nodes that the file's routers name. By default that is the first.
	entries []string
	other   *layout
	debug   bool
}

func summing(id string) node {
	return sqlNode(aggregator, "SELECT sum(n) AS total FROM s GROUP BY TumblingWindow('1000h')").named(id)
}

func running(id string) node {
	return sqlNode(transform, "SELECT n, acc_count(n) AS seen FROM s").named(id)
}

func script(id string) node {
	return node{id, "jsTransform", keys{"jsScript": "return {msg: msg, metadata: {}, msgType: 'changed'};"}}
}

var layouts = map[string]layout{
	"one node":        {nodes: []node{summing("q")}},
	"in debug mode":   {nodes: []node{running("a"), summing("q")}, connections: []string{"a Success q"}, debug: true},
	"two routers":     {nodes: []node{summing("q1"), summing("q2")}, entries: []string{"q1", "q2"}},
	"behind a script": {nodes: []node{script("a"), summing("q")}, connections: []string{"a Success q"}},
	"behind a decoder": {
		nodes: []node{{"a", "x/streamDecode", keys{"format": "json"}}, running("b"), summing("q")}, connections: []string{"a Success b", "b Success q"},
	},
	"a window in series": {
		nodes:       []node{sqlNode(aggregator, "SELECT sum(n) AS n FROM s GROUP BY CountingWindow(2)").named("a"), script("b"), summing("q")},
		connections: []string{"a stream_event b", "b Success q"},
	},
	"passed on": {nodes: []node{summing("q1"), summing("q2")}, connections: []string{"q1 Success q2"}},
	"a fork": {
		nodes:       []node{running("a"), summing("q1"), script("b"), summing("q2")},
		connections: []string{"a Success q1", "a Success b", "b Success q2"},
	},
	"a fork that comes together": {
		nodes: []node{
			sqlNode(transform, "SELECT n / 2 AS n FROM s").named("a"), script("left"), sqlNode(transform, "SELECT * FROM s").named("right"), summing("q"),
		},
		connections: []string{"a Success left", "a Success right", "left Success q", "right Success q"},
	},
	"a called chain": {nodes: []node{{"a", "flow", keys{"targetId": "other"}}}, other: &layout{nodes: []node{summing("q")}}},
	"a topic":        {nodes: []node{{"a", "x/streamPublish", keys{"topic": "rows"}}}, other: &layout{nodes: []node{summing("q")}, entries: []string{"q"}}},
}

func (l *layout) text(t *testing.T, id string, endpoint keys, path string) []byte {
	t.Helper()
	var chain struct{ RuleChain, Metadata keys }
	require.NoError(t, json.Unmarshal(dsl(t, l.nodes, l.connections...), &chain))
	chain.RuleChain = keys{"id": id, "root": true, "debugMode": l.debug}
	routers := []keys{{"from": keys{"path": path}, "to": keys{"path": id}}}
	for i, entry := range l.entries {
		routers = append(routers[:i], keys{"id": entry, "from": keys{"path": path}, "to": keys{"path": id + ":" + entry}})
	}
	if endpoint != nil {
		endpoint["routers"] = routers
		chain.Metadata["endpoints"] = []keys{endpoint}
	}
	text, err := json.Marshal(chain)
	require.NoError(t, err)
	return text
}

// site is the chains of a layout in a pool.
type site struct {
	*host
	chains     []types.RuleEngine
	file, data string
}

func (l *layout) start(t *testing.T, file, data string) *site {
	t.Helper()
	s, pool := &site{host: new(host), file: file, data: data}, rulego.NewRuleGo()
	config := rulego.NewConfig(weir.WithDataDir(data), types.WithLogger(logger{types.DefaultLogger(), s.host}))
	config.OnEnd = s.record
	deploy := func(id string, text []byte) {
		chain, err := pool.New(id, text, rulego.WithConfig(config))
		require.NoError(t, err)
		t.Cleanup(func() { pool.Del(id) })
		s.chains = append([]types.RuleEngine{chain}, s.chains...)
	}
	if l.other != nil {
		var subscriber keys
		if l.other.entries != nil {
			subscriber = keys{"id": "topic", "type": "endpoint/streamMemory"}
		}
		deploy("other", l.other.text(t, "other", subscriber, "rows"))
		testchain.Await(t, func() bool { return subscriber == nil || weir.Sources(s.chains[0])[0].Connected })
	}
	deploy("test", l.text(t, "test", keys{"id": "in", "type": "endpoint/streamFile", "configuration": keys{"path": file, "follow": true, "pollInterval": "5ms"}}, ""))
	return s
}

func (s *site) assertTotals(t *testing.T, want float64) {
	t.Helper()
	sums := 0
	for _, chain := range s.chains {
		weir.Flush(chain)
		for _, figures := range weir.Metrics(chain) {
			sums += strings.Count(figures.ID[:1], "q")
		}
	}
	totals := column(t, "total", s.host.data(streamEvent))
	require.Len(t, totals, sums)
	for _, total := range totals {
		assert.InDelta(t, want, total, 0, s.log())
	}
}

// write appends rows whose n are powers of two, so that a sum shows which rows it has had.
func (s *site) write(t *testing.T, from, to int) {
	t.Helper()
	var rows []byte
	for i := from; i < to; i++ {
		rows = fmt.Appendf(rows, `{"n":%d}`+"\n", 1<<i)
	}
	file, err := os.OpenFile(s.file, os.O_APPEND|os.O_WRONLY, 0o600)
	require.NoError(t, err)
	_, err = file.Write(rows)
	require.NoError(t, errors.Join(err, file.Close()))
}

func (s *site) taken() int64 { return weir.Sources(s.chains[0])[0].Taken }

// await returns once the source has committed so many messages, and the chains are done with them.
func (s *site) await(t *testing.T, taken int64) {
	t.Helper()
	testchain.Await(t, func() bool { return s.taken() >= taken })
	for _, chain := range s.chains {
		weir.Drain(chain)
	}
}

func (s *site) add(t *testing.T, from, to int) {
	t.Helper()
	before := s.taken()
	s.write(t, from, to)
	s.await(t, before+int64(to-from))
}

// restart finds more rows in the file, which the source reads in one batch with those that it sends again.
func (l *layout) restart(t *testing.T, s *site, from, to int) *site {
	t.Helper()
	s.write(t, from, to)
	s = l.start(t, s.file, s.data)
	s.await(t, int64(to-from))
	return s
}

func (s *site) position() string { return filepath.Join(s.data, "test", "in.source", "position") }

// crash ends the chains, and leaves the site with the files that they had while they ran.
func (s *site) crash(t *testing.T) {
	t.Helper()
	left := t.TempDir()
	require.NoError(t, os.CopyFS(left, os.DirFS(s.data)))
	s.data = left
	for _, chain := range s.chains {
		dispose(chain.(*ruleengine.RuleEngine))
	}
}

func (l *layout) startAfresh(t *testing.T) *site {
	t.Helper()
	return l.start(t, write(t, filepath.Join(t.TempDir(), "rows.jsonl"), ""), t.TempDir())
}

func TestRowsThatASourceSendsAgainCountOnce(t *testing.T) {
	for name, l := range layouts {
		t.Run(name, func(t *testing.T) {
			s := l.startAfresh(t)
			s.add(t, 0, 3)
			earlier := read(t, s.position())
			s.add(t, 3, 7)
			s.crash(t)
			write(t, s.position(), string(earlier)) // the crash came before the source had noted those
			s = l.restart(t, s, 7, 10)
			s.assertTotals(t, 1023)
		})
	}
}

func TestASourceReadsAgainWhatAHoleInALogHasCost(t *testing.T) {
	for _, name := range []string{"one node", "behind a script", "two routers", "a window in series", "passed on", "a fork", "behind a decoder", "a called chain"} {
		t.Run(name, func(t *testing.T) {
			l := layouts[name]
			s := l.startAfresh(t)
			for i := range 5 {
				s.add(t, i, i+1)
			}
			s.crash(t)
			logs, err := filepath.Glob(filepath.Join(s.data, "*", "*", "log-*"))
			require.NoError(t, err)
			write(t, logs[0], strings.Replace(string(read(t, logs[0])), `{"n":4}`, `{"n":5}`, 1))

			s = l.restart(t, s, 5, 10)
			assert.Contains(t, s.log(), "is damaged after")
			s.assertTotals(t, 1023)
		})
	}
}

func TestAUsersOwnReasonMakesNoSourceSendAgain(t *testing.T) {
	var tries atomic.Int64
	refusing := sinkNode(t, func(ctx types.RuleContext, msg types.RuleMsg) {
		tries.Add(1)
		msg.Metadata.PutValue("reason", "overloaded")
		ctx.TellFailure(msg, assert.AnError)
	})
	(&layout{nodes: []node{refusing}}).startAfresh(t).add(t, 0, 2)
	assert.EqualValues(t, 2, tries.Load())
}
