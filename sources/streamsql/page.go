package streamsql

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/weirsql/weir/engine"
	"github.com/weirsql/weir/internal/sqlclient"
	"github.com/weirsql/weir/sources/internal/source"
)

const (
	// firstPage is small, because the size of the rows is not yet known.
	firstPage = 16
	// A page is read whole, so that a slow chain holds no lock in the database. rowOverhead is what a row costs beside its JSON.
	pageBytes, rowOverhead = 4 << 20, 128
)

var errLongTie = errors.New("add a column to cursor that orders them, such as the primary key")

func longTieAt(cursor []value) error {
	return fmt.Errorf("over %d rows have the cursor %s; %w", longestTie, spell(cursor), errLongTie)
}

// row is one that has been read and not yet taken.
type row struct {
	entry
	data     []byte
	rejected *engine.Rejection
	cursor   []value
	// atMark is set if its cursor is the mark's, and tied also if it is that of the row before.
	atMark, tied bool
}

// page is rows that are read with one statement.
type page struct {
	rows  []row
	bytes int
}

func (g *page) add(r row) {
	g.rows = append(g.rows, r)
	g.bytes += len(r.data) + rowOverhead
}

func (g *page) isFull(wanted int) bool { return len(g.rows) >= wanted || g.bytes >= pageBytes }

// encode gives a row that has no JSON a message that says where it is.
func (p *poller) encode(from *scanned, known prints) row {
	data, err := sqlclient.RowJSON(from.columns, from.values, p.MarkFloats)
	r := row{entry: entry{prints: known}, data: data, cursor: from.position()}
	if err != nil {
		place := strings.Join(p.at.Scheme.Cursor, ", ") + " = " + spell(r.cursor)
		r.data, _ = json.Marshal(place) // text cannot fail
		r.rejected = source.Malformed(fmt.Errorf("the row with %s: %w", place, err))
	}
	return r
}

// learnSize makes the next page fit rows like these.
func (p *poller) learnSize(g *page) {
	if len(g.rows) > 0 {
		p.pageRows = max(pageBytes/(g.bytes/len(g.rows)), 1)
	}
}

// fetch returns the next rows from the mark on, and whether they are the last up to a cursor.
func (p *poller) fetch(ctx context.Context, upTo []value) (_ []row, last bool, _ error) {
	// The rows of a tie come in any order, so each page reads it from its start. Pages grow with it, to do that seldom.
	wanted := min(p.pageRows, max(source.MaxBatch, p.at.Tie))
	what := scan{span{From: p.at.Values, Past: p.at.Past, To: upTo, Through: true}, p.layout.all, p.at.Tie + wanted}
	wasRead := p.readAtMark()
	var g page
	var tooLong error
	var seen, known, tie int
	last = true
	err := p.scan(ctx, what, func(from *scanned) bool {
		seen++
		found := from.prints()
		if from.atStart && wasRead(found) {
			known++
			tie++
			return true
		}
		r := p.encode(from, found)
		r.atMark = from.atStart
		r.tied = r.atMark || len(g.rows) > 0 && slices.Equal(r.cursor, g.rows[len(g.rows)-1].cursor)
		tie++
		if !r.tied {
			tie = 1
		}
		if tie > longestTie {
			tooLong = longTieAt(r.cursor)
		} else {
			g.add(r)
		}
		last = tooLong == nil && !g.isFull(wanted)
		return last
	})
	if err == nil && len(g.rows) == 0 {
		err = tooLong
	}
	p.at.Tie = max(p.at.Tie, known) // a tie is longer than it seemed if its values are spelt in several ways
	p.learnSize(&g)
	return g.rows, last && seen < what.limit, err
}

// readAtMark returns a function that tells, once for each, the rows at the mark that were read.
func (p *poller) readAtMark() func(prints) bool {
	if p.isUnique { // so a row that differs from what was read has only been updated
		identities := tallyOf(p.window.open.entries, byIdentity)
		return func(found prints) bool { return identities.take(found.identity) }
	}
	return tallyOf(p.window.open.entries, byBoth).take
}

// advance numbers rows from fetch, and moves the mark past them.
func (p *poller) advance(rows []row) {
	// Only the database knows that two values differ, and it has said so of the first row past the mark.
	first := slices.IndexFunc(rows, func(r row) bool { return !r.atMark })
	if first >= 0 && p.window.open.entries.len() >= sectionRows {
		p.enter(p.window.open, rows[:first])
		p.window.closeAt(rows[first].cursor)
		p.enter(p.window.open, rows[first:])
	} else {
		p.enter(p.window.open, rows)
	}
	for i := range rows {
		p.at.pass(p.at.Scheme.Cursor, &rows[i])
	}
}

// enter gives rows the next numbers, and their entries to a section.
func (p *poller) enter(s *section, rows []row) {
	more := make(entries, 0, len(rows)*entrySize)
	for i := range rows {
		p.at.Numbered++
		rows[i].number = p.at.Numbered
		more = more.with(rows[i].entry)
	}
	p.window.enter(s, more)
}
