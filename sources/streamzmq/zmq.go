// Package streamzmq registers endpoint/streamZmq, which subscribes to a ZeroMQ publisher.
//
//	import _ "github.com/weirsql/weir/sources/streamzmq"
//
// It speaks ZMTP itself because go-zeromq/zmq4, as of v0.17.0, has no limit on the size of a message:
// its Conn.read allocates whatever length a frame announces, so one message can end the process.
package streamzmq

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"syscall"

	"github.com/weirsql/weir/internal/peeraddr"
	"github.com/weirsql/weir/sources/internal/socket"
	"github.com/weirsql/weir/sources/internal/source"
)

// Type is the endpoint's in a chain's DSL.
const Type = "endpoint/streamZmq"

const (
	// everything is the path of the empty prefix, since a path cannot be empty.
	everything = "*"
	// longestPrefix fits in a short frame, after the byte that makes it a subscription.
	longestPrefix = 254
	// typeWithoutTopic is that of a message which has no topic to serve as one.
	typeWithoutTopic = "zmq"
)

func init() {
	source.Register(source.Kind[config]{
		Type: Type, Label: "ZeroMQ source",
		Desc:      "Subscribes to a ZeroMQ PUB or XPUB socket.",
		Defaults:  func() config { return config{Server: "tcp://127.0.0.1:5563"} },
		PathLabel: "Topic prefix", PathDesc: "Takes the messages that start with this, or with * all of them",
		CheckPath: checkPath,
		// A message has a Path unless no router wants it.
		Matches: func(string, string) bool { return false },
		Prepare: func(c config, host *source.Host) (source.Source, error) {
			address, err := peeraddr.Parse(c.Server, host.Properties)
			return publisher{address, []byte(c.Separator)}, err
		},
		Drains: true,
	})
}

// config is the endpoint's configuration. The form in RuleGo's editor is built from the tags.
type config struct {
	Server    string `json:"server" label:"Server" desc:"Where the publisher listens: tcp://host:port or ipc://path"`
	Separator string `json:"separator" label:"Separator" desc:"What parts the topic from the payload in a message of one frame, such as a space. With none, all of it is payload"`
}

func checkPath(path string) error {
	if len(path) > longestPrefix {
		return fmt.Errorf("a from.path has %d bytes, over the limit of %d", len(path), longestPrefix)
	}
	if last := path[len(path)-1]; path != everything && (last == '*' || last == '#') {
		return fmt.Errorf("from.path %q is a prefix, and takes no wildcard: leave out the %c, or write * alone for every message", path, last)
	}
	return nil
}

func prefixOf(path string) string {
	if path == everything {
		return ""
	}
	return path
}

type publisher struct {
	address   peeraddr.Address
	separator []byte
}

func (p publisher) Connect(ctx context.Context, paths []string) (source.Conn, error) {
	return socket.Dial(ctx, p.address, &subscriber{publisher: p, paths: paths})
}

// subscriber is the protocol of one connection.
type subscriber struct {
	publisher
	paths []string
	// topic is the last message's, which spares the next a copy.
	topic string
}

func (z *subscriber) Handshake(s *socket.Socket) error {
	if err := greet(s); errors.Is(err, socket.ErrHungUp) || errors.Is(err, syscall.ECONNRESET) {
		return fmt.Errorf("%w, as ZeroMQ does if it is not a PUB or XPUB socket, or asks for a security mechanism", err)
	} else if err != nil {
		return err
	}
	var subscriptions []byte
	for _, path := range z.paths {
		subscriptions = appendFrame(subscriptions, 0, subscribe+prefixOf(path))
	}
	return s.Send(subscriptions)
}

func (z *subscriber) Next(s *socket.Socket, batch *source.Batch) error {
	first, err := takeHeader(s)
	if err != nil {
		return err
	}
	if first.flags&flagCommand != 0 {
		return answer(s, first)
	}
	parts, err := takeParts(s, first)
	if err != nil {
		return err
	}
	message, routed := z.message(parts), false
	for _, path := range z.paths {
		if prefix := prefixOf(path); len(parts.head) >= len(prefix) && string(parts.head[:len(prefix)]) == prefix {
			message.Path, routed = path, true
			batch.Add(message)
		}
	}
	if !routed {
		batch.Add(message)
	}
	return nil
}

func (z *subscriber) message(p parts) (m source.Message) {
	topic, payload := p.head, p.rest
	if !p.several {
		topic, payload = nil, p.head
		if len(z.separator) > 0 {
			if before, after, found := bytes.Cut(p.head, z.separator); found {
				topic, payload = before, after
			} else {
				m.Rejected = source.Malformed(fmt.Errorf("the message lacks the separator %q after its topic", z.separator))
			}
		}
	}
	if p.size > source.MaxMessageBytes {
		payload, m.Rejected = nil, source.TooLarge(int64(p.size))
	}
	if string(topic) != z.topic {
		z.topic = string(topic)
	}
	m.Type, m.Topic, m.Data = cmp.Or(z.topic, typeWithoutTopic), z.topic, payload
	return m
}
