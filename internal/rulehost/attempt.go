package rulehost

import (
	"slices"
	"sync"
	"sync/atomic"

	"github.com/weirsql/weir/internal/stream"
)

// attempt is one sending of one message through a chain, with all its branches.
type attempt struct {
	// resends is set if its sender will send the message again after a failure that passes.
	resends bool
	// senderKeeps is set if it does so after any failure, so that no backlog may take the message.
	senderKeeps bool
	// waiter is the job whose delivery it is, if it is one's.
	waiter *stream.Job
	// done hears of its end: nil if every branch has ended or is in a backlog. It may be nil.
	done func(error)
	// holds counts the nodes that apply back-pressure to it.
	holds atomic.Int32

	mu    sync.Mutex
	err   error
	ended bool
	// open are the hops that have a deadline and no answer. expired is set once one has missed its deadline.
	open    []*hop
	expired bool
	visits  []visits
	// carried are the answers to settle at the end.
	carried []carried
}

// visits counts how often the message has come to a node by one way.
type visits struct {
	origin stream.Origin
	count  int
}

type carried struct {
	job     *stream.Job
	outcome stream.Outcome
}

// visit returns how often the message has been at the end of this origin's way before.
func (a *attempt) visit(origin stream.Origin) int {
	a.mu.Lock()
	defer a.mu.Unlock()
	for i := range a.visits {
		if a.visits[i].origin == origin {
			a.visits[i].count++
			return a.visits[i].count - 1
		}
	}
	a.visits = append(a.visits, visits{origin, 1})
	return 0
}

// fail makes the attempt end with an error, unless it already has one.
func (a *attempt) fail(err error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.err == nil {
		a.err = err
	}
}

// carry has an answer settled when the attempt ends, or now if it has.
func (a *attempt) carry(job *stream.Job, outcome *stream.Outcome) {
	a.mu.Lock()
	ended := a.ended
	if !ended {
		a.carried = append(a.carried, carried{job, *outcome})
	}
	a.mu.Unlock()
	if ended {
		job.Settle([]stream.Outcome{*outcome}, nil)
	}
}

func (a *attempt) carries(job *stream.Job) bool {
	a.mu.Lock()
	defer a.mu.Unlock()
	return slices.ContainsFunc(a.carried, func(c carried) bool { return c.job == job })
}

func (a *attempt) watch(h *hop) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.open = append(a.open, h)
	h.startTimer()
}

// unwatch reports whether the hop was still open.
func (a *attempt) unwatch(h *hop) bool {
	a.mu.Lock()
	defer a.mu.Unlock()
	at := slices.Index(a.open, h)
	if at < 0 {
		return false
	}
	a.open = slices.Delete(a.open, at, at+1)
	h.timer.Stop()
	return true
}

// endIfAbandoned ends an attempt that RuleGo will not complete, since a node has not answered, once no other hop is open.
func (a *attempt) endIfAbandoned(expired bool) {
	a.mu.Lock()
	a.expired = a.expired || expired
	abandoned := a.expired && len(a.open) == 0
	a.mu.Unlock()
	if abandoned {
		a.end()
	}
}

// end follows the end of the last branch. Only the first call counts.
func (a *attempt) end() {
	a.mu.Lock()
	open := slices.Clone(a.open)
	a.mu.Unlock()
	for _, h := range open {
		// RuleGo tells of a panic only the node before, and then ends as if all were well.
		if cause := h.parent.panicked.Load(); a.unwatch(h) && cause != nil {
			h.fail(*cause)
		}
	}
	a.mu.Lock()
	wasEnded, err, carried := a.ended, a.err, a.carried
	a.ended, a.carried = true, nil
	a.mu.Unlock()
	if wasEnded {
		return
	}
	for i := range carried {
		// Only a stop keeps an answer from its end. Any other error is that of a branch which did not carry it.
		var unsafe error
		if err == stream.ErrStopped { //nolint:errorlint // the backlogs' own error, not a node's that wraps it
			unsafe = err
		}
		carried[i].job.Settle([]stream.Outcome{carried[i].outcome}, unsafe)
	}
	if a.done != nil {
		a.done(err)
	}
}
