package trial

import (
	"context"
	"errors"
	"net/http"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weirsql/weir/host/internal/reply"
)

func statusOf(err error) int {
	var refusal *reply.Refusal
	if !errors.As(err, &refusal) {
		return 0
	}
	return refusal.Status
}

// working returns work that takes so long on a virtual clock, and lets its guard look each millisecond.
func working(span time.Duration) func(*Guard) (any, error) {
	return func(guard *Guard) (any, error) {
		for range span / time.Millisecond {
			time.Sleep(time.Millisecond)
			guard.check(0)
		}
		return "done", nil
	}
}

func TestAFullQueueRefusesAtOnce(t *testing.T) {
	q := NewQueue()
	var leave func()
	for range 1 + mostWaiting {
		var err error
		leave, err = q.Enter()
		require.NoError(t, err)
	}
	_, err := q.Enter()
	assert.Equal(t, http.StatusTooManyRequests, statusOf(err))
	leave()
	_, err = q.Enter()
	assert.NoError(t, err)
}

func TestTrialsWorkAThirdOfTheTime(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		q, start := NewQueue(), time.Now()
		// The short ones end before their first rest, which the next must wait out.
		for _, span := range []time.Duration{time.Millisecond, time.Millisecond, 100 * time.Millisecond} {
			answer, err := q.Do(t.Context(), working(span))
			require.NoError(t, err)
			assert.Equal(t, "done", answer)
		}
		assert.Equal(t, 3*102*time.Millisecond, time.Since(start))
	})
}

func TestATrialEndsAtItsDeadlineAndFreesItsTurn(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		q, start := NewQueue(), time.Now()
		_, err := q.Do(t.Context(), working(time.Hour))
		require.ErrorContains(t, err, "longer than the limit of 5s")
		assert.Equal(t, http.StatusUnprocessableEntity, statusOf(err))
		assert.Equal(t, longestRun, time.Since(start))
		_, err = q.Do(t.Context(), working(0))
		assert.NoError(t, err)
	})
}

func TestACallThatCannotBeInterruptedKeepsItsTurnButNotItsClient(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		q, release := NewQueue(), make(chan struct{})
		defer close(release)
		client, leave := context.WithCancel(t.Context())
		_, err := q.Do(client, func(*Guard) (any, error) {
			leave()
			<-release
			return nil, nil
		})
		require.ErrorIs(t, err, context.Canceled)
		_, err = q.Do(t.Context(), working(0))
		assert.Equal(t, http.StatusTooManyRequests, statusOf(err))
	})
}

func TestAPanicIsOnlyAnError(t *testing.T) {
	_, err := NewQueue().Do(t.Context(), func(*Guard) (any, error) { panic("bug") })
	assert.Equal(t, http.StatusInternalServerError, statusOf(err))
}
