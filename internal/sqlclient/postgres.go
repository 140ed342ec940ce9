package sqlclient

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"fmt"
	"net"
	"strings"
	"time"

	"github.com/lib/pq"

	"github.com/weirsql/weir/internal/connect"
)

type postgres struct{}

func (postgres) connector(c Config) (driver.Connector, error) {
	if c.TLS != (connect.TLSFiles{}) {
		return nil, errors.New("PostgreSQL takes its certificates in the dsn, as sslrootcert, sslcert and sslkey")
	}
	config, err := pq.NewConfig(c.DSN)
	if err != nil || hidesPassword(c.DSN) {
		return nil, errors.New("dsn must have the form postgres://user:password@host:port/database?sslmode=verify-full, with the password percent-encoded, or be a list of key=value")
	}
	for name, path := range map[string]*string{"sslrootcert": &config.SSLRootCert, "sslcert": &config.SSLCert, "sslkey": &config.SSLKey, "passfile": &config.Passfile} {
		if *path == "" || name == "sslrootcert" && *path == "system" || name != "passfile" && config.SSLInline {
			continue
		}
		*path, err = c.Resolve(*path)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", name, err)
		}
	}
	connector, err := pq.NewConnectorConfig(config)
	if err != nil {
		return nil, err
	}
	connector.Dialer(&deadlineDialer{net.Dialer{Timeout: c.Timeout}})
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

var postgresClasses = map[string]Class{
	"BPCHAR": PaddedText, "INT2": Integer, "INT4": Integer, "INT8": Integer, "NUMERIC": Decimal, "FLOAT4": Single, "FLOAT8": Double,
	"BOOL": Boolean, "UUID": UUID, "BYTEA": Binary, "JSON": Document, "JSONB": Document, "DATE": Date, "TIMESTAMP": Timestamp, "TIMESTAMPTZ": Timestamp,
}

func (postgres) classOf(typeName string) Class {
	if strings.HasPrefix(typeName, "_") { // an array
		return Document
	}
	return postgresClasses[typeName]
}

// findArrays asks which columns are arrays, of those whose types the driver has no name for: enums, domains and the like.
func findArrays(ctx context.Context, db *sql.DB, from string, columns []Column) error {
	var unnamed []*Column
	var types []string
	for i, c := range columns {
		if c.TypeName == "" {
			unnamed, types = append(unnamed, &columns[i]), append(types, "(SELECT typcategory = 'A' FROM pg_type WHERE oid = pg_typeof("+c.SQL+"))")
		}
	}
	if len(unnamed) == 0 {
		return nil
	}
	var areArrays pq.BoolArray
	text := "SELECT ARRAY[" + strings.Join(types, ", ") + "] FROM (SELECT 1) one LEFT JOIN (SELECT * FROM " + from + " LIMIT 0) t ON true"
	if err := db.QueryRowContext(ctx, text).Scan(&areArrays); err != nil {
		return err
	}
	for i, isArray := range areArrays {
		if isArray {
			unnamed[i].Class = Document
		}
	}
	return nil
}

func (postgres) selected(c Column) string {
	switch {
	case c.Class == Document:
		return "to_json(" + c.SQL + ")"
	case c.TypeName == "TIME" || c.TypeName == "TIMETZ": // to which the driver would add a date
		return c.SQL + "::text"
	}
	return c.SQL
}

func (p postgres) primaryKey(schema, table string) (string, []any) {
	table = p.quote(table)
	if schema != "" {
		table = p.quote(schema) + "." + table
	}
	return "SELECT attname FROM pg_index JOIN pg_attribute ON attrelid = indrelid AND attnum = ANY(indkey) WHERE indisprimary AND indrelid = $1::regclass", []any{table}
}
