// Package streamneuron registers endpoint/streamNeuron, which reads the NNG socket of Neuron's eKuiper plugin.
//
//	import _ "github.com/weirsql/weir/sources/streamneuron"
package streamneuron

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"fmt"

	"go.nanomsg.org/mangos/v3"
	"go.nanomsg.org/mangos/v3/protocol/pair"
	"go.nanomsg.org/mangos/v3/transport"

	"github.com/weirsql/weir/sources/internal/socket"
	"github.com/weirsql/weir/sources/internal/source"
)

// Type is the endpoint's in a chain's DSL.
const Type = "endpoint/streamNeuron"

func init() {
	source.Register(source.Kind[config]{
		Type: Type, Label: "Neuron source",
		Desc:     "Reads the tags that Neuron's eKuiper plugin sends over its NNG socket.",
		Defaults: func() config { return config{Server: "tcp://127.0.0.1:7081"} },
		Prepare: func(c config, host *source.Host) (source.Source, error) {
			address, err := socket.ParseAddress(c.Server, host.Properties)
			return plugin{address}, err
		},
		Drains: true,
	})
}

// config is the endpoint's configuration. The form in RuleGo's editor is built from the tags.
type config struct {
	Server string `json:"server" label:"Server" desc:"Where the plugin listens: tcp://host:port or ipc://path"`
}

const (
	messageType = "neuron"

	// With tracing on, a message starts with this mark, a trace id and a span id.
	traceMark  = "\x0a\xce"
	traceBytes = 2 + 16 + 8
)

type plugin struct{ address socket.Address }

func (p plugin) Connect(ctx context.Context, _ []string) (source.Conn, error) {
	return socket.Dial(ctx, p.address, &receiver{overFile: p.address.IsFile()})
}

// receiver is a pipe of mangos with no mangos socket around it. A socket would answer an oversized
// message by reconnecting in silence, which loses those behind it, and its queue is not bounded in bytes.
type receiver struct {
	overFile bool
	stream   *socket.Stream
	pipe     transport.ConnPipe
}

func (r *receiver) Handshake(s *socket.Socket) error {
	newPipe := transport.NewConnPipe
	if r.overFile {
		newPipe = transport.NewConnPipeIPC
	}
	r.stream = s.Stream()
	r.pipe = newPipe(r.stream, transport.ProtocolInfo{Self: pair.Self, Peer: pair.Peer, SelfName: pair.SelfName, PeerName: pair.PeerName})
	r.pipe.SetOption(mangos.OptionMaxRecvSize, source.MaxMessageBytes)
	handshaker := transport.NewConnHandshaker()
	handshaker.Start(r.pipe)
	_, err := handshaker.Wait()
	switch {
	case errors.Is(err, mangos.ErrBadHeader):
		return errors.New("the peer is not an NNG socket")
	case errors.Is(err, mangos.ErrBadProto):
		return errors.New("the peer's NNG protocol is not pair v0, which Neuron's is")
	}
	return err
}

func (r *receiver) Next(s *socket.Socket, batch *source.Batch) error {
	received, err := r.pipe.Recv()
	switch {
	case errors.Is(err, mangos.ErrTooLong):
		// The pipe has read the length, and no further.
		size := binary.BigEndian.Uint64(r.stream.Last())
		err = s.Skip(size)
		if err == nil {
			batch.Add(source.Message{Type: messageType, Rejected: source.TooLarge(int64(size))})
		}
	case errors.Is(err, socket.ErrHungUp):
		err = fmt.Errorf("%w, as Neuron does when it stops or already has a consumer", err)
	case err == nil:
		batch.Add(source.Message{Type: messageType, Data: withoutTrace(received.Body)})
	}
	return err
}

func withoutTrace(data []byte) []byte {
	if len(data) >= traceBytes && bytes.HasPrefix(data, []byte(traceMark)) {
		return data[traceBytes:]
	}
	return data
}
