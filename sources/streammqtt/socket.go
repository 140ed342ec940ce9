package streammqtt

import (
	"net"
	"os"
	"time"
)

const bufferBytes = 128 << 10

// socket is a connection that is read in few large pieces. It lies under TLS, which reads a record at a time.
type socket struct {
	net.Conn
	buffer, unread []byte
	// linger is the least time between two reads.
	linger time.Duration
	// atHand is set while Read must not wait at all.
	atHand bool
	// drainedAt is when a read last left the socket empty.
	drainedAt time.Time
}

func newSocket(conn net.Conn) *socket { return &socket{Conn: conn, buffer: make([]byte, bufferBytes)} }

func (s *socket) Read(into []byte) (int, error) {
	if len(s.unread) == 0 {
		if s.atHand {
			return 0, os.ErrDeadlineExceeded // the one error that TLS goes on after
		}
		if wait := s.linger - time.Since(s.drainedAt); wait > 0 {
			s.sleep(wait)
		}
		n, err := s.Conn.Read(s.buffer)
		if n == 0 {
			return 0, err
		}
		// After a large piece more is likely to be waiting, for room in the system's buffer.
		s.unread = s.buffer[:n]
		if n < bufferBytes/4 {
			s.drainedAt = time.Now()
		}
	}
	n := copy(into, s.unread)
	s.unread = s.unread[n:]
	return n, nil
}
