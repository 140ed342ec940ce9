package streamsql_test

import (
	"database/sql"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weirsql/weir/components/metrics"
	"github.com/weirsql/weir/sources/internal/sourcetest"
	"github.com/weirsql/weir/sources/streamsql"
)

const beyondWindow = streamsql.MostWindowRows + 2000

func (d database) timeType() string {
	if d.keys["driver"] == "postgres" {
		return "timestamp"
	}
	return "DATETIME"
}

// insertTimes adds rows (ts, n) that are a second apart, on the night that summer time ends in Berlin.
func (d database) insertTimes(t *testing.T, table string, first time.Duration, from, to int) {
	t.Helper()
	var rows []string
	for n := from; n < to; n++ {
		at := time.Date(2025, 10, 26, 0, 0, n-from, 0, time.UTC).Add(first)
		rows = append(rows, fmt.Sprintf("('%s', %d)", at.Format(time.DateTime), n))
	}
	d.exec(t, "INSERT INTO "+table+" VALUES "+strings.Join(rows, ", "))
}

// assertEachOnce checks that the rows have each n below count once, when a row with that n has come after them.
func assertEachOnce(t *testing.T, chain *sourcetest.Chain, count int, addLast func()) {
	t.Helper()
	chain.Await(count)
	addLast()
	var got []string
	for _, row := range await(chain, count+1) {
		_, n, _ := strings.Cut(row, `"n":`)
		got = append(got, n)
	}
	assert.True(t, slices.Equal(sorted(numbered("#}", 0, count+1)), sorted(got)), "it has %d rows, not each of %d once", len(got), count+1)
}

func (d database) readsLateRows(t *testing.T) {
	t.Helper()
	t.Run("an hour that the end of summer time repeats", func(t *testing.T) {
		d.exec(t, "CREATE TABLE autumn (ts "+d.timeType()+", n INTEGER)")
		chain := sourcetest.Start(t, d.setup("autumn", "ts"))
		d.insertTimes(t, "autumn", 2*time.Hour, 0, 1400) // more than the window keeps of other cursors
		chain.Await(1400)
		d.insertTimes(t, "autumn", 2*time.Hour, 1400, 2900)
		assertEachOnce(t, chain, 2900, func() { d.insertTimes(t, "autumn", 3*time.Hour, 2900, 2901) })
		assert.Empty(t, chain.Log())
	})

	t.Run("rows that come below the position during a stop", func(t *testing.T) {
		d.exec(t, "CREATE TABLE below (c INTEGER, n INTEGER)")
		d.insert(t, "below", "10 * #, #", 1, 500)
		setup := d.setup("below", "c", "stateDir", t.TempDir())
		chain := sourcetest.Start(t, setup)
		chain.Await(499)
		chain.Close()
		d.exec(t, "UPDATE below SET n = -n WHERE n < 400", "INSERT INTO below VALUES (-1, 0), (2005, 1), (4500, 450)")
		chain = sourcetest.Start(t, setup)
		chain.Await(3)
		d.exec(t, "INSERT INTO below VALUES (9000, 2)")
		assert.Equal(t, []string{`{"c":-1,"n":0}`, `{"c":2005,"n":1}`, `{"c":4500,"n":450}`, `{"c":9000,"n":2}`}, await(chain, 4), "an update is no new row")
	})

	t.Run("a row that comes as another leaves its tie", func(t *testing.T) {
		d.exec(t, "CREATE TABLE swapped (ts INTEGER, n INTEGER PRIMARY KEY)", "INSERT INTO swapped VALUES (1, 0), (2, 1)")
		chain := sourcetest.Start(t, d.setup("swapped", "ts"))
		chain.Await(2)
		d.exec(t, "UPDATE swapped SET n = 2 WHERE n = 0")
		assertEachOnce(t, chain, 3, func() { d.exec(t, "INSERT INTO swapped VALUES (3, 3)") })
	})

	t.Run("ids that are used long after later ones", func(t *testing.T) {
		d.exec(t, "CREATE TABLE stocked (n INTEGER PRIMARY KEY)")
		d.insert(t, "stocked", "#", 1, 50)
		d.insert(t, "stocked", "#", 2000, 2000+beyondWindow)
		setup := d.setup("stocked", "n", "stateDir", t.TempDir())
		chain := sourcetest.Start(t, setup)
		chain.Await(49 + beyondWindow)
		d.insert(t, "stocked", "#", 100, 101)
		chain.Await(50 + beyondWindow)
		d.insert(t, "stocked", "#", 0, 1)
		d.insert(t, "stocked", "#", 50, 100)
		d.insert(t, "stocked", "#", 101, 2000)
		assertEachOnce(t, chain, 2000+beyondWindow, func() { d.insert(t, "stocked", "#", 2000+beyondWindow, 2001+beyondWindow) })
		chain.Close()
		d.insert(t, "stocked", "#", -1, 0)
		assert.Equal(t, []string{`{"n":-1}`}, await(sourcetest.Start(t, setup), 1))
	})

	t.Run("ids that start again", func(t *testing.T) {
		d.exec(t, "CREATE TABLE refilled (id INTEGER PRIMARY KEY, n INTEGER)")
		d.insert(t, "refilled", "#, #", 0, 10)
		chain := sourcetest.Start(t, d.setup("refilled", "id"))
		chain.Await(10)
		d.exec(t, "DELETE FROM refilled")
		d.insert(t, "refilled", "#, #", 0, 5)
		chain.AwaitLog("the table now ends at")
		d.exec(t, "DELETE FROM refilled")
		d.insert(t, "refilled", "# - 10, #", 10, 13)
		assertEachOnce(t, chain, 13, func() { d.insert(t, "refilled", "# - 10, #", 13, 14) })
	})
}

func (d database) readsCachedSequences(t *testing.T) {
	t.Helper()
	t.Run("two writers with a sequence that caches", func(t *testing.T) {
		d.exec(t, "CREATE TABLE cached (id bigint GENERATED ALWAYS AS IDENTITY (CACHE 20) PRIMARY KEY, n int)")
		var writers [2]*sql.Conn
		for i := range writers {
			var err error
			writers[i], err = d.Conn(t.Context())
			require.NoError(t, err)
			defer writers[i].Close()
		}
		chain := sourcetest.Start(t, d.setup("", "id", "query", "SELECT * FROM cached"))
		write := func(n int) {
			_, err := writers[n%2].ExecContext(t.Context(), "INSERT INTO cached (n) VALUES ($1)", n)
			require.NoError(t, err)
		}
		for n := range 20 {
			write(n)
			chain.Await(n + 1)
		}
		assertEachOnce(t, chain, 20, func() { write(20) })
	})
}

func faulty(text string) func(metrics.Source) bool {
	return func(s metrics.Source) bool { return s.Fault != nil && strings.Contains(s.Fault.Error(), text) }
}

func (d database) awaitsTransactions(t *testing.T) {
	t.Helper()
	begin := func(t *testing.T, statement string) *sql.Tx {
		t.Helper()
		slow, err := d.BeginTx(t.Context(), nil)
		require.NoError(t, err)
		_, err = slow.ExecContext(t.Context(), statement)
		require.NoError(t, err)
		return slow
	}
	t.Run("a transaction that is longer than settle", func(t *testing.T) {
		d.exec(t, "CREATE TABLE slow (n INTEGER PRIMARY KEY)")
		slow := begin(t, "INSERT INTO slow VALUES (0)")
		d.insert(t, "slow", "#", 1, beyondWindow)
		chain := sourcetest.Start(t, d.setup("slow", "n"))
		chain.Await(beyondWindow - 1)
		require.NoError(t, slow.Commit())
		assertEachOnce(t, chain, beyondWindow, func() { d.insert(t, "slow", "#", beyondWindow, beyondWindow+1) })
	})

	t.Run("a transaction that outlasts the window, with a cursor that has no gaps to watch", func(t *testing.T) {
		d.exec(t, "CREATE TABLE slower (c DOUBLE PRECISION, n INTEGER)", "CREATE TABLE unrelated (n INTEGER)", "CREATE VIEW viewed AS SELECT * FROM slower")
		unrelated := begin(t, "INSERT INTO unrelated VALUES (0)")
		slow := begin(t, "INSERT INTO slower VALUES (0.5, 0)")
		d.insert(t, "slower", "#, #", 1, beyondWindow)
		chain := sourcetest.Start(t, d.setup("viewed", "c"))
		chain.AwaitSource(faulty("waits for a transaction"))
		require.NoError(t, slow.Commit())
		assertEachOnce(t, chain, beyondWindow, func() { d.insert(t, "slower", "#, #", beyondWindow, beyondWindow+1) })
		require.NoError(t, chain.Source().Fault)
		require.NoError(t, unrelated.Rollback())
	})
}

// awaitsRepeatedHour needs a database whose zone is Berlin.
func (d database) awaitsRepeatedHour(t *testing.T) {
	t.Helper()
	t.Run("a repeated hour with more rows than the window holds", func(t *testing.T) {
		d.exec(t, "CREATE TABLE busy (ts "+d.timeType()+", n INTEGER)")
		d.insertTimes(t, "busy", 2*time.Hour, 0, 3600)
		d.insertTimes(t, "busy", 2*time.Hour, 3600, 7200)
		chain := sourcetest.Start(t, d.setup("busy", "ts"))
		chain.AwaitSource(faulty("summer time"))
		d.insertTimes(t, "busy", 2*time.Hour, 7200, 7300)
		d.insertTimes(t, "busy", 4*time.Hour, 7300, 7301)
		assertEachOnce(t, chain, 7301, func() { d.insertTimes(t, "busy", 5*time.Hour, 7301, 7302) })
	})
}
