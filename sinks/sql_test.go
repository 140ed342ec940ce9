package sinks

import (
	"database/sql"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/rulego/rulego/api/types"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weirsql/weir"
	"github.com/weirsql/weir/internal/hostpath"
	"github.com/weirsql/weir/internal/sqlclient"
	"github.com/weirsql/weir/internal/testchain"
	"github.com/weirsql/weir/internal/testserver"
	"github.com/weirsql/weir/sinks/streamtosql"
)

type database struct {
	*sql.DB
	keys keys
	// takeAway and bringBack begin and end an outage.
	takeAway, bringBack func()
}

func openDatabase(tb testing.TB, driver string) *database {
	tb.Helper()
	d := &database{keys: keys{"driver": driver}}
	config := sqlclient.Config{Driver: driver, Writes: true, Connections: 1, Timeout: time.Minute, Resolve: hostpath.Resolver(nil)}
	if driver == "sqlite" {
		folder := filepath.Join(tb.TempDir(), "data")
		config.DSN = folder + "/plant.db"
		d.takeAway = func() { require.NoError(tb, os.WriteFile(folder, nil, 0o600)) }
		d.bringBack = func() { require.NoError(tb, os.Remove(folder)) }
	} else {
		server := map[string]func(testing.TB) *testserver.Server{"postgres": testserver.Postgres, "mysql": testserver.MariaDB}[driver](tb)
		config.DSN, d.takeAway, d.bringBack = server.URL, server.Stop, server.Start
		if driver == "mysql" {
			config.TLS.CAFile, d.keys["caFile"] = server.Certificate.File, server.Certificate.File
		}
	}
	client, err := sqlclient.New(config)
	require.NoError(tb, err)
	d.DB, d.keys["dsn"] = client.Open(), config.DSN
	d.SetMaxIdleConns(0) // so that none outlives a restart
	tb.Cleanup(func() { require.NoError(tb, d.Close()) })
	return d
}

func (d *database) sink(table string, more keys) testchain.Node {
	k := keys{"table": table}
	for _, some := range []keys{d.keys, more} {
		for key, value := range some {
			k[key] = value
		}
	}
	return testchain.Node{Type: streamtosql.Type, Keys: k}
}

func (d *database) run(tb testing.TB, statement string) {
	tb.Helper()
	_, err := d.Exec(statement)
	require.NoError(tb, err)
}

// rows returns each row's values, with spaces between them.
func (d *database) rows(t *testing.T, query string) (texts []string) {
	t.Helper()
	rows, err := d.Query(query)
	require.NoError(t, err)
	defer rows.Close()
	columns, err := rows.Columns()
	require.NoError(t, err)
	for rows.Next() {
		values, targets := make([]sql.NullString, len(columns)), []any{}
		for i := range values {
			targets = append(targets, &values[i])
		}
		require.NoError(t, rows.Scan(targets...))
		var words []string
		for _, value := range values {
			words = append(words, map[bool]string{true: value.String, false: "NULL"}[value.Valid])
		}
		texts = append(texts, strings.Join(words, " "))
	}
	require.NoError(t, rows.Err())
	return texts
}

func (d *database) ids(t *testing.T, table string) (ids []int) {
	t.Helper()
	return idsIn(t, `{"id":`+strings.Join(d.rows(t, "SELECT id FROM "+table+" ORDER BY id"), "}\n{\"id\":")+"}")
}

func TestDatabases(t *testing.T) {
	t.Parallel()
	for _, driver := range []string{"sqlite", "postgres", "mysql"} {
		t.Run(driver, func(t *testing.T) {
			t.Parallel()
			d := openDatabase(t, driver)
			t.Run("each result is written once", func(t *testing.T) {
				checkOnce(t, d.sink("once", keys{"createTable": true}), d.takeAway, d.bringBack, func() []int { return d.ids(t, "once") })
			})
			t.Run("a backlog goes in batches", d.checkBacklog)
			t.Run("a row names its table and its operation", d.checkOperations)
			t.Run("a table is made and grows", d.checkCreation)
			t.Run("a key replaces rows", d.checkUpserts)
			t.Run("a refused row spoils no other", d.checkRefusals)
			t.Run("a missing table is an outage", d.checkMissingTable)
			t.Run("names and text", d.checkNamesAndText)
			t.Run("a live table is followed through an outage", d.checkLiveTable)
			t.Run("changes keep their order", d.checkOrderOfChanges)
			t.Run("a change that is refused spoils no other", d.checkRefusedChanges)
			t.Run("an upsert replaces the whole row", d.checkWholeRows)
			t.Run("a live table of one row", d.checkOnlyRow)
			t.Run("a live table needs a unique key", d.checkUniqueKey)
			if driver != "mysql" {
				t.Run("a row that ends the transaction", d.checkRollbacks)
			}
			if driver != "sqlite" {
				t.Run("a restart under load", d.checkRestart)
				t.Run("times", d.checkTimes)
			}
		})
	}
}

func (d *database) checkCreation(t *testing.T) {
	c := testchain.Start(t, d.sink("grown", keys{"createTable": true}))
	for _, payload := range []string{
		`{"id":1,"mean":22,"site":null,"at":1740816000000000001}`,
		`[{"id":2,"mean":21.5,"site":"a'); DROP TABLE grown; --"},{"MEAN":1,"id":3,"x\"; -- ` + "`" + `?":true,"tags":[1]}]`,
	} {
		require.Equal(t, types.Success, c.Send(payload).Relation, c.Log())
	}
	assert.Equal(t, []string{"1 22 NULL 1740816000000000001 NULL", "2 21.5 a'); DROP TABLE grown; -- NULL NULL", "3 1 NULL NULL [1]"},
		d.rows(t, "SELECT id, mean, site, at, tags FROM grown ORDER BY id"))
}

func (d *database) checkUpserts(t *testing.T) {
	c := testchain.Start(t, d.sink("latest", keys{"createTable": true, "key": "site, d"}))
	c.Send(`[{"site":1,"d":"a","v":1},{"site":1,"d":"A","v":2},{"site":1,"d":"a","v":3}]`)
	assert.Equal(t, `[{"site":1,"v":5}]`, c.Send(`[{"site":1,"d":"A","v":4},{"site":1,"v":5}]`).Data)
	assert.Equal(t, []string{"a 3", "A 4"}, d.rows(t, "SELECT d, v FROM latest ORDER BY v"))
}

func (d *database) checkRefusals(t *testing.T) {
	d.run(t, "CREATE TABLE checked (id INTEGER PRIMARY KEY, v INTEGER NOT NULL CHECK (v >= 0))")
	c := testchain.Start(t, passing, d.sink("checked", nil))
	c.Send(`[{"id":1,"v":1},{"id":2,"v":-1},{"id":3,"v":3,"window_id":"a","timestamp":1},{"id":1,"v":4},{"id":5},{"id":6,"v":6,"w":6},{"id":7,"v":7}]`)
	awaitDelivery(t, c)
	assert.Equal(t, []int{1, 3, 7}, d.ids(t, "checked"))
	letters := deadLetters(t, c)
	require.Len(t, letters, 1)
	assert.Contains(t, letters[0], `[{"id":2,"v":-1},{"id":1,"v":4},{"id":5},{"id":6,"v":6,"w":6}] `)

	d.run(t, "ALTER TABLE checked ADD COLUMN w INTEGER")
	weir.ResendDeadLetters(c)
	testchain.Await(t, func() bool { return len(d.ids(t, "checked")) == 4 }, "the row that now fits")
	awaitDelivery(t, c)
	assert.Contains(t, strings.Join(deadLetters(t, c), "\n"), `[{"id":2,"v":-1},{"id":1,"v":4},{"id":5}] `)
}

func (d *database) checkMissingTable(t *testing.T) {
	c := testchain.Start(t, durable(t.TempDir()), d.sink("later", nil))
	want := sendIDs(c, 1, 5)
	c.AwaitLog("later")
	d.run(t, "CREATE TABLE later (id INTEGER)")
	awaitDelivery(t, c)
	assert.Equal(t, want, d.ids(t, "later"))
}

func (d *database) checkBacklog(t *testing.T) {
	c := testchain.Start(t, durable(t.TempDir()), d.sink("held", keys{"batchSize": 100}))
	want := sendIDs(c, 1, 501)
	testchain.Await(t, func() bool { return weir.Metrics(c)[0].BacklogRows == len(want) }, "the backlog")
	d.run(t, "DELETE FROM weir_receipts")
	d.run(t, "CREATE TABLE held (id INTEGER CHECK (id <> 250))")
	awaitDelivery(t, c)
	assert.Equal(t, slices.Delete(want, 249, 250), d.ids(t, "held"))
	assert.Equal(t, []string{"6"}, d.rows(t, "SELECT writes FROM weir_receipts"), "the first row alone, and then five batches")
	letters := deadLetters(t, c)
	require.Len(t, letters, 1)
	assert.Contains(t, letters[0], `"id":250`)
}

func (d *database) checkRestart(t *testing.T) {
	c := testchain.Start(t, durable(t.TempDir()), d.sink("loaded", keys{"createTable": true}))
	want := sendIDs(c, 1, 10)
	awaitDelivery(t, c)
	want = append(want, sendIDs(c, 11, 200)...)
	d.takeAway()
	want = append(want, sendIDs(c, 201, 220)...)
	d.bringBack()
	awaitDelivery(t, c)
	assert.Equal(t, want, d.ids(t, "loaded"))
}

func (d *database) checkTimes(t *testing.T) {
	d.run(t, fmt.Sprintf("CREATE TABLE times (n INTEGER, at %s)", map[any]string{"postgres": "TIMESTAMP", "mysql": "DATETIME(3)"}[d.keys["driver"]]))
	c := testchain.Start(t, d.sink("times", nil))
	refused := c.Send(`[{"at":1740816000},{"at":1740816000000},{"at":1740816000000000000},{"at":"2025-03-01T09:00:00+01:00"},{"at":"soon"},{"n":1.5}]`)
	assert.Equal(t, `[{"at":"soon"},{"n":1.5}]`, refused.Data)
	assert.Equal(t, []string{"4 2025-03-01T08:00:00Z"}, d.rows(t, "SELECT count(*), at FROM times GROUP BY at"))
}

func (d *database) checkNamesAndText(t *testing.T) {
	d.run(t, "CREATE TABLE texts (k VARCHAR(9) PRIMARY KEY, v TEXT)")
	c := testchain.Start(t, d.sink("texts", keys{"key": "K", "columns": "k,V"}))
	require.Equal(t, types.Success, c.Send(`[{"k":"a","v":12345678901234567891,"w":0},{"K":"b","v":1.10},{"k":"c","v":true}]`).Relation)
	assert.Equal(t, []string{"a 12345678901234567891", "b 1.10", "c true"}, d.rows(t, "SELECT k, v FROM texts ORDER BY k"))

	c = testchain.Start(t, durable(t.TempDir()), d.sink("texts", keys{"key": "window_id"}))
	sendIDs(c, 1, 1)
	c.AwaitLog(`no column "window_id", which is in key`)
}

func (d *database) checkRollbacks(t *testing.T) {
	d.run(t, "CREATE TABLE ended (id INTEGER UNIQUE "+map[any]string{"sqlite": "ON CONFLICT ROLLBACK)", "postgres": "DEFERRABLE INITIALLY DEFERRED)"}[d.keys["driver"]])
	c := testchain.Start(t, passing, d.sink("ended", nil))
	c.Send(`[{"id":1},{"id":1},{"id":2},{"id":2},{"id":3}]`)
	awaitDelivery(t, c)
	assert.Equal(t, []int{1, 2, 3}, d.ids(t, "ended"))
	assert.Len(t, deadLetters(t, c), 1)
}

func TestASQLiteFileThatIsRemovedIsMadeAgain(t *testing.T) {
	d := openDatabase(t, "sqlite")
	c := testchain.Start(t, d.sink("t", keys{"createTable": true}))
	sendIDs(c, 1, 1)
	require.NoError(t, os.RemoveAll(filepath.Dir(d.keys["dsn"].(string))))
	assert.Equal(t, sendIDs(c, 2, 3), d.ids(t, "t"))
}

func (d *database) checkOperations(t *testing.T) {
	d.run(t, "CREATE TABLE ops_a (id INTEGER, v INTEGER)")
	c := testchain.Start(t, passing, d.sink("ops_${msg.to}", keys{"opField": "op", "key": "id", "dropFields": "to"}))
	c.Send(`[{"to":"a","id":1,"v":1},{"to":"a","id":2,"v":2},{"to":"b","id":3},{"to":"a","op":"update","id":2,"v":5},{"to":"a","op":"delete","id":1}]`)
	awaitDelivery(t, c)
	assert.Equal(t, []string{"2 5"}, d.rows(t, "SELECT id, v FROM ops_a"))
	assert.Regexp(t, `^\[{"to":"b","id":3}\] .*the table ops_b`, strings.Join(deadLetters(t, c), "\n"))
}
