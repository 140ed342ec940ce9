package sourcetest

import (
	"context"
	"io"
	"net"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/weirsql/weir/sources/internal/source"
)

// Opener starts a source's protocol on a connection.
type Opener func(context.Context, net.Conn) (source.Conn, error)

// FuzzPeer checks that whatever a peer sends gives the same messages, however the network cuts it up.
// The seed is a sound conversation, of so many messages.
func FuzzPeer(f *testing.F, open Opener, seed string, messages int) {
	f.Helper()
	assert.Equal(f, messages, hear(f.Context(), open, []byte(seed), len(seed)).messages)
	for piece := range uint8(8) {
		f.Add([]byte(seed), piece)
	}
	f.Fuzz(func(t *testing.T, sent []byte, piece uint8) {
		assert.Equal(t, hear(t.Context(), open, sent, len(sent)), hear(t.Context(), open, sent, 1+int(piece)))
	})
}

type heard struct {
	messages, bytes int
	ending          string
}

func hear(ctx context.Context, open Opener, sent []byte, piece int) (h heard) {
	conn, err := open(ctx, &recording{unread: sent, piece: piece})
	if err == nil {
		defer conn.Close()
	}
	for err == nil {
		var batch source.Batch
		err = conn.Read(ctx, &batch)
		h.messages, h.bytes = h.messages+batch.Len(), h.bytes+batch.Bytes()
	}
	h.ending = err.Error()
	return h
}

// recording is a peer that says its bytes in pieces, listens to nothing, and hangs up.
type recording struct {
	net.Conn
	unread []byte
	piece  int
}

func (r *recording) Read(into []byte) (int, error) {
	if len(r.unread) == 0 {
		return 0, io.EOF
	}
	n := copy(into, r.unread[:min(r.piece, len(r.unread))])
	r.unread = r.unread[n:]
	return n, nil
}

func (*recording) Write(data []byte) (int, error)   { return len(data), nil }
func (*recording) Close() error                     { return nil }
func (*recording) LocalAddr() net.Addr              { return new(net.TCPAddr) }
func (*recording) RemoteAddr() net.Addr             { return new(net.TCPAddr) }
func (*recording) SetReadDeadline(time.Time) error  { return nil }
func (*recording) SetWriteDeadline(time.Time) error { return nil }
