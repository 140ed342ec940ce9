package streamneuron

import (
	"context"
	"net"
	"testing"

	"github.com/weirsql/weir/sources/internal/socket"
	"github.com/weirsql/weir/sources/internal/source"
	"github.com/weirsql/weir/sources/internal/sourcetest"
)

func FuzzPlugin(f *testing.F) {
	const greeting, short = "\x00SP\x00\x00\x10\x00\x00", "\x00\x00\x00\x00\x00\x00\x00"
	sourcetest.FuzzPeer(f, func(ctx context.Context, conn net.Conn) (source.Conn, error) {
		return socket.Open(ctx, conn, new(receiver))
	}, greeting+short+"\x02{}"+short+"\x1c"+traceMark+"0123456789abcdef01234567{}", 2)
}
