package tables_test

import (
	"encoding/json"
	"fmt"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/rulego/rulego/api/types"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weirsql/weir"
	"github.com/weirsql/weir/internal/testchain"
	"github.com/weirsql/weir/internal/testserver"
)

const (
	p1      = `{"id":"p1"}`
	p1North = `{"id":"p1","site":"north"}`
)

// answers checks what every kind of remote table promises while it can be reached.
func (b backend) answers(t *testing.T) {
	t.Helper()
	b.put(t, "p1", "north")
	b.put(t, "p2", "south")
	b.put(t, "p3", "north")
	t.Run("row query", b.rowQuery)
	t.Run("batch query", b.batchQuery)
	t.Run("window query", b.windowQuery)
	t.Run("keys stay text", b.keysStayText)
	t.Run("order", b.order)
	t.Run("cache", b.cache)
	t.Run("maxBytes", b.maxBytes)
	t.Run("recovery repeats no lookup", b.recovery)
}

func (b backend) rowQuery(t *testing.T) {
	chain := testchain.Start(t, transform(siteOfEach, b.table))
	assert.Equal(t, p1North, chain.Send(p1).Data)
	assert.Equal(t, `{"id":"none","site":null}`, chain.Send(`{"id":"none"}`).Data)
	assert.Equal(t, `{"id":null,"site":null}`, chain.Send(`{"id":null}`).Data)
	assert.Equal(t, `[{"id":"p2","site":"south"},{"id":"none","site":null},`+p1North+`,{"id":null,"site":null},{"id":"p2","site":"south"}]`,
		chain.Send(`[{"id":"p2"},{"id":"none"},{"id":"p1"},{},{"id":"p2"}]`).Data)
	assert.Equal(t, `{"id":"P1","site":null}`, chain.Send(`{"id":"P1"}`).Data, "whatever the server's collation")
	assert.Equal(t, `{"id":"p1 ","site":null}`, chain.Send(`{"id":"p1 "}`).Data)
	assert.Empty(t, chain.Log())

	inner := testchain.Start(t, transform("SELECT * FROM stream s JOIN d ON s.id = d.id WHERE d.site = 'north'", b.table))
	assert.Contains(t, inner.Send(p1).Data, `"site":"north"`)
	for _, unmatched := range []string{`{"id":"p2"}`, `{"id":"none"}`, `{}`} {
		assert.Equal(t, types.False, inner.Send(unmatched).Relation)
	}
}

func (b backend) batchQuery(t *testing.T) {
	chain := testchain.Start(t, transform("SELECT d.site, sum(v) AS total FROM flow s JOIN d ON s.id = d.id GROUP BY d.site ORDER BY total DESC", b.table, "mode", "batch"))
	assert.Equal(t, `[{"site":"north","total":13},{"site":"south","total":2}]`,
		chain.Send(`[{"id":"p1","v":1},{"id":"p2","v":2},{"id":"p3","v":4},{"id":"p1","v":8},{"id":"none","v":16}]`).Data)
}

const sumBySite = "SELECT d.site, sum(v) AS total FROM stream s JOIN d ON s.id = d.id GROUP BY d.site, TumblingWindow('1s') WITH (TIMESTAMP = 'ts', TIMEUNIT = 'ms')"

// results returns one column of every result so far.
func results(t *testing.T, chain *testchain.Chain, column string) (values []any) {
	t.Helper()
	for _, ending := range chain.Endings("stream_event") {
		var rows []keys
		require.NoError(t, json.Unmarshal([]byte(ending.Data), &rows))
		for _, row := range rows {
			values = append(values, row[column])
		}
	}
	return values
}

func (b backend) windowQuery(t *testing.T) {
	chain := testchain.Start(t, aggregator(sumBySite, b.table))
	for _, message := range []string{`{"id":"p1","v":1,"ts":1}`, `[{"id":"p2","v":2,"ts":2},{"id":"p3","v":4,"ts":3}]`, `{"id":"p2","v":8,"ts":1000}`} {
		assert.Equal(t, types.Success, chain.Send(message).Relation)
	}
	weir.Flush(chain.RuleEngine)
	assert.Equal(t, []any{"north", "south", "south"}, results(t, chain, "site"))
	assert.Equal(t, []any{5.0, 2.0, 8.0}, results(t, chain, "total"))
}

func (b backend) keysStayText(t *testing.T) {
	var asked, want []keys
	for i, id := range []string{`x' OR '1'='1`, `"; DROP TABLE devices; --`, `back\`, `{a,b}`, `NULL`, `%`, `*`, `?`, `$1`, "two\r\nlines", `é😀`, ``} {
		b.put(t, id, fmt.Sprint("site ", i))
		asked, want = append(asked, keys{"id": id}), append(want, keys{"id": id, "site": fmt.Sprint("site ", i)})
	}
	for _, id := range []any{`p1' --`, "p1\x00", `p_`, 0, 1.5, true, strings.Repeat("long", 5000)} {
		asked, want = append(asked, keys{"id": id}), append(want, keys{"id": id, "site": nil})
	}
	assert.JSONEq(t, jsonOf(want), testchain.Start(t, transform(siteOfEach, b.table)).Send(jsonOf(asked)).Data)
}

// order sends without waiting, and a cached message could overtake one that is being looked up.
func (b backend) order(t *testing.T) {
	const count = 100
	cached := with(b.table, "cacheTtl", "1h")
	for name, nodes := range map[string][]testchain.Node{
		"in the node": {aggregator("SELECT max(n) AS n FROM stream s LEFT JOIN d ON s.id = d.id GROUP BY CountingWindow(1)", cached, "orderTimeout", patient)},
		"before it": {
			transform("SELECT n FROM stream s LEFT JOIN d ON s.id = d.id", cached),
			{Type: "x/streamAggregator", Keys: keys{"sql": "SELECT max(n) AS n FROM stream GROUP BY CountingWindow(1)", "orderTimeout": patient}},
		},
	} {
		chain := testchain.Start(t, nodes...)
		var want []any
		for n := range count {
			chain.OnMsg(testchain.Message(fmt.Sprintf(`{"n":%d,"id":"k%d"}`, n, n%2*n)))
			want = append(want, float64(n))
		}
		chain.AwaitEndings("stream_event", count)
		assert.Equal(t, want, results(t, chain, "n"), name)
	}
}

func (b backend) cache(t *testing.T) {
	b.put(t, "moving", "old")
	fresh, cached := testchain.Start(t, transform(siteOfEach, b.table)), testchain.Start(t, transform(siteOfEach, with(b.table, "cacheTtl", "1h")))
	const asked, before, after = `[{"id":"moving"},{"id":"added"}]`, `[{"id":"moving","site":"old"},{"id":"added","site":null}]`, `[{"id":"moving","site":"new"},{"id":"added","site":"new"}]`
	assert.Equal(t, before, fresh.Send(asked).Data)
	assert.Equal(t, before, cached.Send(asked).Data)
	b.put(t, "moving", "new")
	b.put(t, "added", "new")
	assert.Equal(t, after, fresh.Send(asked).Data)
	assert.Equal(t, before, cached.Send(asked).Data)
}

func (b backend) maxBytes(t *testing.T) {
	chain := testchain.Start(t, transform(siteOfEach, with(b.table, "maxBytes", len(p1North))))
	assert.Equal(t, p1North, chain.Send(p1).Data)
	assertUnanswered(t, chain.Send(`[{"id":"p1"},{"id":"p2"}]`), "larger than maxBytes")
}

func (b backend) recovery(t *testing.T) {
	b.put(t, "logged", "then")
	dir, remains := t.TempDir(), t.TempDir()
	chain := testchain.Start(t, aggregator(sumBySite, b.table, "stateDir", dir, "checkpointInterval", "1h"))
	chain.Send(`[{"id":"logged","v":1,"ts":1},{"id":"unlogged","v":2,"ts":2}]`)
	require.NoError(t, os.CopyFS(remains, os.DirFS(dir))) // as a crash would leave it
	b.put(t, "logged", "now")
	b.put(t, "unlogged", "now")

	chain = testchain.Start(t, aggregator(sumBySite, b.table, "stateDir", remains))
	chain.Send(`{"id":"logged","v":4,"ts":3}`)
	weir.Flush(chain.RuleEngine)
	assert.Equal(t, []any{"then", "now"}, results(t, chain, "site"))
	assert.Equal(t, []any{1.0, 4.0}, results(t, chain, "total"))
	assert.Empty(t, chain.Log())
}

func assertUnanswered(t *testing.T, got testchain.Ending, cause string) {
	t.Helper()
	assert.Equal(t, []string{types.Failure, "lookup"}, []string{got.Relation, got.Metadata["reason"]}, got.Data)
	assert.Contains(t, got.Metadata["errorMsg"], cause)
	assert.NotContains(t, got.Metadata["errorMsg"], testserver.Password)
}

// replaced returns the table with a change to its addresses and passwords.
func (b backend) replaced(t *testing.T, old, replacement string) (table keys) {
	t.Helper()
	require.Contains(t, jsonOf(b.table), old)
	require.NoError(t, json.Unmarshal([]byte(strings.ReplaceAll(jsonOf(b.table), old, replacement)), &table))
	return table
}

// survivesFaults checks what every server's table promises when it cannot be reached. Run answers first.
func (b backend) survivesFaults(t *testing.T) {
	t.Helper()
	t.Run("a wrong password", b.wrongPassword)
	t.Run("an unknown certificate", b.unknownCertificate)
	b.restartUnderLoad(t)
}

func (b backend) wrongPassword(t *testing.T) {
	chain := testchain.Start(t, transform(siteOfEach, b.replaced(t, testserver.Password, "mistaken")))
	for _, message := range []string{p1, `[{"id":"p1"},{"id":"p2"}]`} {
		got := chain.Send(message)
		assertUnanswered(t, got, "the table d")
		assert.Regexp(t, "WRONGPASS|password", got.Metadata["errorMsg"])
		assert.NotContains(t, got.Metadata["errorMsg"]+chain.Log(), "mistaken")
	}
}

func (b backend) unknownCertificate(t *testing.T) {
	table := with(b.table)
	for key, value := range b.untrusting {
		table[key] = value
	}
	assertUnanswered(t, testchain.Start(t, transform(siteOfEach, table)).Send(p1), "unknown authority")
}

// restartUnderLoad also starts a chain while the server is down.
func (b backend) restartUnderLoad(t *testing.T) {
	t.Helper()
	const pair, pairNorth = "[" + p1 + `,{"id":"p3"}]`, "[" + p1North + `,{"id":"p3","site":"north"}]`
	chain := testchain.Start(t, transform(siteOfEach, b.table))
	var answered, failed atomic.Int64
	var over atomic.Bool
	var senders sync.WaitGroup
	defer senders.Wait()
	defer over.Store(true)
	for message, want := range map[string]string{p1: p1North, " " + p1: p1North, pair: pairNorth} {
		senders.Go(func() {
			for paced := time.Tick(2 * time.Millisecond); !over.Load() && !t.Failed(); <-paced {
				if got := chain.Send(message); got.Relation == types.Success && assert.NotContains(t, got.Data, "null") && got.Data == want {
					answered.Add(1)
				} else if got.Relation != types.Success { // and not a pair of which a cluster has answered half
					assertUnanswered(t, got, "the table d")
					failed.Add(1)
				}
			}
		})
	}
	awaitMore := func(count *atomic.Int64) {
		from := count.Load()
		testchain.Await(t, func() bool { return count.Load() >= from+10 || t.Failed() })
	}
	awaitMore(&answered)
	b.server.Stop()
	awaitMore(&failed)
	early := testchain.Start(t, transform(siteOfEach, with(b.table, "cacheTtl", "1h")))
	assertUnanswered(t, early.Send(p1), "refused")
	b.server.Start()
	awaitMore(&answered)
	testchain.Await(t, func() bool { return early.Send(p1).Data == p1North }, "a failure is not cached")
	assert.NotContains(t, chain.Log()+early.Log(), testserver.Password)
}

// overNetwork checks one server's table through a relay. Run answers first.
func (b backend) overNetwork(t *testing.T) {
	t.Helper()
	relay := testserver.NewRelay(t, b.server.Address)
	table := b.replaced(t, b.server.Address, relay.Address)

	t.Run("a thousand keys take one round trip", func(t *testing.T) {
		chain := testchain.Start(t, transform(siteOfEach, table))
		message := readings(1000, 1000)
		chain.Send(message) // which connects and prepares
		sent := relay.Sent()
		chain.Send(message)
		relay.Gather(relay.Sent() - sent)
		before := relay.RoundTrips()
		got := chain.Send(message)
		assert.EqualValues(t, 1, relay.RoundTrips()-before)
		assert.Equal(t, "1000", got.Metadata["transformedCount"])
		assert.Contains(t, got.Data, p1North)
	})

	t.Run("a silent server", func(t *testing.T) {
		chain := testchain.Start(t, transform(siteOfEach, with(table, "timeout", "200ms")))
		testchain.Await(t, func() bool { return chain.Send(p1).Data == p1North })
		relay.Silence(true)
		assertUnanswered(t, chain.Send(p1), "has not answered within the timeout of 200ms")
		relay.Silence(false)
		testchain.Await(t, func() bool { return chain.Send(p1).Data == p1North })
	})
}

// readings returns a message of so many rows, from so many devices.
func readings(rows, devices int) string {
	texts := make([]string, rows)
	for i := range texts {
		texts[i] = fmt.Sprintf(`{"id":"p%d","ts":%d,"celsius":21.5,"state":"running"}`, i%devices, 1_700_000_000_000+int64(i))
	}
	return "[" + strings.Join(texts, ",") + "]"
}
