package chaintest

import (
	"slices"
	"strings"
)

// difference is how what a step caused differs from the lines after it.
type difference struct {
	step       *step
	missing    []*line
	unexpected []event
}

// path is the last hop of an event. Events of one path have an order, and those of different paths have none.
type path struct {
	at         address
	from, verb string
}

// compare gives each expected line the first event that fits it and keeps the order of its path.
func compare(s *step, events []event) difference {
	d := difference{step: s}
	taken := make([]bool, len(events))
	next := map[path]int{} // the first event of each path that a line may still take
	first := 0             // all before it are taken
	for _, want := range s.expected {
		i := first
		for i < len(events) && (i < next[events[i].path()] || !want.fits(events[i])) {
			i++
		}
		if i == len(events) {
			d.missing = append(d.missing, want)
			continue
		}
		taken[i], next[events[i].path()] = true, i+1
		for first < len(events) && taken[first] {
			first++
		}
	}
	for i, e := range events {
		if !taken[i] {
			d.unexpected = append(d.unexpected, e)
		}
	}
	return d
}

// fits reports whether an event has all that an out or a reject line says.
func (l *line) fits(e event) bool {
	if name := l.settings[keyNode]; l.verb != e.verb || name != "" && !e.at.isCalled(name) {
		return false
	}
	if l.verb == verbReject {
		return strings.EqualFold(l.settings[keyReason], e.reason)
	}
	if kind := l.settings[keyType]; kind != "" && kind != e.kind {
		return false
	}
	for key, value := range l.metadata {
		if e.metadata[key] != value {
			return false
		}
	}
	return sameRow(l.data.rows()[0], e.row)
}

// isOutOfOrder reports whether a missing line would have fitted in another place.
func (d difference) isOutOfOrder(want *line) bool {
	return slices.ContainsFunc(d.unexpected, want.fits)
}
