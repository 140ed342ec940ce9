//go:build !no_sqlite

package sqlclient

import (
	"errors"
	"slices"

	"modernc.org/sqlite"
	sqlite3 "modernc.org/sqlite/lib"
)

// primaryCode masks the part of SQLite's result code that gives its kind.
const primaryCode = 0xFF

func isSQLiteRowFault(err error) bool {
	var fault *sqlite.Error
	return errors.As(err, &fault) && slices.Contains([]int{sqlite3.SQLITE_CONSTRAINT, sqlite3.SQLITE_MISMATCH, sqlite3.SQLITE_TOOBIG}, fault.Code()&primaryCode)
}

// IsLocked reports whether SQLite has waited in vain for another connection. The next statement would wait as long.
func IsLocked(err error) bool {
	var fault *sqlite.Error
	return errors.As(err, &fault) && fault.Code()&primaryCode == sqlite3.SQLITE_BUSY
}
