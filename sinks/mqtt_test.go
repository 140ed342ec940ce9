package sinks

import (
	"errors"
	"fmt"
	"net"
	"slices"
	"strings"
	"sync"
	"testing"

	paho "github.com/eclipse/paho.mqtt.golang"
	"github.com/eclipse/paho.mqtt.golang/packets"
	"github.com/rulego/rulego/api/types"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weirsql/weir/internal/testchain"
	"github.com/weirsql/weir/internal/testserver"
	"github.com/weirsql/weir/sinks/streamtomqtt"
)

func toMqtt(k keys) testchain.Node { return testchain.Node{Type: streamtomqtt.Type, Keys: k} }

// subscribe returns what waits for so many messages, each as its topic and its payload. Its session outlasts a restart of the broker.
func subscribe(t *testing.T, address string) func(count int) []string {
	t.Helper()
	var mu sync.Mutex
	var messages []string
	options := paho.NewClientOptions().AddBroker(address).SetClientID(t.Name()).SetCleanSession(false).SetMaxReconnectInterval(1)
	client := paho.NewClient(options.SetDefaultPublishHandler(func(_ paho.Client, m paho.Message) {
		mu.Lock()
		defer mu.Unlock()
		if text := m.Topic() + " " + string(m.Payload()); !slices.Contains(messages, text) {
			messages = append(messages, text)
		}
	}))
	for _, step := range []func() paho.Token{client.Connect, func() paho.Token { return client.Subscribe("#", 1, nil) }} {
		token := step()
		token.Wait()
		require.NoError(t, token.Error())
	}
	t.Cleanup(func() { client.Disconnect(0) })
	return func(count int) (got []string) {
		testchain.Await(t, func() bool {
			mu.Lock()
			defer mu.Unlock()
			got = slices.Clone(messages)
			return len(got) >= count
		}, "%d messages", count)
		return got
	}
}

// The broker hangs up at a full round of QoS 2.
func TestEachRowGoesToItsTopicAtAnyQoSAndOverAWebSocket(t *testing.T) {
	web := testserver.FreeAddress(t)
	_, port, _ := net.SplitHostPort(web)
	broker := testserver.MosquittoWith(t, "max_inflight_messages 12", "listener "+port+" 127.0.0.1", "protocol websockets", "socket_domain ipv4")
	await := subscribe(t, broker.Address)
	var want []string
	for _, server := range []string{"tcp://" + broker.Address, "ws://" + web + "/mqtt"} {
		for qos := range 3 {
			var rows []string
			prefix := fmt.Sprint(server[:2], qos, "/")
			for id := range 120 {
				row := fmt.Sprintf(`{"id":%d,"pad":"%s"}`, id, strings.Repeat("x", id))
				rows, want = append(rows, row), append(want, fmt.Sprint(prefix, id, " ", row))
			}
			c := testchain.Start(t, toMqtt(keys{"server": server, "topic": prefix + "${msg.id}", "qos": qos}))
			require.Equal(t, types.Success, c.Send("["+strings.Join(rows, ",")+"]").Relation)
			require.Equal(t, want, await(len(want)))
		}
	}
}

func TestARowsTextStaysOneLevelOfATopic(t *testing.T) {
	broker := testserver.SecureMosquitto(t)
	c := testchain.Start(t, toMqtt(keys{
		"server": broker.URL, "caFile": broker.Certificate.File, "certFile": broker.Certificate.File, "certKeyFile": broker.Certificate.KeyFile,
		"username": "weir", "password": testserver.Password, "topic": "${msg.d}/${metadata.topic}", "each": "result", "retain": true,
	}))
	assert.Equal(t, `[{"d":"\u0085"},{}]`, c.Send(`[{"d":"$a/+/#"},{"d":"\u0085"},{},{"d":"$a/+/#"}]`, "topic", "in/1").Data)
	assert.Equal(t, []string{`%24a%2F%2B%2F%23/in/1 [{"d":"$a/+/#"},{"d":"$a/+/#"}]`}, subscribe(t, broker.Address)(1))
}

func TestABrokerThatRestartsUnderLoadGetsEveryResultInOrder(t *testing.T) {
	broker := testserver.MosquittoWith(t)
	await := subscribe(t, broker.Address)
	c := testchain.Start(t, durable(t.TempDir()), toMqtt(keys{"server": broker.Address, "topic": "t", "template": "{{.id}}"}))
	ids := sendIDs(c, 1, 200)
	broker.Stop()
	ids = append(ids, sendIDs(c, 201, 220)...)
	broker.Start()
	var want []string
	for _, id := range ids {
		want = append(want, fmt.Sprint("t ", id))
	}
	assert.Equal(t, want, await(len(want)))
	assert.Empty(t, deadLetters(t, c))
}

func TestARowThatTheBrokerHangsUpAtSpoilsNoOther(t *testing.T) {
	broker, large := testserver.MosquittoWith(t, "max_packet_size 500"), `{"d":"b","pad":"`+strings.Repeat("x", 900)+`"}`
	await := subscribe(t, broker.Address)
	c := testchain.Start(t, passing, toMqtt(keys{"server": broker.Address, "topic": "${msg.d}"}))
	c.Send(`[{"d":"a"},` + large + `,{"d":"c"}]`)
	c.Send(`{"d":"d"}`)
	assert.Equal(t, []string{`a {"d":"a"}`, `c {"d":"c"}`, `d {"d":"d"}`}, await(3))
	letters := deadLetters(t, c)
	require.Len(t, letters, 1)
	assert.Contains(t, letters[0], "["+large+"] the broker closes")
}

// scriptedBroker takes one connection after another. For each it reads so many publishes of QoS 1,
// acknowledges those at some indexes in that order, and hangs up. It returns its address, and gives the payloads of each connection.
func scriptedBroker(t *testing.T, reads []int, acknowledges [][]int) (string, <-chan []string) {
	t.Helper()
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	require.NoError(t, err)
	t.Cleanup(func() { _ = listener.Close() })
	heard := make(chan []string, len(reads))
	serve := func(conn net.Conn, count int, indexes []int) (payloads []string) {
		defer conn.Close()
		_, err := packets.ReadPacket(conn)
		assert.NoError(t, errors.Join(err, packets.NewControlPacket(packets.Connack).Write(conn)))
		var ids []uint16
		for range count {
			packet, err := packets.ReadPacket(conn)
			if !assert.NoError(t, err) { //nolint:testifylint // require must not end a goroutine other than the test's
				return payloads
			}
			publish := packet.(*packets.PublishPacket)
			ids, payloads = append(ids, publish.MessageID), append(payloads, string(publish.Payload))
		}
		for _, index := range indexes {
			answer := packets.NewControlPacket(packets.Puback).(*packets.PubackPacket)
			answer.MessageID = ids[index]
			assert.NoError(t, answer.Write(conn))
		}
		return payloads
	}
	go func() {
		for i := range reads {
			if conn, err := listener.Accept(); err == nil {
				heard <- serve(conn, reads[i], acknowledges[i])
			}
		}
	}()
	return listener.Addr().String(), heard
}

func TestPublishesGoAgainFromTheFirstThatWasNotAcknowledged(t *testing.T) {
	broker, heard := scriptedBroker(t, []int{4, 1, 1}, [][]int{{1, 3, 1, 0}, {0}, {0}})
	c := testchain.Start(t, toMqtt(keys{"server": broker, "topic": "t", "template": "{{.id}}"}))
	require.Equal(t, types.Success, c.Send(`[{"id":0},{"id":1},{"id":2},{"id":3}]`).Relation)
	assert.Equal(t, [][]string{{"0", "1", "2", "3"}, {"2"}, {"3"}}, [][]string{<-heard, <-heard, <-heard})
}

func TestABrokersRefusalOfTheLoginIsTheCauseOfTheOutage(t *testing.T) {
	broker := testserver.MosquittoWith(t, "allow_anonymous false")
	c := testchain.Start(t, durable(t.TempDir()), toMqtt(keys{"server": broker.Address, "topic": "t", "protocolVersion": "3.1"}))
	c.Send(`{"id":0}`)
	c.AwaitLog("not Authorized")
}
