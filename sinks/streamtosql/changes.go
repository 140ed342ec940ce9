package streamtosql

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"slices"

	"github.com/weirsql/weir/internal/sink"
	"github.com/weirsql/weir/internal/sqlclient"
	"github.com/weirsql/weir/internal/stream"
)

// Follows implements [sink.Follower].
func (w *writer) Follows(live *stream.LiveTable) (bool, error) {
	t := &w.model
	if err := sink.CheckPlaceIsSteady(live, w.name); err != nil && !live.OnlyGrows {
		return false, err
	}
	if len(t.key) > 0 || live.OnlyGrows {
		return true, nil
	}
	if !live.HasKey {
		return false, errors.New("it has no key, so a delete does not say which row it means; " +
			"select the columns that tell its rows apart, name them in key, or set followChanges to never to store each change")
	}
	for _, column := range live.Key {
		if !t.writes(column) {
			return false, fmt.Errorf("its key has %q, which is not among columns", column)
		}
	}
	return true, nil
}

// mode is how the rows of one message find their place in the table.
type mode struct {
	// key is empty if rows are only added, or isOnlyRow is set. isLiveKey is set if it is the query's, and not the user's.
	key       []string
	isLiveKey bool
	isOnlyRow bool
	isChange  bool
	// isUpdate changes the rows that have the key, and adds none.
	isUpdate bool
	// resetsAbsent gives the columns for which an upsert has no field their defaults.
	resetsAbsent bool
}

// The values of the field that opField names.
const opInsert, opUpdate, opUpsert, opDelete = "insert", "update", "upsert", "delete"

func (t *table) isOpField(name string) bool { return t.opField != "" && name == t.opField }

// opOf returns "" for a row that is not asked what it does.
func (t *table) opOf(row *sink.Row) string {
	if t.opField == "" || row.Message.IsFollowed {
		return ""
	}
	if value := row.Field(t.opField); value != nil {
		return cmp.Or(sink.Text(value), `""`)
	}
	return opInsert
}

// readOp marks a delete, and refuses a row whose operation is unknown.
func (t *table) readOp(row *sink.Row) error {
	switch op := t.opOf(row); op {
	case opDelete:
		row.IsDelete = true
	case "", opInsert, opUpdate, opUpsert:
	default:
		return fmt.Errorf("%s is %.40s, and must be insert, update, upsert or delete", t.opField, op)
	}
	return nil
}

func (t *table) modeOf(row *sink.Row) mode {
	m := row.Message
	switch op := t.opOf(row); {
	case op == opInsert:
		return mode{}
	case !m.IsFollowed:
		return mode{key: t.key, isUpdate: op == opUpdate}
	}
	live := m.ChangesOf
	resets := live == nil || !live.HasFixedColumns
	if len(t.key) > 0 {
		return mode{key: t.key, isChange: true, resetsAbsent: resets}
	}
	return mode{key: live.Key, isLiveKey: true, isOnlyRow: live.HasKey && len(live.Key) == 0, isChange: true, resetsAbsent: resets}
}

func (m *mode) equal(other *mode) bool {
	return slices.Equal(m.key, other.key) && m.isOnlyRow == other.isOnlyRow && m.isChange == other.isChange &&
		m.isUpdate == other.isUpdate && m.resetsAbsent == other.resetsAbsent
}

// isKey reports whether a field is in the key. To a query, a field in another letter case is another field.
func (m *mode) isKey(field string) bool {
	if m.isLiveKey {
		return slices.Contains(m.key, field)
	}
	return hasName(m.key, field)
}

// checkKey refuses a row whose key cannot find it in a table.
func (m *mode) checkKey(row *sink.Row) error {
	for _, name := range m.key {
		value := fieldOf(row, name)
		if m.isLiveKey {
			value = row.Field(name)
		}
		switch {
		case value == nil && m.isLiveKey:
			return fmt.Errorf("the row has no value for %q, which is in the live table's key; give it one with coalesce", name)
		case value == nil:
			return fmt.Errorf("the row has no value for %q, which is in key", name)
		case m.isChange && (value[0] == '{' || value[0] == '['): // equal ones can have their members in another order
			return fmt.Errorf("the row has an array or an object for %q, which is in the table's key", name)
		}
	}
	return nil
}

// lastChanges returns the records without the changes that a later one of the same key makes void.
// A key that changes often would otherwise cost a statement each time.
func lastChanges(records []record) []record {
	if !slices.ContainsFunc(records, func(r record) bool { return r.mode.isChange }) {
		return records
	}
	var kept []record
	seen := map[string]bool{}
	for i, r := range slices.Backward(records) {
		if i+1 < len(records) && (r.table != records[i+1].table || !r.mode.equal(&records[i+1].mode)) {
			clear(seen)
		}
		if seen[r.key] {
			continue
		}
		seen[r.key] = r.mode.isChange && (r.key != "" || r.mode.isOnlyRow)
		kept = append(kept, r)
	}
	slices.Reverse(kept)
	return kept
}

// inspect asks the database what the upserts among the records need to know, unless it has been asked since describe.
func (t *table) inspect(ctx context.Context, db *sql.DB, records []record) (err error) {
	for i := range records {
		m := &records[i].mode
		if !m.isChange || len(m.key) == 0 || records[i].row.IsDelete || m.equal(&t.inspected) {
			continue
		}
		if err := t.checkUnique(ctx, db, m.key); err != nil {
			return err
		}
		if m.resetsAbsent {
			t.primary, err = t.client.PrimaryKey(ctx, db, t.unquoted)
		}
		if err != nil {
			return err
		}
		t.inspected = *m
	}
	return nil
}

// checkUnique is for MySQL, which would add a row for each upsert. The others refuse the statement.
func (t *table) checkUnique(ctx context.Context, db *sql.DB, key []string) error {
	if t.client.Driver != sqlclient.MySQL {
		return nil
	}
	indexes, err := sqlclient.UniqueIndexesInMySQL(ctx, db, t.unquoted)
	if err != nil {
		return err
	}
	for _, columns := range indexes {
		if len(columns) == len(key) && !slices.ContainsFunc(key, func(name string) bool { return !hasName(columns, name) }) {
			return nil
		}
	}
	return fmt.Errorf("an upsert by the key %q: the table has no primary key or unique index on just those columns", key)
}

// absent returns the columns that an upsert of these must reset. The table's primary key may be a serial number of the user's, and stays.
func (t *table) absent(present []*sqlclient.Column) (columns []*sqlclient.Column) {
	for i := range t.columns {
		if c := &t.columns[i]; t.writes(c.Name) && !slices.Contains(present, c) && !slices.Contains(t.primary, c.Name) {
			columns = append(columns, c)
		}
	}
	return columns
}
