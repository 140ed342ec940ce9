// Package neuron connects to the NNG socket of Neuron's eKuiper plugin. That takes
// one connection, so the endpoints and sinks of a process share one for each address.
package neuron

import (
	"bufio"
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math"
	"net"
	"os"
	"syscall"
	"time"

	"github.com/rulego/rulego/api/types"
	"go.nanomsg.org/mangos/v3"
	"go.nanomsg.org/mangos/v3/protocol/pair"
	"go.nanomsg.org/mangos/v3/transport"

	"github.com/weirsql/weir/engine"
	"github.com/weirsql/weir/internal/hub"
	"github.com/weirsql/weir/internal/peeraddr"
)

// DefaultServer is where the plugin listens unless it is told otherwise.
const DefaultServer = "tcp://127.0.0.1:7081"

const (
	messageType = "neuron"

	// With tracing on, a message starts with this mark, a trace id and a span id.
	traceMark  = "\x0a\xce"
	traceBytes = 2 + 16 + 8

	// refusalTime is how long a plugin that has a consumer is given to hang up. It first shakes hands with anyone.
	refusalTime = 50 * time.Millisecond
)

var errHungUp = errors.New("the peer closed the connection, as Neuron does when it stops or already has a consumer")

// Spec checks the key server, and returns the spec of a [hub.Link] of a [*Pipe].
func Spec(server string, properties types.Properties) (hub.Spec, error) {
	address, err := peeraddr.Parse(server, properties)
	if err != nil {
		return hub.Spec{}, err
	}
	return hub.Dialled(hub.KeyOf(messageType, address.String()), func(ctx context.Context) (*Pipe, error) {
		conn, err := address.Dial(ctx)
		if err != nil {
			return nil, err
		}
		defer context.AfterFunc(ctx, func() { _ = conn.Close() })()
		p, err := open(conn, address.IsFile())
		if err != nil {
			_ = conn.Close() // nothing waits to be written
			return nil, fmt.Errorf("handshake with %s: %w", address, err)
		}
		return p, nil
	}), nil
}

// Pipe is one of mangos with no mangos socket around it. A socket would answer an oversized
// message by reconnecting in silence, which loses those behind it, and its queue is not bounded in bytes.
type Pipe struct {
	conn *buffered
	pipe transport.ConnPipe
}

// buffered fills each read, and remembers the last that was as long as a message's length.
type buffered struct {
	net.Conn
	reader *bufio.Reader
	length uint64
}

func (b *buffered) Read(into []byte) (int, error) {
	n, err := io.ReadFull(b.reader, into)
	if n == binary.Size(b.length) {
		b.length = binary.BigEndian.Uint64(into)
	}
	return n, err
}

func open(conn net.Conn, overFile bool) (*Pipe, error) {
	newPipe := transport.NewConnPipe
	if overFile {
		newPipe = transport.NewConnPipeIPC
	}
	p := &Pipe{conn: &buffered{Conn: conn, reader: bufio.NewReaderSize(conn, 32<<10)}}
	p.pipe = newPipe(p.conn, transport.ProtocolInfo{Self: pair.Self, Peer: pair.Peer, SelfName: pair.SelfName, PeerName: pair.PeerName})
	p.pipe.SetOption(mangos.OptionMaxRecvSize, engine.MaxMessageBytes)

	// A deadline fails only if the next read does.
	_ = conn.SetReadDeadline(time.Now().Add(peeraddr.Patience))
	handshaker := transport.NewConnHandshaker()
	handshaker.Start(p.pipe)
	_, err := handshaker.Wait()
	switch {
	case errors.Is(err, mangos.ErrBadHeader):
		return nil, errors.New("the peer is not an NNG socket")
	case errors.Is(err, mangos.ErrBadProto):
		return nil, errors.New("the peer's NNG protocol is not pair v0, which Neuron's is")
	case err != nil:
		return nil, describe(err)
	}
	_ = conn.SetReadDeadline(time.Now().Add(refusalTime))
	_, err = p.conn.reader.Peek(1)
	if err != nil && !errors.Is(err, os.ErrDeadlineExceeded) {
		return nil, describe(err)
	}
	_ = conn.SetReadDeadline(time.Time{})
	return p, nil
}

func describe(err error) error {
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, syscall.ECONNRESET) {
		return errHungUp
	}
	return err
}

// Receive implements [hub.Wire].
func (p *Pipe) Receive() (hub.Message, error) {
	received, err := p.pipe.Recv()
	if errors.Is(err, mangos.ErrTooLong) {
		return p.skip(p.conn.length) // the pipe has read the length, and no further
	}
	if err != nil {
		return hub.Message{}, describe(err)
	}
	defer received.Free()
	data := received.Body
	if len(data) >= traceBytes && bytes.HasPrefix(data, []byte(traceMark)) {
		data = data[traceBytes:]
	}
	return hub.Message{Type: messageType, Data: bytes.Clone(data)}, nil
}

func (p *Pipe) skip(size uint64) (hub.Message, error) {
	if size > math.MaxInt64 {
		return hub.Message{}, fmt.Errorf("the peer announces a message of %d bytes", size)
	}
	_, err := io.CopyN(io.Discard, p.conn.reader, int64(size))
	return hub.Message{Type: messageType, Oversize: int64(size)}, describe(err)
}

// Send writes one message. Neuron does not answer it.
func (p *Pipe) Send(data []byte) error {
	m := mangos.NewMessage(len(data))
	m.Body = append(m.Body, data...)
	return p.pipe.Send(m)
}

// Close implements [hub.Wire].
func (p *Pipe) Close() { _ = p.conn.Close() } // the system still sends what has been written
