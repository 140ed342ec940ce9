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
	// sent counts the bytes from clients, and gatherTo is the count up to which they are held.
	sent, gatherTo atomic.Int64
}

// NewRelay passes connections on to the server at target, for as long as the test lasts.
func NewRelay(tb testing.TB, target string) *Relay {
	tb.Helper()
	return newRelayAt(tb, "127.0.0.1:0", target)
}

func newRelayAt(tb testing.TB, address, target string) *Relay {
	tb.Helper()
	listener, err := new(net.ListenConfig).Listen(tb.Context(), "tcp", address)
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

// Sent counts the bytes that clients have sent.
func (r *Relay) Sent() int64 { return r.sent.Load() }

// Gather passes on the next so many bytes from a client in one piece. Otherwise a server may answer between two
// writes of one request, which looks like a second round trip. A client that does need an answer sooner gets none.
func (r *Relay) Gather(bytes int64) { r.gatherTo.Store(r.sent.Load() + bytes) }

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
	pump := func(from, to net.Conn, pass func(piece []byte) []byte) {
		defer from.Close()
		defer to.Close()
		for buffer := make([]byte, 1<<20); ; {
			n, err := from.Read(buffer)
			if err != nil {
				return
			}
			if piece := pass(buffer[:n]); len(piece) > 0 {
				_, _ = to.Write(piece) // the other direction sees the end
			}
		}
	}
	var held []byte
	both.Go(func() {
		pump(client, server, func(piece []byte) []byte {
			held = append(held, piece...)
			if r.sent.Add(int64(len(piece))) < r.gatherTo.Load() {
				return nil
			}
			asked.Store(true)
			piece, held = held, held[:0]
			return piece
		})
	})
	pump(server, client, func(piece []byte) []byte {
		if asked.Swap(false) {
			r.trips.Add(1)
		}
		if r.cuts.Add(-1) >= 0 {
			_ = client.Close()
		}
		if r.silent.Load() {
			return nil
		}
		return piece
	})
	both.Wait()
}
