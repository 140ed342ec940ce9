package sql

import (
	"context"
	"database/sql/driver"
	"encoding/hex"
	"errors"
	"fmt"
	"math"
	"net"
	"slices"
	"strings"
	"time"

	"github.com/lib/pq"

	"github.com/weirsql/weir/internal/connect"
	"github.com/weirsql/weir/internal/remote"
)

type postgres struct{}

func (postgres) connector(dsn string, entry *remote.Entry) (driver.Connector, error) {
	if entry.TLS() != (connect.TLSFiles{}) {
		return nil, errors.New("PostgreSQL takes its certificates in the dsn, as sslrootcert, sslcert and sslkey")
	}
	config, err := pq.NewConfig(dsn)
	if err != nil || hidesPassword(dsn) {
		return nil, errors.New("dsn must have the form postgres://user:password@host:port/database?sslmode=verify-full, with the password percent-encoded, or be a list of key=value")
	}
	for name, path := range map[string]*string{"sslrootcert": &config.SSLRootCert, "sslcert": &config.SSLCert, "sslkey": &config.SSLKey, "passfile": &config.Passfile} {
		if *path == "" || name == "sslrootcert" && *path == "system" || name != "passfile" && config.SSLInline {
			continue
		}
		if *path, err = entry.Resolve(*path); err != nil {
			return nil, fmt.Errorf("%s: %w", name, err)
		}
	}
	connector, err := pq.NewConnectorConfig(config)
	if err != nil {
		return nil, err
	}
	connector.Dialer(&deadlineDialer{net.Dialer{Timeout: entry.Timeout}})
	return connector, nil
}

// hidesPassword reports whether a raw /, ? or # would make part of a URL's password pass for something that errors show.
func hidesPassword(dsn string) bool {
	scheme, rest, isURL := strings.Cut(dsn, "://")
	if !isURL || strings.Contains(scheme, "=") {
		return false
	}
	end := strings.IndexAny(rest, "/?#")
	return end >= 0 && strings.Contains(rest[:end], ":") && !strings.Contains(rest[:end], "@") && strings.Contains(rest[end:], "@") && !strings.Contains(rest[end:], "user=")
}

// deadlineDialer bounds each exchange, since the driver waits on for a silent server when its context ends.
type deadlineDialer struct{ dialer net.Dialer }

func (d *deadlineDialer) DialContext(ctx context.Context, network, address string) (net.Conn, error) {
	conn, err := d.dialer.DialContext(ctx, network, address)
	if err != nil {
		return nil, err
	}
	return deadlineConn{conn, d.dialer.Timeout}, nil
}

func (d *deadlineDialer) Dial(network, address string) (net.Conn, error) {
	return d.DialContext(context.Background(), network, address)
}

func (d *deadlineDialer) DialTimeout(network, address string, _ time.Duration) (net.Conn, error) {
	return d.Dial(network, address)
}

type deadlineConn struct {
	net.Conn
	timeout time.Duration
}

func (c deadlineConn) Write(request []byte) (int, error) {
	if err := c.SetDeadline(time.Now().Add(c.timeout)); err != nil {
		return 0, err
	}
	return c.Conn.Write(request)
}

func (postgres) quote(name string) string { return quoted(name, `"`) }

// postgresTypes are those that a key is compared in. Any other is compared as its text, which no index serves.
var postgresTypes = map[string]struct {
	class class
	cast  string
}{
	"TEXT": {text, "text"}, "VARCHAR": {text, "text"}, "NAME": {text, "text"}, "BPCHAR": {paddedText, "bpchar"},
	"INT2": {integer, "int8"}, "INT4": {integer, "int8"}, "INT8": {integer, "int8"},
	"NUMERIC": {decimal, "numeric"}, "FLOAT4": {single, "float4"}, "FLOAT8": {double, "float8"},
	"BOOL": {boolean, "bool"}, "UUID": {uuid, "uuid"}, "BYTEA": {binary, "bytea"}, "JSON": {class: document}, "JSONB": {class: document},
	"DATE": {date, "date"}, "TIMESTAMP": {timestamp, "timestamp"}, "TIMESTAMPTZ": {timestamp, "timestamptz"},
}

func (postgres) classOf(typeName string) class {
	if strings.HasPrefix(typeName, "_") { // an array
		return document
	}
	return postgresTypes[typeName].class
}

func (postgres) selected(c column) string {
	switch {
	case c.class == document:
		return "to_json(" + c.sql + ")"
	case c.typeName == "TIME" || c.typeName == "TIMETZ": // to which the driver would add a date
		return c.sql + "::text"
	}
	return c.sql
}

// Each column's values are one parameter, an array.
func (postgres) mostTuples(int) int { return math.MaxInt }

func (postgres) condition(key []column, tuples [][]any) (_ string, args []any) {
	tuples = slices.DeleteFunc(slices.Clone(tuples), func(tuple []any) bool { return slices.ContainsFunc(tuple, hasNUL) })
	var names, arrays []string
	for i, c := range key {
		name, cast := c.sql, postgresTypes[c.typeName].cast
		if cast == "" {
			name, cast = "concat("+name+")", "text" // which, unlike a cast, spells a value as a result does
		}
		values := make(pq.StringArray, len(tuples))
		for n, tuple := range tuples {
			values[n] = postgresText(tuple[i])
		}
		names, arrays, args = append(names, name), append(arrays, fmt.Sprintf("$%d::%s[]", i+1, cast)), append(args, values)
	}
	if len(key) == 1 {
		return names[0] + " = ANY(" + arrays[0] + ")", args
	}
	return "(" + strings.Join(names, ", ") + ") IN (SELECT * FROM unnest(" + strings.Join(arrays, ", ") + "))", args
}

// hasNUL is true of text that PostgreSQL cannot hold.
func hasNUL(value any) bool {
	given, _ := value.(string)
	return strings.Contains(given, "\x00")
}

func postgresText(value any) string {
	switch value := value.(type) {
	case []byte:
		return `\x` + hex.EncodeToString(value)
	case time.Time:
		return value.Format(time.RFC3339Nano)
	}
	return fmt.Sprint(value)
}
