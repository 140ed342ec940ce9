package source

import (
	"context"
	"errors"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/rulego/rulego/api/types"

	"github.com/weirsql/weir/internal/rulehost"
	"github.com/weirsql/weir/internal/rulehost/chain"
	"github.com/weirsql/weir/internal/stream"
)

const (
	// grace is how long a stop lets the chain take what has been read.
	grace = 5 * time.Second
	// longestLoad is how long a chain may take to appear in its pool.
	longestLoad = time.Minute
)

// runners has those that have not been stopped.
var runners sync.Map

// runner is the loop of one endpoint: connect, then read, deliver and commit.
type runner struct {
	host     *Host
	settings *settings
	// wiring is the host's.
	wiring   *atomic.Pointer[wiring]
	orphaned atomic.Bool
	// endsSession is set once the host has asked that the stop end the source's session.
	endsSession atomic.Bool
	status      status
	lag         *lagReporter

	// running ends at a stop, and lasting after its grace.
	running, lasting context.Context
	halt, abandon    context.CancelFunc
	ended            chan struct{}
	unlist           func()
	stopping         sync.Once
	// holder is the rule engine that runs the endpoint's definition, once that has loaded.
	holder atomic.Pointer[types.RuleEngine]

	mu sync.Mutex
	// interrupt ends the present connection, or the wait for one.
	interrupt context.CancelFunc
}

// adoptOrStart goes on with the runner that a reload has left behind, if it is the same endpoint's.
func adoptOrStart(host *Host, s *settings, w wiring) *runner {
	orphan, predecessors := rulehost.Adopt(w.holder(), keyOf(host, s))
	r, adopted := orphan.(*runner)
	if !adopted {
		return start(host, s, w, predecessors)
	}
	r.rewire(w)
	r.SetOrphaned(false)
	r.host.isReplaced.Store(false)
	return r
}

func keyOf(host *Host, s *settings) string { return host.id + " " + s.meaning }

func (r *runner) key() string { return keyOf(r.host, r.settings) }

func (r *runner) SetOrphaned(orphaned bool) {
	r.orphaned.Store(orphaned)
	if orphaned {
		r.host.isReplaced.Store(true)
	}
}

func (r *runner) release() {
	if holder, holds := r.settings.source.(Holder); holds {
		holder.Release(r.host.isReplaced.Load())
	}
}

func start(host *Host, s *settings, w wiring, predecessors []<-chan struct{}) *runner {
	r := &runner{host: host, settings: s, wiring: &host.wiring, ended: make(chan struct{}), interrupt: func() {}}
	r.wiring.Store(&w)
	r.lag = newLagReporter(host, s)
	host.lag.Store(r.lag)
	r.status.set(connecting, errors.New("it has not connected yet"))
	r.lasting, r.abandon = context.WithCancel(context.Background())
	r.running, r.halt = context.WithCancel(r.lasting)
	first := r.newSession()
	r.subscribe()
	runners.Store(r, nil)
	unlist := chain.AddSource(r, w.chainID())
	r.unlist = func() {
		unlist()
		runners.Delete(r)
	}
	go r.run(first, predecessors)
	return r
}

func (r *runner) Owner() types.RuleEngine { return r.wiring.Load().owner(r.holder.Load()) }

// rewire connects anew only if the paths have changed.
func (r *runner) rewire(w wiring) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if was := r.wiring.Swap(&w); !slices.Equal(was.paths(), w.paths()) {
		r.interrupt()
	}
	chain.MoveSource(r, w.chainID())
	r.subscribe()
}

// Stop returns once the source is closed, even if the chain never ends a message.
func (r *runner) Stop() {
	r.haltSiblings()
	r.mute()
	select {
	case <-r.ended:
	case <-r.beginStop().Done():
	}
	select {
	case <-r.ended:
	default:
		r.host.Warnf("the chain did not take the last messages within %s of the stop", grace)
		select {
		case <-r.ended:
		case <-time.After(time.Second): // the session closes by itself
		}
	}
	r.abandon()
	r.release()
	r.lag.stop()
	r.unsubscribe()
	r.unlist()
	r.host.log.WriteHeldBack()
}

// beginStop ends the reading, and returns the context that ends after the grace.
func (r *runner) beginStop() context.Context {
	r.host.isStopping.Store(true)
	r.halt()
	r.stopping.Do(func() { time.AfterFunc(grace, r.abandon) })
	return r.lasting
}

// haltSiblings lets the sources of a rule engine that is stopping use their grace together. RuleGo stops them one after the other.
func (r *runner) haltSiblings() {
	holder := r.holder.Load()
	if holder == nil || !rulehost.IsStopping(*holder) {
		return
	}
	for key := range runners.Range {
		other := key.(*runner)
		if held := other.holder.Load(); held != nil && *held == *holder && other.subscription() == nil {
			other.beginStop()
		}
	}
}

func (r *runner) run(s *session, predecessors []<-chan struct{}) {
	defer close(r.ended)
	if !r.awaitTurn(predecessors) {
		return
	}
	if holder := r.wiring.Load().holder(); holder != nil {
		r.holder.Store(&holder)
	}
	introduceOthers()
	defer r.endSession()
	waits := stream.Backoff{Longest: r.settings.longestWait}
	for ; r.running.Err() == nil; s = r.newSession() {
		began := time.Now()
		r.lag.setAway(true)
		switch err := s.run(); {
		case errors.Is(err, ErrFinished):
			r.lag.finished()
			r.status.set(finished, nil)
			<-s.ctx.Done()
		case s.ctx.Err() == nil:
			if s.progressed || time.Since(began) > waits.Longest {
				waits.Reset()
			}
			r.lag.setAway(true)
			r.status.set(away, err)
			r.host.Note("faults, each followed by a new attempt to connect", err)
			if pause(s.ctx, waits.Next()) {
				r.status.reconnects.Add(1)
			}
		}
	}
}

// EndSessionAtStop makes the runner a [chain.Source].
func (r *runner) EndSessionAtStop() { r.endsSession.Store(true) }

func (r *runner) endSession() {
	ender, hasSession := r.settings.source.(SessionEnder)
	if !hasSession || !r.endsSession.Load() {
		return
	}
	ctx, cancel := context.WithTimeout(r.lasting, grace/2)
	defer cancel()
	if err := ender.EndSession(ctx); err != nil {
		r.host.Warnf("its server may keep its session until it next connects: %v", err)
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
	for began := time.Now(); r.running.Err() == nil; pause(r.running, rulehost.PollInterval) {
		if r.wiring.Load().isLoaded() {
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

// pause reports whether the time passed before ctx was done.
func pause(ctx context.Context, wait time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(wait):
		return true
	}
}
