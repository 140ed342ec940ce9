package streamredis_test

import (
	"fmt"
	"testing"

	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weirsql/weir"
	"github.com/weirsql/weir/components/metrics"
	"github.com/weirsql/weir/internal/testchain"
	"github.com/weirsql/weir/internal/testserver"
	"github.com/weirsql/weir/sources/internal/sourcetest"
	"github.com/weirsql/weir/sources/streamredis"
)

// site is a server with the stream s, and a place for the data of a chain that counts its entries.
type site struct {
	t               *testing.T
	server          *testserver.Server
	client          redis.UniversalClient
	dir, durability string
	chain           *sourcetest.Chain
}

func newSite(t *testing.T, durability string) *site {
	t.Helper()
	t.Parallel()
	server := testserver.Redis(t)
	return &site{t: t, server: server, client: testserver.RedisClient(t, server), dir: t.TempDir(), durability: durability}
}

func forEachDurability(t *testing.T, test func(*site)) {
	t.Helper()
	t.Parallel()
	for _, durability := range []string{"log", "checkpoint"} {
		t.Run(durability, func(t *testing.T) { test(newSite(t, durability)) })
	}
}

func (s *site) setup(more ...any) sourcetest.Setup {
	return setup(keys{"url": s.server.URL, "group": "g"}, "s", more...).Counting(s.dir, s.durability)
}

func (s *site) start(more ...any) { s.chain = connected(s.t, s.setup(more...)) }

// add gives each entry the id 1-ID, for ids from firstID on.
func (s *site) add(from, to, firstID int) {
	pipeline := s.client.TxPipeline()
	for n := from; n < to; n++ {
		pipeline.XAdd(s.t.Context(), &redis.XAddArgs{Stream: "s", ID: fmt.Sprint("1-", firstID+n-from), Values: []any{"n", n}})
	}
	_, err := pipeline.Exec(s.t.Context())
	require.NoError(s.t, err)
}

// feed adds entries in batches of ten, and waits until the source has committed each.
func (s *site) feed(from, to int) {
	for ; from < to; from += 10 {
		want := s.chain.Source().Taken + 10
		s.add(from, from+10, from)
		s.chain.AwaitSource(func(s metrics.Source) bool { return s.Taken >= want })
	}
}

// hold makes the chain wait with the entries that cause leads to, which its node then has and its source has not committed.
func (s *site) hold(cause func()) (release func()) {
	rowsIn := func() int64 { return weir.Metrics(s.chain)[0].In }
	before, release := rowsIn(), s.chain.Hold()
	cause()
	testchain.Await(s.t, func() bool { return rowsIn() > before })
	return release
}

// crash leaves the disk and the server as they are now.
func (s *site) crash(release func()) {
	s.dir = sourcetest.CrashCopy(s.t, s.dir)
	s.server.Stop()
	release()
	s.chain.Close()
	s.server.Start()
	s.client = testserver.RedisClient(s.t, s.server)
}

func (s *site) pending() int { return int(s.client.XPending(s.t.Context(), "s", "g").Val().Count) }

func (s *site) awaitAcknowledged() {
	testchain.Await(s.t, func() bool { return s.pending() == 0 })
}

// assertCounted adds the row n, and checks that the node then has each row up to that once.
func (s *site) assertCounted(n int) {
	s.add(n, n+1, 1_000_000+n)
	assert.Equal(s.t, sourcetest.TallyOf(0, n+1), s.chain.AwaitTally(n))
}

func TestACrashCountsEachEntryOnce(t *testing.T) {
	forEachDurability(t, func(s *site) {
		s.start()
		for n := 0; n < 150; n += 50 {
			s.feed(n, n+40)
			s.crash(s.hold(func() { s.add(n+40, n+50, n+40) }))
			s.start()
			s.chain.AwaitSource(func(s metrics.Source) bool { return s.Taken >= 10 && s.Taken == s.Messages })
		}
		s.assertCounted(150)
		s.chain.Close()
		s.awaitAcknowledged()
	})
}

func TestASiblingsRefusalCountsNothingTwice(t *testing.T) {
	forEachDurability(t, func(s *site) {
		s.add(0, 10, 0)
		sourcetest.StopWhileASiblingRefuses(s.t, s.setup())
		s.start()
		s.assertCounted(10)
	})
}

func TestClaimedEntriesCountOnceThroughACrash(t *testing.T) {
	forEachDurability(t, func(s *site) {
		s.add(0, 10, 0)
		do(s.t, s.client, "XGROUP", "CREATE", "s", "g", "0")
		do(s.t, s.client, "XREADGROUP", "GROUP", "g", "gone", "STREAMS", "s", ">")
		s.start()
		s.feed(10, 30)
		s.crash(s.hold(func() { s.chain.Replace(s.setup("claimAfter", "1ms")) }))
		s.start("claimAfter", "never")
		s.assertCounted(30)
	})
}

func TestEntriesThatAnOperatorHandsOverAreRead(t *testing.T) {
	forEachDurability(t, func(s *site) {
		s.add(0, 1, 0)
		do(s.t, s.client, "XGROUP", "CREATE", "s", "g", "0")
		do(s.t, s.client, "XREADGROUP", "GROUP", "g", "gone", "STREAMS", "s", ">")
		s.start()
		s.feed(1, 11)
		s.chain.Close()
		do(s.t, s.client, "XCLAIM", "s", "g", "test/in", 0, "1-0")
		s.start()
		s.assertCounted(11)
	})
}

func TestIdsThatStartAgainAreNewEntries(t *testing.T) {
	forEachDurability(t, func(s *site) {
		s.start()
		s.feed(0, 20)
		do(s.t, s.client, "DEL", "s")
		s.add(20, 30, 0)
		assert.Equal(s.t, sourcetest.TallyOf(0, 30), s.chain.AwaitTally(29))

		s.chain.Close()
		do(s.t, s.client, "DEL", "s")
		s.add(30, 35, 0)
		do(s.t, s.client, "XGROUP", "CREATE", "s", "g", "0")
		s.start()
		s.assertCounted(35)
	})
}

func TestAGroupThatIsSetBackIsReadAgain(t *testing.T) {
	forEachDurability(t, func(s *site) {
		s.start()
		s.feed(0, 20)
		s.crash(s.hold(func() { do(s.t, s.client, "XGROUP", "SETID", "s", "g", "1-9") }))
		s.start()
		s.add(20, 21, 20)
		again := sourcetest.TallyOf(10, 20)
		assert.Equal(s.t, sourcetest.Tally{Rows: 21 + again.Rows, Total: 210 + again.Total}, s.chain.AwaitTally(20))
	})
}

func TestLostAnswersCountEachEntryOnce(t *testing.T) {
	forEachDurability(t, func(s *site) {
		relay := testserver.NewRelay(s.t, s.server.Address)
		s.start("url", "redis://"+relay.Address)
		for n := 0; n < 600; n += 100 {
			relay.CutAnswers(int64(1 + n%3))
			s.add(n, n+100, n)
			assert.Equal(s.t, sourcetest.TallyOf(0, n+100), s.chain.AwaitTally(n+99))
		}
	})
}

func TestAHoleInTheLogIsReadAgain(t *testing.T) {
	s := newSite(t, "log")
	s.add(-5, 0, 0)
	do(t, s.client, "XGROUP", "CREATE", "s", "g", "$")
	s.start()
	for n := 0; n < 300; n += 10 {
		s.add(n, n+10, n+5)
		s.chain.AwaitTally(n + 9)
	}
	s.awaitAcknowledged()
	s.crash(s.hold(func() { s.add(300, 310, 305) }))
	sourcetest.DamageLog(t, s.dir)
	s.start()
	s.assertCounted(310)
	s.awaitAcknowledged()
}

func TestAHoleInTheLogTakesNoOtherConsumersEntries(t *testing.T) {
	s := newSite(t, "log")
	s.start()
	s.feed(0, 100)
	s.crash(func() {})
	s.add(-5, 0, 100)
	do(t, s.client, "XREADGROUP", "GROUP", "g", "other", "NOACK", "STREAMS", "s", ">")
	sourcetest.DamageLog(t, s.dir)
	s.start()
	s.chain.AwaitLog("which cannot be read again: other consumers read the stream")
	s.add(100, 101, 200)
	s.chain.AwaitTally(100)
	assert.EqualValues(t, 1, s.chain.Source().Messages)
}

func TestEntriesStayPendingUntilACheckpoint(t *testing.T) {
	s := newSite(t, "checkpoint")
	s.start()
	s.feed(0, 30)
	assert.Equal(t, 30, s.pending())
	s.chain.Close()
	assert.Zero(t, s.pending(), "a stop saves the state")

	s.start()
	s.add(30, 30+streamredis.MostUnacknowledged, 30)
	s.chain.AwaitTally(29 + streamredis.MostUnacknowledged)
	s.awaitAcknowledged()
	s.chain.Close()

	s.start("claimAfter", "200ms")
	s.feed(5000, 5010)
	s.awaitAcknowledged()
	s.chain.Close()

	quick := s.setup("claimAfter", "never")
	quick.Nodes[0].Keys["checkpointInterval"] = "50ms"
	s.chain = connected(t, quick)
	s.feed(5010, 5020)
	s.awaitAcknowledged()
}
