package testserver

import (
	"io"
	"net"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

// Scripted listens for one client, to which send writes what no real server would.
func Scripted(tb testing.TB) (address string, send func(data string)) {
	tb.Helper()
	listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	require.NoError(tb, err)
	tb.Cleanup(func() { _ = listener.Close() })
	require.NoError(tb, listener.SetDeadline(time.Now().Add(time.Minute)))
	var client net.Conn
	return listener.Addr().String(), func(data string) {
		tb.Helper()
		if client == nil {
			client, err = listener.Accept()
			require.NoError(tb, err)
			tb.Cleanup(func() { _ = client.Close() })
		}
		_, err := io.WriteString(client, data)
		require.NoError(tb, err)
	}
}
