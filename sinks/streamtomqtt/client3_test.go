package streamtomqtt

import (
	"context"
	"net"
	"net/url"
	"testing"
	"testing/synctest"
	"time"

	"github.com/eclipse/paho.mqtt.golang/packets"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// connected returns a client, and the broker's end of its connection.
func connected(t *testing.T) (*client3, net.Conn) {
	t.Helper()
	ours, broker := net.Pipe()
	c := startClient3(ours)
	t.Cleanup(c.close)
	return c, broker
}

func expect[P packets.ControlPacket](t *testing.T, broker net.Conn) P {
	t.Helper()
	got, err := packets.ReadPacket(broker)
	require.NoError(t, err)
	require.IsType(t, *new(P), got)
	return got.(P)
}

func TestAnIdleConnectionLastsForAsLongAsItsPingsAreAnswered(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const keepAlive = keepAliveSeconds * time.Second
		c, broker := connected(t)
		for range 100 {
			since := time.Now()
			expect[*packets.PingreqPacket](t, broker)
			require.LessOrEqual(t, time.Since(since), keepAlive)
			require.NoError(t, packets.NewControlPacket(packets.Pingresp).Write(broker))
		}
		expect[*packets.PingreqPacket](t, broker)
		assert.True(t, c.isOpen())
		since := time.Now()
		<-c.lost
		assert.Equal(t, keepAlive, time.Since(since))
	})
}

func TestWhatABrokerPublishesUnaskedIsAcknowledgedAndDropped(t *testing.T) {
	c, broker := connected(t)
	for qos := range byte(3) {
		unasked := packets.PublishPacket{
			FixedHeader: packets.FixedHeader{MessageType: packets.Publish, Qos: qos, Retain: true},
			TopicName:   "commands", MessageID: 300, Payload: make([]byte, 20000),
		}
		require.NoError(t, unasked.Write(broker))
		if qos == 1 {
			assert.EqualValues(t, 300, expect[*packets.PubackPacket](t, broker).MessageID)
		}
	}
	assert.EqualValues(t, 300, expect[*packets.PubrecPacket](t, broker).MessageID)
	release := packets.NewControlPacket(packets.Pubrel).(*packets.PubrelPacket)
	release.MessageID = 300
	require.NoError(t, release.Write(broker))
	assert.EqualValues(t, 300, expect[*packets.PubcompPacket](t, broker).MessageID)
	assert.True(t, c.isOpen())
	require.NoError(t, broker.Close())
}

func TestPacketIDsWrapAndAreNeverZero(t *testing.T) {
	c, broker := connected(t)
	c.firstID = 1<<16 - 3
	var ids []uint16
	for range 2 {
		ended := make(chan error)
		go func() {
			_, err := c.publish(t.Context(), []packet{{topic: "t", qos: 1}, {topic: "t", qos: 1}, {topic: "t", qos: 1}})
			ended <- err
		}()
		for range 3 {
			answer := packets.NewControlPacket(packets.Puback).(*packets.PubackPacket)
			answer.MessageID = expect[*packets.PublishPacket](t, broker).MessageID
			require.NoError(t, answer.Write(broker))
			ids = append(ids, answer.MessageID)
		}
		require.NoError(t, <-ended)
	}
	assert.Equal(t, []uint16{65533, 65534, 65535, 1, 2, 3}, ids)
	require.NoError(t, broker.Close())
}

func TestAStopDoesNotWaitForAWebSocketsHandshake(t *testing.T) {
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	require.NoError(t, err)
	defer listener.Close()
	ctx, stop := context.WithCancel(t.Context())
	ended := make(chan error)
	go func() {
		_, err := dial(ctx, &access{server: &url.URL{Scheme: "ws", Host: listener.Addr().String()}, timeout: time.Minute}, nil)
		ended <- err
	}()
	silent, err := listener.Accept()
	require.NoError(t, err)
	defer silent.Close()
	stop()
	assert.ErrorIs(t, <-ended, context.Canceled)
}
