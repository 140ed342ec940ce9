package source

import (
	"context"
	"errors"
	"math/rand/v2"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/rulego/rulego/api/types"

	"github.com/weirsql/weir/internal/rulehost/chain"
)

const (
	// firstWait comes before the first attempt after a fault.
	firstWait = 50 * time.Millisecond
	// grace is how long a stop lets the chain take what has been read.
	grace = 5 * time.Second
	// longestLoad is how long a chain may take to appear in its pool.
	longestLoad = time.Minute
)

// runner is the loop of one endpoint: connect, then read, deliver and commit.
type runner struct {
	host     *Host
	settings *settings
	wiring   atomic.Pointer[wiring]
	orphaned atomic.Bool
	status   status

	// running ends at a stop, and lasting after its grace.
	running, lasting context.Context
	halt, abandon    context.CancelFunc
	ended            chan struct{}
	unlist           func()

	mu sync.Mutex
	// interrupt ends the present connection, or the wait for one.
	interrupt context.CancelFunc
}

func start(host *Host, s *settings, w wiring, predecessors []<-chan struct{}) *runner {
	r := &runner{host: host, settings: s, ended: make(chan struct{}), interrupt: func() {}}
	r.wiring.Store(&w)
	r.status.set(connecting, errors.New("it has not connected yet"))
	r.lasting, r.abandon = context.WithCancel(context.Background())
	r.running, r.halt = context.WithCancel(r.lasting)
	first := r.newSession()
	r.subscribe()
	r.unlist = chain.AddSource(r)
	go r.run(first, predecessors)
	return r
}

func (r *runner) Owner() types.RuleEngine { return r.wiring.Load().owner() }

// rewire connects anew only if the paths have changed.
func (r *runner) rewire(w wiring) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if was := r.wiring.Swap(&w); !slices.Equal(was.paths(), w.paths()) {
		r.interrupt()
	}
	r.subscribe()
}

// stop returns once the source is closed, even if the chain never ends a message.
func (r *runner) stop() {
	r.mute()
	r.halt()
	select {
	case <-r.ended:
	case <-time.After(grace):
		r.host.Warnf("the chain did not take the last messages within %s of the stop", grace)
		r.abandon()
		select {
		case <-r.ended:
		case <-time.After(time.Second): // the session closes by itself
		}
	}
	r.abandon()
	r.unsubscribe()
	r.unlist()
	r.host.throttle.LogHeldBack()
}

func (r *runner) run(s *session, predecessors []<-chan struct{}) {
	defer close(r.ended)
	if !r.awaitTurn(predecessors) {
		return
	}
	waits := backoff{longest: r.settings.longestWait}
	for ; r.running.Err() == nil; s = r.newSession() {
		began := time.Now()
		switch err := s.run(); {
		case errors.Is(err, ErrFinished):
			r.status.set(finished, nil)
			<-s.ctx.Done()
		case s.ctx.Err() == nil:
			if s.progressed || time.Since(began) > waits.longest {
				waits.reset()
			}
			r.status.set(away, err)
			r.host.Note("faults, each followed by a new attempt to connect", err)
			if pause(s.ctx, waits.next()) {
				r.status.reconnects.Add(1)
			}
		}
	}
}

// awaitTurn keeps the endpoint of a chain that failed to load, which RuleGo never destroys, from reading.
func (r *runner) awaitTurn(predecessors []<-chan struct{}) bool {
	for _, settled := range predecessors {
		select {
		case <-settled:
		case <-r.running.Done():
			return false
		}
	}
	for began := time.Now(); r.running.Err() == nil; pause(r.running, glance) {
		if w := r.wiring.Load(); w.definition == nil || len(w.routes) == 0 || w.holder() != nil {
			return true
		}
		if time.Since(began) > longestLoad && !r.orphaned.Load() {
			r.host.Warnf("it reads nothing, because its chain failed to load or is in no pool")
			r.unsubscribe()
			r.unlist()
			break
		}
	}
	return false
}

// backoff doubles a wait. Chance spreads out the gateways that lost one server together.
type backoff struct{ longest, last time.Duration }

func (b *backoff) reset() { b.last = 0 }

func (b *backoff) next() time.Duration {
	b.last = min(max(2*b.last, firstWait), b.longest)
	return b.last - rand.N(b.last/4+1)
}

// pause reports whether the time passed before ctx was done.
func pause(ctx context.Context, wait time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(wait):
		return true
	}
}
