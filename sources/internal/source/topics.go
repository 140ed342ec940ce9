package source

import (
	"strings"

	"github.com/weirsql/weir/internal/bus"
	"github.com/weirsql/weir/internal/topic"
)

// Subscribed is a Source that reads the host's own topics. Nobody would send their messages
// again, so its subscription lasts from Start to the stop, whatever becomes of its connections.
type Subscribed interface {
	Source
	Subscription() *bus.Subscriber
}

// subscription returns nil for any other source.
func (r *runner) subscription() *bus.Subscriber {
	if s, ok := r.settings.source.(Subscribed); ok {
		return s.Subscription()
	}
	return nil
}

// subscribe follows the routers.
func (r *runner) subscribe() {
	s, w := r.subscription(), r.wiring.Load()
	if s == nil {
		return
	}
	routes := make([]bus.Route, len(w.routes))
	for i, each := range w.routes {
		routes[i].Filter = topic.Filter(each.path)
		if each.toChain {
			routes[i].To.Chain, routes[i].To.Node, _ = strings.Cut(each.to.ToString(), ":")
		}
	}
	s.Listen(r.busName(w), routes)
}

func (r *runner) busName(w *wiring) bus.Name {
	name := bus.Name{Chain: r.host.chainID, Endpoint: r.host.id}
	for _, each := range w.routes {
		name.Pool = bus.Inner(each.pool())
	}
	return name
}

// awaitTables lets the rows that were kept for the chain's tables go before this source's.
func (r *runner) awaitTables() {
	if bus.IsFilling() {
		bus.AwaitFilled(r.busName(r.wiring.Load()))
	}
}

// mute lets the chain take what is queued, unless it refuses.
func (r *runner) mute() {
	if s := r.subscription(); s != nil {
		s.Mute(r.status.flows)
	}
}

func (r *runner) unsubscribe() {
	if s := r.subscription(); s != nil {
		if lost := s.Leave(); lost > 0 {
			r.host.Warnf("%d queued rows are lost, because its chain did not take them; call weir.Drain before Stop", lost)
		}
	}
}
