package streammqtt

import (
	"bytes"
	"os"
	"path/filepath"
	"testing"

	"github.com/eclipse/paho.mqtt.golang/packets"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weirsql/weir/components/metrics"
	"github.com/weirsql/weir/internal/testserver"
	"github.com/weirsql/weir/sources/internal/sourcetest"
)

func TestARedeliveryAfterABrokenConnectionIsSkipped(t *testing.T) {
	t.Parallel()
	for name, data := range map[string]string{"with a folder": t.TempDir(), "in memory": ""} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			broker := newScriptedBroker(t)
			chain := sourcetest.Start(t, keptIn(t, data, setup(broker.address, keys{"clientId": "c"}, "#")))
			first := broker.accept(noSession)
			first.exchange(publish(1, "t", "same"), publish(2, "t", "same"), publish(3, "t", "other"))
			first.drop()

			second := broker.accept(sessionPresent)
			second.exchange(dup(publish(2, "t", "same")), dup(publish(3, "t", "other")))
			// These have the flag too, but were lost on their way.
			second.exchange(dup(publish(4, "t", "same")), dup(publish(1, "t", "changed")), dup(publish(2, "elsewhere", "same")))
			// Without the flag it is a new message.
			second.exchange(publish(3, "t", "other"))
			assert.Equal(t, []string{"same", "same", "other", "same", "changed", "same", "other"}, sourcetest.Data(chain.Taken()))
			assert.EqualValues(t, 2, chain.Source().Repeats)
			second.drop()

			// A new session has sent nothing yet.
			third := broker.accept(noSession)
			third.exchange(dup(publish(3, "t", "other")))
			assert.Len(t, chain.Taken(), 8)
			assert.Contains(t, chain.Log(), "did not keep the session")
			third.drop()
		})
	}
}

func TestAResendOnALiveConnectionIsSkipped(t *testing.T) {
	t.Parallel()
	broker := newScriptedBroker(t)
	chain := sourcetest.Start(t, counting(setup(broker.address, nil, "t")))
	p := broker.accept(noSession)
	defer p.drop()
	one, two := publish(1, "t", `{"n":1}`), publish(2, "t", `{"n":1}`)
	release := chain.Hold()
	p.send(one)
	awaitRowsIn(t, chain, 1)
	p.send(two, dup(one), dup(two), dup(one), dup(two))
	release()
	p.expectAcks(1, 2, 1, 2, 1, 2)
	p.exchange(publish(3, "t", lastRow))
	assert.Equal(t, 2, countBeforeLast(t, chain))
	assert.EqualValues(t, 4, chain.Source().Repeats)
}

func TestEachNodeKnowsWhatItTookBeforeACrash(t *testing.T) {
	t.Parallel()
	row := `{"n":1}`
	for name, again := range map[string][]packets.ControlPacket{
		"sent again":                 {dup(publish(2, "t", row))},
		"sent again twice":           {dup(publish(2, "t", row)), dup(publish(2, "t", row))},
		"retained":                   {retained(publish(0, "t", row))},
		"sent again, and retained":   {dup(publish(2, "t", row)), retained(publish(0, "t", row))},
		"retained, and sent again":   {retained(publish(0, "t", row)), dup(publish(2, "t", row))},
		"with the batch before that": {dup(publish(1, "t", row)), dup(publish(2, "t", row))},
	} {
		for _, nodeTookIt := range []bool{true, false} {
			t.Run(name, func(t *testing.T) {
				t.Parallel()
				broker, data := newScriptedBroker(t), t.TempDir()
				s := counting(setup(broker.address, nil, "t"))
				chain := sourcetest.Start(t, keptIn(t, data, s))
				p := broker.accept(noSession)
				p.exchange(publish(1, "t", row))
				before := crashImage(t, data)
				release := chain.Hold()
				p.send(publish(2, "t", row))
				awaitRowsIn(t, chain, 2)
				image := crashImage(t, data)
				release()
				require.NoError(t, broker.listener.Close())
				p.drop()
				if !nodeTookIt { // the crash came between the ledger's write and the node's
					require.NoError(t, os.RemoveAll(folderIn(before)))
					require.NoError(t, os.Rename(folderIn(image), folderIn(before)))
					image = before
				}

				broker = newScriptedBroker(t)
				s.Keys["server"] = broker.address
				chain = sourcetest.Start(t, keptIn(t, image, s))
				p = broker.accept(sessionPresent)
				defer p.drop()
				p.send(again...)
				p.send(dup(publish(3, "t", row)), publish(4, "t", lastRow))
				assert.Equal(t, 3, countBeforeLast(t, chain))
			})
		}
	}
}

func TestAnIDThatTheBrokerUsesAgainIsANewMessage(t *testing.T) {
	t.Parallel()
	broker, data := newScriptedBroker(t), t.TempDir()
	s := keptIn(t, data, setup(broker.address, nil, "t"))
	chain := sourcetest.Start(t, s)
	pulse := publish(1, "t", "pulse")
	p := broker.accept(noSession)
	p.exchange(pulse, pulse)
	p.answerPing()
	p.drop()

	// The answer to the ping showed that the broker had the acknowledgement, so this is a third, which was lost on its way.
	p = broker.accept(sessionPresent)
	p.exchange(dup(pulse))
	assert.Len(t, chain.Taken(), 3)

	// A stop asks too.
	stopped := make(chan struct{})
	go func() {
		defer close(stopped)
		chain.Close()
	}()
	p.answerPing()
	expect[*packets.DisconnectPacket](p)
	p.drop()
	<-stopped
	chain = sourcetest.Start(t, s)
	p = broker.accept(sessionPresent)
	defer p.drop()
	p.exchange(dup(pulse))
	assert.Len(t, chain.Taken(), 1)
}

func TestMessagesOfQoS2InASessionCountOnce(t *testing.T) {
	t.Parallel()
	broker := newScriptedBroker(t)
	chain := sourcetest.Start(t, setup(broker.address, keys{"clientId": "c"}, "t"))
	message := publish(7, "t", "once")
	message.Qos = 2
	p := broker.accept(sessionPresent)
	p.send(message)
	expect[*packets.PubrecPacket](p)
	p.drop()

	p = broker.accept(sessionPresent)
	defer p.drop()
	p.send(dup(message))
	expect[*packets.PubrecPacket](p)
	p.send(&packets.PubrelPacket{FixedHeader: packets.FixedHeader{MessageType: packets.Pubrel, Qos: 1}, MessageID: 7})
	assert.EqualValues(t, 7, expect[*packets.PubcompPacket](p).MessageID)
	assert.Len(t, chain.Taken(), 1)
}

func TestHarmToTheLedgerLosesNoLaterMessage(t *testing.T) {
	t.Parallel()
	for name, harm := range map[string]func(early, late []byte) []byte{
		"its end is lost":   func(early, late []byte) []byte { return late[:len(early)+5] },
		"it is overwritten": func(_, late []byte) []byte { return bytes.Repeat([]byte("x"), len(late)) },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			broker, data := testserver.Mosquitto(t), t.TempDir()
			s := keptIn(t, data, counting(setup(broker, nil, "t")))
			chain, publisher := subscribe(t, s), testserver.NewPublisher(t, broker)
			ledger := filepath.Join(folderIn(data), ledgerFile)
			early, err := os.ReadFile(ledger)
			require.NoError(t, err)
			publisher.Publish("t", 1, numbered(0, 50)...)
			chain.AwaitSource(taken(50))
			chain.Close()
			late, err := os.ReadFile(ledger)
			require.NoError(t, err)
			require.NoError(t, os.WriteFile(ledger, harm(early, late), 0o600))

			publisher.Publish("t", 1, append(numbered(0, 10), lastRow)...)
			assert.Equal(t, 60, countBeforeLast(t, sourcetest.Start(t, s)))
		})
	}
}

func TestNothingIsDeliveredWhileTheLedgerCannotBeWritten(t *testing.T) {
	t.Parallel()
	broker, data := newScriptedBroker(t), t.TempDir()
	chain := sourcetest.Start(t, keptIn(t, data, setup(broker.address, nil, "t")))
	p := broker.accept(noSession)
	defer p.drop()
	// This is in the way of the next rewrite, which so many messages bring about.
	obstacle := filepath.Join(folderIn(data), ledgerFile+".tmp")
	require.NoError(t, os.Mkdir(obstacle, 0o700))
	const count = 70_000
	flood := append(bytes.Repeat(encode(t, publish(0, "u", "")), count), encode(t, publish(1, "t", "last"))...)
	go func() { _, _ = p.Write(flood) }()
	figures := chain.AwaitSource(func(s metrics.Source) bool { return s.Connected && s.Fault != nil })
	require.ErrorContains(t, figures.Fault, "its state cannot be saved")
	assert.Empty(t, chain.Taken())

	require.NoError(t, os.Remove(obstacle))
	p.expectAcks(1)
	figures = chain.AwaitSource(taken(count + 1))
	require.NoError(t, figures.Fault)
	assert.Zero(t, figures.Reconnects)
	ledger, err := os.Stat(filepath.Join(folderIn(data), ledgerFile))
	require.NoError(t, err)
	assert.Less(t, ledger.Size(), int64(128<<10))
}
