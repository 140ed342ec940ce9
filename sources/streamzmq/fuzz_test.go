package streamzmq

import (
	"context"
	"net"
	"strings"
	"testing"

	"github.com/weirsql/weir/sources/internal/socket"
	"github.com/weirsql/weir/sources/internal/source"
	"github.com/weirsql/weir/sources/internal/sourcetest"
)

func FuzzPublisher(f *testing.F) {
	sent := []byte(opening + "\x00NULL" + strings.Repeat("\x00", 48))
	sent = appendFrame(sent, flagCommand, strings.Replace(ready, "SUB", "PUB", 1))
	sent = appendFrame(sent, 0, "a {}")
	sent = appendFrame(sent, flagMore, "a/b")
	sent = appendFrame(sent, flagCommand, "\x04PING\x00\x00hello")
	sent = appendFrame(sent, flagMore, "[1,")
	sent = append(sent, "\x02\x00\x00\x00\x00\x00\x00\x00\x022]"...) // a long frame
	sourcetest.FuzzPeer(f, func(ctx context.Context, conn net.Conn) (source.Conn, error) {
		return socket.Open(ctx, conn, &subscriber{publisher: publisher{separator: []byte(" ")}, paths: []string{"a"}})
	}, string(sent), 2)
}
