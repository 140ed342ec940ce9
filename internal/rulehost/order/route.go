package order

// frequency is how often one message can come to a node.
type frequency uint8

const (
	never frequency = iota
	once
	often
)

func (f frequency) plus(g frequency) frequency { return min(f+g, often) }

// route says how often a message can come to each lane. A lane waits for the
// arrival of one that comes once, and for the end of one that can come often.
type route map[*lane]frequency

// vertex is a node in a survey.
type vertex struct {
	place  place
	node   Node // nil for any other kind of node
	habits habits

	next             map[string][]*vertex // by relation
	callees, sources []*vertex
	// route is that of a message that starts here. It is nil until one does.
	route route
}

func (s *survey) routeFrom(start place) route {
	v := s.vertices[start]
	if v == nil {
		return nil
	}
	if v.route == nil {
		v.route = route{}
		for _, end := range s.ordered {
			if f := frequenciesAt(end)[v]; f != never { // or a chain of many nodes would hold their square
				v.route[s.lanes[end.node]] = f
			}
		}
	}
	return v.route
}

// frequenciesAt works upstream from end. Frequencies only grow, so it ends even in a loop.
func frequenciesAt(end *vertex) map[*vertex]frequency {
	from := map[*vertex]frequency{}
	for work := []*vertex{end}; len(work) > 0; work = work[1:] {
		v := work[0]
		f := v.onward(from)
		if v == end {
			f = f.plus(once)
		}
		if f > from[v] {
			from[v], work = f, append(work, v.sources...)
		}
	}
	return from
}

// onward adds up the frequencies of what a message at v goes on to.
func (v *vertex) onward(from map[*vertex]frequency) (total frequency) {
	sum := func(targets []*vertex) (f frequency) {
		for _, target := range targets {
			f = f.plus(from[target])
		}
		return f
	}
	for _, targets := range v.next {
		if v.habits.takesManyRelations {
			total = total.plus(sum(targets))
		} else {
			total = max(total, sum(targets))
		}
	}
	called := sum(v.callees)
	if v.habits.repeatsAnswers {
		total = total.plus(total)
	}
	if v.habits.repeatsCalls {
		called = called.plus(called)
	}
	return total.plus(called)
}
