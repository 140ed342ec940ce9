package host

import (
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/rulego/rulego/api/types"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weirsql/weir/internal/secret"
	"github.com/weirsql/weir/internal/testchain"
)

// debugLines is a log that many goroutines write.
type debugLines struct {
	mutex sync.Mutex
	text  strings.Builder
}

func (l *debugLines) Write(p []byte) (int, error) {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	return l.text.Write(p)
}

func (l *debugLines) String() string {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	return l.text.String()
}

// Without debugMode, the second node would get its rows in batches that RuleGo never sees.
func TestDebugModePrintsWhatEntersAndLeavesASQLNode(t *testing.T) {
	chain, err := Parse("chain.json", []byte(`{"ruleChain": {"id": "c"}, "metadata": {
		"nodes": [
			{"id": "a", "type": "x/streamAggregator", "configuration": {"sql": "SELECT sum(v) AS v FROM stream GROUP BY CountingWindow(1)"}},
			{"id": "b", "type": "x/streamAggregator", "debugMode": true, "configuration": {"sql": "SELECT max(v) AS top FROM stream GROUP BY CountingWindow(1)"}}],
		"connections": [{"fromId": "a", "toId": "b", "type": "stream_event"}]}}`))
	require.NoError(t, err)
	log := new(debugLines)
	running := New(Outcomes{Results: func([]byte) {}, Failure: func(Failure) {}}, log, "")
	require.NoError(t, running.Start([]*Chain{chain}))
	defer func() { assert.NoError(t, running.Stop()) }()
	running.Send(t.Context(), Input{ID: "1", Data: []byte(`{"v":7}`)})
	for _, want := range []string{`debug: chain "c" node "b": in: [{"v":7,`, `debug: chain "c" node "b": out by stream_event: [{"top":7,`} {
		testchain.Await(t, func() bool { return strings.Contains(log.String(), want) }, "%s in %s", want, log)
	}
	assert.NotContains(t, log.String(), `node "a"`)
}

func TestTheDebugLogIsThrottledAndShowsNoSecret(t *testing.T) {
	secret.Add("debugged-s3cret", "${global.KEY}")
	synctest.Test(t, func(t *testing.T) {
		lines := new(debugLines)
		log := newDebugLog(lines)
		send := func(node, data string) { log.print("c", types.In, node, testchain.Message(data), "", nil) }
		for range 25 {
			send("busy", "x")
		}
		send("quiet", "a\ndebugged-s3cret")
		time.Sleep(2 * time.Second)
		send("busy", "y")
		assert.Equal(t, strings.Repeat(`debug: chain "c" node "busy": in: x`+"\n", 10)+
			`debug: chain "c" node "quiet": in: a ${global.KEY}`+"\n"+
			`debug: chain "c" node "busy": 15 more in that second were left out`+"\n"+
			`debug: chain "c" node "busy": in: y`+"\n", lines.String())
	})
}
