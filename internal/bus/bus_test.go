package bus

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weirsql/weir/internal/topic"
)

const timeout = time.Second

func subscribe(t *testing.T, id string, filter topic.Filter) *Subscriber {
	t.Helper()
	s := new(Subscriber)
	s.Listen(Name{Chain: "c", Endpoint: id}, []Route{{Filter: filter}})
	t.Cleanup(func() { s.Leave() })
	return s
}

func publish(name string, rows int) error {
	_, err := Publish(context.Background(), nil, &Message{Topic: name, Rows: rows}, timeout)
	return err
}

// begin returns once the publisher waits or is done.
func begin(name string, rows int) <-chan error {
	done := make(chan error, 1)
	go func() { done <- publish(name, rows) }()
	synctest.Wait()
	return done
}

// takeAll returns the rows of each queued message.
func takeAll(t *testing.T, s *Subscriber) (rows []int) {
	t.Helper()
	require.NoError(t, s.Next(t.Context(), func(m *Message) bool { rows = append(rows, m.Rows); return true }))
	s.Take(len(rows))
	return rows
}

func TestAllGetItOrNone(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		slow, quick := subscribe(t, "slow", "a/#"), subscribe(t, "quick", "+/x")
		require.NoError(t, publish("a/y", MaxRows-1))
		began := time.Now()
		require.ErrorContains(t, publish("a/x", 2), "c/slow has had no room for 1s")
		assert.Equal(t, timeout, time.Since(began))
		assert.Zero(t, quick.Queued())

		require.ErrorContains(t, publish("a/x", 2), "c/slow is full, and its chain takes nothing")
		assert.Equal(t, timeout, time.Since(began), "a dead subscriber costs one timeout")
		require.NoError(t, publish("b/x", MaxRows), "nothing stays reserved")
		takeAll(t, quick)

		require.NoError(t, publish("a/x", 1))
		assert.Equal(t, []int{MaxRows - 1, 1}, takeAll(t, slow))
		assert.Equal(t, []int{1}, takeAll(t, quick))
	})
}

func TestAnEmptyQueueTakesAnySizeAndSmallMessagesDoNotStarveIt(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := subscribe(t, "s", "t")
		require.NoError(t, publish("t", 1))
		large, small := begin("t", 10*MaxRows), begin("t", 2)
		assert.Equal(t, []int{1}, takeAll(t, s))
		require.NoError(t, <-large)
		assert.Equal(t, []int{10 * MaxRows}, takeAll(t, s))
		require.NoError(t, <-small)
		assert.Equal(t, []int{2}, takeAll(t, s))
	})
}

func TestAReservationHoldsOnlyItsOwnRoom(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		full, free := subscribe(t, "full", "a/+"), subscribe(t, "free", "+/x")
		require.NoError(t, publish("a/y", MaxRows))
		both := begin("a/x", 96)
		require.NoError(t, publish("b/x", 4000))
		over := begin("b/x", 1)
		assert.Empty(t, over)

		assert.Equal(t, MaxRows, full.Leave(), "a subscriber that goes frees its publishers")
		require.NoError(t, <-both)
		assert.Equal(t, []int{4000, 96}, takeAll(t, free))
		require.NoError(t, <-over)
	})
}

func TestLargeRowsFillAQueueSooner(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		subscribe(t, "s", "t")
		data := make([]byte, MaxBytes/2+1)
		for _, fits := range []bool{true, false} {
			_, err := Publish(t.Context(), nil, &Message{Topic: "t", Data: data, Rows: 1}, timeout)
			assert.Equal(t, fits, err == nil)
		}
	})
}

func TestASuccessorGoesOnAfterTheBatchUnderWay(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		former := subscribe(t, "s", "old")
		require.NoError(t, publish("old", 1))
		require.NoError(t, publish("old", 2))
		require.NoError(t, former.Next(t.Context(), func(*Message) bool { return false }))

		successor, got := subscribe(t, "s", "new"), make(chan []int, 1)
		require.NoError(t, publish("old", 3))
		require.NoError(t, publish("new", 4))
		go func() {
			var rows []int
			assert.NoError(t, successor.Next(t.Context(), func(m *Message) bool { rows = append(rows, m.Rows); return true }))
			got <- rows
		}()
		synctest.Wait()
		assert.Empty(t, got)
		former.Take(1)
		assert.Zero(t, former.Leave())
		assert.Equal(t, []int{2, 4}, <-got)
	})
}

func TestAWaitEndsWhenTheQueueStandsStill(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		subscribe(t, "s", "t")
		require.NoError(t, publish("t", 1))
		began := time.Now()
		AwaitTaken(nil, "c")
		AwaitTaken(nil, "c")
		assert.Equal(t, patience, time.Since(began))
	})
}

func TestAnAwaitedMessageFailsIfItsSubscriberLeaves(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := subscribe(t, "slow", "t")
		await := func() <-chan error {
			m, done := &Message{Topic: "t", Rows: 1, Awaited: true}, make(chan error, 1)
			_, err := Publish(t.Context(), nil, m, timeout)
			require.NoError(t, err)
			go func() { done <- m.AwaitTaken(0) }()
			<-time.After(time.Hour)
			require.Empty(t, done, "it waits for as long as it takes")
			return done
		}
		done := await()
		takeAll(t, s)
		require.NoError(t, <-done)

		done = await()
		assert.Zero(t, s.Leave(), "its publisher sends it again, so it is not lost")
		require.ErrorContains(t, <-done, "c/slow stopped before it had taken the message")
	})
}

func TestKeptRowsGoBeforeAChainsOtherSources(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		isFull := false
		keeper := &Keeper{Filter: "t/+", Endpoint: "table", Key: "id", OnFull: func() { isFull = true }}
		keeper.Start()
		defer keeper.Stop()
		third := strings.Repeat("x", MaxBytes/3)
		send := func(name, rowKind string) {
			row := fmt.Appendf(nil, `{"id": %q, "text": "%s"}`, name, third)
			subscribers, err := Publish(t.Context(), nil, &Message{Topic: name, Data: row, Metadata: map[string]string{"rowkind": rowKind}, Rows: 1}, timeout)
			require.NoError(t, err)
			assert.Equal(t, 1, subscribers)
		}
		send("t/a", "upsert")
		send("t/a", "upsert")
		send("t/deleted", "delete")
		send("t/b", "upsert")
		assert.False(t, isFull, "deletions make room first")
		send("t/c", "upsert")
		assert.True(t, isFull)

		assert.Zero(t, subscribe(t, "stream", "t/+").Queued())
		table, goesOn := subscribe(t, "table", "t/+"), false
		go func() {
			AwaitFilled(Name{Chain: "c", Endpoint: "stream"})
			goesOn = true
		}()
		AwaitFilled(Name{Chain: "c", Endpoint: "table"})
		synctest.Wait()
		assert.False(t, goesOn)
		assert.Len(t, takeAll(t, table), 2)
		synctest.Wait()
		assert.True(t, goesOn)
		assert.False(t, IsFilling())
	})
}

func TestAHeldQueueOutlastsItsSubscriber(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		former := subscribe(t, "s", "t")
		release := Hold(nil, "c")
		require.NoError(t, publish("t", 1))
		assert.Equal(t, []int{1}, takeAll(t, former))
		require.NoError(t, publish("t", 2))
		former.Mute(func() bool { return true })
		assert.Zero(t, former.Leave())
		require.NoError(t, publish("t", 3))
		successor := subscribe(t, "s", "t")
		release()
		assert.Equal(t, []int{2, 3}, takeAll(t, successor))
	})
}
