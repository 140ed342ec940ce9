package streammqtt

import (
	"bytes"
	"context"
	"encoding/binary"
	"net"
	"testing"

	packets5 "github.com/eclipse/paho.golang/packets"
	"github.com/stretchr/testify/require"

	"github.com/weirsql/weir/sources/internal/source"
	"github.com/weirsql/weir/sources/internal/sourcetest"
)

func FuzzBroker(f *testing.F) {
	const (
		accepted, granted, pong = "\x20\x02\x00\x00", "\x90\x03\x00\x01\x00", "\xd0\x00"
		atMostOnce, atLeastOnce = "\x30\x05\x00\x01a{}", "\x32\x09\x00\x03a/b\x00\x07[]"
	)
	sourcetest.FuzzPeer(f, func(ctx context.Context, peer net.Conn) (source.Conn, error) {
		c := newConn(new(client), newWire(peer, nil), newStore(), []string{"#"})
		return c, c.join(ctx, false)
	}, accepted+granted+atMostOnce+pong+atLeastOnce, 2)
}

func FuzzBroker5(f *testing.F) {
	exactlyOnce := publish5(7, "a/b", "[]", "site", "north", "site", "south")
	exactlyOnce.QoS = 2
	seed := encodeAll5(
		&packets5.Connack{Properties: &packets5.Properties{ReceiveMaximum: pointerTo[uint16](20), ServerKeepAlive: pointerTo[uint16](5)}},
		&packets5.Suback{PacketID: 1, Reasons: []byte{0}}, publish5(0, "a", "{}"), exactlyOnce, &packets5.Pubrel{PacketID: 7},
		&packets5.Unsuback{PacketID: 2, Reasons: []byte{0x87}}, &packets5.Puback{PacketID: firstReplyID, ReasonCode: 0x97},
		&packets5.Disconnect{ReasonCode: 0x8B, Properties: &packets5.Properties{ReasonString: "bye"}},
	)
	sourcetest.FuzzPeer(f, func(ctx context.Context, peer net.Conn) (source.Conn, error) {
		c := newConn(&client{version: version5, host: new(source.Host)}, newWire(peer, nil), newStore(), []string{"#"})
		return c, c.join(ctx, false)
	}, string(seed), 2)
}

// FuzzProperties compares the metadata with the properties that Paho reads.
func FuzzProperties(f *testing.F) {
	f.Add(everyProperty().Pack(packets5.PUBLISH))
	f.Add(publish5(0, "", "", "a", "1", "", "", "a", "2", "a", "").Properties.Pack(packets5.PUBLISH))
	f.Fuzz(func(t *testing.T, properties []byte) {
		var cache metadataCache
		got, err := cache.find(properties, false)
		if err != nil {
			require.Empty(t, got)
			return
		}
		var theirs packets5.Properties
		withLength := append(binary.AppendUvarint(nil, uint64(len(properties))), properties...)
		require.NoError(t, theirs.Unpack(bytes.NewBuffer(withLength), packets5.PUBLISH))
		want := map[string]string{}
		for _, user := range theirs.User {
			if earlier, isRepeated := want[userPrefix+user.Key]; isRepeated {
				user.Value = earlier + "," + user.Value
			}
			want[userPrefix+user.Key] = user.Value
		}
		if len(want) == 0 {
			want = nil
		}
		require.Equal(t, want, got)
	})
}
