// These tests join tables in real servers. They share a package because each test binary takes seconds to link.
package tables_test

import (
	"database/sql"
	"encoding/json"
	"fmt"
	"maps"
	"path/filepath"
	"testing"

	"github.com/go-sql-driver/mysql"
	"github.com/stretchr/testify/require"

	_ "github.com/weirsql/weir"
	"github.com/weirsql/weir/internal/testchain"
	"github.com/weirsql/weir/internal/testserver"
	_ "github.com/weirsql/weir/tables/redis"
	_ "github.com/weirsql/weir/tables/sql"
)

type keys = testchain.Keys

// backend holds the table d, whose columns are id and site.
type backend struct {
	table keys
	// put adds a device, or moves it.
	put func(t testing.TB, id, site string)
	// server holds the device p1. SQLite has none.
	server *testserver.Server
	// untrusting are the keys that leave the server's certificate unknown.
	untrusting keys
}

func with(base keys, more ...any) keys {
	changed := maps.Clone(base)
	for i := 0; i < len(more); i += 2 {
		changed[more[i].(string)] = more[i+1]
	}
	return changed
}

// patient keeps a loaded machine from passing for a silent server.
const patient = "1m"

func expr(text string) keys { return keys{"type": "expr", "expr": text} }

func redisBackend(tb testing.TB, servers ...*testserver.Server) backend {
	tb.Helper()
	client := testserver.RedisClient(tb, servers...)
	return backend{
		table:  with(testserver.RedisKeys(servers...), "name", "d", "source", "redis", "key", expr("concat('dev:', id)"), "timeout", patient),
		server: servers[0], untrusting: keys{"caFile": ""},
		put: func(tb testing.TB, id, site string) {
			tb.Helper()
			require.NoError(tb, client.Set(tb.Context(), "dev:"+id, jsonOf(keys{"id": id, "site": site}), 0).Err())
		},
	}
}

// database is a backend, and a test's own connection to it.
type database struct {
	backend
	db *sql.DB
}

func (d database) exec(tb testing.TB, statements ...string) {
	tb.Helper()
	for _, statement := range statements {
		_, err := d.db.ExecContext(tb.Context(), statement)
		require.NoError(tb, err, statement)
	}
}

func newDatabase(t *testing.T, db *sql.DB, table keys, upsert string) database {
	t.Helper()
	t.Cleanup(func() { _ = db.Close() })
	db.SetMaxIdleConns(0) // which a restart would leave dead
	d := database{db: db}
	d.table = with(table, "name", "d", "source", "sql", "table", "devices", "timeout", patient)
	d.put = func(tb testing.TB, id, site string) {
		tb.Helper()
		_, err := db.ExecContext(tb.Context(), upsert, id, site)
		require.NoError(tb, err)
	}
	d.exec(t, "CREATE TABLE devices (id VARCHAR(100) PRIMARY KEY, site TEXT)")
	return d
}

func postgres(t *testing.T) database {
	t.Helper()
	server := testserver.Postgres(t)
	db, err := sql.Open("postgres", server.URL)
	require.NoError(t, err)
	d := newDatabase(t, db, keys{"driver": "postgres", "dsn": server.URL}, "INSERT INTO devices VALUES ($1, $2) ON CONFLICT (id) DO UPDATE SET site = $2")
	d.server = server
	d.untrusting = keys{"dsn": fmt.Sprintf("postgres://weir:%s@%s/postgres?sslmode=verify-full", testserver.Password, server.Address)}
	return d
}

func mySQL(t *testing.T, server *testserver.Server) database {
	t.Helper()
	config, err := mysql.ParseDSN(server.URL)
	require.NoError(t, err)
	config.TLS.RootCAs = server.Certificate.ClientTLS(t).RootCAs
	connector, err := mysql.NewConnector(config)
	require.NoError(t, err)
	d := newDatabase(t, sql.OpenDB(connector), keys{"driver": "mysql", "dsn": server.URL, "caFile": server.Certificate.File}, "REPLACE INTO devices VALUES (?, ?)")
	d.server, d.untrusting = server, keys{"caFile": ""}
	return d
}

func sqLite(t *testing.T) database {
	t.Helper()
	path := filepath.Join(t.TempDir(), "plant #1.db")
	db, err := sql.Open("sqlite", path+"?_pragma=synchronous(off)&_pragma=busy_timeout(60000)")
	require.NoError(t, err)
	return newDatabase(t, db, keys{"driver": "sqlite", "dsn": path}, "REPLACE INTO devices VALUES (?, ?)")
}

func jsonOf(value any) string {
	text, _ := json.Marshal(value)
	return string(text)
}

const siteOfEach = "SELECT s.id, d.site FROM stream s LEFT JOIN d ON s.id = d.id"

func transform(sql string, table keys, more ...any) testchain.Node {
	return testchain.Node{Type: "x/streamTransform", Keys: with(keys{"sql": sql, "tables": []keys{table}}, more...)}
}

func aggregator(sql string, table keys, more ...any) testchain.Node {
	node := transform(sql, table, more...)
	node.Type = "x/streamAggregator"
	return node
}
