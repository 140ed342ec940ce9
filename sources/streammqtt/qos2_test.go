package streammqtt

import (
	"slices"
	"testing"

	packets5 "github.com/eclipse/paho.golang/packets"
	"github.com/eclipse/paho.mqtt.golang/packets"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weirsql/weir/components/metrics"
	"github.com/weirsql/weir/internal/testserver"
	"github.com/weirsql/weir/sources/internal/sourcetest"
)

// offer sends a publish of QoS 2, and waits for its PUBREC.
func (p *peer) offer(publish *packets.PublishPacket) {
	p.t.Helper()
	p.send(publish)
	require.Equal(p.t, publish.MessageID, expect[*packets.PubrecPacket](p).MessageID)
}

// release sends a PUBREL, and waits for its PUBCOMP.
func (p *peer) release(id uint16) {
	p.t.Helper()
	p.send(pubrel(id))
	require.Equal(p.t, id, expect[*packets.PubcompPacket](p).MessageID)
}

func TestQoS2IsAcknowledgedOnlyOnceTheChainHasTakenIt(t *testing.T) {
	t.Parallel()
	broker := newScriptedBroker(t)
	chain := sourcetest.Start(t, setup(broker.address, keys{"qos": 2}, "t"))
	p := broker.greet(noSession)
	defer p.drop()
	request := expect[*packets.SubscribePacket](p)
	assert.Equal(t, []byte{2}, request.Qoss)
	p.grant(request)
	chain.Refuse("storage")
	p.send(qos2(publish(1, "t", "refused")))
	chain.AwaitSource(func(s metrics.Source) bool { return s.Retries > 0 })
	chain.Close()
	expect[*packets.DisconnectPacket](p)
}

func TestWithQoS2AnIDStandsForOneMessageUntilItIsReleased(t *testing.T) {
	t.Parallel()
	broker := newScriptedBroker(t)
	chain := sourcetest.Start(t, setup(broker.address, keys{"qos": 2}, "t"))
	p := broker.accept(noSession)
	defer p.drop()
	pulse := publish(1, "t", "pulse")
	p.exchange(pulse)
	p.offer(qos2(pulse))
	p.offer(qos2(pulse))
	assert.Len(t, chain.Taken(), 2)
	p.release(1)
	p.release(1)
	p.release(9)
	p.offer(dup(qos2(pulse)))
	assert.Len(t, chain.Taken(), 3)
}

func TestQoS2CountsOnceThroughACrashAtEachStep(t *testing.T) {
	t.Parallel()
	pulse := qos2(publish(1, "t", `{"n":1}`))
	// In each, the broker has two messages that are alike, and gives them the same id.
	for name, c := range map[string]struct{ before, after func(*peer) }{
		"the PUBREC is lost": {
			func(p *peer) { p.offer(pulse) },
			func(p *peer) {
				p.offer(dup(pulse))
				p.release(1)
				p.offer(pulse)
			},
		},
		"the PUBREL is lost": {
			func(p *peer) { p.offer(pulse) },
			func(p *peer) {
				p.release(1)
				p.offer(pulse)
			},
		},
		"the PUBCOMP is lost": {
			func(p *peer) {
				p.offer(pulse)
				p.release(1)
			},
			func(p *peer) {
				p.release(1)
				p.offer(pulse)
			},
		},
		"the next publish is lost": {
			func(p *peer) {
				p.offer(pulse)
				p.release(1)
			},
			func(p *peer) { p.offer(dup(pulse)) },
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			data := t.TempDir()
			var chain *sourcetest.Chain
			// The run in the middle writes the ledger afresh.
			for run, steps := range []func(*peer){c.before, func(*peer) {}, c.after} {
				broker := newScriptedBroker(t)
				chain = sourcetest.Start(t, keptIn(t, data, counting(setup(broker.address, keys{"qos": 2}, "t"))))
				p := broker.accept(run > 0)
				defer p.drop()
				steps(p)
				if run == 2 {
					p.send(publish(2, "t", lastRow))
				} else {
					data = sourcetest.CrashCopy(t, data)
				}
			}
			assert.Equal(t, 2, countBeforeLast(t, chain))
		})
	}
}

// Mosquitto does this when it restarts.
func TestAPublishThatComesAgainAfterItsReleaseCountsOnce(t *testing.T) {
	t.Parallel()
	broker, data := newScriptedBroker(t), t.TempDir()
	chain := sourcetest.Start(t, keptIn(t, data, setup(broker.address, keys{"qos": 2}, "t")))
	pulse := func(id uint16) *packets.PublishPacket { return qos2(publish(id, "t", "pulse")) }
	p := broker.accept(noSession)
	for id := range uint16(3) {
		p.offer(pulse(id + 1))
		p.release(id + 1)
	}
	p.drop()

	// The first of these shows that the broker has none of the PUBCOMPs.
	p = broker.accept(sessionPresent)
	p.release(1)
	p.offer(dup(pulse(2)))
	p.release(2)
	p.drop()

	p = broker.accept(sessionPresent)
	defer p.drop()
	p.offer(dup(pulse(3)))
	assert.Len(t, chain.Taken(), 3)
}

func TestAPingConfirmsNoDeliveryThatAwaitsItsRelease(t *testing.T) {
	t.Parallel()
	acks := acknowledger{wire: newWire(new(loopingPeer), nil)}
	acks.add(1, 11, 1)
	acks.add(2, 12, 2)
	acks.add(1, 13, 3)
	require.NoError(t, acks.send())
	require.NoError(t, acks.ping(false))
	assert.EqualValues(t, 1, acks.answered().follows)

	acks.addCompletion(12, acks.awaitingRelease(12))
	require.NoError(t, acks.send())
	require.NoError(t, acks.ping(false))
	assert.EqualValues(t, 3, acks.answered().follows)
}

func TestEachMessageCountsOnceWhileMosquittoRestartsAndConnectionsBreak(t *testing.T) {
	t.Parallel()
	for name, config := range map[string]keys{"3.1.1 with QoS 2": {"qos": 2}, "5 with QoS 1": with5(nil), "5 with QoS 2": with5(keys{"qos": 2})} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			const rounds, each = 3, 600
			broker := testserver.MosquittoWith(t)
			relay := testserver.NewRelay(t, broker.Address)
			config["maxReconnectInterval"] = "50ms"
			chain := subscribe(t, keptIn(t, t.TempDir(), counting(setup(relay.Address, config, "t"))))
			alike := slices.Repeat([]*packets5.Publish{publish5(0, "t", `{"n":1}`, "site", "north")}, each/2)
			for range rounds {
				device := newDevice(t, broker.Address)
				release := chain.Hold()
				device.deliver(alike...)
				release()
				relay.CutAnswers(1)
				device.deliver(alike...)
				broker.Restart()
			}
			newDevice(t, broker.Address).deliver(publish5(0, "t", lastRow))
			assert.Equal(t, rounds*each, countBeforeLast(t, chain))
			assert.NotContains(t, chain.Log(), "did not keep the session")
		})
	}
}
