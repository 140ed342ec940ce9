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

// row is one that has been read and not yet taken.
type row struct {
	data        []byte
	rejected    *engine.Rejection
	cursor      []value
	fingerprint uint64
	// tied is set if its cursor is that of the row before, or for the first that of the mark.
	tied bool
}

// fetch returns the next rows past the mark, and whether they are the last up to a cursor.
func (p *poller) fetch(ctx context.Context, upTo []value) (page []row, last bool, _ error) {
	ctx, cancel := context.WithTimeout(ctx, p.timeout)
	defer cancel()
	l, taken, tie := p.layout, p.at.takenCounts(), p.at.tieLength()
	// The rows of a tie come in any order, so each page reads it from its start. Pages grow with it, to do that seldom.
	wanted := min(p.pageRows, max(source.MaxBatch, tie))
	rows, err := l.queryPage(ctx, p.db, p.at, upTo, tie+wanted)
	if err != nil {
		return nil, false, err
	}
	defer rows.Close()
	scanned, atMark, bytes := make([]any, len(l.columns)+len(l.cursor)), false, 0
	into := append(targets(scanned), &atMark)
	for len(page) < wanted && bytes < pageBytes {
		if last = !rows.Next(); last {
			break
		}
		if err := rows.Scan(into...); err != nil {
			return nil, false, err
		}
		r := row{fingerprint: fingerprint(l.names, scanned, l.key)}
		if atMark && taken[r.fingerprint] > 0 {
			taken[r.fingerprint]--
			continue
		}
		r.cursor = l.readCursor(scanned[len(l.columns):])
		if r.tied = atMark || len(page) > 0 && slices.Equal(r.cursor, page[len(page)-1].cursor); !r.tied {
			tie = 0
		}
		if tie++; tie > longestTie && len(page) == 0 {
			return nil, false, fmt.Errorf("over %d rows have the cursor %s; %w", longestTie, spell(r.cursor), errLongTie)
		} else if tie > longestTie {
			break
		}
		p.encode(&r, scanned)
		page, bytes = append(page, r), bytes+len(r.data)+rowOverhead
	}
	if len(page) > 0 {
		p.pageRows = max(pageBytes/(bytes/len(page)), 1)
	}
	return page, last, rows.Err()
}

// encode gives a row that has no JSON a message that says where it is.
func (p *poller) encode(r *row, scanned []any) {
	var err error
	if r.data, err = sqlclient.RowJSON(p.layout.columns, scanned); err != nil {
		place := strings.Join(p.Cursor, ", ") + " = " + spell(r.cursor)
		r.data, _ = json.Marshal(place) // text cannot fail
		r.rejected = source.Malformed(fmt.Errorf("the row with %s: %w", place, err))
	}
}
