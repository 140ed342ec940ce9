package streammqtt

import (
	"context"
	"encoding/binary"
	"errors"
	"net"
	"sync"
	"time"
)

const (
	// keepAlive is promised to the broker, and is also how long it may be silent.
	keepAlive = 30 * time.Second
	// patience is how long a broker may take to accept a connection or a write.
	patience = 10 * time.Second
)

var errProtocol = errors.New("the server does not speak MQTT")

// wire splits a connection into packets. Paho's reader would allocate whatever size a packet
// claims, and copy each several times, so Paho only encodes, and decodes what is rare.
type wire struct {
	conn   net.Conn
	socket *socket // nil for a WebSocket
	// unread is a part of buffer.
	buffer, unread []byte
	// unskipped is what an interrupted skip has left.
	unskipped int
	writing   sync.Mutex
}

func newWire(conn net.Conn, s *socket) *wire {
	return &wire{conn: conn, socket: s, buffer: make([]byte, bufferBytes)}
}

// header is the start of a packet.
type header struct {
	kind, qos     byte
	dup, retained bool
	// size is its own, and rest that of what follows.
	size, rest int
}

// peek returns the next header. Its size is 0 if it has not all come.
func (w *wire) peek() (header, error) {
	if len(w.unread) < 2 {
		return header{}, nil
	}
	rest, n := readVarint(w.unread[1:])
	if n == 0 && len(w.unread) > longestVarint {
		return header{}, errProtocol
	} else if n == 0 {
		return header{}, nil
	}
	first := w.unread[0]
	return header{kind: first >> 4, dup: first&8 != 0, qos: first >> 1 & 3, retained: first&1 != 0, size: 1 + n, rest: rest}, nil
}

// longestVarint is the most bytes that MQTT gives a number of variable size.
const longestVarint = 4

// readVarint returns the number at the start of encoded, and its size. That is 0 if it is cut short or too long.
func readVarint(encoded []byte) (number, size int) {
	value, size := binary.Uvarint(encoded[:min(len(encoded), longestVarint)])
	return int(value), size
}

// await returns the next header once it has come.
func (w *wire) await(ctx context.Context) (h header, err error) {
	for h, err = w.peek(); err == nil && h.size == 0; h, err = w.peek() {
		err = w.fill(ctx, len(w.unread)+1)
		if err != nil {
			break
		}
	}
	return h, err
}

// fill waits for at least so many unread bytes, and adds any that are at hand. It spoils what take has returned.
func (w *wire) fill(ctx context.Context, least int) error {
	if len(w.unread) >= least {
		return nil
	}
	if size := max(least, bufferBytes); size != len(w.buffer) {
		w.buffer = make([]byte, size)
	}
	w.unread = w.buffer[:copy(w.buffer, w.unread)]
	for len(w.unread) < least {
		// The context comes second, since its end sets a deadline too.
		if err := errors.Join(w.conn.SetReadDeadline(time.Now().Add(keepAlive)), ctx.Err()); err != nil {
			return err
		}
		if err := w.read(); err != nil && len(w.unread) < least {
			return err
		}
	}
	if w.socket != nil {
		w.socket.atHand = true
		for len(w.unread) < len(w.buffer) && w.read() == nil { // a lasting error comes again
		}
		w.socket.atHand = false
	}
	return nil
}

func (w *wire) read() error {
	n, err := w.conn.Read(w.buffer[len(w.unread):])
	w.unread = w.buffer[:len(w.unread)+n]
	return err
}

func (w *wire) take(n int) (taken []byte) {
	taken, w.unread = w.unread[:n:n], w.unread[n:]
	return taken
}

// skip passes over bytes without keeping them.
func (w *wire) skip(ctx context.Context, n int) error {
	w.unskipped += n
	for w.unskipped > 0 {
		if err := w.fill(ctx, 1); err != nil {
			return err
		}
		w.unskipped -= len(w.take(min(w.unskipped, len(w.unread))))
	}
	return nil
}

// control returns the whole packet of a header that is not a publish's. It is valid until the next fill.
func (w *wire) control(ctx context.Context, h header) ([]byte, error) {
	if h.size+h.rest > bufferBytes {
		return nil, errProtocol
	}
	if err := w.fill(ctx, h.size+h.rest); err != nil {
		return nil, err
	}
	return w.take(h.size + h.rest), nil
}

// Write is safe for concurrent use. It must be given whole packets.
func (w *wire) Write(whole []byte) (int, error) {
	w.writing.Lock()
	defer w.writing.Unlock()
	if err := w.conn.SetWriteDeadline(time.Now().Add(patience)); err != nil {
		return 0, err
	}
	return w.conn.Write(whole)
}

// interrupt ends a read, and leaves writing possible.
func (w *wire) interrupt() { _ = w.conn.SetReadDeadline(time.Unix(1, 0)) } // a closed connection needs none
