// Package socket reads batches from a peer that frames its messages by length and takes no acknowledgements.
package socket

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"net"
	"time"

	"github.com/weirsql/weir/internal/peeraddr"
	"github.com/weirsql/weir/sources/internal/source"
)

const bufferBytes = 64 << 10

// ErrHungUp is the error of a read once the peer has closed the connection.
var ErrHungUp = errors.New("the peer closed the connection")

var errNotAtHand = errors.New("the rest of the message has yet to come")

// Protocol is what one connection speaks.
type Protocol interface {
	Handshake(*Socket) error
	// Next takes one message or command. After an error of Take or Skip it must have done nothing, since it may be called for the same bytes again.
	Next(*Socket, *source.Batch) error
}

// Socket is a [source.Conn].
type Socket struct {
	conn     net.Conn
	protocol Protocol
	unwatch  func() bool

	// unread is the part of a buffer that has come and is not taken. Its capacity is the room for more.
	unread, buffer []byte
	// hurried is set while messages wait in the batch, which one that is half there must not hold up.
	hurried bool
}

// Dial connects and shakes hands. The socket closes when ctx is done.
func Dial(ctx context.Context, to peeraddr.Address, protocol Protocol) (source.Conn, error) {
	conn, err := to.Dial(ctx)
	if err != nil {
		return nil, err
	}
	s, err := Open(ctx, conn, protocol)
	if err != nil {
		return nil, fmt.Errorf("handshake with %s: %w", to, err)
	}
	return s, nil
}

// Open is Dial for a connection that has been made.
func Open(ctx context.Context, conn net.Conn, protocol Protocol) (source.Conn, error) {
	s := &Socket{conn: conn, protocol: protocol, buffer: make([]byte, bufferBytes)}
	s.unread, s.unwatch = s.buffer[:0], context.AfterFunc(ctx, func() { _ = conn.Close() })
	_ = conn.SetReadDeadline(time.Now().Add(peeraddr.Patience)) // it fails only if the next read does
	if err := protocol.Handshake(s); err != nil {
		_ = s.Close()
		return nil, err
	}
	_ = conn.SetReadDeadline(time.Time{})
	return s, nil
}

// Read waits for one message, and adds the whole ones that came with it.
func (s *Socket) Read(_ context.Context, batch *source.Batch) error {
	s.unread = append(s.buffer[:0], s.unread...)
	for s.hurried = false; !batch.Full(); s.hurried = true {
		before := s.unread
		if err := s.protocol.Next(s, batch); errors.Is(err, errNotAtHand) {
			s.unread = before
			break
		} else if err != nil {
			return err
		}
	}
	return nil
}

// Take returns the next n bytes, which stay as they are until the next Read.
func (s *Socket) Take(n int) (taken []byte, err error) {
	if len(s.unread) < n {
		if s.hurried {
			return nil, errNotAtHand
		}
		if cap(s.unread) < n {
			s.unread = append(make([]byte, 0, max(n, bufferBytes)), s.unread...)
		}
		got, err := io.ReadAtLeast(s.conn, s.unread[len(s.unread):cap(s.unread)], n-len(s.unread))
		s.unread = s.unread[:len(s.unread)+got]
		if err != nil {
			return nil, describe(err)
		}
	}
	taken, s.unread = s.unread[:n:n], s.unread[n:]
	return taken, nil
}

// Skip passes over the next n bytes without keeping them.
func (s *Socket) Skip(n uint64) error {
	here := min(n, uint64(len(s.unread)))
	switch {
	case n > math.MaxInt64:
		return fmt.Errorf("the peer announces a message of %d bytes", n)
	case here < n && s.hurried:
		return errNotAtHand
	}
	s.unread = s.unread[here:]
	_, err := io.CopyN(io.Discard, s.conn, int64(n-here))
	return describe(err)
}

// Send writes to the peer.
func (s *Socket) Send(data []byte) error {
	_ = s.conn.SetWriteDeadline(time.Now().Add(peeraddr.Patience)) // it fails only if the write does
	_, err := s.conn.Write(data)
	return err
}

// Commit does nothing.
func (*Socket) Commit(context.Context, int) error { return nil }

// Close ends the connection.
func (s *Socket) Close() error {
	if !s.unwatch() {
		return nil
	}
	return s.conn.Close()
}

func describe(err error) error {
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return ErrHungUp
	}
	return err
}
