package stream

import (
	"encoding/json"
	"fmt"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/rulego/rulego"
	"github.com/rulego/rulego/api/types"
	ruleengine "github.com/rulego/rulego/engine"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weirsql/weir/engine"
)

// counter is a node that counts rows in windows, with a wall clock that a test can step.
type counter struct {
	chain   *ruleengine.RuleEngine
	node    *node
	offset  atomic.Int64
	counted atomic.Int64
}

func startCounter(t *testing.T, options, dir string) *counter {
	t.Helper()
	Register(New(&Role{Type: "test/counter", Kinds: []engine.Kind{engine.KindWindow}}))
	c, config := new(counter), rulego.NewConfig()
	config.OnEnd = func(_ types.RuleContext, msg types.RuleMsg, _ error, relation string) {
		var rows []struct{ N int64 }
		if relation == StreamEvent && assert.NoError(t, json.Unmarshal(msg.GetBytes(), &rows)) {
			c.counted.Add(rows[0].N)
		}
	}
	var err error
	c.chain, err = ruleengine.NewRuleEngine("", fmt.Appendf(nil, `{"ruleChain": {"id": "c"}, "metadata": {"nodes": [{"id": "q", "type": "test/counter",
		"configuration": {"stateDir": %q, "sql": "SELECT count(*) AS n FROM s GROUP BY TumblingWindow('10s') %s"}}]}}`, dir, options), types.WithConfig(config))
	require.NoError(t, err)
	t.Cleanup(func() { c.chain.Stop(t.Context()) })
	c.node = sqlNode(c.chain.RootRuleChainCtx().(*ruleengine.RuleChainCtx), "q")
	c.node.holder.clock.read = func() reading { return reading{time.Now().UnixNano() + c.offset.Load(), time.Now()} }
	return c
}

func (c *counter) send(ts int) {
	c.chain.OnMsgAndWait(types.NewMsg(0, "reading", types.JSON, nil, fmt.Sprintf(`{"ts":%d}`, ts)))
}

func TestAClockThatStepsLosesNoRow(t *testing.T) {
	for _, options := range []string{"", "WITH (TIMESTAMP='ts', IDLETIMEOUT='30s')"} {
		for _, step := range []time.Duration{time.Hour, -time.Hour} {
			synctest.Test(t, func(t *testing.T) {
				c := startCounter(t, options, t.TempDir())
				for second := range 60 {
					if second%20 == 15 {
						c.offset.Add(int64(step))
						step = -step
					}
					c.send(1000 * second)
					<-time.After(time.Second)
				}
				<-time.After(2 * time.Hour)
				assert.EqualValues(t, 60, c.counted.Load(), "%s %s", options, step)
				figures := c.node.Metrics()
				assert.Equal(t, []int64{60, 60}, []int64{figures.In, figures.Used})
			})
		}
	}
}

func TestAWindowFiresWithinAMinuteOfAStepForward(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := startCounter(t, "", "")
		c.send(0)
		c.offset.Store(int64(-time.Hour))
		<-time.After(time.Minute)
		assert.Zero(t, c.counted.Load())
		c.offset.Store(0)
		<-time.After(time.Minute)
		assert.EqualValues(t, 1, c.counted.Load())
	})
}
