package streamsql_test

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weirsql/weir/components/metrics"
	"github.com/weirsql/weir/internal/testchain"
	"github.com/weirsql/weir/internal/testserver"
	"github.com/weirsql/weir/sources/internal/sourcetest"
)

var update = flag.Bool("update", false, "writes the fixture of the present format")

func TestPostgres(t *testing.T) {
	t.Parallel()
	d := postgres(t)
	d.polls(t)
	d.keepsCursorsExact(t, []rising{
		{"int8", "9007199254740992", "9007199254740993", ""}, {"numeric", "0.10000000000000000001", "0.10000000000000000002", ""},
		{"float4", "0.1", "0.10000001", ""}, {"float8", "0.1", "0.10000000000000002", ""}, {"text", `'a"'`, `'é'''`, "b"},
		{"timestamp", "'2025-03-01 08:00:00.000001'", "'2025-03-01 08:00:00.000002'", "2025-03-01T09:00:00.000002+01:00"},
		{"timestamptz", "'2025-03-01 09:00+01'", "'2025-03-01 07:01-01'", "2025-03-01 08:01"}, {"date", "'2025-03-01'", "'2025-03-02'", "2025-03-02"},
		{"uuid", "'7a1c2f0e-5b3d-4c6a-9e10-2d4f6a8b0c11'", "'7a1c2f0e-5b3d-4c6a-9e10-2d4f6a8b0c12'", "7a1c2f0e-5b3d-4c6a-9e10-2d4f6a8b0c12"},
	})

	t.Run("a row that is committed after a later one", func(t *testing.T) {
		d.exec(t, "CREATE TABLE raced (id serial PRIMARY KEY)")
		slow, err := d.BeginTx(t.Context(), nil)
		require.NoError(t, err)
		_, err = slow.ExecContext(t.Context(), "INSERT INTO raced DEFAULT VALUES")
		require.NoError(t, err)
		d.exec(t, "INSERT INTO raced DEFAULT VALUES")
		chain := sourcetest.Start(t, d.setup("public.raced", "id", "settle", "1s"))
		testchain.Await(t, func() (polled bool) {
			const lastStatement = `SELECT count(*) > 0 FROM pg_stat_activity WHERE state = 'idle' AND query LIKE 'SELECT t."id"%raced%'`
			return d.QueryRowContext(t.Context(), lastStatement).Scan(&polled) == nil && polled
		})
		require.NoError(t, slow.Commit())
		assert.Equal(t, []string{`{"id":1}`, `{"id":2}`}, await(chain, 2))
	})
	d.readsCachedSequences(t)
	d.awaitsTransactions(t)
	d.exec(t, "ALTER ROLE weir SET timezone = 'Europe/Berlin'")
	d.awaitsRepeatedHour(t)
	d.survivesRestarts(t)
}

func TestMariaDB(t *testing.T) {
	t.Parallel()
	mySQL(t, testserver.MariaDB(t)).speaksMySQL(t)
}

func TestMySQL(t *testing.T) {
	t.Parallel()
	mySQL(t, testserver.MySQL(t)).speaksMySQL(t)
}

func (d database) speaksMySQL(t *testing.T) {
	t.Helper()
	d.polls(t)
	d.keepsCursorsExact(t, []rising{
		{"BIGINT", "9007199254740992", "9007199254740993", ""}, {"BIGINT UNSIGNED", "18446744073709551614", "18446744073709551615", ""},
		{"BIGINT UNSIGNED", "9223372036854775807", "9223372036854775808", ""}, {"DECIMAL(50,0)", "1" + strings.Repeat("0", 49), "1" + strings.Repeat("0", 48) + "1", ""},
		{"DECIMAL(30,20)", "0.10000000000000000001", "0.10000000000000000002", ""}, {"INT(5) ZEROFILL", "8", "10", ""},
		{"FLOAT", "0.1", "0.10000001", "0.100000005"}, {"DOUBLE", "0.1", "0.10000000000000002", ""}, {"VARCHAR(5)", "'a'", "'É'", "b"}, {"VARBINARY(2)", "x'00'", "x'ff00'", "a"},
		{"DATETIME(6)", "'2025-03-01 08:00:00.000001'", "'2025-03-01 08:00:00.000002'", "2025-03-01T09:00:00.000002+01:00"},
		{"TIMESTAMP", "'2025-03-01 08:00:00'", "'2025-03-02 08:00:00'", "2025-03-02"}, {"DATE", "'2025-03-01'", "'2025-03-02'", "2025-03-02"},
	})
	t.Run("what it would compare wrongly", func(t *testing.T) {
		d.exec(t, "CREATE TABLE odd (e ENUM('b', 'a'), n INT, ts DATETIME)")
		sourcetest.Start(t, d.setup("odd", "e")).AwaitLog("cannot be a cursor")
		sourcetest.Start(t, d.setup("odd", "n", "start", "first")).AwaitLog("for the column n, a number")
		sourcetest.Start(t, d.setup("odd", "ts", "start", "01/03/2025")).AwaitLog("for the column ts, a time")
	})
	t.Run("a tie that is spelt in several ways", func(t *testing.T) {
		d.exec(t, "CREATE TABLE spelt (c VARCHAR(5), n INT)")
		for _, c := range []string{"a", "A", "a ", "A"} {
			d.insert(t, "spelt", "'"+c+"', #", 0, 60)
		}
		chain := sourcetest.Start(t, d.setup("spelt", "c"))
		chain.Await(240)
		d.exec(t, "INSERT INTO spelt VALUES ('b', 0)")
		assert.Equal(t, []string{`{"c":"b","n":0}`}, await(chain, 241)[240:])
	})
	d.awaitsTransactions(t)
	d.survivesRestarts(t)
}

func TestSQLite(t *testing.T) {
	t.Parallel()
	d := sqLite(t)
	d.polls(t)
	d.keepsCursorsExact(t, []rising{
		{"INTEGER", "9007199254740992", "9007199254740993", ""}, {"REAL", "0.1", "0.10000000000000002", ""}, {"", "9", "10", ""}, {"", "1", "1.5", ""},
		{"TEXT", "'007'", "'008'", "008"}, {"DATETIME", "'2025-03-01 08:00:00'", "'2025-03-01 08:00:01'", "2025-03-01 08:00:01"}, {"BLOB", "'a'", "x'ff'", "b"},
	})

	t.Run("a bad row spoils no other", func(t *testing.T) {
		d.exec(t, "CREATE TABLE bad (id, v)", "INSERT INTO bad VALUES (1, CAST(x'ff' AS TEXT)), (2, 'fine'), (NULL, 'unread')")
		chain := sourcetest.Start(t, d.setup("bad", "id"))
		assert.Equal(t, []string{`{"id":2,"v":"fine"}`}, await(chain, 1))
		failure := chain.AwaitFailures(1)[0]
		assert.Equal(t, "malformed", failure.Metadata["reason"])
		assert.Contains(t, failure.Metadata["errorMsg"], "the row with id = 1: the column v is not UTF-8")
		chain.AwaitLog("NULL in the cursor")
	})

	t.Run("a tie past the limit", func(t *testing.T) {
		d.exec(t, "CREATE TABLE loaded (ts, n)")
		d.insert(t, "loaded", "5, #", 0, 1501)
		chain := sourcetest.Start(t, d.setup("loaded", "ts"))
		chain.AwaitLog("over 1500 rows have the cursor 5; add a column")
		assert.Len(t, chain.Taken(), 1500)
		chain.Close()
		chain = sourcetest.Start(t, d.setup("loaded", "ts", "start", "latest"))
		chain.AwaitSource(sourcetest.Connected)
		d.exec(t, "INSERT INTO loaded VALUES (6, 0)")
		assert.Equal(t, []string{`{"ts":6,"n":0}`}, await(chain, 1))
	})

	t.Run("a position that cannot be saved holds the rows back, and repeats none", func(t *testing.T) {
		folder := t.TempDir()
		d.exec(t, "CREATE TABLE unsaved (id INTEGER PRIMARY KEY)")
		chain := sourcetest.Start(t, d.setup("unsaved", "id", "stateDir", folder))
		chain.AwaitSource(sourcetest.Connected)
		chain.Close()
		chain = sourcetest.Start(t, d.setup("unsaved", "id", "stateDir", folder)) // whose first write replaces the file
		chain.AwaitSource(sourcetest.Connected)
		obstacle := positionIn(folder) + ".tmp"
		require.NoError(t, os.Mkdir(obstacle, 0o700))
		d.insert(t, "unsaved", "#", 0, 3)
		chain.AwaitLog("cannot be saved")
		d.insert(t, "unsaved", "#", 3, 6)
		assert.Empty(t, chain.Taken())
		require.NoError(t, os.Remove(obstacle))
		assert.Equal(t, numbered(`{"id":#}`, 0, 6), await(chain, 6))
	})
}

func positionIn(stateDir string) string {
	return filepath.Join(stateDir, "test", "in.source", "position")
}

func TestOpensAPositionOfVersion1(t *testing.T) {
	t.Parallel()
	d, folder := sqLite(t), t.TempDir()
	require.NoError(t, os.CopyFS(filepath.Dir(positionIn(folder)), os.DirFS("testdata/version1")))
	const taken, tied = `(7, 0.5, 'é', x'ff', 'taken')`, `(7, 0.5, 'é', x'ff', 'tied')`
	d.exec(t, "CREATE TABLE readings (i, r, t, b, what)", "INSERT INTO readings VALUES (7, 0.5, 'é', x'fe', 'before'), "+taken+", "+tied+", (8, 0, '', '', 'after')")
	chain := sourcetest.Start(t, d.setup("readings", "i, r, t, b", "stateDir", folder))
	assert.Equal(t, []string{`{"i":7,"r":0.5,"t":"é","b":"/w==","what":"tied"}`, `{"i":8,"r":0,"t":"","b":"","what":"after"}`}, await(chain, 2))
}

// The fixture is of a source that had taken two rows, and had read two more.
func TestOpensAPositionOfVersion2(t *testing.T) {
	t.Parallel()
	d, folder := sqLite(t), t.TempDir()
	setup := d.setup("readings", "ts", "stateDir", folder)
	d.exec(t, "CREATE TABLE readings (id INTEGER PRIMARY KEY, ts, what)", "INSERT INTO readings VALUES (1, 10, 'taken'), (2, 30, 'taken')")
	readMore := func() { d.exec(t, "INSERT INTO readings VALUES (3, 30, 'read'), (4, 40, 'read')") }
	if *update {
		chain := sourcetest.Start(t, setup)
		chain.Await(2)
		defer chain.Hold()()
		readMore()
		chain.AwaitSource(func(s metrics.Source) bool { return s.Messages == 4 })
		content, err := os.ReadFile(positionIn(folder))
		require.NoError(t, err)
		require.NoError(t, os.WriteFile("testdata/version2/position", content, 0o600))
		return
	}
	readMore()
	require.NoError(t, os.CopyFS(filepath.Dir(positionIn(folder)), os.DirFS("testdata/version2")))
	d.exec(t, "INSERT INTO readings VALUES (5, 20, 'late')")
	assert.Equal(t, []string{`{"id":3,"ts":30,"what":"read"}`, `{"id":4,"ts":40,"what":"read"}`, `{"id":5,"ts":20,"what":"late"}`}, await(sourcetest.Start(t, setup), 3))
}

func TestOpensAPositionOfVersion1InATableWithAPrimaryKey(t *testing.T) {
	t.Parallel()
	d, folder := sqLite(t), t.TempDir()
	require.NoError(t, os.CopyFS(filepath.Dir(positionIn(folder)), os.DirFS("testdata/version1-unique")))
	d.exec(t, "CREATE TABLE readings (v, id INTEGER PRIMARY KEY)", "INSERT INTO readings VALUES ('taken', 1), ('taken and updated', 2), ('new', 3)")
	assert.Equal(t, []string{`{"v":"new","id":3}`}, await(sourcetest.Start(t, d.setup("readings", "id", "stateDir", folder)), 1))
}

func (d database) polls(t *testing.T) {
	t.Helper()
	d.followsATable(t)
	d.skipsNoTie(t)
	d.countsEachRowOnce(t)
	d.readsLateRows(t)
}

func (d database) followsATable(t *testing.T) {
	t.Helper()
	t.Run("a restart goes on from what the chain has taken", func(t *testing.T) {
		setup := d.setup("plain", "id", "stateDir", t.TempDir())
		chain := sourcetest.Start(t, setup)
		chain.AwaitSource(sourcetest.Away)
		d.exec(t, "CREATE TABLE plain (id INTEGER PRIMARY KEY, v TEXT)")
		d.insert(t, "plain", "#, 'new'", 0, 1200)
		assert.Equal(t, numbered(`{"id":#,"v":"new"}`, 0, 1200), await(chain, 1200))
		assert.Equal(t, "plain", chain.Taken()[0].Metadata["topic"])
		chain.Refuse("overloaded")
		d.exec(t, "UPDATE plain SET v = 'done'")
		d.insert(t, "plain", "#, 'new'", 1200, 1210)
		chain.AwaitLog("refused for now")
		chain.Close()

		chain = sourcetest.Start(t, setup)
		assert.Equal(t, numbered(`{"id":#,"v":"new"}`, 1200, 1210), await(chain, 10))
		d.exec(t, "ALTER TABLE plain ADD COLUMN w INTEGER", "INSERT INTO plain VALUES (1210, NULL, 1)")
		assert.Equal(t, `{"id":1210,"v":null,"w":1}`, await(chain, 11)[10])
		d.exec(t, "DELETE FROM plain WHERE id > 3")
		chain.AwaitLog("the table now ends at")
		d.exec(t, "INSERT INTO plain VALUES (1211, NULL, 2)")
		assert.Equal(t, []string{`{"id":1211,"v":null,"w":2}`}, await(chain, 12)[11:])
	})

	t.Run("a query, and a key that hides a change", func(t *testing.T) {
		d.exec(t, "CREATE TABLE asked (id INTEGER, v INTEGER)", "INSERT INTO asked VALUES (1, 0), (2, 5)")
		chain := sourcetest.Start(t, d.setup("", "n", "query", "SELECT id AS n, v FROM asked WHERE v > 0;", "key", "n", "topic", "big"))
		assert.Equal(t, "big", chain.Await(1)[0].Type)
		d.exec(t, "UPDATE asked SET v = 6")
		chain.Await(2)
		d.exec(t, "INSERT INTO asked VALUES (3, 7)")
		assert.Equal(t, []string{`{"n":2,"v":5}`, `{"n":1,"v":6}`, `{"n":3,"v":7}`}, await(chain, 3), "the first row has entered the result")
		sourcetest.Start(t, d.setup("asked", "ID")).AwaitLog("there is no column ID; the columns are id, v")
	})

	t.Run("the latest is found once", func(t *testing.T) {
		d.exec(t, "CREATE TABLE late (ts INTEGER, n INTEGER)")
		fromEmpty := d.setup("late", "ts", "start", "latest", "stateDir", t.TempDir())
		chain := sourcetest.Start(t, fromEmpty)
		chain.AwaitSource(sourcetest.Connected)
		chain.Close()
		d.exec(t, "INSERT INTO late VALUES (1, 0), (2, 5)")
		chain = sourcetest.Start(t, d.setup("late", "ts", "start", "latest"))
		chain.AwaitSource(sourcetest.Connected)
		d.exec(t, "INSERT INTO late VALUES (2, 1)")
		assert.Equal(t, []string{`{"ts":2,"n":1}`}, await(chain, 1))
		assert.Equal(t, `{"ts":1,"n":0}`, await(sourcetest.Start(t, fromEmpty), 3)[0])
	})
}

func (d database) skipsNoTie(t *testing.T) {
	t.Helper()
	const row = `{"ts":5,"n":#}`
	t.Run("a tie that is longer than a page, and is joined later", func(t *testing.T) {
		d.exec(t, "CREATE TABLE tie (ts INTEGER, n INTEGER)")
		d.insert(t, "tie", "5, #", 1, 1300)
		setup := d.setup("tie", "ts", "stateDir", t.TempDir())
		chain := sourcetest.Start(t, setup)
		chain.Await(1299)
		d.exec(t, "INSERT INTO tie VALUES (5, 0)")
		assert.Equal(t, sorted(numbered(row, 0, 1300)), sorted(await(chain, 1300)))
		chain.Close()

		d.exec(t, "DELETE FROM tie WHERE n = 1", "INSERT INTO tie VALUES (5, 7), (6, 0)")
		chain = sourcetest.Start(t, setup)
		assert.Equal(t, []string{`{"ts":5,"n":7}`, `{"ts":6,"n":0}`}, await(chain, 2), "a twin of a row that was read")
		d.exec(t, "UPDATE tie SET ts = 6 WHERE n = 9")
		assert.Equal(t, `{"ts":6,"n":9}`, await(chain, 3)[2])
	})

	t.Run("a second column orders a tie, and can be added later", func(t *testing.T) {
		d.exec(t, "CREATE TABLE paired (ts INTEGER, n INTEGER)", "INSERT INTO paired VALUES (4, 99), (5, 0)")
		folder := t.TempDir()
		chain := sourcetest.Start(t, d.setup("paired", "ts", "stateDir", folder))
		chain.Await(2)
		chain.Close()
		d.insert(t, "paired", "5, 50 - #", 1, 50)
		d.exec(t, "INSERT INTO paired VALUES (6, 0)")
		chain = sourcetest.Start(t, d.setup("paired", "", "cursor", []string{"ts", "n"}, "stateDir", folder))
		assert.Equal(t, append(numbered(row, 0, 50), `{"ts":6,"n":0}`), await(chain, 51))
	})
}

func sorted(rows []string) []string { return slices.Sorted(slices.Values(rows)) }

// rising is a type, two of its values that are close, and a start that is past the first: by default, the second.
type rising struct{ column, first, second, start string }

func (d database) keepsCursorsExact(t *testing.T, types []rising) {
	t.Helper()
	for i, c := range types {
		t.Run("a cursor of "+c.column, func(t *testing.T) {
			table := fmt.Sprint("typed", i)
			d.exec(t, "CREATE TABLE "+table+" (n INTEGER, c "+c.column+")", "INSERT INTO "+table+" VALUES (0, "+c.first+")")
			chain := sourcetest.Start(t, d.setup(table, "c"))
			for n, value := range []string{c.first, c.second, c.second} {
				chain.Await(n + 1)
				d.insert(t, table, "#, "+value, n+1, n+2)
			}
			got := await(chain, 4)
			require.Len(t, got, 4)
			for n, row := range got {
				assert.Contains(t, row, fmt.Sprintf(`{"n":%d,`, n))
			}
			assert.Empty(t, chain.Log())
			if c.start == "" {
				c.start = c.second
			}
			assert.ElementsMatch(t, got[2:], await(sourcetest.Start(t, d.setup(table, "c", "start", c.start)), 2))
		})
	}
}

func (d database) survivesRestarts(t *testing.T) {
	t.Helper()
	d.exec(t, "CREATE TABLE restarted (id INTEGER PRIMARY KEY)")
	d.insert(t, "restarted", "#", 0, 2000)
	d.server.Stop()
	chain := sourcetest.Start(t, d.setup("restarted", "id"))
	assert.NotContains(t, chain.AwaitSource(sourcetest.Away).Fault.Error(), testserver.Password)
	chain.Refuse("overloaded")
	d.server.Start()
	chain.AwaitLog("refused for now")
	d.server.Stop()
	chain.Refuse("")
	chain.AwaitSource(sourcetest.Away)
	d.server.Start()
	assert.Equal(t, numbered(`{"id":#}`, 0, 2000), await(chain, 2000))
}

func TestRefusesBadConfiguration(t *testing.T) {
	d := database{keys: keys{"driver": "postgres", "dsn": "postgres://u:" + testserver.Password + "@" + testserver.FreeAddress(t) + "/db"}}
	for want, s := range map[string]sourcetest.Setup{
		"cursor is required":         d.setup("t", " "),
		"give either table or query": d.setup("", "id"),
		"driver must be":             d.setup("t", "id", "driver", "oracle"),
		"dsn has a value":            d.setup("t", "id", "dsn", []any{d.keys["dsn"]}),
		`interval is "5"`:            d.setup("t", "id", "interval", 5),
		`settle is "-1s"`:            d.setup("t", "id", "settle", "-1s"),
	} {
		_, err := sourcetest.Load(t, s)
		require.ErrorContains(t, err, want)
		assert.NotContains(t, err.Error(), testserver.Password)
	}
}
