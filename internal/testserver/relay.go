package testserver

import (
	"net"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"
)

// Relay stands between clients and a server, as a network that a test can watch and break.
type Relay struct {
	Address string

	trips  atomic.Int64
	silent atomic.Bool
	cuts   atomic.Int64
}

// NewRelay passes connections on to the server at target, for as long as the test lasts.
func NewRelay(tb testing.TB, target string) *Relay {
	tb.Helper()
	listener, err := new(net.ListenConfig).Listen(tb.Context(), "tcp", "127.0.0.1:0")
	require.NoError(tb, err)
	tb.Cleanup(func() { _ = listener.Close() })
	r := &Relay{Address: listener.Addr().String()}
	go func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			go r.serve(client, target)
		}
	}()
	return r
}

// RoundTrips counts the times that the server has begun to answer.
func (r *Relay) RoundTrips() int64 { return r.trips.Load() }

// Silence drops the server's answers while it is on, and leaves the connections open.
func (r *Relay) Silence(on bool) { r.silent.Store(on) }

// CutAnswers closes the connection in place of each of the next answers, so the server has done what the client never hears of.
func (r *Relay) CutAnswers(count int64) { r.cuts.Store(count) }

func (r *Relay) serve(client net.Conn, target string) {
	defer client.Close()
	server, err := net.Dial("tcp", target)
	if err != nil {
		return
	}
	var asked atomic.Bool
	var both sync.WaitGroup
	pump := func(from, to net.Conn, passes func() bool) {
		defer from.Close()
		defer to.Close()
		for buffer := make([]byte, 1<<20); ; {
			n, err := from.Read(buffer)
			if err != nil {
				return
			}
			if passes() {
				_, _ = to.Write(buffer[:n]) // the other direction sees the end
			}
		}
	}
	both.Go(func() { pump(client, server, func() bool { asked.Store(true); return true }) })
	pump(server, client, func() bool {
		if asked.Swap(false) {
			r.trips.Add(1)
		}
		if r.cuts.Add(-1) >= 0 {
			_ = client.Close()
		}
		return !r.silent.Load()
	})
	both.Wait()
}
