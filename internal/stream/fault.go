package stream

import (
	"errors"
	"math/rand/v2"
	"time"

	"github.com/weirsql/weir/engine"
)

// The reasons that the runtime adds to the engine's.
const (
	ReasonOverloaded engine.Reason = "overloaded"
	ReasonStorage    engine.Reason = "storage"
)

// NotNowError is a failure that will pass, as an outage does. The message is sent again for as long as it takes.
type NotNowError struct{ Err error }

func (e *NotNowError) Error() string { return e.Err.Error() }
func (e *NotNowError) Unwrap() error { return e.Err }

// IsNotNow reports whether err is a [*NotNowError].
func IsNotNow(err error) bool { return err != nil && errors.As(err, new(*NotNowError)) }

// SuspectError is a failure that may be the sink's or the message's, such as HTTP's 404.
// It counts as an outage until the sink accepts a later message.
type SuspectError struct{ Err error }

func (e *SuspectError) Error() string { return e.Err.Error() }
func (e *SuspectError) Unwrap() error { return e.Err }

func isSuspect(err error) bool { return errors.As(err, new(*SuspectError)) }

// ErrStopped is the error of a job that has been closed.
var ErrStopped error = &NotNowError{errors.New("the node has been stopped")}

// firstPause comes before the first attempt after a fault.
const firstPause = 50 * time.Millisecond

// Backoff gives the pauses between attempts. They double, and chance spreads out the gateways that lost one server together.
type Backoff struct {
	Longest time.Duration
	last    time.Duration
}

// Next returns the next pause.
func (b *Backoff) Next() time.Duration {
	b.last = min(max(2*b.last, firstPause), b.Longest)
	return b.last - rand.N(b.last/4+1)
}

// Reset starts again from the shortest pause.
func (b *Backoff) Reset() { b.last = 0 }
