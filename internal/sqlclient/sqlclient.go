// Package sqlclient turns the keys driver and dsn into connections to PostgreSQL, MySQL or SQLite, and their rows into JSON.
package sqlclient

import (
	"database/sql"
	"database/sql/driver"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/weirsql/weir/internal/connect"
)

// Driver is a kind of database.
type Driver string

// The drivers, by their usual names.
const (
	Postgres Driver = "postgres"
	MySQL    Driver = "mysql"
	SQLite   Driver = "sqlite"
)

var (
	drivers  = map[string]Driver{"postgres": Postgres, "postgresql": Postgres, "mysql": MySQL, "mariadb": MySQL, "sqlite": SQLite, "sqlite3": SQLite}
	dialects = map[Driver]dialect{Postgres: postgres{}, MySQL: mySQL{}, SQLite: sqLite{}}
)

// dialect is what differs between databases.
type dialect interface {
	connector(Config) (driver.Connector, error)
	quote(name string) string
	classOf(typeName string) Class
	selected(Column) string
	// primaryKey returns the statement that lists its columns. The schema may be empty.
	primaryKey(schema, table string) (text string, args []any)
}

// Config is where a node's configuration says that a database is.
type Config struct {
	Driver, DSN string
	TLS         connect.TLSFiles
	Resolve     connect.Resolver
	// Connections is the most that are open, and Timeout the longest wait for the server.
	Connections int
	Timeout     time.Duration
	// Writes opens a SQLite file to write it, and makes one that is missing.
	Writes bool
}

// Client is a checked Config. It holds nothing that needs releasing.
type Client struct {
	Driver      Driver
	dialect     dialect
	connector   driver.Connector
	connections int
}

// New connects to nothing. Its errors never quote the DSN.
func New(c Config) (*Client, error) {
	kind, isKnown := drivers[strings.ToLower(c.Driver)]
	switch {
	case !isKnown:
		return nil, errors.New("driver must be postgres, mysql or sqlite")
	case c.DSN == "":
		return nil, errors.New("dsn is required")
	}
	connector, err := dialects[kind].connector(c)
	if err != nil {
		return nil, err
	}
	return &Client{kind, dialects[kind], connector, c.Connections}, nil
}

// connectionLife is shorter than firewalls let a connection idle, and is how soon a replaced SQLite file is seen.
const connectionLife = 3 * time.Minute

// Open returns a pool, which connects at its first use. A SQLite file is only read, unless the Config Writes.
func (c *Client) Open() *sql.DB {
	db := sql.OpenDB(c.connector)
	db.SetMaxOpenConns(c.connections)
	db.SetMaxIdleConns(c.connections)
	db.SetConnMaxLifetime(connectionLife)
	return db
}

// From returns what follows FROM, for the keys table and query. It names the rows t.
func (c *Client) From(table, query string) (string, error) {
	query = strings.TrimRight(query, "; \t\r\n")
	switch {
	case (table == "") == (query == ""):
		return "", errors.New("give either table or query")
	case query != "":
		return "(\n" + query + "\n) t", nil // the query may end in a comment
	}
	name, err := c.Table(table)
	return name + " t", err
}

// Table returns the value of the key table, in quotes.
func (c *Client) Table(table string) (string, error) {
	parts := strings.Split(table, ".")
	if slices.Contains(parts, "") || strings.Contains(table, "\x00") {
		return "", fmt.Errorf("table is %q, and must be a name, or a schema and a name with a dot between them", table)
	}
	for i, part := range parts {
		parts[i] = c.dialect.quote(part)
	}
	return strings.Join(parts, "."), nil
}

// Quote returns a column's name in quotes.
func (c *Client) Quote(name string) string { return c.dialect.quote(name) }

func quoted(name, mark string) string { return mark + strings.ReplaceAll(name, mark, mark+mark) + mark }
