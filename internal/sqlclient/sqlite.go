package sqlclient

import (
	"context"
	"database/sql/driver"
	"errors"
	"fmt"
	"net/url"
	"os"
	"regexp"
	"strings"
	"time"

	"modernc.org/sqlite"

	"github.com/weirsql/weir/internal/connect"
)

type sqLite struct{}

// sqLiteFile opens a database to read it, if the host allows the file at that time.
type sqLiteFile struct {
	path    string
	resolve connect.Resolver
	timeout time.Duration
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
	case err != nil || path == "" || path == ":memory:" || strings.Contains(path, "?") || parameters != "" && parameters != "mode=ro":
		return nil, errors.New("dsn must be the path of a database file, which is only read, and takes no parameters")
	}
	if _, err := c.Resolve(path); err != nil {
		return nil, fmt.Errorf("dsn: %w", err)
	}
	return sqLiteFile{path, c.Resolve, c.Timeout}, nil
}

func (f sqLiteFile) Connect(context.Context) (driver.Conn, error) {
	target, err := f.resolve(f.path)
	if err != nil {
		return nil, err
	}
	// SQLite would name no cause, and would wait for ever for a pipe.
	if info, err := os.Lstat(target); err != nil {
		return nil, err
	} else if !info.Mode().IsRegular() {
		return nil, fmt.Errorf("%s is not a regular file", target)
	}
	return newSQLiteConn(target, f.timeout)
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
