package sqlclient

import (
	"errors"
	"regexp"
	"slices"

	"github.com/go-sql-driver/mysql"
	"github.com/lib/pq"
)

// rowStates are SQLSTATE's for two rows of an upsert with one key, bad data, a constraint, a view's check, a limit such as an index entry's size, and a trigger's exception.
var rowStates = regexp.MustCompile(`^(21000|22|23|44|45|54|P0001)`)

// rowNumbers are MySQL's errors of a row that have no such state: data that was cut, a field with no default, a wrong value, and a CHECK.
var rowNumbers = []uint16{1265, 1364, 1366, 3819}

// IsRowFault reports whether a database has refused a statement for the values in it, so that the same statement will always fail.
func IsRowFault(err error) bool {
	var ofPostgres *pq.Error
	var ofMySQL *mysql.MySQLError
	switch {
	case errors.As(err, &ofPostgres):
		return rowStates.MatchString(ofPostgres.SQLState())
	case errors.As(err, &ofMySQL):
		return rowStates.Match(ofMySQL.SQLState[:]) || slices.Contains(rowNumbers, ofMySQL.Number)
	}
	return isSQLiteRowFault(err)
}
