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
