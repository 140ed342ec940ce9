package sqlnode

import (
	"slices"
	"sync"
	"time"
)

const (
	// deliveryTimeout is how long a branch may take before the next message goes anyway.
	deliveryTimeout = 30 * time.Second

	// In a hurry, a branch gets firstWait. If it misses that, the next gets secondWait,
	// to tell one slow message from a dead sink, and those after it nothing. What
	// is still running then gets lastWait. Any branch that ends starts this afresh.
	firstWait  = 4 * time.Second
	secondWait = time.Second
	lastWait   = 500 * time.Millisecond
	// mostOverdue stops a sink that loses every other message from costing firstWait for each.
	mostOverdue = 5
)

// branch is the way of one delivery through the chain.
type branch struct {
	relation string
	rows     int
	ended    bool
}

// branches decides how long an emitter waits for the branches that it starts.
type branches struct {
	host *host

	mu      sync.Mutex
	changed *sync.Cond
	hurries int       // the stops and flushes under way
	misses  int       // the waits in vain, in a hurry, since a branch last ended
	overdue []*branch // passed over in a hurry, and still running
	ends    uint64
}

func newBranches(host *host) *branches {
	s := &branches{host: host}
	s.changed = sync.NewCond(&s.mu)
	return s
}

func (s *branches) update(change func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	change()
	s.changed.Broadcast()
}

// hurry shortens the waits until relax, so that a branch which never ends cannot hang a stop.
func (s *branches) hurry() { s.update(func() { s.hurries++ }) }

func (s *branches) relax() {
	s.update(func() {
		if s.hurries--; s.hurries == 0 {
			s.misses = 0
		}
	})
}

func (s *branches) end(b *branch) {
	s.update(func() {
		b.ended, s.misses, s.ends = true, 0, s.ends+1
		if at := slices.Index(s.overdue, b); at >= 0 {
			s.overdue = slices.Delete(s.overdue, at, at+1)
		}
	})
}

// await returns when the next message may follow b.
func (s *branches) await(b *branch) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for !b.ended {
		hurried, ends, limit := s.hurries > 0, s.ends, s.patience()
		if s.waitFor(limit, func() bool { return b.ended || hurried != (s.hurries > 0) || hurried && s.ends != ends }) {
			continue
		}
		if limit > 0 {
			s.host.warnf("the %s branch has not ended for a message of %d rows; sending the next without waiting for it", b.relation, b.rows)
		}
		if hurried {
			s.misses, s.overdue = s.misses+1, append(s.overdue, b)
		}
		return
	}
}

func (s *branches) patience() time.Duration {
	switch {
	case s.hurries == 0:
		return deliveryTimeout
	case s.misses > 1 || len(s.overdue) >= mostOverdue:
		return 0
	case s.misses == 1:
		return secondWait
	}
	return firstWait
}

// awaitOverdue waits for the branches that were passed over for as long as they keep ending, and abandons the rest.
func (s *branches) awaitOverdue() {
	s.mu.Lock()
	defer s.mu.Unlock()
	// Input may go on during a flush, and its branches must not prolong the wait.
	running := slices.Clone(s.overdue)
	someEnded := func() bool {
		before := len(running)
		running = slices.DeleteFunc(running, func(b *branch) bool { return b.ended })
		return len(running) < before
	}
	for len(running) > 0 {
		limit := lastWait
		for _, unspent := range []time.Duration{firstWait, secondWait}[min(s.misses, 2):] {
			limit += unspent
		}
		if !s.waitFor(limit, someEnded) {
			s.abandon(running)
			return
		}
	}
}

// abandon counts each branch once, however many flushes waited for it.
func (s *branches) abandon(running []*branch) {
	given := make(map[*branch]bool, len(running))
	for _, b := range running {
		given[b] = true
	}
	var rows, messages int
	s.overdue = slices.DeleteFunc(s.overdue, func(b *branch) bool {
		if given[b] {
			rows, messages = rows+b.rows, messages+1
		}
		return given[b]
	})
	if messages > 0 {
		s.host.warnf("abandoned %d rows in %d messages whose branches have not ended; they may never be delivered", rows, messages)
	}
}

// waitFor reports whether met came true within limit. It needs mu, which it releases meanwhile.
func (s *branches) waitFor(limit time.Duration, met func() bool) bool {
	expired := limit == 0
	if !expired {
		defer time.AfterFunc(limit, func() { s.update(func() { expired = true }) }).Stop()
	}
	for !met() {
		if expired {
			return false
		}
		s.changed.Wait()
	}
	return true
}
