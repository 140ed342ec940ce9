package streamsql_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/weirsql/weir"
	"github.com/weirsql/weir/components/metrics"
	"github.com/weirsql/weir/internal/testchain"
	"github.com/weirsql/weir/sources/internal/sourcetest"
	"github.com/weirsql/weir/sources/streamsql"
)

// counter is a chain that counts the rows of a table, with its place for data.
type counter struct {
	*sourcetest.Chain
	d                              database
	t                              *testing.T
	table, cursor, dir, durability string
}

// count makes a table with the columns n and c, and perhaps a key.
func (d database) count(t *testing.T, table, columns, durability string) *counter {
	t.Helper()
	c := &counter{d: d, t: t, table: table + "_" + durability, cursor: "c", dir: t.TempDir(), durability: durability}
	d.exec(t, "CREATE TABLE "+c.table+" ("+columns+")")
	c.start()
	return c
}

func (c *counter) start() {
	c.Chain = sourcetest.Start(c.t, c.d.setup(c.table, c.cursor).Counting(c.dir, c.durability))
}

// feed inserts rows, and waits until the source has committed them.
func (c *counter) feed(values string, from, to int) {
	want := c.Source().Taken + int64(to-from)
	c.d.insert(c.t, c.table, values, from, to)
	c.AwaitSource(func(s metrics.Source) bool { return s.Taken >= want })
}

// crashIn leaves the disk as it is when the node has some rows, and the source has not committed them.
func (c *counter) crashIn(values string, from, to int) {
	before, release := weir.Metrics(c.Chain)[0].In, c.Hold()
	c.d.insert(c.t, c.table, values, from, to)
	testchain.Await(c.t, func() bool { return weir.Metrics(c.Chain)[0].In > before })
	c.dir = sourcetest.CrashCopy(c.t, c.dir)
	release()
	c.Close()
}

func (c *counter) assertCounted(values string, n int) {
	c.d.insert(c.t, c.table, values, n, n+1)
	assert.Equal(c.t, sourcetest.TallyOf(0, n+1), c.AwaitTally(n))
}

func (d database) countsEachRowOnce(t *testing.T) {
	t.Helper()
	for _, durability := range []string{"log", "checkpoint"} {
		t.Run("a crash in a tie that another row then joins, with "+durability, func(t *testing.T) {
			c := d.count(t, "crashed", "c VARCHAR(5), n INTEGER", durability)
			c.feed("'a', #", 100, 250)
			c.feed("'c', #", 50, 100)
			c.feed("'b', #", 20, 50)
			c.crashIn("'c', #", 10, 20)
			// The database now gives the rows in another order.
			d.exec(t, "CREATE INDEX "+c.table+"_order ON "+c.table+" (c, n)")
			d.insert(t, c.table, "'c', #", 0, 10)
			c.start()
			c.assertCounted("'d', #", 250)
			assert.Empty(t, c.Log())
		})
	}

	t.Run("a sibling that refuses until a stop", func(t *testing.T) {
		c := d.count(t, "refused", "c INTEGER, n INTEGER", "log")
		c.Close()
		d.insert(t, c.table, "1, #", 0, 10)
		sourcetest.StopWhileASiblingRefuses(t, d.setup(c.table, "c").Counting(c.dir, "log"))
		c.start()
		c.assertCounted("2, #", 10)
	})

	t.Run("rows that were updated or deleted after a crash", func(t *testing.T) {
		c := d.count(t, "changed", "c INTEGER, n INTEGER PRIMARY KEY, v INTEGER", "checkpoint")
		c.feed("#, #, 0", -5, 10)
		c.crashIn("#, #, 0", 10, 20)
		d.exec(t, "DELETE FROM "+c.table+" WHERE n < 0", "UPDATE "+c.table+" SET v = 1 WHERE n < 15")
		c.start()
		c.assertCounted("#, #, 0", 20)
	})

	t.Run("a hole in the log", func(t *testing.T) {
		c := d.count(t, "holed", "c INTEGER PRIMARY KEY, n INTEGER", "log")
		for n := 0; n < 300; n += 30 {
			c.feed("#, #", n, n+30)
		}
		c.crashIn("#, #", 300, 310)
		sourcetest.DamageLog(t, c.dir)
		c.start()
		c.assertCounted("#, #", 310)
	})

	t.Run("more rows than the window holds wait for a checkpoint", func(t *testing.T) {
		const many = 2 * streamsql.MostWindowRows
		c := d.count(t, "many", "c INTEGER PRIMARY KEY, n INTEGER", "checkpoint")
		c.feed("#, #", 0, many)
		c.crashIn("#, #", many, many+10)
		c.start()
		c.assertCounted("#, #", many+10)
		assert.Empty(t, c.Log())
	})

	t.Run("a cursor that gets another column after a crash", func(t *testing.T) {
		c := d.count(t, "recut", "c INTEGER, n INTEGER", "checkpoint")
		c.feed("#, #", 1, 10)
		c.crashIn("10, #", 0, 1)
		c.cursor = "c, n"
		c.start()
		d.insert(t, c.table, "11, #", 10, 11)
		assert.Equal(t, sourcetest.Tally{Rows: 12, Total: 55}, c.AwaitTally(10), "the last tie comes again")
	})
}
