package trial

import (
	"net/http"
	"time"

	"github.com/weirsql/weir/host/internal/reply"
)

// The limits of a trial. They suit a gateway with one core and 128 MB, and docs/api.md states them.
const (
	// MostBodyBytes bounds a request.
	MostBodyBytes = 1 << 20
	mostSQLBytes  = 16 << 10
	// mostRows bounds the rows or steps, and apart from them the rows of all tables.
	mostRows = 10_000
	// mostInputBytes bounds the rows as JSON, which is longer than their CSV.
	mostInputBytes = 4 << 20

	mostStateBytes = 8 << 20
	// mostTextBytes bounds a row inside the query, the arguments of a call, and the text that is computed for one row.
	mostTextBytes = 1 << 20
	// These bound the results and the rejected rows together.
	mostOutputs     = 20_000
	mostOutputBytes = 4 << 20
	// mostGrowth bounds what the heap grows by, for whatever the other limits do not count.
	mostGrowth = 24 << 20

	// longestRun includes the rests. A trial waits as long again for its turn.
	longestRun = 5 * time.Second
	// A trial rests after each workSlice, for restPerWork times as long as it has worked.
	workSlice   = 2 * time.Millisecond
	restPerWork = 2
	// mostWaiting is how many trials can wait while one runs.
	mostWaiting = 4
)

// tooLarge returns the refusal of a request that is past a limit as it stands.
func tooLarge(format string, args ...any) error {
	return reply.Refuse(http.StatusRequestEntityTooLarge, format, args...)
}

// stopped returns the refusal of a trial that has met a limit as it ran.
func stopped(format string, args ...any) error {
	return reply.Refuse(http.StatusUnprocessableEntity, "the trial was stopped: "+format, args...)
}
