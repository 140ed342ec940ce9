package chaintest

import (
	"errors"
	"fmt"
	"testing"
	"testing/synctest"
	"time"
)

// midnight is the time at the start of every transcript.
var midnight = time.Date(2026, time.January, 1, 0, 0, 0, 0, time.UTC)

// onVirtualClock starts work in a bubble of package synctest, and returns the channel that gets its error.
// There, package time itself is virtual, so the timers of RuleGo's nodes follow it as Weir's do.
func onVirtualClock(work func() error) <-chan error {
	ended := make(chan error, 1)
	go func() {
		unfinished := errors.New("the virtual clock stopped before the transcript ended")
		err := unfinished
		defer func() {
			// synctest panics if goroutines are left waiting. Once the work is done that is harmless, since they never run again.
			if cause := recover(); cause != nil && errors.Is(err, unfinished) {
				err = fmt.Errorf("%w: %v", err, cause)
			}
			ended <- err
		}()
		// A bubble can be had only for a T. Nothing is logged to this one or asked of it, so an empty one serves.
		synctest.Test(new(testing.T), func(*testing.T) { err = work() })
	}()
	return ended
}
