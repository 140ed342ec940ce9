package status

import (
	"sync"
	"time"

	"github.com/weirsql/weir/ekuiper/internal/translate"
)

// attemptLife is how long the outcome of an attempt to connect stands.
const attemptLife = 5 * time.Second

// attempt is one to reach the server of a sink that has written nothing yet. Weir's sinks connect with their first row.
type attempt struct {
	at  time.Time
	err error
}

// TryIdleSinks finds out whether the sinks that had written nothing at the last Update could. The next Update shows that.
func (f *Figures) TryIdleSinks(try func(translate.Action) error, now time.Time) {
	var attempts sync.WaitGroup
	defer attempts.Wait()
	f.mu.Lock()
	defer f.mu.Unlock()
	for i, s := range f.layout.steps {
		if r := &f.rows[i]; r.isIdle && now.Sub(r.attempt.at) >= attemptLife {
			attempts.Go(func() {
				err := try(s.action)
				f.mu.Lock()
				defer f.mu.Unlock()
				r.attempt = attempt{now, err}
			})
		}
	}
}

// show gives an idle sink's reading the outcome, if there is one.
func (a attempt) show(r *reading) {
	switch {
	case !r.isIdle || a.at.IsZero():
	case a.err != nil:
		r.connection, r.cause = disconnected, a.err.Error()
	default:
		r.connection = connected
	}
}
