package streammqtt

import (
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"net"
	"slices"
	"testing"
	"time"

	"github.com/eclipse/paho.mqtt.golang/packets"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weirsql/weir/internal/statedir"
	"github.com/weirsql/weir/internal/stream"
	"github.com/weirsql/weir/sources/internal/source"
)

// counted is the packet id of a broker's nth message, from 0.
func counted(n int) uint16 { return uint16(n%math.MaxUint16 + 1) }

func TestReceiptsOverSeveralLaps(t *testing.T) {
	t.Parallel()
	const read, sent = 150_000, 300_000
	distinct, identical := func(n int) uint32 { return uint32(n) }, func(int) uint32 { return 7 }
	for name, c := range map[string]struct {
		hash     func(n int) uint32
		lostAcks int
	}{
		"distinct payloads, two laps of acknowledgements lost": {distinct, 140_000},
		"identical payloads, no acknowledgement lost":          {identical, 0},
		"identical payloads, a few lost":                       {identical, 20},
		"identical payloads, nearly a lap lost":                {identical, 65_000},
	} {
		var r receipts
		for n := range read {
			r.add(counted(n), c.hash(n))
		}
		r.furthest = 0
		for n := read - c.lostAcks; n < sent; n++ {
			found, want := r.find(counted(n), c.hash(n)), receiptNumber(n+1)
			if n >= read {
				want = 0
				r.add(counted(n), c.hash(n))
			}
			if found != want {
				require.Equal(t, want, found, "%s: message %d", name, n)
			}
		}
		assert.LessOrEqual(t, len(r.list), mostReceipts)
	}
}

func TestAQuietConnectionForgetsEarlierReceipts(t *testing.T) {
	t.Parallel()
	c := newConn(new(client), newWire(&loopingPeer{}, nil), newStore(), nil)
	c.history.receipts.add(1, 1)
	c.history.beginConnection(resumption{present: true}, false)
	for _, periodic := range []bool{false, true} {
		assert.Len(t, c.history.receipts.list, 1)
		require.NoError(t, c.acks.ping(periodic))
		c.handlePingresp()
	}
	assert.Empty(t, c.history.receipts.list)

	// A ping that was sent while the chain held a message up says nothing of that message.
	c.history.receipts.add(2, 2)
	require.NoError(t, c.acks.ping(true))
	c.acks.add(1, 2, 2)
	require.NoError(t, c.acks.send())
	c.handlePingresp()
	assert.Len(t, c.history.receipts.list, 1)
}

func TestTopicsWithRetainedMessagesAreTheLastToBeForgotten(t *testing.T) {
	t.Parallel()
	p, kept := payloads{}, &arrival{topic: math.MaxUint64, retained: true}
	p.note(kept)
	for topic := range topicKey(3 * mostTopics) {
		p.note(&arrival{topic: topic})
	}
	assert.True(t, p.has(kept))
	for topic := range topicKey(2 * mostTopics) {
		p.note(&arrival{topic: topic, retained: true})
	}
	assert.LessOrEqual(t, len(p), mostTopics)
}

// The broker here sends identical payloads, and the node keeps a high-water mark as a job does.
func TestEachMessageIsTakenOnceWhereverACrashComes(t *testing.T) {
	t.Parallel()
	const total = 300
	for seed := range uint64(500) {
		random := rand.New(rand.NewPCG(seed, 0))
		var (
			ledger          [][]byte
			acked, everSent int
			high            stream.Offset
			taken           []int
		)
		connect := func() {
			h := newHistory()
			for _, record := range ledger {
				require.NoError(t, h.replay(record))
			}
			h.beginConnection(resumption{present: true, unbroken: true}, false)
			crashes := func() bool { return random.IntN(25) == 0 }
			save := func(rewrite bool) {
				if rewrite {
					ledger = nil
					for record := range h.records() {
						ledger = append(ledger, record.AppendTo(nil))
					}
				} else {
					ledger = append(ledger, h.changes.AppendTo(nil))
				}
				h.changes = nil
			}
			save(true)
			c := newConn(new(client), newWire(&loopingPeer{}, nil), &store{history: h}, nil)
			fence, resentBefore := high, everSent
			for next := acked; next < total; {
				first := next
				next = min(next+1+random.IntN(6), total)
				everSent = max(everSent, min(next+random.IntN(4), total))
				c.batch = nil
				messages := make([]source.Message, next-first)
				for i := range messages {
					c.admit(header{qos: 1, dup: first+i < resentBefore}, &arrival{id: counted(first + i), routed: true}, &messages[i])
				}
				if crashes() {
					return
				}
				save(random.IntN(10) == 0)
				for i, m := range messages {
					if crashes() {
						return
					}
					if !m.Skipped && m.Position.Offset.Compare(fence) > 0 {
						taken = append(taken, first+i)
						high = m.Position.Offset
					}
				}
				require.NoError(t, c.Commit(t.Context(), len(messages)))
				acked += random.IntN(next - acked + 1)
				if acked == next && random.IntN(3) == 0 {
					h.confirm(c.acks.sent)
				}
			}
		}
		for acked < total {
			connect()
		}
		require.Len(t, taken, total, "seed %d", seed)
		require.IsIncreasing(t, taken, "seed %d", seed)
	}
}

func FuzzLedger(f *testing.F) {
	h := newHistory()
	h.beginConnection(resumption{}, false)
	h.admit(&arrival{id: 1, routed: true}, false)
	for record := range h.records() {
		f.Add(record.AppendTo(nil))
	}
	h.takeNew(h.last)
	h.takeInherited(h.last)
	h.release(1)
	h.reopen(1)
	h.confirm(1)
	f.Add(h.changes.AppendTo(nil))
	f.Fuzz(func(_ *testing.T, record []byte) {
		h := newHistory()
		if h.replay(record) == nil {
			h.beginConnection(resumption{present: true}, true)
			h.admit(&arrival{id: 1, routed: true, retained: true}, true)
		}
	})
}

// loopingPeer says the same bytes again and again, and listens to nothing.
type loopingPeer struct {
	net.Conn
	says []byte
}

func (p *loopingPeer) Read(into []byte) (int, error)  { return copy(into, p.says), nil }
func (*loopingPeer) Write(data []byte) (int, error)   { return len(data), nil }
func (*loopingPeer) SetReadDeadline(time.Time) error  { return nil }
func (*loopingPeer) SetWriteDeadline(time.Time) error { return nil }

func TestReadingAllocatesNothingForAMessage(t *testing.T) {
	const size = 800
	pong := encode(t, packets.NewControlPacket(packets.Pingresp))
	for name, c := range map[string]struct {
		version version
		encode  func(id uint16, topic, payload string) []byte
	}{
		"3.1.1": {version311, func(id uint16, topic, payload string) []byte { return encode(t, publish(id, topic, payload)) }},
		"5":     {version5, func(id uint16, topic, payload string) []byte { return encode5(publish5(id, topic, payload)) }},
		"5 with user properties": {version5, func(id uint16, topic, payload string) []byte {
			return encode5(publish5(id, topic, payload, "device", topic, "tag", "a", "tag", "b"))
		}},
		"QoS 2": {version311, func(id uint16, topic, payload string) []byte {
			return encode(t, qos2(publish(id, topic, payload)), pubrel(id))
		}},
	} {
		t.Run(name, func(t *testing.T) {
			readings := slices.Clone(pong)
			for n := range size {
				readings = append(readings, c.encode(counted(n), fmt.Sprint("sensors/", n), fmt.Sprintf(`{"n":%d}`, n))...)
			}
			assertReadingAllocatesNothing(t, c.version, readings, size)
		})
	}
}

// assertReadingAllocatesNothing is given the packets of a batch of so many messages.
func assertReadingAllocatesNothing(t *testing.T, v version, readings []byte, size int) {
	t.Helper()
	s := newStore()
	s.dir = statedir.At(statedir.System, t.TempDir())
	require.NoError(t, s.loadHistory())
	defer s.close()
	s.history.beginConnection(resumption{}, false)
	c := newConn(&client{version: v}, newWire(&loopingPeer{says: readings}, nil), s, []string{"sensors/#"})
	var failure error
	reading := testing.AllocsPerRun(50, func() {
		var batch source.Batch
		c.batch = c.batch[:0]
		c.hasNews = false
		failure = errors.Join(failure, c.gather(t.Context(), &batch), s.save(false), c.Commit(t.Context(), size))
	})
	require.NoError(t, failure)
	// The source's loop uses one batch again and again.
	growing := testing.AllocsPerRun(50, func() {
		var batch source.Batch
		for range size {
			batch.Add(source.Message{})
		}
	})
	assert.LessOrEqual(t, reading, growing+2, "allocations for %d messages", size)
}
