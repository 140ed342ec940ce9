package streamneuron

import (
	"encoding/binary"
	"fmt"
	"io"
	"net"
	"strings"
	"testing"

	"github.com/rulego/rulego/api/types"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	_ "github.com/weirsql/weir"
	"github.com/weirsql/weir/components/metrics"
	"github.com/weirsql/weir/internal/testchain"
	"github.com/weirsql/weir/internal/testserver"
	"github.com/weirsql/weir/sources/internal/source"
	"github.com/weirsql/weir/sources/internal/sourcetest"
)

const greeting = "\x00SP\x00\x00\x10\x00\x00"

const traceMark, traceBytes = "\x0a\xce", 26

func reading(server string, nodes ...testchain.Node) sourcetest.Setup {
	return sourcetest.Setup{Type: Type, Keys: sourcetest.Keys{"server": server, "maxReconnectInterval": "100ms"}, Nodes: nodes}
}

func upload(n int) string {
	return fmt.Sprintf(`{"node_name":"plc1","group_name":"g1","timestamp":1700000000123,"values":{"n":%d},"errors":{}}`, n)
}

func TestMessagesKeepTheirOrder(t *testing.T) {
	for _, transport := range []string{"tcp", "ipc"} {
		t.Run(transport, func(t *testing.T) {
			t.Parallel()
			neuron := testserver.NNG(t, transport, "pair0")
			neuron.Start()
			c := sourcetest.Start(t, reading(neuron.URL))
			var want []string
			for n := range 1200 {
				// Some are larger than the buffer, and many lie across its end.
				want = append(want, upload(n)+strings.Repeat(" ", n%400/399*100_000))
				neuron.Send(want[n])
				if n == 600 {
					c.Replace(reading(neuron.URL))
				}
			}
			got := c.Await(len(want))
			assert.Equal(t, want, sourcetest.Data(got))
			assert.Equal(t, sourcetest.Message{Type: "neuron", Data: upload(0), DataType: types.JSON, Metadata: map[string]string{}}, got[0])
			assert.Zero(t, c.Source().Reconnects)
		})
	}
}

func TestABadMessageSpoilsNoOther(t *testing.T) {
	t.Parallel()
	neuron := testserver.NNG(t, "tcp", "pair0")
	neuron.Start()
	c := sourcetest.Start(t, reading(neuron.URL, testchain.Node{Type: "x/streamTransform", Keys: sourcetest.Keys{"sql": "SELECT values.n AS n FROM stream"}}))
	traced := traceMark + strings.Repeat("\xff", traceBytes-len(traceMark)) + upload(2)
	for _, message := range []string{upload(1), "{", traced, strings.Repeat("x", source.MaxMessageBytes+1), traceMark, "", upload(3)} {
		neuron.Send(message)
	}
	assert.Equal(t, []string{`{"n":1}`, `{"n":2}`, `{"n":3}`}, sourcetest.Data(c.Await(3)))
	var reasons []string
	for _, failure := range c.AwaitFailures(4) {
		reasons = append(reasons, failure.Metadata["reason"])
	}
	assert.Equal(t, []string{"malformed", "too_large", "malformed", "malformed"}, reasons)
	assert.Zero(t, c.Source().Reconnects)
}

func TestNeuronIsAwaited(t *testing.T) {
	t.Parallel()
	neuron := testserver.NNG(t, "tcp", "pair0")
	c := sourcetest.Start(t, reading(neuron.URL))
	for n := range 2 {
		require.Error(t, c.AwaitSource(sourcetest.Away).Fault)
		neuron.Start()
		neuron.Send(upload(n))
		assert.Equal(t, upload(n), c.Await(n + 1)[n].Data)
		require.NoError(t, c.Source().Fault)
		neuron.Stop()
	}
}

func TestAHalfSentMessageHoldsUpNoOther(t *testing.T) {
	t.Parallel()
	framed := func(message string) string {
		return string(binary.BigEndian.AppendUint64(nil, uint64(len(message)))) + message
	}
	address, send := testserver.Scripted(t)
	c := sourcetest.Start(t, reading(address))
	send(greeting + framed(upload(1)) + framed(upload(2))[:20])
	c.Await(1)
	send(framed(upload(2))[20:] + strings.Repeat("\xff", 8))
	assert.Equal(t, []string{upload(1), upload(2)}, sourcetest.Data(c.Await(2)))
	c.AwaitLog("announces a message of 18446744073709551615 bytes")
}

func TestTheWrongPeerIsNamed(t *testing.T) {
	t.Parallel()
	publisher := testserver.NNG(t, "tcp", "pub0")
	publisher.Start()
	sourcetest.Start(t, reading(publisher.URL)).AwaitLog("protocol is not pair v0")

	address, send := testserver.Scripted(t)
	c := sourcetest.Start(t, reading(address))
	send("HTTP/1.1 400 Bad Request\r\n")
	c.AwaitLog("not an NNG socket")
}

func TestTheEndpointsOfAProcessShareTheSocket(t *testing.T) {
	t.Parallel()
	neuron := testserver.NNG(t, "tcp", "pair0")
	neuron.Start()
	first := sourcetest.Start(t, reading(neuron.URL))
	second := sourcetest.Start(t, reading(strings.Replace(neuron.URL, "127.0.0.1", "localhost", 1)))
	first.AwaitSource(sourcetest.Connected)
	second.AwaitSource(sourcetest.Connected)
	neuron.Send(upload(1))
	first.Await(1)
	first.Close()
	neuron.Send(upload(2))
	assert.Equal(t, []string{upload(1), upload(2)}, sourcetest.Data(second.Await(2)))
	assert.Zero(t, second.Source().Reconnects)
}

func TestASecondConsumerWaitsItsTurn(t *testing.T) {
	t.Parallel()
	neuron := testserver.NNG(t, "tcp", "pair0")
	neuron.Start()
	first, err := net.Dial("tcp", neuron.Address)
	require.NoError(t, err)
	defer first.Close()
	neuron.Send(upload(1))
	_, err = io.WriteString(first, greeting)
	require.NoError(t, err)
	_, err = io.ReadFull(first, make([]byte, len(greeting)+8+len(upload(1))))
	require.NoError(t, err)

	second := sourcetest.Start(t, reading(neuron.URL))
	second.AwaitLog("already has a consumer")
	require.NoError(t, first.Close())
	second.AwaitSource(func(s metrics.Source) bool {
		neuron.Send(upload(2))
		return s.Taken > 0
	})
}

func TestBadServersAreRefused(t *testing.T) {
	for server, want := range map[string]string{
		"":                            "must be tcp://host:port",
		"tcp://127.0.0.1":             "must be tcp://host:port",
		"tcp://127.0.0.1:70000":       "must be tcp://host:port",
		"ws://127.0.0.1:7081":         "must be tcp://host:port",
		"tcp://secret@127.0.0.1:7081": "must be tcp://host:port",
		"tcp://*:7081":                "does not listen",
		"ipc://" + t.TempDir() + "/s": "filePathWhitelist",
	} {
		setup := reading(server)
		setup.Properties = map[string]string{"filePathWhitelist": t.TempDir()}
		_, err := sourcetest.Load(t, setup)
		require.ErrorContains(t, err, want, server)
		assert.NotContains(t, err.Error(), "secret")
	}
}
