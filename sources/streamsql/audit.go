package streamsql

import (
	"context"
	"slices"
	"time"

	"github.com/weirsql/weir/sources/internal/source"
)

// A row comes below the mark if its transaction took long, if its writer had ids in stock, or if a clock went back.
// Counting a section's rows finds that cheaply. Comparing them with its entries finds it even if another row has left.

const (
	// restPerCountedRow keeps counting to about a hundredth of the database's time.
	restPerCountedRow = 20 * time.Microsecond
	// spansPerCount bounds a statement.
	spansPerCount = 128
	// restsPerComparison says how much rarer a comparison is than a count, if nothing calls for it.
	restsPerComparison = 10
	// longestUncompared is how long a section that no longer changes goes without one.
	longestUncompared = 10 * time.Minute
)

// shortestRest is the least time between two looks below the mark.
var shortestRest = time.Second

// audit is the schedule of those looks.
type audit struct {
	dueAt, comparisonDueAt time.Time
	// nextGap is the id of the first gap to count next time.
	nextGap int
}

// lookBack marks the sections that may hold unread rows.
func (p *poller) lookBack(ctx context.Context) error {
	var watched, gaps []*section
	rows := 0
	for _, s := range p.window.sections {
		switch {
		case s.isGap() && s.id >= p.audit.nextGap && len(gaps) <= spansPerCount:
			gaps = append(gaps, s)
		case !s.isGap() && !p.isComplete(s):
			watched, rows = append(watched, s), rows+s.expected
		}
	}
	p.audit.nextGap = 0
	if len(gaps) > spansPerCount {
		p.audit.nextGap, gaps = gaps[spansPerCount].id, gaps[:spansPerCount]
	}
	for chunk := range slices.Chunk(slices.Concat(watched, gaps), spansPerCount) {
		if err := p.recount(ctx, chunk); err != nil {
			return err
		}
	}
	now := time.Now()
	p.audit.dueAt = now.Add(max(shortestRest, time.Duration(rows)*restPerCountedRow))
	if s := mostOverdue(watched, now); s != nil && now.After(p.audit.comparisonDueAt) {
		s.suspect, p.audit.comparisonDueAt = true, now.Add(restsPerComparison*shortestRest)
	}
	return nil
}

// mostOverdue returns the section that has waited longest for a comparison. The waits double while one does not change.
func mostOverdue(sections []*section, now time.Time) (found *section) {
	for _, s := range sections {
		isDue := now.Sub(s.comparedAt) > min(s.comparedAt.Sub(s.changedAt), longestUncompared)
		if isDue && (found == nil || s.comparedAt.Before(found.comparedAt)) {
			found = s
		}
	}
	return found
}

// belowMark returns a section's span, less the rows at the mark, which each poll reads.
func (p *poller) belowMark(s *section) span {
	in := s.span
	if s == p.window.open {
		in.To = p.at.Values
	}
	return in
}

func (p *poller) expectedIn(s *section) int {
	if s == p.window.open {
		return s.expected - p.at.Tie
	}
	return s.expected
}

// isComplete reports whether no row can come into a section below the mark.
func (p *poller) isComplete(s *section) bool {
	in := p.belowMark(s)
	if in.To == nil || slices.Equal(in.From, in.To) {
		return true
	}
	from, hasFrom := p.layout.idOf(in.From)
	to, hasTo := p.layout.idOf(in.To)
	ids := to - from
	if in.Past {
		ids--
	}
	if s == p.window.open {
		ids++
	}
	return p.isUnique && hasFrom && hasTo && uint64(s.entries.len()) == ids
}

// recount halves the sections until it has those whose rows are not as many as expected.
func (p *poller) recount(ctx context.Context, sections []*section) error {
	var spans []span
	expected := 0
	for _, s := range sections {
		expected += p.expectedIn(s)
		in := p.belowMark(s)
		if last := len(spans) - 1; last >= 0 && !in.Past && slices.Equal(spans[last].To, in.From) {
			spans[last].To = in.To
		} else {
			spans = append(spans, in)
		}
	}
	count, err := p.count(ctx, spans...)
	if err != nil || count == expected {
		return err
	}
	if len(sections) == 1 {
		sections[0].suspect = true
		return nil
	}
	if err := p.recount(ctx, sections[:len(sections)/2]); err != nil {
		return err
	}
	return p.recount(ctx, sections[len(sections)/2:])
}

// comparison is what the table has in a span.
type comparison struct {
	rows int
	// unread counts, for each identity, the rows beyond its entries.
	unread tally[uint64]
	// lastTie is the greatest cursor, and isCut is set if there may be more rows than the limit.
	lastTie []value
	isCut   bool
}

// compare reads only the columns that identify a row. visit, which may be nil, sees each row.
func (p *poller) compare(ctx context.Context, in span, known entries, limit int, visit func(*scanned)) (comparison, error) {
	c, identities := comparison{unread: tally[uint64]{}}, tallyOf(known, byIdentity)
	err := p.scan(ctx, scan{in, p.layout.identity, limit}, func(from *scanned) bool {
		if identity := from.identify(); !identities.take(identity) {
			c.unread[identity]++
		}
		if visit != nil {
			visit(from)
		}
		c.rows++
		if c.rows == limit {
			c.lastTie, c.isCut = from.position(), true
		}
		return true
	})
	return c, err
}

// readLate returns rows of a section that have no entry. The section stays suspect if there may be more.
func (p *poller) readLate(ctx context.Context, s *section) ([]row, error) {
	in := p.belowMark(s)
	c, err := p.compare(ctx, in, s.entries, s.entries.len()+2*sectionRows, nil)
	if err == nil && c.isCut {
		var isSplit bool
		isSplit, err = p.split(ctx, s, c.lastTie)
		if isSplit || err != nil {
			return nil, err
		}
	}
	var g page
	wanted := min(p.pageRows, 2*source.MaxBatch)
	if err == nil && len(c.unread) > 0 {
		g, err = p.fetchUnread(ctx, s, c, wanted)
	}
	if err != nil {
		return nil, err
	}
	if c.isCut && s.entries.len()+len(g.rows) > longestTie+2*sectionRows {
		return nil, longTieAt(c.lastTie)
	}
	p.enter(s, g.rows)
	s.expected += c.rows - p.expectedIn(s)
	s.suspect, s.comparedAt = g.isFull(wanted) || c.isCut, time.Now()
	return g.rows, nil
}

func (p *poller) fetchUnread(ctx context.Context, s *section, c comparison, wanted int) (g page, err error) {
	if err := p.describeBy(ctx, *p.at.Scheme); err != nil { // the rows may have new columns
		return g, err
	}
	known := tallyOf(s.entries, byBoth)
	err = p.scan(ctx, scan{p.belowMark(s), p.layout.all, c.rows + sectionRows}, func(from *scanned) bool {
		if found := from.prints(); !known.take(found) && c.unread.take(found.identity) {
			g.add(p.encode(from, found))
		}
		return !g.isFull(wanted)
	})
	p.learnSize(&g)
	return g, err
}

// split parts a section that has grown large, before a cursor. It reports false if no row is below that.
func (p *poller) split(ctx context.Context, s *section, at []value) (bool, error) {
	below, above := span{From: s.From, Past: s.Past, To: at}, span{From: at, To: s.To}
	isBelow := map[uint64]bool{}
	_, err := p.compare(ctx, below, nil, 0, func(from *scanned) { isBelow[from.identify()] = true })
	if err != nil || len(isBelow) == 0 {
		return false, err
	}
	var lower, upper entries
	for e := range s.entries.all() {
		if isBelow[e.identity] {
			lower = lower.with(e)
		} else {
			upper = upper.with(e)
		}
	}
	p.window.remove(s)
	p.window.add(below, lower).suspect = true
	p.window.add(above, upper).suspect = true
	return true, nil
}
