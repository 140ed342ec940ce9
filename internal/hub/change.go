package hub

import "slices"

// change is a host's start, stop or replacement of several endpoints, which it can only carry out one by one.
type change struct {
	// staying are the ids of the chains that run afterwards.
	staying []string
	// opened are the hubs that have been opened since it began.
	opened []*Hub
	isStop bool
}

var changes []*change

// BeginChange is for a host that is about to start or replace endpoints. Until end is called, a hub that is opened takes no
// message, so that none goes to just the first of its endpoints. An endpoint of a staying chain that stops has its place kept.
func BeginChange(staying []string) (end func()) { return begin(&change{staying: staying}) }

// BeginStop is for a host that is about to stop all its endpoints. Until end is called, [Hub.Deliver]
// adds no message, so that no sender hears of success for one that only the last of them has had.
func BeginStop() (end func()) { return begin(&change{isStop: true}) }

func begin(c *change) (end func()) {
	mu.Lock()
	defer mu.Unlock()
	changes = append(changes, c)
	return func() {
		mu.Lock()
		defer mu.Unlock()
		changes = slices.DeleteFunc(changes, func(other *change) bool { return other == c })
		for r := range reservations {
			if r.queue != nil && slices.Contains(c.staying, r.name.Chain) {
				cancelReservation(r)
			}
		}
		wakeSenders()
	}
}

// IsStaying reports whether a change under way may give a successor to an endpoint of the chain that stops.
func IsStaying(chain string) bool {
	mu.Lock()
	defer mu.Unlock()
	return slices.ContainsFunc(changes, func(c *change) bool { return slices.Contains(c.staying, chain) })
}

// holds reports whether a change keeps an item from entering the hub's queues.
func (h *Hub) holds(it *item) bool {
	return slices.ContainsFunc(changes, func(c *change) bool { return c.isStop && it.settled != nil || slices.Contains(c.opened, h) })
}
