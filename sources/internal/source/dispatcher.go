package source

import (
	"crypto/rand"
	"fmt"
	"slices"

	"github.com/weirsql/weir/internal/rulehost"
	"github.com/weirsql/weir/internal/stream"
)

// dispatcher takes a session's batches to the chains, in order.
type dispatcher struct {
	*session
	// wired is the wiring that the lanes were made from.
	wired *wiring
	lanes []*lane
	// laneOf has the lane of each route.
	laneOf []*lane

	// run is that of the messages from now on, and numbered the position of the last message that the source gave none.
	run      stream.Run
	numbered stream.Position
	// refused is set while the chain refuses a message for now.
	refused bool
	pauses  stream.Backoff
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
	messages []stream.Message
	// entries are the indexes of the messages in their batch.
	entries []int
}

func newDispatcher(s *session) *dispatcher {
	return &dispatcher{
		session: s, run: stream.NewRun(), numbered: stream.Position{Origin: stream.OriginOf(rand.Text())},
		pauses: stream.Backoff{Longest: longestRetry},
	}
}

// makeLanes gives routes that lead plainly to one place the same lane.
func (d *dispatcher) makeLanes(w *wiring) {
	d.wired, d.lanes, d.laneOf = w, nil, nil
	for _, r := range w.routes {
		l := &lane{route: r, plain: r.plain() && len(w.interceptors) == 0}
		at := slices.IndexFunc(d.lanes, func(other *lane) bool {
			return l.plain && other.plain && other.route.to.ToString() == r.to.ToString() && other.route.pool() == r.pool()
		})
		if at < 0 {
			at = len(d.lanes)
			d.lanes = append(d.lanes, l)
		}
		d.laneOf = append(d.laneOf, d.lanes[at])
	}
}

// deliver returns how many of the entries, from the first, every router has taken. That is all of them, unless the runner is stopping.
func (d *dispatcher) deliver(entries []entry) (taken int) {
	d.place(entries)
	for {
		// A reload may have taken away the node that a message waits for. The new routers then get it.
		taken += d.deliverBy(d.wiring.Load(), entries[taken:])
		if taken == len(entries) || d.wiring.Load() == d.wired {
			return taken
		}
		d.run = stream.NewRun()
		for i := range entries {
			entries[i].Position.Run = d.run
		}
	}
}

// place completes the entries' positions and types.
func (d *dispatcher) place(entries []entry) {
	for i := range entries {
		e := &entries[i]
		if d.settings.messageType != "" {
			e.Type = d.settings.messageType
		}
		if !e.Position.Known() {
			d.numbered.Offset.Minor++
			e.Position = d.numbered
		}
		if e.Position.Run == 0 {
			e.Position.Run = d.run
		}
		if e.Position.Partition == 0 {
			e.Position.Partition = d.lag.whole.ID
		}
	}
}

func (d *dispatcher) deliverBy(w *wiring, entries []entry) int {
	if w != d.wired {
		d.makeLanes(w)
	}
	for _, l := range d.lanes {
		l.drop(len(l.messages))
		l.stuck, l.apart = false, l.plain && len(d.lanes) > 1 && endsInput(l.route)
	}
	var open *lane // of the lanes that are not apart, the only one with messages
	for at := range entries {
		e, routed := &entries[at], false
		for i, r := range w.routes {
			if !d.wants(r, e) {
				continue
			}
			routed = true
			l := d.laneOf[i]
			if !l.apart && l != open {
				if !d.empty(open, entries) {
					return d.emptyAll(entries, at)
				}
				open = l
			}
			if e.rejected == nil {
				l.messages = append(l.messages, r.deliveryOf(e))
				l.entries = append(l.entries, at)
			} else if !d.empty(l, entries) || !d.reject(r, e) {
				return d.emptyAll(entries, at)
			}
		}
		d.count(e, routed)
	}
	return d.emptyAll(entries, len(entries))
}

// endsInput reports whether a plain route leads to a node that passes no input on.
func endsInput(r *route) bool {
	inlet, err := rulehost.FindInlet(r.pool(), r.to.ToString())
	return err == nil && inlet.EndsInput()
}

func (d *dispatcher) wants(r *route, e *entry) bool {
	return !e.skipped && d.settings.sends(r, e.Topic, e.path)
}

// sends reports whether a message with this Topic and Path takes the route.
func (s *settings) sends(r *route, topic, path string) bool {
	switch {
	case r.IsDisable():
		return false
	case path != "":
		return path == r.path
	}
	return s.matches == nil || s.matches(r.path, topic)
}

func (d *dispatcher) count(e *entry, routed bool) {
	switch {
	case e.skipped:
		d.status.repeats.Add(1)
	case !routed:
		d.status.unrouted.Add(1)
		d.host.Note("messages that no router wants", fmt.Errorf("its topic is %.100q", e.Topic))
	case e.rejected != nil:
		d.status.reject(e.rejected.Reason)
		d.host.Note("messages rejected as "+string(e.rejected.Reason), e.rejected.Err)
	}
}

// emptyAll empties the lanes, and returns the index of the first entry that is not taken, or else end.
func (d *dispatcher) emptyAll(entries []entry, end int) int {
	for _, l := range d.lanes {
		if !d.empty(l, entries) {
			end = min(end, l.entries[0])
		}
	}
	return end
}

// empty sends a lane's messages, and reports whether all were taken.
func (d *dispatcher) empty(l *lane, entries []entry) bool {
	if l == nil || len(l.messages) == 0 {
		return true
	}
	messages := l.messages
	var counts []int
	if d.settings.arrays {
		messages, counts = intoArrays(messages, func(i int) bool { return entries[l.entries[i]].mayRepeat })
	}
	taken := 0
	for taken < len(messages) && !l.stuck {
		n, ok := d.send(l, messages[taken:])
		taken += n
		l.stuck = !ok
	}
	if counts != nil {
		taken = counts[taken]
	}
	l.drop(taken)
	return len(l.messages) == 0
}

func (l *lane) drop(n int) {
	l.messages = slices.Delete(l.messages, 0, n)
	l.entries = slices.Delete(l.entries, 0, n)
}
