package source

import (
	"fmt"
	"slices"

	"github.com/weirsql/weir/internal/bundle"
)

// courier takes a session's batches to the chains, in order.
type courier struct {
	*session
	// wired is the wiring that the lanes were made from.
	wired *wiring
	lanes []*lane
	// laneOf has the lane of each route.
	laneOf []*lane
}

// lane gathers the messages that can go to one place together.
type lane struct {
	route *route
	// plain is set if they need no processing on the way.
	plain bool
	// apart is set if that place passes no input on, so nothing downstream can tell their order from another lane's.
	apart bool
	// stuck is set once a message was given up on.
	stuck    bool
	messages []*bundle.Message
	// positions are those of the messages in their batch.
	positions []int
}

func newCourier(s *session) *courier { return &courier{session: s} }

// makeLanes gives routes that lead plainly to one place the same lane.
func (c *courier) makeLanes(w *wiring) {
	c.wired, c.lanes, c.laneOf = w, nil, nil
	for _, r := range w.routes {
		l := &lane{route: r, plain: r.plain() && len(w.interceptors) == 0}
		at := slices.IndexFunc(c.lanes, func(other *lane) bool {
			return l.plain && other.plain && other.route.to.ToString() == r.to.ToString() && other.route.pool() == r.pool()
		})
		if at < 0 {
			at, c.lanes = len(c.lanes), append(c.lanes, l)
		}
		c.laneOf = append(c.laneOf, c.lanes[at])
	}
}

// deliver returns how many of the entries, from the first, every router has taken. That is all of them, unless the runner is stopping.
func (c *courier) deliver(entries []entry) (taken int) {
	for len(entries) > 0 {
		// A reload may have taken away the node that a message waits for. The new routers then get it.
		n := c.deliverBy(c.wiring.Load(), entries)
		if taken, entries = taken+n, entries[n:]; c.wiring.Load() == c.wired {
			break
		}
	}
	return taken
}

func (c *courier) deliverBy(w *wiring, entries []entry) int {
	if w != c.wired {
		c.makeLanes(w)
	}
	for _, l := range c.lanes {
		l.drop(len(l.messages))
		l.stuck, l.apart = false, l.plain && len(c.lanes) > 1 && endsInput(l.route)
	}
	var open *lane // of the lanes that are not apart, the only one with messages
	for at := range entries {
		e, routed := &entries[at], false
		for i, r := range w.routes {
			if !c.wants(r, e) {
				continue
			}
			l := c.laneOf[i]
			if routed = true; !l.apart && l != open {
				if !c.empty(open) {
					return c.settle(at)
				}
				open = l
			}
			if e.rejected == nil {
				l.messages, l.positions = append(l.messages, &e.Message), append(l.positions, at)
			} else if !c.empty(l) || !c.reject(r, e) {
				return c.settle(at)
			}
		}
		c.count(e, routed)
	}
	return c.settle(len(entries))
}

func (c *courier) wants(r *route, e *entry) bool {
	switch {
	case r.IsDisable():
		return false
	case e.path != "":
		return e.path == r.path
	}
	return c.settings.matches == nil || c.settings.matches(r.path, e.Topic)
}

func (c *courier) count(e *entry, routed bool) {
	if !routed {
		c.status.unrouted.Add(1)
		c.host.Note("messages that no router wants", fmt.Errorf("its topic is %.100q", e.Topic))
	} else if e.rejected != nil {
		c.status.reject(e.rejected.Reason)
		c.host.Note("messages rejected as "+string(e.rejected.Reason), e.rejected.Err)
	}
}

// settle empties the lanes, and returns the position of the first message that is not taken, or else end.
func (c *courier) settle(end int) int {
	for _, l := range c.lanes {
		if !c.empty(l) {
			end = min(end, l.positions[0])
		}
	}
	return end
}

// empty sends a lane's messages, and reports whether all were taken.
func (c *courier) empty(l *lane) bool {
	if l == nil || len(l.messages) == 0 {
		return true
	}
	messages, counts := l.messages, []int(nil)
	if c.settings.arrays {
		messages, counts = intoArrays(messages)
	}
	taken := 0
	for taken < len(messages) && !l.stuck {
		n, ok := c.send(l, messages[taken:])
		taken, l.stuck = taken+n, !ok
	}
	if counts != nil {
		taken = counts[taken]
	}
	l.drop(taken)
	return len(l.messages) == 0
}

func (l *lane) drop(n int) {
	l.messages, l.positions = slices.Delete(l.messages, 0, n), slices.Delete(l.positions, 0, n)
}
