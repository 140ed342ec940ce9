package order

// parking holds the visits that await their turn in one lane, by ticket.
type parking map[*ticket]visitQueue

type visitQueue struct{ first, last *parkedVisit }

type parkedVisit struct {
	visit
	// since is the reading of the lane's stopwatch when it came.
	since stopwatchTime
	next  *parkedVisit
}

func (p parking) has(t *ticket) bool { return p[t].first != nil }

func (p parking) add(t *ticket, v *parkedVisit) {
	queue := p[t]
	if queue.first == nil {
		queue.first = v
	} else {
		queue.last.next = v
	}
	queue.last = v
	p[t] = queue
}

// remove returns the ticket's first visit, or nil.
func (p parking) remove(t *ticket) *parkedVisit {
	queue := p[t]
	switch {
	case queue.first == nil:
	case queue.first.next == nil:
		delete(p, t)
	default:
		p[t] = visitQueue{queue.first.next, queue.last}
	}
	return queue.first
}
