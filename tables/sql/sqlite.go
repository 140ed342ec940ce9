package sql

import "github.com/weirsql/weir/internal/sqlclient"

type sqLite struct{}

// The comparison converts text only if all of it spells a number.
func (sqLite) number(column string) string {
	return "CASE WHEN CAST(" + column + " AS NUMERIC) = " + column + " THEN CAST(" + column + " AS REAL) END"
}

// SQLite takes 32,766 parameters, but the driver's time to bind them grows with their square.
func (sqLite) mostTuples(columns int) int { return tuplesWithin(512, columns) }

func (sqLite) condition(key []sqlclient.Column, tuples [][]any) (string, []any) {
	columns, list, args := placeholders(key, tuples)
	if len(key) == 1 {
		return columns + " IN (" + list + ")", args
	}
	return columns + " IN (SELECT * FROM (VALUES " + list + "))", args
}

// SQLite holds any text, and has no code that tells a fault in the data from others.
func (sqLite) foreignCharacter(error) (rune, bool)                 { return 0, false }
func (sqLite) asUnicode(key []sqlclient.Column) []sqlclient.Column { return key }
func (sqLite) isDataException(error) bool                          { return false }
