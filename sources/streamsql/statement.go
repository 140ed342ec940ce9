package streamsql

import (
	"cmp"
	"context"
	"database/sql"
	"fmt"
	"math"
	"strings"

	"github.com/weirsql/weir/internal/sqlclient"
)

// querier is a database, or a transaction in one.
type querier interface {
	QueryContext(ctx context.Context, query string, args ...any) (*sql.Rows, error)
}

// span is the rows from one cursor up to another. No values are no bound.
type span struct {
	From []value `json:"from,omitempty"`
	To   []value `json:"to,omitempty"`
	// Past leaves out the rows at From, and Through takes in those at To.
	Past    bool `json:"past,omitempty"`
	Through bool `json:"through,omitempty"`
}

// statement is built from left to right, since that is the order of its arguments.
type statement struct {
	*layout
	args []any
	err  error
}

const never = "1 = 0"

// compare sets the cursor's first columns against values.
func (s *statement) compare(operator string, values []value) string {
	if len(values) == 0 {
		return never
	}
	var columns, operands []string
	for i, v := range values {
		columns, operands = append(columns, s.cursor[i].SQL), append(operands, s.operand(s.cursor[i], v))
	}
	return "(" + strings.Join(columns, ", ") + ") " + operator + " (" + strings.Join(operands, ", ") + ")"
}

func (s *statement) operand(c cursorColumn, v value) string {
	if text, isLiteral := c.literal(v); isLiteral {
		return text
	}
	argument, err := v.argument()
	if err != nil {
		s.err = fmt.Errorf("the position cannot be read: %w", err)
	}
	s.args = append(s.args, argument)
	return c.parameter(len(s.args))
}

// bound is a further condition, unless there are no values.
func (s *statement) bound(operator string, values []value) (text string) {
	if len(values) > 1 { // MariaDB uses no index to compare several columns
		text = s.bound(operator[:1]+"=", values[:1])
	}
	if len(values) > 0 {
		text += " AND " + s.compare(operator, values)
	}
	return text
}

func (s *statement) within(in span) string {
	above, below := ">=", "<"
	if in.Past {
		above = ">"
	}
	if in.Through {
		below = "<="
	}
	text := s.cursorIs("IS NOT NULL", " AND ") + s.bound(above, in.From)
	return text + s.bound(below, in.To)
}

// tied leaves it to the database, in which 1.0 may equal 1.00 and 'a' equal 'A'.
func (s *statement) tied(values []value) string {
	if len(values) < len(s.cursor) {
		return never
	}
	return s.compare("=", values)
}

// limit takes 0 for none. For MySQL it is a parameter, since a statement with none gets its floats rounded.
func (s *statement) limit(rows int) string {
	if s.driver == sqlclient.MySQL {
		s.args = append(s.args, cmp.Or(int64(rows), math.MaxInt64))
		return " LIMIT ?"
	}
	if rows == 0 {
		return ""
	}
	return fmt.Sprint(" LIMIT ", rows)
}

// run gives each row of the result to visit, in the targets, until that returns false.
func (s *statement) run(ctx context.Context, db querier, text string, targets []any, visit func() bool) error {
	if s.err != nil {
		return s.err
	}
	rows, err := db.QueryContext(ctx, text, s.args...)
	if err != nil {
		return err
	}
	defer rows.Close()
	for rows.Next() {
		if err := rows.Scan(targets...); err != nil {
			return err
		}
		if !visit() {
			break
		}
	}
	return rows.Err()
}

func always() bool { return true }

// scan says which rows to read, in the order of the cursor.
type scan struct {
	span
	// places are those of the columns to select.
	places []int
	// limit is the most rows, or 0 for all.
	limit int
}

// scanned is the row at which a scan is.
type scanned struct {
	*layout
	// values has nil for a column that is not selected.
	values, cursorValues []any
	// atStart is set if its cursor is the span's From.
	atStart bool
}

func (r *scanned) identify() uint64  { return fingerprint(r.names, r.values, r.identity) }
func (r *scanned) prints() prints    { return prints{r.identify(), fingerprint(r.names, r.values, r.key)} }
func (r *scanned) position() []value { return r.readCursor(r.cursorValues) }

func (l *layout) scan(ctx context.Context, db querier, what scan, visit func(*scanned) bool) error {
	s := &statement{layout: l}
	r := &scanned{layout: l, values: make([]any, len(l.columns)), cursorValues: make([]any, len(l.cursor))}
	text, into := "SELECT ", []any(nil)
	for _, at := range what.places {
		text += l.columns[at].Selected + ", "
		into = append(into, &r.values[at])
	}
	text += l.eachCursor(cursorColumn.exact, ", ") + ", " + s.tied(what.From)
	text += " FROM " + l.from + " WHERE " + s.within(what.span) + " ORDER BY " + l.cursorIs("ASC", ", ")
	text += s.limit(what.limit)
	into = append(append(into, targets(r.cursorValues)...), &r.atStart)
	return s.run(ctx, db, text, into, func() bool { return visit(r) })
}

// count returns how many rows the spans have together.
func (l *layout) count(ctx context.Context, db querier, spans ...span) (count int, _ error) {
	s, conditions := &statement{layout: l}, make([]string, len(spans))
	for i, in := range spans {
		conditions[i] = "(" + s.within(in) + ")"
	}
	err := s.run(ctx, db, "SELECT count(*) FROM "+l.from+" WHERE "+strings.Join(conditions, " OR "), []any{&count}, always)
	return count, err
}

// end is the least or the greatest cursor in the table, which is none if that is empty, and how it stands to another.
type end struct {
	cursor       []value
	tied, behind bool
}

const least, greatest = "ASC", "DESC"

func (l *layout) findEnd(ctx context.Context, db querier, which string, other []value) (e end, _ error) {
	s, values := &statement{layout: l}, make([]any, len(l.cursor))
	text := "SELECT " + l.eachCursor(cursorColumn.exact, ", ") + ", " + s.tied(other)
	text += ", " + s.compare("<", other) + " FROM " + l.from + " WHERE " + s.within(span{}) + " ORDER BY " + l.cursorIs(which, ", ") + " LIMIT 1"
	err := s.run(ctx, db, text, append(targets(values), &e.tied, &e.behind), func() bool {
		e.cursor = l.readCursor(values)
		return true
	})
	return e, err
}

func (l *layout) hasNullCursor(ctx context.Context, db *sql.DB) (found bool, _ error) {
	err := db.QueryRowContext(ctx, "SELECT EXISTS (SELECT 1 FROM "+l.from+" WHERE "+l.cursorIs("IS NULL", " OR ")+")").Scan(&found)
	return found, err
}

func targets(values []any) (pointers []any) {
	for i := range values {
		pointers = append(pointers, &values[i])
	}
	return pointers
}
