//go:build !no_sqlite

package sqlclient

import (
	"context"
	"database/sql/driver"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"time"

	"modernc.org/sqlite"
	sqlite3 "modernc.org/sqlite/lib"

	"github.com/weirsql/weir/internal/sleep"
)

// A database in WAL mode has these files beside it while its owner has it open.
const logSuffix, indexSuffix = "-wal", "-shm"

// sqLiteConn reads a database as SQLite does, but for one in WAL mode that its owner has closed. That is read by [closedFile].
type sqLiteConn struct {
	path    string
	timeout time.Duration
	shared  driver.Conn
	closed  closedFile
}

func openSQLite(path, parameters string) (driver.Conn, error) {
	uri := url.URL{Scheme: "file", Path: "/" + strings.TrimPrefix(filepath.ToSlash(path), "/"), RawQuery: "mode=ro&" + parameters}
	return new(sqlite.Driver).Open(uri.String())
}

func newSQLiteConn(path string, timeout time.Duration) (driver.Conn, error) {
	if err := registerGuestVFS(); err != nil {
		return nil, err
	}
	shared, err := openSQLite(path, fmt.Sprintf("vfs=%s&_pragma=busy_timeout(%d)", guestVFS, timeout.Milliseconds()))
	if err != nil {
		return nil, err
	}
	return &sqLiteConn{path: path, timeout: timeout, shared: shared, closed: closedFile{path: path}}, nil
}

func (c *sqLiteConn) Prepare(text string) (driver.Stmt, error) {
	return &sqLiteStmt{conn: c, text: text}, nil
}

func (*sqLiteConn) Begin() (driver.Tx, error) { return nil, errors.ErrUnsupported }

func (c *sqLiteConn) Close() error { return errors.Join(c.closed.close(), c.shared.Close()) }

// IsValid is false after a statement was interrupted.
func (c *sqLiteConn) IsValid() bool {
	return c.shared.(driver.Validator).IsValid() && (c.closed.conn == nil || c.closed.conn.(driver.Validator).IsValid())
}

// sqLiteStmt is compiled by its first use, when it is known how the database can be read.
type sqLiteStmt struct {
	conn   *sqLiteConn
	text   string
	shared driver.Stmt
}

func (*sqLiteStmt) NumInput() int                              { return -1 }
func (*sqLiteStmt) Exec([]driver.Value) (driver.Result, error) { return nil, errors.ErrUnsupported }
func (*sqLiteStmt) Query([]driver.Value) (driver.Rows, error)  { return nil, errors.ErrUnsupported }

func (s *sqLiteStmt) Close() error {
	if s.shared == nil {
		return nil
	}
	return s.shared.Close()
}

// QueryContext tries both ways in turn, since the owner may open or close the database at any time.
func (s *sqLiteStmt) QueryContext(ctx context.Context, args []driver.NamedValue) (driver.Rows, error) {
	const pause = 2 * time.Millisecond
	for began := time.Now(); ; {
		rows, err := s.queryShared(ctx, args)
		if !lacksLog(err) {
			return rows, err
		}
		rows, err = s.conn.closed.query(ctx, s.text, args)
		if !errors.As(err, new(*inUseError)) || time.Since(began) > s.conn.timeout {
			return rows, err
		}
		if sleep.For(ctx, pause) != nil {
			return nil, err
		}
	}
}

func (s *sqLiteStmt) queryShared(ctx context.Context, args []driver.NamedValue) (_ driver.Rows, err error) {
	if s.shared == nil {
		s.shared, err = s.conn.shared.Prepare(s.text)
		if err != nil {
			s.shared = nil
			return nil, err
		}
	}
	return s.shared.(driver.StmtQueryContext).QueryContext(ctx, args)
}

// lacksLog reports whether SQLite could not use the -wal and -shm files. A reader that cannot write
// to them is also refused for a moment while the owner sets them up.
func lacksLog(err error) bool {
	var refusal *sqlite.Error
	if !errors.As(err, &refusal) {
		return false
	}
	code := refusal.Code()
	return code&0xff == sqlite3.SQLITE_CANTOPEN || code == sqlite3.SQLITE_READONLY_RECOVERY || code == sqlite3.SQLITE_READONLY_CANTINIT
}

// hasLog reports whether some of a database may be in its -wal file.
func hasLog(path string) bool {
	log, err := os.Stat(path + logSuffix)
	return err == nil && log.Size() > 0
}
