package streamkafka

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/weirsql/weir"
	"github.com/weirsql/weir/internal/testchain"
	"github.com/weirsql/weir/sources/internal/sourcetest"
)

// counter is a chain that counts the records of the topic, with its place for data.
type counter struct {
	*sourcetest.Chain
	k               *testCluster
	dir, durability string
	keys            sourcetest.Keys
}

func (k *testCluster) count(durability string, keys sourcetest.Keys) *counter {
	c := &counter{k: k, dir: k.t.TempDir(), durability: durability, keys: keys}
	c.start()
	return c
}

func forEachDurability(t *testing.T, test func(*testCluster, *counter)) {
	t.Helper()
	t.Parallel()
	for _, durability := range []string{"log", "checkpoint"} {
		t.Run(durability, func(t *testing.T) {
			t.Parallel()
			k := startCluster(t)
			test(k, k.count(durability, nil))
		})
	}
}

func (c *counter) start() {
	c.Chain = sourcetest.Start(c.k.t, c.k.reading(c.keys).Counting(c.dir, c.durability))
}

// feed produces batches of ten for each partition in turn, and waits until the source has committed each.
func (c *counter) feed(from, to int) {
	for ; from < to; from += 10 {
		before := c.Source().Taken
		c.k.produce(int32(from/10%2), rows(from, from+10)...)
		c.AwaitSource(taken(before + 10))
	}
}

// crashIn leaves the disk and the group as they are when the node has some records, and the source has not committed them.
func (c *counter) crashIn(from, to int) {
	before, release := weir.Metrics(c)[0].In, c.Hold()
	c.k.produce(0, rows(from, to)...)
	testchain.Await(c.k.t, func() bool { return weir.Metrics(c)[0].In > before })
	c.dir = sourcetest.CrashCopy(c.k.t, c.dir)
	committed := c.k.committed()
	release()
	c.Close()
	c.k.setOffsets(committed)
}

// assertTally produces the row n in one partition and n+1 in the other, and checks the node's state once it has both.
func (c *counter) assertTally(n int, want sourcetest.Tally) {
	c.k.produce(0, rows(n, n+1)...)
	c.k.produce(1, rows(n+1, n+2)...)
	got, other := c.AwaitTally(n), c.AwaitTally(n+1)
	if other.Rows > got.Rows {
		got = other
	}
	assert.Equal(c.k.t, want, got)
}

// setOffsets does what an operator would to a group with no members. It deletes those that are -1.
func (k *testCluster) setOffsets(offsets [2]int64) {
	k.t.Helper()
	k.ask(&kmsg.DeleteGroupsRequest{Groups: []string{k.group}})
	request := kmsg.NewPtrOffsetCommitRequest()
	request.Group, request.Topics = k.group, []kmsg.OffsetCommitRequestTopic{{Topic: k.topic.Name, TopicID: k.topic.Describe().TopicID}}
	for index, offset := range offsets {
		if offset != none {
			request.Topics[0].Partitions = append(request.Topics[0].Partitions, kmsg.OffsetCommitRequestTopicPartition{Partition: int32(index), Offset: offset, LeaderEpoch: none})
		}
	}
	if len(request.Topics[0].Partitions) > 0 {
		k.ask(request)
	}
	require.Equal(k.t, offsets, k.committed())
}

func (k *testCluster) awaitCommitted(want [2]int64) {
	k.t.Helper()
	testchain.Await(k.t, func() bool { return k.committed() == want }, "the offsets %v", want)
}

func plus(a, b sourcetest.Tally) sourcetest.Tally {
	return sourcetest.Tally{Rows: a.Rows + b.Rows, Total: a.Total + b.Total}
}

func TestACrashCountsEachRecordOnce(t *testing.T) {
	forEachDurability(t, func(_ *testCluster, c *counter) {
		for n := 0; n < 104; n += 52 {
			c.feed(n, n+40)
			c.crashIn(n+40, n+50)
			c.start()
			c.assertTally(n+50, sourcetest.TallyOf(0, n+52))
			c.AwaitSource(idle)
		}
	})
}

func TestASiblingsRefusalCountsNothingTwice(t *testing.T) {
	forEachDurability(t, func(k *testCluster, c *counter) {
		c.Close()
		k.produce(0, rows(0, 10)...)
		sourcetest.StopWhileASiblingRefuses(k.t, k.reading(nil).Counting(c.dir, c.durability))
		c.start()
		c.assertTally(10, sourcetest.TallyOf(0, 12))
	})
}

func TestAHoleInTheLogIsReadAgain(t *testing.T) {
	t.Parallel()
	c := startCluster(t).count("log", nil)
	c.feed(0, 100)
	c.crashIn(100, 110)
	sourcetest.DamageLog(t, c.dir)
	c.start()
	c.assertTally(110, sourcetest.TallyOf(0, 112))
}

func TestAHoleInTheLogTakesNoOtherMembersRecords(t *testing.T) {
	t.Parallel()
	k := startCluster(t)
	c := k.count("log", nil)
	c.feed(0, 100)
	c.crashIn(100, 110)
	var others []string
	for range 3000 {
		others = append(others, fmt.Sprintf(`{"n":-1,"pad":%q}`, strings.Repeat("x", 100)))
	}
	k.produce(0, others...)
	k.produce(1, others[0])
	other := k.count("log", nil)
	k.awaitCommitted([2]int64{3060, 51})
	other.Close()

	sourcetest.DamageLog(t, c.dir)
	c.start()
	c.assertTally(100, sourcetest.TallyOf(0, 102)) // the other member took the rows that were not committed
}

func TestOffsetsAreCommittedUpToTheCheckpoint(t *testing.T) {
	t.Parallel()
	k := startCluster(t)
	c := k.count("checkpoint", nil)
	c.feed(0, 20)
	assert.Equal(t, [2]int64{none, none}, k.committed())
	c.Close()
	assert.Equal(t, [2]int64{10, 10}, k.committed(), "a stop saves the state")

	setup := k.reading(nil).Counting(c.dir, "checkpoint")
	setup.Nodes[0].Keys["checkpointInterval"] = "50ms"
	c.Chain = sourcetest.Start(t, setup)
	c.feed(20, 40)
	k.awaitCommitted([2]int64{20, 20})
}

func TestARebalanceCountsEachRecordOnce(t *testing.T) {
	forEachDurability(t, func(k *testCluster, first *counter) {
		first.feed(0, 20)
		second, sent := k.count(first.durability, nil), 20
		testchain.Await(k.t, func() bool {
			k.produce(0, rows(sent, sent+1)...)
			k.produce(1, rows(sent+1, sent+2)...)
			sent += 2
			return len(second.Taken()) > 0
		}, "a rebalance")
		second.Close()
		want := sourcetest.TallyOf(0, sent+2)
		for _, m := range second.Taken() {
			var n int
			_, err := fmt.Sscanf(m.Data, `{"n":%d`, &n)
			require.NoError(k.t, err)
			want = plus(want, sourcetest.Tally{Rows: -1, Total: -n})
		}
		first.assertTally(sent, want)
	})
}

func TestOffsetsThatAreMovedBackAreReadAgain(t *testing.T) {
	forEachDurability(t, func(k *testCluster, c *counter) {
		c.feed(0, 20)
		c.Close()
		k.setOffsets([2]int64{9, none})
		c.start()
		c.assertTally(20, plus(sourcetest.TallyOf(0, 22), sourcetest.TallyOf(9, 20)))
	})
}

func TestATopicThatIsMadeAgainIsReadFromItsStart(t *testing.T) {
	t.Parallel()
	for _, start := range []string{earliest, latest} {
		t.Run(start, func(t *testing.T) {
			t.Parallel()
			k := startCluster(t)
			remake := func() {
				k.topic.Delete()
				k.createTopic()
				*k = *k.with()
			}
			c := k.count("log", sourcetest.Keys{"start": start})
			if start == latest {
				k.awaitCommitted([2]int64{0, 0})
			}
			c.feed(0, 20)
			remake()
			k.produce(0, rows(20, 50)...)
			c.assertTally(50, sourcetest.TallyOf(0, 52))
			k.awaitCommitted([2]int64{31, 1})
			c.AwaitSource(healthy)

			c.Close()
			remake()
			k.produce(0, rows(52, 100)...)
			k.setOffsets([2]int64{31, none}) // as a commit leaves that crosses the deletion
			c.start()
			c.assertTally(100, sourcetest.TallyOf(0, 102))
		})
	}
}

func TestALogThatIsCutShortStartsANewLane(t *testing.T) {
	t.Parallel()
	k := startCluster(t)
	c := k.count("log", nil)
	c.feed(0, 20)
	c.Close()
	k.setOffsets([2]int64{500, 10}) // past the end, so the client starts again
	c.start()
	c.assertTally(20, plus(sourcetest.TallyOf(0, 22), sourcetest.TallyOf(0, 10)))
	k.awaitCommitted([2]int64{11, 11})
}

func TestOffsetsThatHaveExpiredAreNotReadAgain(t *testing.T) {
	now := time.Now()
	for away, goesOn := range map[time.Duration]bool{time.Hour: false, 8 * 24 * time.Hour: true} {
		at := newProgress(pointAt(7))
		at.HeldAt = now.Add(-away).Unix()
		require.Equal(t, goesOn, at.resume(pointAt(none), now), away)
		assert.Equal(t, goesOn, at.Committed != at.Offered.Offset, "it commits the offset again")
	}
}
