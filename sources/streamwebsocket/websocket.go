// Package streamwebsocket registers endpoint/streamWebsocket, which reads WebSocket messages as a client or as a server.
//
//	import _ "github.com/weirsql/weir/sources/streamwebsocket"
package streamwebsocket

import (
	"github.com/weirsql/weir/internal/hostpath"
	"github.com/weirsql/weir/internal/wsock"
	"github.com/weirsql/weir/sources/internal/inbox"
	"github.com/weirsql/weir/sources/internal/source"
)

// Type is the endpoint's in a chain's DSL.
const Type = "endpoint/streamWebsocket"

func init() {
	source.Register(source.Kind[wsock.Config]{
		Type: Type, Label: "WebSocket source",
		Desc:     "Reads the messages of a WebSocket server, or those of the clients that connect to it.",
		Defaults: func() wsock.Config { return wsock.Config{} },
		Prepare: func(c wsock.Config, host *source.Host) (source.Source, error) {
			spec, err := c.Spec(hostpath.Resolver(host.Properties))
			return inbox.Of(host, spec), err
		},
		Drains: true,
	})
}
