package streamsql_test

import (
	"database/sql"
	"fmt"
	"maps"
	"path/filepath"
	"strings"
	"testing"

	"github.com/go-sql-driver/mysql"
	"github.com/stretchr/testify/require"

	"github.com/weirsql/weir/internal/testserver"
	"github.com/weirsql/weir/sources/internal/sourcetest"
	"github.com/weirsql/weir/sources/streamsql"
)

type keys = sourcetest.Keys

// database is a test's own connection, and the keys by which a source finds the same place.
type database struct {
	*sql.DB
	keys keys
	// server is nil for SQLite.
	server *testserver.Server
}

func newDatabase(t *testing.T, db *sql.DB, server *testserver.Server, at keys) database {
	t.Helper()
	t.Cleanup(func() { _ = db.Close() })
	return database{db, at, server}
}

func postgres(t *testing.T) database {
	t.Helper()
	server := testserver.Postgres(t)
	db, err := sql.Open("postgres", server.URL)
	require.NoError(t, err)
	return newDatabase(t, db, server, keys{"driver": "postgres", "dsn": server.URL})
}

func mySQL(t *testing.T, server *testserver.Server) database {
	t.Helper()
	config, err := mysql.ParseDSN(server.URL)
	require.NoError(t, err)
	config.TLS.RootCAs = server.Certificate.ClientTLS(t).RootCAs
	connector, err := mysql.NewConnector(config)
	require.NoError(t, err)
	return newDatabase(t, sql.OpenDB(connector), server, keys{"driver": "mysql", "dsn": server.URL, "caFile": server.Certificate.File})
}

func sqLite(t *testing.T) database {
	t.Helper()
	path := filepath.Join(t.TempDir(), "plant.db")
	db, err := sql.Open("sqlite", path+"?_pragma=synchronous(off)&_pragma=busy_timeout(60000)")
	require.NoError(t, err)
	return newDatabase(t, db, nil, keys{"driver": "sqlite", "dsn": path})
}

func (d database) exec(t *testing.T, statements ...string) {
	t.Helper()
	for _, statement := range statements {
		_, err := d.ExecContext(t.Context(), statement)
		require.NoError(t, err, "%.200s", statement)
	}
}

// insert adds a row for each number, which takes the place of # in the values.
func (d database) insert(t *testing.T, table, values string, from, to int) {
	t.Helper()
	var rows []string
	for n := from; n < to; n++ {
		rows = append(rows, "("+strings.ReplaceAll(values, "#", fmt.Sprint(n))+")")
	}
	d.exec(t, "INSERT INTO "+table+" VALUES "+strings.Join(rows, ", "))
}

// setup takes more pairs of key and value.
func (d database) setup(table, cursor string, more ...any) sourcetest.Setup {
	configuration := keys{"table": table, "cursor": cursor, "interval": "5ms", "maxReconnectInterval": "50ms", "timeout": "1m"}
	maps.Copy(configuration, d.keys)
	for i := 0; i < len(more); i += 2 {
		configuration[more[i].(string)] = more[i+1]
	}
	return sourcetest.Setup{Type: streamsql.Type, Keys: configuration}
}

func numbered(format string, from, to int) (rows []string) {
	for n := from; n < to; n++ {
		rows = append(rows, strings.ReplaceAll(format, "#", fmt.Sprint(n)))
	}
	return rows
}

func await(chain *sourcetest.Chain, count int) []string { return sourcetest.Data(chain.Await(count)) }
