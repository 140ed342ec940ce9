// Package streamtowebsocket registers x/streamToWebsocket, the RuleGo node that sends rows over WebSocket, as a client or as a server:
//
//	import _ "github.com/weirsql/weir/sinks/streamtowebsocket"
package streamtowebsocket

import (
	"context"
	"errors"

	"github.com/rulego/rulego/api/types"

	"github.com/weirsql/weir/internal/hostpath"
	"github.com/weirsql/weir/internal/hub"
	"github.com/weirsql/weir/internal/rulehost"
	"github.com/weirsql/weir/internal/sink"
	"github.com/weirsql/weir/internal/stream"
	"github.com/weirsql/weir/internal/wsock"
	"github.com/weirsql/weir/sinks/internal/body"
)

// Type is the node's type in a chain.
const Type = "x/streamToWebsocket"

// Socket gives those keys a name apart from the body's.
type Socket = wsock.Config

type config struct {
	Socket      `json:",squash"` //nolint:staticcheck // the option of RuleGo's decoder
	body.Config `json:",squash"` //nolint:staticcheck // likewise
}

var kind = sink.Kind[config]{
	Type: Type, Label: "Stream to WebSocket", Description: "Sends each row, or each result, to a WebSocket server or to the clients that are connected.",
	Defaults: config{Config: body.Config{Each: sink.EachRow}}, Prepare: prepare,
}

func init() { rulehost.Register(New()) }

// New returns the node, for a component registry other than RuleGo's default one.
func New() types.Node { return kind.New() }

func prepare(c config, host sink.Host) (sink.Writer, error) {
	encoder, err := body.NewFor(c.Config, host)
	if err != nil {
		return nil, err
	}
	spec, err := c.Spec(hostpath.Resolver(host.Config.Properties))
	m := messages{encoder: encoder, mostRows: host.BatchSize}
	if c.IsServer() {
		return &server{messages: m, spec: spec, log: host.Log}, err
	}
	return &client{messages: m, Sender: hub.Sender[*wsock.Client]{Spec: spec}}, err
}

// messages makes those of a batch.
type messages struct {
	encoder  *body.Encoder
	mostRows int
}

func (m *messages) encode(batch *sink.Batch) (payloads [][]byte, rows int) {
	for _, part := range m.encoder.Split(batch, m.mostRows, func(*sink.Row) (string, error) { return "", nil }) {
		if payload, encoded := m.encoder.Encode(part.Rows); len(encoded) > 0 {
			payloads, rows = append(payloads, payload), rows+len(encoded)
		}
	}
	return payloads, rows
}

type client struct {
	messages
	hub.Sender[*wsock.Client]
}

func (w *client) Write(ctx context.Context, batch *sink.Batch) error {
	payloads, _ := w.encode(batch)
	return w.Send(ctx, func(h *hub.Hub, c *hub.Connection[*wsock.Client]) error {
		return c.Wire.Send(c.Context, payloads, h.IsFull)
	})
}

type server struct {
	messages
	spec hub.Spec
	log  *stream.Log
	// hub is nil while the path is not served.
	hub *hub.Hub
}

// Start implements [sink.Starter], since clients connect before there is anything to send.
func (w *server) Start() (err error) {
	if w.hub == nil {
		w.hub, err = hub.Acquire(w.spec)
	}
	return err
}

var (
	errNoClient = errors.New("a server keeps nothing for a client that comes later")
	errTooSlow  = errors.New("it did not take a batch within 5 seconds")
)

func (w *server) Write(_ context.Context, batch *sink.Batch) error {
	if err := w.Start(); err != nil {
		return err
	}
	payloads, rows := w.encode(batch)
	reached, cutOff := w.hub.Peer.(*wsock.Server).Broadcast(payloads)
	if cutOff > 0 {
		w.log.Note("clients that were cut off", int(cutOff), errTooSlow)
	}
	if reached == 0 && rows > 0 {
		w.log.Note("rows that no client was connected for", rows, errNoClient)
	}
	return nil
}

// Close keeps the clients for a moment, for the node that a reload may put in this one's place.
func (w *server) Close() {
	if w.hub != nil {
		w.hub.ReleaseSoon()
		w.hub = nil
	}
}
