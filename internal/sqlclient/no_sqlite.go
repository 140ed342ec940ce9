//go:build no_sqlite

package sqlclient

import (
	"database/sql/driver"
	"os"

	"github.com/weirsql/weir/internal/leftout"
)

// sqLite gives no connector, so nothing calls the rest of its dialect.
type sqLite struct{ dialect }

func (sqLite) connector(Config) (driver.Connector, error) { return nil, leftout.ErrSQLite }

// File returns nil, as it does for any server.
func (*Client) File() os.FileInfo { return nil }

// IsLocked is true only of SQLite's errors.
func IsLocked(error) bool { return false }

func isSQLiteRowFault(error) bool { return false }
