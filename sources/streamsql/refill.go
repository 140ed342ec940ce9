package streamsql

import (
	"cmp"
	"context"
	"time"
)

// firstRow is the one with the least id. A table whose ids have started again has another.
type firstRow struct {
	Cursor  []value `json:"cursor"`
	Content uint64  `json:"content,string"`
}

// findLast notes where the table ends, and starts again from its beginning if it has been emptied and filled anew.
func (p *poller) findLast(ctx context.Context) error {
	wasBehind := p.last.behind
	if err := p.noteLast(ctx); err != nil {
		return err
	}
	_, isID := p.layout.idOf(p.last.cursor)
	if isID && (p.at.Shrank || p.at.First == nil || time.Since(p.firstAt) > restsPerComparison*shortestRest) {
		p.firstAt = time.Now()
		if err := p.followFirst(ctx); err != nil {
			return err
		}
	}
	if p.last.behind && !wasBehind && p.at.Tie > 0 {
		p.host.Warnf("the table now ends at %s, before the position, %s; if it was filled anew, remove the position", spell(p.last.cursor), spell(p.at.Values))
	}
	return nil
}

func (p *poller) noteLast(ctx context.Context) (err error) {
	p.last, err = p.findEnd(ctx, greatest, p.at.Values)
	if err == nil && p.endsBelowMark() {
		p.at.Shrank = true
	}
	return err
}

func (p *poller) endsBelowMark() bool { return p.at.Tie > 0 && (p.last.cursor == nil || p.last.behind) }

// followFirst notes the table's first row. The table is a new one if it has shrunk, and neither starts nor ends with a row that it had.
// One that has only lost its newest rows, or is being loaded with the same ones again, still does.
//
// A row that is deleted between two of its statements leaves the question to the next poll.
func (p *poller) followFirst(ctx context.Context) error {
	was := cmp.Or(p.at.First, new(firstRow))
	first, err := p.findEnd(ctx, least, was.Cursor)
	if err != nil || first.cursor == nil {
		return err
	}
	atFirst, err := p.printsAt(ctx, first.cursor)
	if err != nil || len(atFirst) == 0 {
		return err
	}
	now := new(firstRow)
	if len(atFirst) == 1 { // ids that rows share tell nothing
		now = &firstRow{first.cursor, atFirst[0].content}
	}
	if now.Cursor != nil && (first.behind || first.tied && was.Content != now.Content) {
		atLast, err := p.readLast(ctx)
		if err != nil || len(atLast) == 0 {
			return err
		}
		if p.at.Shrank && len(atLast) == 1 && !p.window.has(atLast[0]) {
			return p.startAgain(ctx, now)
		}
	}
	p.at.First, p.at.Shrank = now, p.endsBelowMark()
	return nil
}

// readLast looks again, since the table may have been filled anew after the poll began.
func (p *poller) readLast(ctx context.Context) ([]prints, error) {
	if err := p.noteLast(ctx); err != nil || p.last.cursor == nil {
		return nil, err
	}
	return p.printsAt(ctx, p.last.cursor)
}

func (p *poller) startAgain(ctx context.Context, first *firstRow) error {
	if err := p.describeBy(ctx, p.configured); err != nil {
		return err
	}
	if err := p.forget(mark{}); err != nil {
		return err
	}
	p.host.Warnf("the table has been filled anew, up to %s, so it is read from its start", spell(p.last.cursor))
	p.last, p.at.First = end{cursor: p.last.cursor}, first
	return nil
}

// printsAt returns those of the first two rows with a cursor.
func (p *poller) printsAt(ctx context.Context, cursor []value) (found []prints, err error) {
	err = p.scan(ctx, scan{span{From: cursor, To: cursor, Through: true}, p.layout.all, 2}, func(from *scanned) bool {
		found = append(found, from.prints())
		return true
	})
	return found, err
}

func (w *window) has(row prints) bool {
	for _, s := range w.sections {
		for e := range s.entries.all() {
			if e.prints == row {
				return true
			}
		}
	}
	return false
}
