package action

import (
	"cmp"

	"github.com/weirsql/weir/ekuiper/internal/props"
)

func webSocketSink(a *action) Node {
	path := cmp.Or(a.String("path", ""), a.String("datasource", ""))
	return a.withBodies("x/streamToWebsocket", a.WebSocket(path, props.Listener(a.PushAddress, a.AllowHosts), a.Data))
}
