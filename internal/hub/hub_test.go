package hub

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

type peer struct{ isClosed bool }

func (p *peer) Close() { p.isClosed = true }

func join(t *testing.T, name string) (*Queue, *Hub) {
	t.Helper()
	q := new(Queue)
	joined, err := q.Join(t.Context(), Name{Chain: name}, []Spec{{Key: KeyOf(t.Name()), Open: func(*Hub) (Peer, error) { return new(peer), nil }}})
	require.NoError(t, err)
	t.Cleanup(func() { q.Leave() })
	return q, joined[0]
}

func take(q *Queue) (texts []string) {
	q.Take(func(m *Message) bool {
		texts = append(texts, string(m.Data))
		return false
	})
	return texts
}

func deliver(h *Hub, text string) <-chan error {
	done := make(chan error, 1)
	go func() { done <- h.Deliver(context.Background(), Message{Data: []byte(text)}, time.Minute) }()
	synctest.Wait()
	return done
}

func TestAStuckChainKeepsRetriesFromTheOthers(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		stuck, h := join(t, "stuck")
		well, _ := join(t, "well")
		first := deliver(h, "1")
		assert.Equal(t, take(stuck), take(well))
		well.Commit(1)
		time.Sleep(2 * stuckAfter)
		require.ErrorIs(t, <-deliver(h, "2"), ErrBusy)
		assert.Empty(t, take(well))
		assert.Empty(t, first, "a message that one chain has is not given up")

		third := deliver(h, "3")
		stuck.Commit(1)
		require.NoError(t, <-first)
		require.ErrorIs(t, <-third, ErrBusy)
		assert.Empty(t, append(take(stuck), take(well)...), "one that no chain has begun on is withdrawn")
	})
}

func TestAFullQueueHoldsUpThePeer(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		q, h := join(t, "a")
		require.NoError(t, h.Publish(t.Context(), Message{Data: make([]byte, mostBytes)}))
		published := make(chan error, 1)
		go func() { published <- h.Publish(t.Context(), Message{Data: []byte("next")}) }()
		time.Sleep(time.Hour)
		assert.Empty(t, published)
		q.Commit(len(take(q)))
		require.NoError(t, <-published)
		assert.Equal(t, 1, q.Leave())
	})
}

func TestASuccessorTakesOverAndAPlaceIsNotKeptForEver(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		former, h := join(t, "a")
		former.LeaveSoon(Name{Chain: "a"})
		waiting := deliver(h, "1")
		q, _ := join(t, "a")
		time.Sleep(2 * reloadGap)
		assert.Equal(t, []string{"1"}, take(q))
		q.Commit(1)
		require.NoError(t, <-waiting)

		q.LeaveSoon(Name{Chain: "a"})
		require.ErrorIs(t, <-deliver(h, "2"), ErrStopped)
		assert.True(t, h.Peer.(*peer).isClosed)
	})
}

func TestNoMessageGoesToJustSomeOfTheEndpointsThatStartOrStopTogether(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		end := BeginChange(nil)
		first, h := join(t, "first")
		early := deliver(h, "1")
		second, _ := join(t, "second")
		end()
		synctest.Wait()
		first.Commit(len(take(first)))
		assert.Equal(t, []string{"1"}, take(second))
		second.Commit(1)
		require.NoError(t, <-early)

		end = BeginStop()
		first.Leave()
		late := deliver(h, "2")
		assert.Empty(t, take(second))
		second.Leave()
		end()
		require.ErrorIs(t, <-late, ErrStopped)
	})
}

func TestAnEndpointThatAChangeRemovesFailsNoSender(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		kept, h := join(t, "kept")
		removed, _ := join(t, "edited")
		end := BeginChange([]string{"edited"})
		assert.True(t, IsStaying("edited"))
		removed.LeaveSoon(Name{Chain: "edited"})
		waiting := deliver(h, "1")
		kept.Commit(len(take(kept)))
		end()
		synctest.Wait()
		require.Len(t, waiting, 1)
		require.NoError(t, <-waiting)
	})
}
