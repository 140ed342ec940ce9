package streamsql

import (
	"context"
	"slices"

	"github.com/weirsql/weir/sources/internal/source"
)

var (
	// The window keeps windowRows. It grows up to mostWindowRows while a node may need older ones again, or more may come among them.
	windowRows, mostWindowRows = 100_000, 500_000
	// mostGaps bounds the stretches of unused ids that are watched after their neighbours are forgotten.
	mostGaps = 10_000
)

// trim forgets the oldest sections of a window that is too large. It stops at one that holds an unread row.
func (p *poller) trim(ctx context.Context) error {
	var cause error
	for rows := p.window.rows(); rows > windowRows; rows = p.window.rows() {
		s := p.window.oldest()
		if s == nil || s.suspect || rows-s.entries.len() < windowRows {
			break
		}
		isFull := rows > mostWindowRows
		isNeeded, err := p.mayBeReplayed(s, isFull)
		if err != nil {
			return err
		}
		if isNeeded || !isFull && p.isInLastHour(s) {
			break
		}
		isRetired, hold, err := p.retire(ctx, s)
		if err != nil {
			return err
		}
		if isFull {
			cause = hold
		}
		if !isRetired {
			break
		}
	}
	if p.isStalled { // a cause that lasts for less than a poll is no fault
		p.host.Report(source.Trouble{Fault: cause})
	}
	p.isStalled = cause != nil
	return nil
}

// oldest returns the closed section whose last row was read longest ago, or nil.
func (w *window) oldest() (found *section) {
	for _, s := range w.sections {
		if s != w.open && !s.isGap() && (found == nil || s.entries.last() < found.entries.last()) {
			found = s
		}
	}
	return found
}

// mayBeReplayed reports whether a node could lose a row of the section. If the window is full, only a hole in a log can still cause that.
func (p *poller) mayBeReplayed(s *section, isFull bool) (bool, error) {
	if isFull {
		settled, _, err := p.position.Settled()
		if err == nil && (settled == nil || settled.Done < s.entries.last()) {
			err = p.position.Checkpoint()
		}
		return false, err
	}
	earliest, err := p.position.Earliest()
	return earliest == nil || earliest.Done < s.entries.last(), err
}

// retire replaces a section by its gaps, unless it holds an unread row, or hold says why one may yet come.
func (p *poller) retire(ctx context.Context, s *section) (isRetired bool, hold, err error) {
	if p.isComplete(s) {
		p.window.remove(s)
		return true, nil, nil
	}
	_, areIDs := p.layout.idOf(s.To)
	hold = p.whyRowsMayCome(ctx, s)
	if hold != nil && (!areIDs || !p.isUnique) { // a row with a unique id can only come into a gap
		return false, hold, nil
	}
	gaps := gapFinder{layout: p.layout, next: span{From: s.From, Past: s.Past}, isSound: areIDs}
	c, err := p.compare(ctx, s.span, s.entries, s.entries.len()+1, gaps.pass)
	if err != nil {
		return false, nil, err
	}
	if len(c.unread) > 0 {
		s.suspect = true
		return false, nil, nil
	}
	gaps.endAt(s.To)
	// Values that are far apart, as times are, have too many gaps to keep.
	keepsGaps := gaps.isSound && len(gaps.found) <= c.rows/8+64
	if hold != nil && !keepsGaps {
		return false, hold, nil
	}
	p.window.remove(s)
	if keepsGaps {
		p.window.addGaps(gaps.found)
	}
	return true, nil, nil
}

func (p *poller) whyRowsMayCome(ctx context.Context, s *section) error {
	ctx, cancel := context.WithTimeout(ctx, p.timeout)
	defer cancel()
	if p.isInLastHour(s) && p.isNearEndOfSummerTime(ctx, s) {
		return errRepeatedHour
	}
	if p.hasOpenTransaction(ctx, s) {
		return errOpenTransaction
	}
	return nil
}

func (w *window) addGaps(gaps []span) {
	for _, gap := range gaps {
		w.add(gap, nil)
	}
	all := slices.DeleteFunc(slices.Clone(w.sections), func(s *section) bool { return !s.isGap() })
	for _, s := range all[:max(len(all)-mostGaps, 0)] {
		w.remove(s)
	}
}

// gapFinder is shown a section's rows in order, and finds the ids that none of them has.
type gapFinder struct {
	layout *layout
	found  []span
	// next starts after the last row.
	next span
	// isSound is cleared by a cursor that is no whole number.
	isSound bool
}

func (g *gapFinder) pass(from *scanned) {
	if g.isSound {
		cursor := from.position()
		g.endAt(cursor)
		g.next = span{From: cursor, Past: true}
	}
}

func (g *gapFinder) endAt(cursor []value) {
	to, isID := g.layout.idOf(cursor)
	g.isSound = g.isSound && isID
	from, hasFrom := g.layout.idOf(g.next.From)
	if !hasFrom || to != from && (!g.next.Past || to != from+1) {
		g.next.To = cursor
		g.found = append(g.found, g.next)
	}
}
