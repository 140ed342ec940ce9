package streamtosql

import (
	"context"
	"fmt"
	"regexp"
	"strings"

	"github.com/weirsql/weir/internal/sink"
	"github.com/weirsql/weir/internal/sqlclient"
)

// mostTables bounds those whose columns are remembered.
const mostTables = 1000

// read returns the records of a batch, table by table.
func (w *writer) read(ctx context.Context, batch *sink.Batch) (all []record, _ error) {
	var names []string
	byName := map[string]tableRows{}
	for row := range batch.Accepted {
		name, err := w.nameOf(row)
		if err != nil {
			row.Refusal = err
			continue
		}
		if byName[name] == nil {
			names = append(names, name)
		}
		byName[name] = append(byName[name], row)
	}
	w.open()
	for _, name := range names {
		records, err := w.readTable(ctx, name, byName[name])
		if err != nil && (len(w.name.Fields) == 0 || !w.lacks(ctx, name)) {
			return nil, err
		}
		if err != nil {
			for row := range byName[name].accepted {
				row.Refusal = fmt.Errorf("the table %s: %w", name, err)
			}
		}
		if all == nil {
			all = records
		} else {
			all = append(all, records...)
		}
	}
	return all, nil
}

// lacks reports whether the database answers, and has no table of this name. That is the fault of the rows that name it.
func (w *writer) lacks(ctx context.Context, name string) bool {
	quoted, _ := w.client.Table(name) // nameOf has checked it
	_, err := w.client.Describe(ctx, w.db, quoted+" t")
	return err != nil && !sqlclient.IsLocked(err) && w.db.PingContext(ctx) == nil
}

func (w *writer) readTable(ctx context.Context, name string, batch tableRows) ([]record, error) {
	t := w.tables[name]
	if t == nil {
		if len(w.tables) >= mostTables {
			clear(w.tables)
		}
		t = new(table)
		*t, w.tables[name] = w.model, t
		t.unquoted = name
		t.name, _ = w.client.Table(name) // nameOf has checked it
	}
	records, err := t.read(ctx, w.db, batch)
	if err == nil {
		err = t.inspect(ctx, w.db, records)
	}
	if err != nil {
		return nil, err
	}
	return records, nil
}

var namePart = regexp.MustCompile(`^\w{0,63}$`)

// nameOf lets a row's text be only a part of a name, so that it chooses no other schema.
func (w *writer) nameOf(row *sink.Row) (string, error) {
	if len(w.name.Fields) == 0 {
		return w.name.Literals[0], nil
	}
	name, err := w.name.Expand(row, func(_ int, text string) string {
		if !namePart.MatchString(text) {
			return "\x00" // which no table's name has
		}
		return text
	})
	if err != nil {
		return "", err
	}
	if _, err := w.client.Table(name); err != nil || strings.EqualFold(name[strings.LastIndexByte(name, '.')+1:], receiptsTable) {
		return "", fmt.Errorf("a row's text in table must be up to 63 letters, digits and underscores, and cannot name %s", receiptsTable)
	}
	return name, nil
}

// tableRows are those of a batch that go to one table.
type tableRows []*sink.Row

// accepted yields those that have not been refused so far.
func (r tableRows) accepted(yield func(*sink.Row) bool) {
	for _, row := range r {
		if row.Refusal == nil && !yield(row) {
			return
		}
	}
}
