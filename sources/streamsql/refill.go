package streamsql

import (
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
	last, err := p.findEnd(ctx, greatest, p.at.Values)
	if err != nil {
		return err
	}
	wasBehind := p.last.behind
	p.last = last
	hasShrunk := p.at.Tie > 0 && (last.cursor == nil || last.behind)
	p.at.Shrank = p.at.Shrank || hasShrunk
	_, isID := p.layout.idOf(last.cursor)
	if isID && (p.at.Shrank || p.at.First == nil || time.Since(p.firstAt) > restsPerComparison*shortestRest) {
		p.firstAt = time.Now()
		isRefilled, err := p.followFirst(ctx)
		if err != nil {
			return err
		}
		if isRefilled {
			p.host.Warnf("the table has been filled anew, up to %s, so it is read from its start", spell(last.cursor))
			p.last = end{cursor: last.cursor}
			if err := p.describeBy(ctx, p.configured); err != nil {
				return err
			}
			return p.forget(mark{})
		}
	}
	p.at.Shrank = hasShrunk
	if hasShrunk && last.behind && !wasBehind {
		p.host.Warnf("the table now ends at %s, before the position, %s; if it was filled anew, remove the position", spell(last.cursor), spell(p.at.Values))
	}
	return nil
}

// followFirst notes the table's first row. It reports whether the table has shrunk, and neither starts nor ends with a row that it had.
// A table that has only lost its newest rows, or is being loaded with the same ones again, still does.
func (p *poller) followFirst(ctx context.Context) (isRefilled bool, _ error) {
	var was firstRow
	if p.at.First != nil {
		was = *p.at.First
	}
	first, err := p.findEnd(ctx, least, was.Cursor)
	if err != nil || first.cursor == nil {
		return false, err
	}
	atFirst, err := p.printsAt(ctx, first.cursor)
	if err != nil || len(atFirst) != 1 { // ids that rows share tell nothing
		p.at.First = &firstRow{}
		return false, err
	}
	p.at.First = &firstRow{first.cursor, atFirst[0].content}
	if !p.at.Shrank || !first.behind && (!first.tied || was.Content == atFirst[0].content) {
		return false, nil
	}
	atLast, err := p.printsAt(ctx, p.last.cursor)
	return len(atLast) == 1 && !p.window.has(atLast[0]), err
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
