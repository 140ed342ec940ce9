package stream

import (
	"encoding/json"
	"fmt"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weirsql/weir/engine"
	"github.com/weirsql/weir/internal/statedir"
)

// counter is a job that counts rows in windows, with a wall clock that a test can step.
type counter struct {
	*Job
	config  *Config
	offset  atomic.Int64
	counted atomic.Int64
}

func startCounter(t *testing.T, options, dir string) *counter {
	t.Helper()
	query, err := engine.Compile("SELECT count(*) AS n FROM s GROUP BY TumblingWindow('10s') " + options)
	require.NoError(t, err)
	c := &counter{Job: NewJob()}
	c.clock.read = func() reading { return reading{time.Now().UnixNano() + c.offset.Load(), time.Now()} }
	c.config = &Config{
		Program: Program{Query: query}, Budget: NewBudget(0), Chain: c, QueueSize: 100, DeliveryTimeout: time.Minute,
		Storage: Storage{Disk: statedir.System, Path: dir, Durability: Logged, Interval: 10 * time.Second},
	}
	require.NoError(t, c.Install(c.config))
	t.Cleanup(func() { assert.NoError(t, c.Close()) })
	return c
}

func (*counter) Span([]Message) int { return 1 }

func (c *counter) Send(messages []Message, done func(error)) {
	var rows []struct{ N int64 }
	must(json.Unmarshal(messages[0].Data, &rows))
	c.counted.Add(rows[0].N)
	done(nil)
}

func (*counter) Retry(*Letter, time.Duration, func(error)) { panic("nothing has failed") }

func (*counter) Batching(Address) Batching { return Batching{} }

func (*counter) RetryBatch([]*Letter) (int, error) { return 0, ErrStopped }

func (c *counter) send(ts int) {
	c.Take(c.config, &Batch{Inputs: []Input{{Message: &Message{Data: fmt.Appendf(nil, `{"ts":%d}`, ts)}}}})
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
				figures := c.Metrics()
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

func TestAClockThatIsADayAheadForAMomentCutsNoWindowInTwo(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		<-time.After(25 * 365 * 24 * time.Hour)
		c := startCounter(t, "", "")
		for second := range 9 {
			c.offset.Store(0)
			if second >= 2 && second < 7 {
				c.offset.Store(int64(24 * time.Hour))
			}
			c.send(0)
			<-time.After(time.Second)
			assert.Zero(t, c.counted.Load())
		}
		<-time.After(2 * time.Second)
		assert.EqualValues(t, 9, c.counted.Load())
	})
}

func TestAClockThatIsSetBackIsFollowedThroughARestart(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		dir := t.TempDir()
		c := startCounter(t, "", dir)
		c.offset.Store(int64(24 * time.Hour))
		c.send(0)
		require.NoError(t, c.Close())
		c = startCounter(t, "", dir)
		c.send(0)
		<-time.After(11 * time.Second)
		assert.EqualValues(t, 2, c.counted.Load())
	})
}

func TestAJobWaitsForItsSourceAfterARestart(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const options = "WITH (TIMESTAMP='ts', IDLETIMEOUT='3s')"
		dir := t.TempDir()
		c := startCounter(t, options, dir)
		c.SetSourceState("source", engine.SourceState{CatchingUp: true})
		c.SetSourceState("source", engine.SourceState{})
		c.send(9000)
		require.NoError(t, c.Close())

		c = startCounter(t, options, dir)
		<-time.After(9 * time.Second)
		c.SetSourceState("source", engine.SourceState{CatchingUp: true})
		<-time.After(time.Hour)
		assert.Zero(t, c.counted.Load(), "none of that was silence")
		c.ForgetSource("source")
		<-time.After(sourceWait + 4*time.Second)
		assert.EqualValues(t, 1, c.counted.Load())
	})
}
