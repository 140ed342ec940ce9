package tables_test

import (
	"database/sql"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/rulego/rulego/api/types"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weirsql/weir/internal/stream"
	"github.com/weirsql/weir/internal/testchain"
	"github.com/weirsql/weir/internal/testserver"
)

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
	d.answers(t)
	d.followsItsSchema(t)
	d.readsTypes(t, []typed{
		{"TINYINT(1)", "1", `1`}, {"BIGINT", "9007199254740993", `9007199254740993`}, {"BIGINT UNSIGNED", "7", `7`}, {"INT(5) ZEROFILL", "7", `7`},
		{"DECIMAL(6,2)", "21.5", `21.5`}, {"FLOAT", "0.1", `0.1`}, {"DOUBLE", "0.1", `0.1`}, {"BIT(9)", "257", `257`}, {"YEAR", "2025", `2025`},
		{"CHAR(5)", "'007'", `"007"`}, {"ENUM('on','off')", "'off'", `"off"`}, {"VARCHAR(5) CHARACTER SET latin1", "'é'", `"é"`}, {"VARBINARY(4)", "x'ff00'", `"/wA="`},
		{"DATE", "'2025-03-01'", `"2025-03-01"`}, {"DATETIME(3)", "'2025-03-01 08:00:00.5'", `"2025-03-01T08:00:00.5Z"`}, {"TIME", "'08:30:00'", `"08:30:00"`},
		{"DATE", "'0001-01-01'", `"0001-01-01"`}, {"DATETIME", "'0001-01-01 00:00:00'", `"0001-01-01T00:00:00Z"`}, {"DATE", "'9999-12-31'", `"9999-12-31"`},
	})
	t.Run("dates that are none", func(t *testing.T) {
		d.exec(t, "CREATE TABLE undated (id VARCHAR(5), day DATE, part DATE, at DATETIME)", "INSERT IGNORE INTO undated VALUES ('p1', 0, '2025-03-00', 0)")
		chain := testchain.Start(t, transform("SELECT d.day, d.part, d.at FROM stream s JOIN d ON s.id = d.id", with(d.table, "table", "undated")))
		assert.Equal(t, `{"day":null,"part":null,"at":null}`, chain.Send(p1).Data)
	})
	d.overNetwork(t)
	d.survivesFaults(t)
}

func TestPostgres(t *testing.T) {
	t.Parallel()
	d := postgres(t)
	d.answers(t)
	d.followsItsSchema(t)
	d.exec(t, "CREATE TYPE switch AS ENUM ('on', 'off')")
	d.readsTypes(t, []typed{
		{"bool", "true", `true`}, {"int2", "7", `7`}, {"int8", "9007199254740993", `9007199254740993`},
		{"numeric(6,2)", "21.5", `21.5`}, {"float4", "0.1", `0.1`}, {"float8", "0.1", `0.1`},
		{"char(5)", "'007'", `"007"`}, {"switch", "'off'", `"off"`}, {"inet", "'10.0.0.1'", `"10.0.0.1"`}, {"bytea", `'\xff00'`, `"/wA="`},
		{"uuid", "'7A1C2F0E-5B3D-4C6A-9E10-2D4F6A8B0C11'", `"7a1c2f0e-5b3d-4c6a-9e10-2d4f6a8b0c11"`},
		{"date", "'2025-03-01'", `"2025-03-01"`}, {"timestamp", "'2025-03-01 08:00:00.5'", `"2025-03-01T08:00:00.5Z"`},
		{"timestamptz", "'2025-03-01 09:00:00+01'", `"2025-03-01T08:00:00Z"`}, {"time", "'08:30'", `"08:30:00"`},
		{"date", "'0001-01-01'", `"0001-01-01"`}, {"timestamp", "'0001-01-01'", `"0001-01-01T00:00:00Z"`}, {"timestamptz", "'0001-01-01Z'", `"0001-01-01T00:00:00Z"`},
	})
	t.Run("arrays of a database's own types", func(t *testing.T) {
		d.exec(t, "CREATE DOMAIN level AS int", "CREATE DOMAIN switches AS switch[]", "CREATE TYPE pair AS (a int, b text)")
		table := d.query(`SELECT 'p1' AS id, '{on,off}'::switch[] AS a, 'on'::switch AS one, '{1,NULL}'::level[] AS b, '{off}'::switches AS c, ARRAY[(1, 'x')::pair] AS e`)
		chain := testchain.Start(t, transform("SELECT d.a, d.one, d.b, d.c, d.e FROM stream s JOIN d ON s.id = d.id", table))
		assert.Equal(t, `{"a":["on","off"],"one":"on","b":[1,null],"c":["off"],"e":[{"a":1,"b":"x"}]}`, chain.Send(p1).Data)
	})
	d.readsOtherEncodings(t)
	t.Run("documents", func(t *testing.T) {
		table := d.query(`SELECT 'p1' AS id, '{"a":[1]}'::jsonb AS doc, ARRAY['x','y'] AS tags, 'NaN'::float8 AS nan`)
		chain := testchain.Start(t, transform("SELECT d.doc.a[0] AS a, d.tags, d.nan FROM stream s JOIN d ON s.id = d.id", table))
		assert.Equal(t, `{"a":1,"tags":["x","y"],"nan":null}`, chain.Send(p1).Data)
		assertUnanswered(t, testchain.Start(t, transform("SELECT d.id FROM stream s JOIN d ON s.id = d.doc", table)).Send(p1), "cannot be a key")
	})
	d.overNetwork(t)
	d.survivesFaults(t)
}

// inEncoding returns a new PostgreSQL database with the table devices.
func (d database) inEncoding(t *testing.T, encoding string) database {
	t.Helper()
	name := strings.ToLower(encoding)
	d.exec(t, "CREATE DATABASE "+name+" TEMPLATE template0 ENCODING '"+encoding+"'")
	dsn := strings.Replace(d.server.URL, "/postgres?", "/"+name+"?", 1)
	db, err := sql.Open("postgres", dsn)
	require.NoError(t, err)
	return newDatabase(t, db, keys{"driver": "postgres", "dsn": dsn}, "INSERT INTO devices VALUES ($1, $2)")
}

func (d database) readsOtherEncodings(t *testing.T) {
	t.Helper()
	for encoding, held := range map[string]string{"LATIN1": "é", "EUC_JP": "水"} {
		t.Run("keys that "+encoding+" cannot hold", func(t *testing.T) {
			other := d.inEncoding(t, encoding)
			other.put(t, held, "north")
			for _, on := range []string{"s.id = d.id", "s.id = d.id AND s.site = d.site"} {
				chain := testchain.Start(t, transform("SELECT d.id FROM stream s JOIN d ON "+on, other.table))
				for _, count := range []int{1, 3000} {
					asked := []keys{{"id": held, "site": "north"}}
					for n := range count {
						asked = append(asked, keys{"id": held + string(rune(0x1F300+n)), "site": "north"})
					}
					assert.Equal(t, `[{"id":"`+held+`"}]`, chain.Send(jsonOf(asked)).Data)
				}
				assert.Equal(t, "False", chain.Send(`{"id":"€😀","site":"north"}`).Relation)
			}
		})
	}

	t.Run("a row that the server cannot send holds up no source", func(t *testing.T) {
		other := d.inEncoding(t, "WIN1252")
		other.exec(t, "INSERT INTO devices VALUES ('p1', chr(129))")
		for _, table := range []keys{other.table, other.query("SELECT id, 1 / (length(id) - 2) AS site FROM devices")} {
			var failure error
			testchain.Start(t, transform(siteOfEach, table)).OnMsgAndWait(testchain.Message(p1), types.WithOnEnd(func(_ types.RuleContext, _ types.RuleMsg, err error, _ string) { failure = err }))
			require.ErrorContains(t, failure, "a row cannot be read")
			assert.False(t, stream.IsNotNow(failure))
		}
	})
}

func TestSQLite(t *testing.T) {
	t.Parallel()
	d := sqLite(t)
	d.answers(t)
	d.followsItsSchema(t)
	d.readsTypes(t, []typed{
		{"INTEGER", "9007199254740993", `9007199254740993`}, {"REAL", "0.1", `0.1`}, {"NUMERIC", "'x'", `"x"`}, {"TEXT", "'007'", `"007"`}, {"", "7", `7`},
		{"BOOLEAN", "true", `1`}, {"DATETIME", "'2025-03-01 08:00:00'", `"2025-03-01 08:00:00"`}, {"BLOB", "x'ff00'", `"/wA="`},
	})

	t.Run("more keys than a statement takes", func(t *testing.T) {
		got := testchain.Start(t, transform("SELECT d.id FROM stream s JOIN d ON s.id = d.id", d.table)).Send(readings(1500, 1500))
		assert.Equal(t, `[{"id":"p1"},{"id":"p2"},{"id":"p3"}]`, got.Data)
	})

	t.Run("a file that comes later", func(t *testing.T) {
		path := filepath.Join(t.TempDir(), "later.db")
		chain := testchain.Start(t, transform(siteOfEach, with(d.table, "dsn", path)))
		assertUnanswered(t, chain.Send(p1), "later.db")
		assert.NoFileExists(t, path)
		require.NoError(t, os.Link(d.table["dsn"].(string), path))
		assert.Equal(t, p1North, chain.Send(p1).Data)
	})

	_, err := testchain.Load(t, testchain.DSL(t, transform(siteOfEach, d.table)), map[string]string{"filePathWhitelist": t.TempDir()})
	require.ErrorContains(t, err, "outside the host's filePathWhitelist")
}

func (d database) query(text string) keys { return with(d.table, "table", "", "query", text) }

func (d database) followsItsSchema(t *testing.T) {
	t.Helper()
	t.Run("a query, with two key columns and several rows for a key", func(t *testing.T) {
		table := d.query("SELECT a.id, a.site, b.id AS peer FROM devices a JOIN devices b ON a.site = b.site; ")
		chain := testchain.Start(t, transform("SELECT s.id, d.peer FROM flow s JOIN d ON s.id = d.id AND s.site = d.site ORDER BY s.id, d.peer", table, "mode", "batch"))
		assert.Equal(t, `[{"id":"p1","peer":"p1"},{"id":"p1","peer":"p3"},{"id":"p2","peer":"p2"}]`,
			chain.Send(`[`+p1North+`,{"id":"p2","site":"south"},{"id":"p3","site":"south"},{"id":"p3"}]`).Data)
	})

	t.Run("a table that comes, changes and goes", func(t *testing.T) {
		chain := testchain.Start(t, transform(siteOfEach, with(d.table, "table", "changing")))
		assertUnanswered(t, chain.Send(p1), "changing")
		d.exec(t, "CREATE TABLE changing (code TEXT, site TEXT)", "INSERT INTO changing VALUES ('p1', 'north')")
		assertUnanswered(t, chain.Send(p1), "there is no column id; the columns are code, site")
		d.exec(t, "ALTER TABLE changing RENAME COLUMN code TO id")
		assert.Equal(t, p1North, chain.Send(p1).Data)
		d.exec(t, "DROP TABLE changing", "CREATE TABLE changing (site INTEGER, id TEXT)", "INSERT INTO changing VALUES (7, 'p1')")
		assert.Equal(t, `{"id":"p1","site":7}`, chain.Send(p1).Data)
		d.exec(t, "DROP TABLE changing")
		assertUnanswered(t, chain.Send(p1), "changing")
	})

	t.Run("a column that the table lacks", func(t *testing.T) {
		chain := testchain.Start(t, transform("SELECT d.Site FROM stream s JOIN d ON s.id = d.id", d.table))
		assertUnanswered(t, chain.Send(p1), "there is no column Site; the columns are id, site")
		for _, sql := range []string{
			"SELECT extra, d.site FROM stream s JOIN d ON s.id = d.id",
			"SELECT extra, d.site AS site FROM (SELECT * FROM stream s JOIN d ON s.id = d.id)",
			"SELECT extra, site FROM (SELECT extra, d.* FROM stream s JOIN d ON s.id = d.id)",
		} {
			assert.Equal(t, `{"extra":null,"site":"north"}`, testchain.Start(t, transform(sql, d.table)).Send(p1).Data, sql)
		}
	})
}

// typed is a column's type, a value in the database's SQL, and that value in a result.
type typed struct{ column, literal, want string }

// readsTypes checks each type as a result, and that as a key it matches whatever an inline table with that result would.
func (d database) readsTypes(t *testing.T, all []typed) {
	t.Helper()
	t.Run("types", func(t *testing.T) {
		var columns, literals, asked string
		for i, c := range all {
			columns, literals, asked = columns+fmt.Sprintf(", c%d %s", i, c.column), literals+", "+c.literal, asked+`{"k":`+c.want+"},"
		}
		d.exec(t, "CREATE TABLE typed (n INTEGER"+columns+")", "INSERT INTO typed VALUES (1"+literals+")", "INSERT INTO typed (n) VALUES (2)")
		asked = "[" + asked + `{"k":"7"},{"k":7.0},{"k":"7.0"},{"k":" 7"},{"k":7.5},{"k":"21.50"},{"k":0},{"k":2},{"k":1e300},{"k":-1},{"k":9007199254740992},` +
			`{"k":"OFF"},{"k":""},{"k":"😀"},{"k":false},{"k":[7]},{"k":"2025-13-45"},{"k":"2025-03-01T08:00:00.500Z"},{"k":null}]`
		for i, c := range all {
			sql := fmt.Sprintf("SELECT k, d.c%[1]d AS v FROM stream LEFT JOIN d ON k = d.c%[1]d", i)
			file := filepath.Join(t.TempDir(), "rows.json")
			require.NoError(t, os.WriteFile(file, fmt.Appendf(nil, `[{"c%d":%s}]`, i, c.want), 0o600))
			want := testchain.Start(t, transform(sql, keys{"name": "d", "source": "file", "path": file})).Send(asked)
			require.Contains(t, want.Data, `"v":`+c.want)
			got := testchain.Start(t, transform(sql, with(d.table, "table", "typed")))
			assert.Equal(t, want.Data, got.Send(asked).Data, "%s: %s", c.column, got.Log())
			testchain.StopSoon(got.RuleEngine)
		}
	})
}

func TestRefusesBadSQLTables(t *testing.T) {
	address := testserver.FreeAddress(t)
	good := keys{"name": "d", "source": "sql", "driver": "postgres", "dsn": "postgres://u:" + testserver.Password + "@" + address + "/db", "table": "devices"}
	for want, table := range map[string]keys{
		"driver must be postgres, mysql or sqlite": with(good, "driver", "oracle"),
		"dsn is required":                          with(good, "dsn", ""),
		"dsn must be text":                         with(good, "dsn", []any{good["dsn"]}),
		"percent-encoded":                          with(good, "dsn", "postgres://u:"+testserver.Password+"/x@"+address+"/db"),
		"user:password@tcp(host:port)":             with(good, "driver", "mysql"),
		"takes no parameters":                      with(good, "driver", "sqlite", "dsn", ":memory:"),
		"give either table or query":               with(good, "query", "SELECT 1"),
		"a schema and a name":                      with(good, "table", "a."),
		"as sslrootcert":                           with(good, "caFile", "ca.pem"),
	} {
		assertRefused(t, transform(siteOfEach, table), want)
	}
	for _, dsn := range []any{good["dsn"], "u:" + testserver.Password + "@tcp(" + address + ")/db", "u:" + testserver.Password + "@/db", "host=h password=" + testserver.Password} {
		assertRefused(t, transform(siteOfEach, with(good, "driver", "sqlite", "dsn", dsn)), "dsn is that of a server")
	}
	assertRefused(t, transform("SELECT d.site FROM stream s JOIN d ON s.id = lower(d.id)", good), "one of them alone on one side")
}
