package cluster

import (
	"fmt"
	"maps"
	"math"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/weirsql/weir/engine"
)

func TestOnlyUnreadInputHoldsTimeUp(t *testing.T) {
	var results []string
	sink := engine.Sink{
		Result: func(r engine.Result) { results = append(results, r.String()) },
		Reject: func(r engine.Rejection) { t.Error(r) },
	}
	group := splitOf(t, "SELECT d, count(*) AS n FROM a GROUP BY d, TumblingWindow('1m') WITH (TIMESTAMP = 'ts', IDLETIMEOUT = '10s')").Start(0, 1, sink)
	now, ends := time.Unix(1_800_000_000, 0), map[partitionID]int64{0: 0, 1: 0, 2: 0}
	var dealers []*engine.Dealer
	for id := range uint64(len(ends)) {
		group.Await(id)
		dealers = append(dealers, group.NewDealer(id, sink))
		dealers[id].Push(engine.Batch{Now: now}, 0)
	}
	read := func(id partitionID, seconds int) {
		row := engine.Row{JSON: fmt.Appendf(nil, `{"d":"x","ts":%d}`, 1_735_689_600_000+seconds*1000)}
		dealers[id].Push(engine.Batch{Now: now, Rows: []engine.Row{row}}, ends[id])
	}
	clock := newTimekeeper(group, true, nil, now)
	pass := func(length time.Duration) {
		for end := now.Add(length); now.Before(end); {
			now = now.Add(surveyInterval)
			clock.take(&survey{askedAt: now, ends: map[partitionID]int64{0: ends[0], 1: ends[1], 2: ends[2]}}, now)
		}
	}

	ends[0], ends[1] = 2, 1
	read(0, 10)
	read(0, 70)
	pass(5 * time.Minute)
	assert.Empty(t, results, "a paused member has yet to read a row")
	read(1, 20)
	pass(time.Second)
	assert.Equal(t, []string{`{"d":"x","n":2}`}, results, "the empty partition holds nothing up")

	now = now.Add(time.Hour)
	pass(20 * time.Second)
	assert.Len(t, results, 1, "time without surveys is no silence")
	pass(time.Minute)
	assert.Len(t, results, 2, "time with nothing unread is")
}

func TestABacklogWaitsForNoSurveyAndLiveRowsDo(t *testing.T) {
	const backlog, start = 100, 1_735_689_600
	group := splitOf(t, "SELECT d, count(*) FROM a GROUP BY d, TumblingWindow('1m') WITH (TIMESTAMP = 'ts')").Start(0, 1, engine.Sink{})
	now, ends := time.Unix(1_800_000_000, 0), map[partitionID]int64{0: backlog}
	clock, busy := newTimekeeper(group, true, nil, now), group.NewDealer(0, engine.Sink{})
	pass := func(surveys int) {
		for range surveys {
			now = now.Add(surveyInterval)
			clock.take(&survey{askedAt: now, ends: maps.Clone(ends)}, now)
		}
	}
	secondsBehind := func() int64 {
		slowest, fastest := group.Span()
		return (fastest - slowest) / int64(time.Second)
	}
	read := func(position int64) {
		now = now.Add(surveyInterval / 10)
		busy.Push(engine.Batch{Now: now, Rows: []engine.Row{{JSON: fmt.Appendf(nil, `{"d":"x","ts":%d}`, start+position)}}}, position)
		clock.follow(now)
	}
	pass(1)
	read(1)
	assert.Zero(t, secondsBehind(), "no partition had been added when this row had been written")

	ends[1] = 0
	group.NewDealer(1, engine.Sink{}).Push(engine.Batch{Now: now}, 0)
	pass(int(unevenness / surveyInterval))
	for position := int64(2); position <= backlog; position += 14 {
		read(position)
		assert.Zero(t, secondsBehind(), "beside an empty partition")
	}
	read(backlog + 1)
	ends[0]++
	pass(int(unevenness/surveyInterval) - 1)
	assert.EqualValues(t, 1, secondsBehind(), "an earlier row may yet land in the empty one")
	pass(1)
	assert.Zero(t, secondsBehind())

	group.Presume(now, 1, math.MaxInt64)
	read(backlog + 2)
	slowest, _ := group.Span()
	assert.Less(t, slowest, busy.Reached(), "or in one that has just been added")
}

func TestProducersGetTimeAfterAnOutageThatEndedTheTask(t *testing.T) {
	var history outages
	now := time.Unix(1_800_000_000, 0)
	assert.False(t, history.answer(now, now))

	now = now.Add(time.Hour)
	group := splitOf(t, "SELECT d, count(*) FROM a GROUP BY d, TumblingWindow('1m') WITH (TIMESTAMP = 'ts')").Start(0, 1, engine.Sink{})
	clock := newTimekeeper(group, true, nil, now)
	group.NewDealer(0, engine.Sink{}).Push(engine.Batch{Now: now}, 0)
	group.NewDealer(1, engine.Sink{}).Push(engine.Batch{Now: now, Rows: []engine.Row{{JSON: []byte(`{"d":"x","ts":1799999999000}`)}}}, 1)
	slowestAfter := func(length time.Duration) int64 {
		for end := now.Add(length); now.Before(end); {
			now = now.Add(surveyInterval)
			clock.take(&survey{askedAt: now, ends: map[partitionID]int64{0: 0, 1: 1}, followsOutage: history.answer(now, now)}, now)
		}
		slowest, _ := group.Span()
		return slowest
	}
	assert.EqualValues(t, noTime, slowestAfter(5*time.Second))
	assert.Equal(t, 1_799_999_999*int64(time.Second), slowestAfter(time.Second))
}

func TestAPartitionHasCaughtUpToTheLastSurveyThatItPassed(t *testing.T) {
	var p pace
	follow := func(second, end, next int64) int64 {
		p.follow(&survey{askedAt: time.Unix(second, 0), ends: map[partitionID]int64{0: end}, followsOutage: second == 5}, 0, next)
		return p.caughtUpAt.Unix()
	}
	assert.EqualValues(t, 1, follow(1, 0, 0))
	assert.EqualValues(t, 1, follow(2, 20, 5))
	assert.EqualValues(t, 1, follow(3, 30, 15))
	assert.EqualValues(t, 2, follow(4, 40, 25), "though it never reaches the latest end")
	assert.EqualValues(t, 4, follow(5, 50, 50), "producers may hold older rows after an outage")
}
