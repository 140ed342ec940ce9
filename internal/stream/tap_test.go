package stream

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weirsql/weir/engine"
	"github.com/weirsql/weir/internal/statedir"
)

// watchedJob counts its rows in a window of a day.
type watchedJob struct {
	*Job
	config *Config
	batch  Batch
}

func newWatchedJob(t *testing.T, storage Storage) *watchedJob {
	t.Helper()
	program, err := simProgram([]byte("SELECT count(*) AS n FROM s GROUP BY TumblingWindow('1d')"))
	require.NoError(t, err)
	return &watchedJob{Job: NewJob(), config: &Config{Program: program, Budget: NewBudget(0), QueueSize: 10, Storage: storage, Warn: func(string) {}}}
}

func (j *watchedJob) give(stream string, m *Message) {
	j.batch.Inputs = append(j.batch.Inputs[:0], Input{Message: m, Stream: stream})
	j.Take(j.config, &j.batch)
}

func (j *watchedJob) giveRows(count int) {
	for i := range count {
		j.give("", &Message{Data: fmt.Appendf(nil, `{"i":%d}`, i)})
	}
}

// look is Watch with no wait.
func (j *watchedJob) look(after int64) Tapped {
	ended, cancel := context.WithCancel(context.Background())
	cancel()
	return j.Watch(ended, after)
}

func keepRecentRowsDuring(t *testing.T) {
	t.Helper()
	KeepRecentRows(true)
	t.Cleanup(func() { KeepRecentRows(false) })
}

func TestAWatcherWaitsForAnEvent(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		j := newWatchedJob(t, Storage{})
		time.AfterFunc(time.Second/2, func() { j.giveRows(1) })
		assert.Len(t, j.Watch(t.Context(), FromNow).Events, 1)
	})
}

func TestASlowWatcherLosesTheOldestEvents(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		j := newWatchedJob(t, Storage{})
		start := j.look(FromNow)
		for range 9 {
			j.giveRows(200)
			time.Sleep(time.Second + time.Millisecond)
		}
		tapped := j.look(start.Next)
		assert.Len(t, tapped.Events, mostTapEvents)
		assert.EqualValues(t, 9*200-mostTapEvents, tapped.Dropped)
		assert.Equal(t, `{"i":199}`, tapped.Events[mostTapEvents-1].Data)
	})
}

func TestAForgottenTapClosesAndSaysWhatItMissed(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		j := newWatchedJob(t, Storage{})
		start := j.look(FromNow)
		j.giveRows(2)
		time.Sleep(tapIdleness + time.Second)
		j.giveRows(3)
		tapped := j.look(start.Next)
		assert.Empty(t, tapped.Events)
		assert.EqualValues(t, 5, tapped.Dropped)
		j.giveRows(1)
		assert.Len(t, j.look(tapped.Next).Events, 1)
	})
}

func TestRowsThatAreReplayedAreNotShownAgain(t *testing.T) {
	keepRecentRowsDuring(t)
	storage := Storage{Disk: statedir.Memory(), Path: "/state", Durability: Logged, Interval: time.Hour}
	synctest.Test(t, func(t *testing.T) {
		newWatchedJob(t, storage).giveRows(3) // and it never stops, as if it had crashed
		j := newWatchedJob(t, storage)
		start := j.look(FromNow)
		j.giveRows(1)
		page, err := j.Rows(engine.RowsRequest{})
		require.NoError(t, err)
		require.Equal(t, `[{"n":4}]`, fmt.Sprintf("%s", page.Rows))
		assert.Len(t, j.look(start.Next).Events, 1)
		assert.Len(t, j.Recent(), 1)
	})
}

func TestRecentRowsAreKeptOnlyOnRequest(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		j := newWatchedJob(t, Storage{})
		j.giveRows(1)
		assert.Empty(t, j.Recent())
	})
}

func TestRecentRowsAreBoundedAndKeepAQuietStream(t *testing.T) {
	keepRecentRowsDuring(t)
	synctest.Test(t, func(t *testing.T) {
		j := newWatchedJob(t, Storage{})
		j.give("quiet", &Message{Data: []byte(`{}`)})
		j.giveRows(150)
		time.Sleep(time.Second)
		j.giveRows(1)
		rows := j.Recent()
		require.Len(t, rows, 1+mostRecentRows)
		assert.Equal(t, "quiet", rows[0].Stream)
		assert.Equal(t, `{"i":1}{"i":99}{"i":0}`, string(rows[1].JSON)+string(rows[99].JSON)+string(rows[100].JSON))

		for _, size := range []int{20 << 10, 21 << 10, 70 << 10} {
			j.give("", &Message{Data: []byte("{}" + strings.Repeat(" ", size-2))})
		}
		rows = j.Recent()
		require.Len(t, rows, 2)
		assert.Len(t, rows[1].JSON, 21<<10)
	})
}

func TestSamplingAllocatesNothing(t *testing.T) {
	keepRecentRowsDuring(t)
	in := &Input{Message: &Message{Topic: "a/b", Metadata: map[string]string{"qos": "1", "token": "x"}, Data: []byte(`{"v":1}`)}}
	in.parse(false)
	var recent recentRows
	var now int64
	assert.Zero(t, testing.AllocsPerRun(2, func() {
		for range 2 * mostRecentRows {
			now += int64(time.Second)
			recent.offer(in, now)
		}
	}))
	assert.EqualValues(t, 3*2*mostRecentRows, recent.last)
}
