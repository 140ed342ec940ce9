package trial

import (
	"context"
	"fmt"
	"net/http"
	"time"

	"github.com/weirsql/weir/host/internal/reply"
)

// Queue runs one trial at a time, and lets a few more wait.
type Queue struct {
	// places has an element for each request that has entered, and turn one while a trial runs or rests.
	places, turn chan struct{}
}

// NewQueue returns an empty one.
func NewQueue() *Queue {
	return &Queue{places: make(chan struct{}, 1+mostWaiting), turn: make(chan struct{}, 1)}
}

var errBusy = reply.Refuse(http.StatusTooManyRequests, "other trials are running or waiting; try again in a moment")

// Enter takes a place, or refuses at once if there is none. Hold the place from before
// the request is read until its answer is written, so that their memory is bounded too.
func (q *Queue) Enter() (leave func(), _ error) {
	select {
	case q.places <- struct{}{}:
		return func() { <-q.places }, nil
	default:
		return nil, errBusy
	}
}

// Do runs work in its turn, under a guard. It returns by the deadline, or when ctx ends, even if
// the work is in a call that cannot be interrupted. The next trial then waits for that call.
func (q *Queue) Do(ctx context.Context, work func(*Guard) (any, error)) (any, error) {
	select {
	case q.turn <- struct{}{}:
	case <-time.After(longestRun):
		return nil, errBusy
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	ctx, cancel := context.WithTimeoutCause(ctx, longestRun, stopped("it took longer than the limit of %s", longestRun))
	defer cancel()
	ended := make(chan ending, 1)
	go func() {
		guard := newGuard(ctx)
		ended <- guarded(guard, work)
		guard.release()
		time.AfterFunc(min(guard.restOwed(), longestRun), func() { <-q.turn })
	}()
	select {
	case end := <-ended:
		return end.answer, end.err
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
}

type ending struct {
	answer any
	err    error
}

// guarded turns a panic into an error: the guard's own, and any other, which must not take the chains down.
func guarded(guard *Guard, work func(*Guard) (any, error)) (end ending) {
	defer func() {
		switch cause := recover().(type) {
		case nil:
		case stop:
			end.err = cause.err
		default:
			end.err = &reply.Refusal{Status: http.StatusInternalServerError, Err: fmt.Errorf("the trial panicked: %v", cause)}
		}
	}()
	end.answer, end.err = work(guard)
	return end
}
