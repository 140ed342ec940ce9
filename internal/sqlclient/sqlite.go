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
	"regexp"
	"strings"
	"time"

	"modernc.org/sqlite"

	"github.com/weirsql/weir/internal/connect"
)

type sqLite struct{}

// sqLiteFile opens a database, if the host allows the file at that time.
type sqLiteFile struct {
	path    string
	resolve connect.Resolver
	timeout time.Duration
	writes  bool
}

// serverDSN matches the forms of the other drivers. Taken for a path, one would show its password in every error.
var serverDSN = regexp.MustCompile(`(?i)^\w{2,}://|^[^/\\]*:[^/\\]*@|@\w*\(|\bpassword\s*=`)

func (sqLite) connector(c Config) (driver.Connector, error) {
	path, parameters, err := c.DSN, "", error(nil)
	if uri, isURI := strings.CutPrefix(c.DSN, "file:"); isURI {
		path, parameters, _ = strings.Cut(uri, "?")
		path, err = url.PathUnescape(path)
	}
	switch {
	case c.TLS != connect.TLSFiles{}:
		return nil, errors.New("SQLite reads a file, so it takes no certificates")
	case serverDSN.MatchString(path):
		return nil, errors.New("dsn is that of a server, and with the driver sqlite it must be the path of a database file")
	case err != nil || path == "" || path == ":memory:" || strings.Contains(path, "?") || parameters != "" && (parameters != "mode=ro" || c.Writes):
		return nil, errors.New("dsn must be the path of a database file, and takes no parameters")
	}
	if _, err := c.Resolve(path); err != nil {
		return nil, fmt.Errorf("dsn: %w", err)
	}
	return sqLiteFile{path, c.Resolve, c.Timeout, c.Writes}, nil
}

func (f sqLiteFile) Connect(context.Context) (driver.Conn, error) {
	target, err := f.resolve(f.path)
	if err != nil {
		return nil, err
	}
	// SQLite would name no cause, and would wait for ever for a pipe.
	info, err := os.Lstat(target)
	switch {
	case f.writes && errors.Is(err, os.ErrNotExist):
		return openToWrite(target, true)
	case err != nil:
		return nil, err
	case !info.Mode().IsRegular():
		return nil, fmt.Errorf("%s is not a regular file", target)
	case f.writes:
		return openToWrite(target, info.Size() == 0)
	}
	return newSQLiteConn(target, f.timeout)
}

// openToWrite gives a new database a write-ahead log, so that readers do not hold it up. Any other keeps its own setting.
func openToWrite(path string, isNew bool) (driver.Conn, error) {
	parameters := url.Values{"_txlock": {"immediate"}, "_pragma": {"busy_timeout(2000)"}}
	if isNew {
		parameters.Add("_pragma", "journal_mode(WAL)")
		if err := os.MkdirAll(filepath.Dir(path), 0o750); err != nil {
			return nil, err
		}
	}
	return new(sqlite.Driver).Open((&url.URL{Scheme: "file", Path: path, RawQuery: parameters.Encode()}).String())
}

// File returns what is at the path of a SQLite database now. It is nil if nothing is, and for a server.
func (c *Client) File() os.FileInfo {
	file, isFile := c.connector.(sqLiteFile)
	if !isFile {
		return nil
	}
	target, err := file.resolve(file.path)
	if err != nil {
		return nil
	}
	info, _ := os.Stat(target)
	return info
}

func (sqLiteFile) Driver() driver.Driver { return new(sqlite.Driver) }

func (sqLite) quote(name string) string { return quoted(name, `"`) }

// classOf follows SQLite's rules of affinity. ANY has none in a strict table.
func (sqLite) classOf(typeName string) Class {
	has := func(part string) bool { return strings.Contains(strings.ToUpper(typeName), part) }
	if !has("INT") && (typeName == "" || has("CHAR") || has("CLOB") || has("TEXT") || has("BLOB") || has("ANY")) {
		return Dynamic
	}
	return DynamicNumber
}

// The plus hides the column's declared type, by which the driver would rewrite text as a time.
func (sqLite) selected(c Column) string { return "+" + c.SQL }

func (sqLite) primaryKey(_, table string) (string, []any) {
	return "SELECT name FROM pragma_table_info(?) WHERE pk > 0", []any{table}
}
