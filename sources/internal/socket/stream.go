package socket

import "net"

// Stream is a Socket for a library that does the framing. Each Read is one Take.
type Stream struct {
	net.Conn
	socket *Socket
	last   []byte
}

// Stream returns s as a connection.
func (s *Socket) Stream() *Stream { return &Stream{Conn: s.conn, socket: s} }

func (s *Stream) Read(into []byte) (_ int, err error) {
	s.last, err = s.socket.Take(len(into))
	return copy(into, s.last), err
}

// Last returns the bytes of the last Read.
func (s *Stream) Last() []byte { return s.last }
