package streamsql

import (
	"context"
	"slices"
	"sort"
)

// replay returns the next of the rows that have a number and are not taken, in that order. One that has left the table is passed over.
func (p *poller) replay(ctx context.Context) ([]row, error) {
	s, wanted := p.window.after(p.at.Done, min(p.pageRows, sectionRows))
	if s == nil {
		p.giveUpTo(p.at.Numbered)
		return nil, nil
	}
	p.giveUpTo(wanted.at(0).number - 1)
	rows, err := p.find(ctx, s, wanted)
	if err == nil && len(rows) == 0 {
		p.at.Done = wanted.last()
	}
	return rows, err
}

func (p *poller) giveUpTo(number int64) {
	if number > p.at.Done {
		p.host.Warnf("a node may have lost up to %d rows that are too old to be read again", number-p.at.Done)
		p.at.Done = number
	}
}

// after returns up to so many entries of one section, whose numbers are the next after one and follow each other.
func (w *window) after(number int64, most int) (found *section, next entries) {
	for _, s := range w.sections {
		if s.entries.last() <= number {
			continue
		}
		rest := s.entries[entrySize*sort.Search(s.entries.len(), func(i int) bool { return s.entries.at(i).number > number }):]
		if found == nil || rest.at(0).number < next.at(0).number {
			found, next = s, rest
		}
	}
	count := 0
	for count < min(most, next.len()) && next.at(count).number == next.at(0).number+int64(count) {
		count++
	}
	return found, next[:count*entrySize]
}

// find returns the rows of some of a section's entries. An entry gets the row with its content, or else one that was updated.
func (p *poller) find(ctx context.Context, s *section, wanted entries) ([]row, error) {
	first, last := wanted.at(0).number, wanted.last()
	identities := tallyOf(wanted, byIdentity)
	// Twins are told apart by their order, so all the entries of a wanted identity take part.
	unmatched := map[prints][]int64{}
	for e := range s.entries.all() {
		if identities[e.identity] > 0 {
			unmatched[e.prints] = append(unmatched[e.prints], e.number)
		}
	}
	in := s.span
	if s == p.window.open {
		in.To, in.Through = p.at.Values, true
	}
	var g page
	updated := map[uint64][]row{}
	keep := func(r row, number int64) {
		if first <= number && number <= last {
			r.number = number
			g.add(r)
		}
	}
	err := p.scan(ctx, scan{span: in, places: p.layout.all}, func(from *scanned) bool {
		found := from.prints()
		numbers := unmatched[found]
		switch {
		case len(numbers) > 0:
			unmatched[found] = numbers[1:]
			if first <= numbers[0] && numbers[0] <= last {
				keep(p.encode(from, found), numbers[0])
			}
		case identities[found.identity] > 0:
			updated[found.identity] = append(updated[found.identity], p.encode(from, found))
		}
		return true
	})
	for e := range s.entries.all() {
		if rows := updated[e.identity]; len(rows) > 0 && slices.Contains(unmatched[e.prints], e.number) {
			keep(rows[0], e.number)
			updated[e.identity] = rows[1:]
		}
	}
	slices.SortFunc(g.rows, func(a, b row) int { return int(a.number - b.number) })
	p.learnSize(&g)
	return g.rows, err
}
