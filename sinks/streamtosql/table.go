package streamtosql

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/weirsql/weir/internal/rawjson"
	"github.com/weirsql/weir/internal/sink"
	"github.com/weirsql/weir/internal/sqlclient"
)

// mostColumns bounds what rows can make of a table that is created for them.
const mostColumns = 500

// table fits rows to the columns that the database has.
type table struct {
	client *sqlclient.Client
	// name is in quotes. key is the user's, and chosen are the fields to write, or none for all.
	name, unquoted string
	key, chosen    []string
	creates        bool
	// opField is empty unless rows say there what they do.
	opField string
	// columns is nil until the table has been seen.
	columns []sqlclient.Column
	// inspected is the last mode that inspect has asked the database about, and primary the primary key if that needs it.
	inspected mode
	primary   []string
}

// record is a row as it is written. That of a delete has only the columns of its key.
type record struct {
	row     *sink.Row
	table   *table
	mode    mode
	columns []*sqlclient.Column
	values  []any
	// key is empty if the table has none.
	key string
}

// find prefers the column whose name has the same letter case, and returns nil if there is none in any.
func (t *table) find(name string) *sqlclient.Column {
	at := slices.IndexFunc(t.columns, func(c sqlclient.Column) bool { return c.Name == name })
	if at < 0 {
		at = slices.IndexFunc(t.columns, func(c sqlclient.Column) bool { return strings.EqualFold(c.Name, name) })
	}
	if at < 0 {
		return nil
	}
	return &t.columns[at]
}

func (t *table) writes(field string) bool {
	return len(t.chosen) == 0 || hasName(t.chosen, field)
}

func hasName(names []string, name string) bool {
	return slices.ContainsFunc(names, func(other string) bool { return strings.EqualFold(name, other) })
}

// fieldOf is [sink.Row.Field] for a name in any letter case.
func fieldOf(row *sink.Row, name string) []byte {
	for other, value := range rawjson.Members(row.JSON) {
		if strings.EqualFold(name, other) && value[0] != 'n' {
			return value
		}
	}
	return nil
}

// read returns the records of a batch's rows, and refuses those that the table has no place for.
func (t *table) read(ctx context.Context, db *sql.DB, batch tableRows) (records []record, _ error) {
	for row := range batch.accepted {
		m := t.modeOf(row)
		row.Refusal = cmp.Or(t.readOp(row), m.checkKey(row))
	}
	records, lacksColumn := t.recordsOf(batch, false)
	if !lacksColumn {
		return records, nil
	}
	if err := t.describe(ctx, db, batch); err != nil {
		return nil, err
	}
	for row := range batch.accepted {
		if err := t.checkHasKey(t.modeOf(row).key); err != nil {
			return nil, err
		}
	}
	records, _ = t.recordsOf(batch, true)
	return records, nil
}

func (t *table) checkHasKey(key []string) error {
	for _, name := range key {
		if t.find(name) == nil {
			return fmt.Errorf("the table has no column %q, which is in key", name)
		}
	}
	return nil
}

// recordsOf gives up at a field that has no column, unless the columns are known to be current.
func (t *table) recordsOf(batch tableRows, isCurrent bool) (records []record, lacksColumn bool) {
	var before []*sqlclient.Column
	for row := range batch.accepted {
		r, err := t.recordOf(row, before)
		switch {
		case err == nil:
			records, before = append(records, r), r.columns
		case isCurrent:
			row.Refusal = err
		default: // the table may have been altered, in its types too
			return nil, true
		}
	}
	return records, false
}

// recordOf takes the columns of the row before, which are most often this one's too.
func (t *table) recordOf(row *sink.Row, before []*sqlclient.Column) (record, error) {
	r := record{row: row, table: t, mode: t.modeOf(row), columns: make([]*sqlclient.Column, 0, len(before)), values: make([]any, 0, len(before))}
	if err := t.checkHasKey(r.mode.key); err != nil {
		return r, err
	}
	for name, value := range rawjson.Members(row.JSON) {
		if (!t.writes(name) || row.IsDelete) && !r.mode.isKey(name) {
			continue
		}
		var column *sqlclient.Column
		if at := len(r.columns); at < len(before) && before[at].Name == name {
			column = before[at]
		} else {
			column = t.find(name)
		}
		switch {
		case column == nil && (value[0] == 'n' || t.isOpField(name) || !t.creates && isWindowColumn(name, row)):
			continue
		case column == nil:
			return r, fmt.Errorf("the table has no column %.80q; add it, set createTable, or list the others in columns", name)
		case slices.Contains(r.columns, column):
			return r, fmt.Errorf("the row has two values for the column %q", column.Name)
		}
		bound, err := bind(value, column)
		if err == nil && (row.IsDelete || r.mode.isUpdate && r.mode.isKey(name)) {
			err = checkComparable(value, column)
		}
		if err != nil {
			return r, fmt.Errorf("the column %q: %w", column.Name, err)
		}
		r.columns, r.values = append(r.columns, column), append(r.values, bound)
	}
	if len(r.columns) == 0 && (!row.IsDelete || t.columns == nil) {
		return r, errors.New("the row has no value for any of the table's columns")
	}
	for _, name := range r.mode.key {
		r.key += string(fieldOf(row, name)) + "\x00"
	}
	return r, nil
}

// isWindowColumn reports whether a field is one of the two that an aggregator adds to each result.
func isWindowColumn(name string, row *sink.Row) bool {
	return name == "window_id" || name == "timestamp" && row.Field("window_id") != nil
}

// describe learns the table's columns, after it has made the table and those that the rows need, if it is to.
func (t *table) describe(ctx context.Context, db *sql.DB, batch tableRows) (err error) {
	t.inspected = mode{}
	t.columns, err = t.client.Describe(ctx, db, t.name+" t")
	if !t.creates || sqlclient.IsLocked(err) {
		return err
	}
	added := t.newColumns(batch)
	if len(added) == 0 {
		return nil
	}
	var statements []string
	isMissing := err != nil
	if isMissing {
		statements = []string{"CREATE TABLE IF NOT EXISTS " + t.name + " (" + strings.Join(append(added, t.primaryKey(batch)...), ", ") + ")"}
	} else {
		for _, column := range added {
			statements = append(statements, "ALTER TABLE "+t.name+" ADD COLUMN "+column)
		}
	}
	for _, statement := range statements {
		if _, err := db.ExecContext(ctx, statement); err != nil {
			return err
		}
	}
	t.columns, err = t.client.Describe(ctx, db, t.name+" t")
	if err == nil && isMissing && len(t.newColumns(batch)) > 0 {
		return errors.New("the table could not be read for a moment")
	}
	return err
}

// primaryKey goes by the first of the rows.
func (t *table) primaryKey(batch tableRows) []string {
	key := t.key
	if len(key) == 0 {
		key = t.modeOf(batch[slices.IndexFunc(batch, func(row *sink.Row) bool { return row.Refusal == nil })]).key
	}
	var names []string
	for _, name := range key {
		names = append(names, t.client.Quote(name))
	}
	if len(names) == 0 {
		return nil
	}
	return []string{"PRIMARY KEY (" + strings.Join(names, ", ") + ")"}
}

// newColumns returns the definitions of those that the rows have values for, and the table lacks.
func (t *table) newColumns(batch tableRows) (definitions []string) {
	seen := map[string]bool{}
	for row := range batch.accepted {
		for name, value := range rawjson.Members(row.JSON) {
			folded := strings.ToLower(name)
			if seen[folded] || value[0] == 'n' || !t.writes(name) || t.isOpField(name) || t.find(name) != nil || !canName(name) || len(t.columns)+len(definitions) >= mostColumns {
				continue
			}
			seen[folded] = true
			definitions = append(definitions, t.client.Quote(name)+" "+typeFor(value, t.client.Driver, hasName(t.modeOf(row).key, name)))
		}
	}
	return definitions
}
