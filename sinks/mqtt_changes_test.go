package sinks

import (
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	paho "github.com/eclipse/paho.mqtt.golang"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weirsql/weir"
	"github.com/weirsql/weir/internal/testchain"
	"github.com/weirsql/weir/internal/testserver"
)

// retainedAt returns the payload of each topic that has a retained message.
func retainedAt(t *testing.T, address string) map[string]string {
	t.Helper()
	const endTopic = "end" // the broker sends what is retained before it
	retained, ended := map[string]string{}, make(chan struct{})
	client := paho.NewClient(paho.NewClientOptions().AddBroker(address).SetDefaultPublishHandler(func(_ paho.Client, m paho.Message) {
		if m.Topic() == endTopic {
			close(ended)
		} else if m.Retained() {
			retained[m.Topic()] = string(m.Payload())
		}
	}))
	defer client.Disconnect(0)
	for _, step := range []func() paho.Token{
		client.Connect, func() paho.Token { return client.Subscribe("#", 0, nil) }, func() paho.Token { return client.Publish(endTopic, 0, false, "") },
	} {
		token := step()
		token.Wait()
		require.NoError(t, token.Error())
	}
	select {
	case <-ended:
	case <-time.After(time.Minute):
		require.FailNow(t, "the broker has not sent the last message")
	}
	return retained
}

func TestRetainedMessagesFollowALiveTable(t *testing.T) {
	broker := testserver.MosquittoWith(t)
	checkFollowing(t, toMqtt(keys{"server": broker.Address, "topic": "${msg.site}/${msg.device}"}), broker.Stop, broker.Start, func() (rows []string) {
		retained := retainedAt(t, broker.Address)
		for _, topic := range slices.Sorted(maps.Keys(retained)) {
			row := readingIn(t, []byte(retained[topic]))
			assert.True(t, strings.HasPrefix(row, strings.Replace(topic, "/", " ", 1)), "%s has %s", topic, row)
			rows = append(rows, row)
		}
		return rows
	})
}

func TestATopicThatRowsShareGetsEachChangeAsItIs(t *testing.T) {
	broker := testserver.Mosquitto(t)
	await := subscribe(t, broker)
	c := testchain.Start(t, live(latest), toMqtt(keys{"server": broker, "topic": "${msg.site}"}))
	deliver(t, c, `{"site":"x","device":1,"v":1}`, `{"site":"x","device":1,"v":0}`)
	assert.Equal(t, []string{`x {"site":"x","device":1,"v":1,"_op":"upsert"}`, `x {"site":"x","device":1,"v":1,"_op":"delete"}`}, await(2))
	assert.Empty(t, retainedAt(t, broker))
}

func TestWhatRemovesARetainedMessage(t *testing.T) {
	broker := testserver.Mosquitto(t)
	c := testchain.Start(t, live(onlyRow), toMqtt(keys{"server": broker, "topic": "total", "template": "{{.v}} now"}))
	deliver(t, c, `{"v":1}`)
	assert.Equal(t, map[string]string{"total": "1 now"}, retainedAt(t, broker))
	deliver(t, c, `{"v":0}`)
	assert.Empty(t, retainedAt(t, broker))

	c = testchain.Start(t, passing, toMqtt(keys{"server": broker, "topic": "${msg.d}", "retain": true}))
	c.Send(`{"d":"a","_op":"delete"}`)
	assert.Equal(t, map[string]string{"a": `{"d":"a","_op":"delete"}`}, retainedAt(t, broker))

	c = testchain.Start(t, toMqtt(keys{"server": broker, "topic": "${msg.d}", "each": "result", "followChanges": "always"}))
	c.Send(`[{"d":"a"},{"d":"b"},{"d":"a","_op":"delete"},{"d":"b","_op":"delete"},{"d":"b","v":1,"_op":"upsert"}]`)
	assert.Equal(t, map[string]string{"b": `[{"d":"b","v":1}]`}, retainedAt(t, broker))

	c = testchain.Start(t, live(byDevice), toMqtt(keys{"server": broker, "topic": "${msg.device}"}))
	c.Send(`{"v":1}`)
	weir.Drain(c)
	assert.Equal(t, []string{`[{"device":null,"v":1,"_op":"upsert"}] the row has no text, number or boolean for ${msg.device} in topic`}, deadLetters(t, c))
}
