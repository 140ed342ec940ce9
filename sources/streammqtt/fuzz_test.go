package streammqtt

import (
	"context"
	"net"
	"testing"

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
