package sqlclient

import (
	"errors"
	"regexp"
	"slices"

	"github.com/go-sql-driver/mysql"
	"github.com/lib/pq"
	"modernc.org/sqlite"
	sqlite3 "modernc.org/sqlite/lib"
)

// rowStates are SQLSTATE's for two rows of an upsert with one key, bad data, a constraint, a view's check, a limit such as an index entry's size, and a trigger's exception.
var rowStates = regexp.MustCompile(`^(21000|22|23|44|45|54|P0001)`)

// rowNumbers are MySQL's errors of a row that have no such state: data that was cut, a field with no default, a wrong value, and a CHECK.
var rowNumbers = []uint16{1265, 1364, 1366, 3819}

// IsRowFault reports whether a database has refused a statement for the values in it, so that the same statement will always fail.
func IsRowFault(err error) bool {
	var ofPostgres *pq.Error
	var ofMySQL *mysql.MySQLError
	var ofSQLite *sqlite.Error
	switch {
	case errors.As(err, &ofPostgres):
		return rowStates.MatchString(ofPostgres.SQLState())
	case errors.As(err, &ofMySQL):
		return rowStates.Match(ofMySQL.SQLState[:]) || slices.Contains(rowNumbers, ofMySQL.Number)
	case errors.As(err, &ofSQLite):
		return slices.Contains([]int{sqlite3.SQLITE_CONSTRAINT, sqlite3.SQLITE_MISMATCH, sqlite3.SQLITE_TOOBIG}, ofSQLite.Code()&primaryCode)
	}
	return false
}

// primaryCode masks the part of SQLite's result code that gives its kind.
const primaryCode = 0xFF

// IsLocked reports whether SQLite has waited in vain for another connection. The next statement would wait as long.
func IsLocked(err error) bool {
	var ofSQLite *sqlite.Error
	return errors.As(err, &ofSQLite) && ofSQLite.Code()&primaryCode == sqlite3.SQLITE_BUSY
}
