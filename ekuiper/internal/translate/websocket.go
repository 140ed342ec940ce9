package translate

import (
	"cmp"

	"github.com/weirsql/weir/ekuiper/internal/props"
)

func webSocket(s *stream) reader {
	// A client prefers the key path, and a server DATASOURCE.
	path := cmp.Or(s.dataSource, s.props.String("path", ""))
	if s.props.String("addr", "") != "" {
		path = cmp.Or(s.props.String("path", ""), path)
	}
	settings := s.props.WebSocket(path, props.Listener(s.place.PushAddress, s.place.AllowHosts), s.place.Data)
	return reader{endpoint: "endpoint/streamWebsocket", settings: settings}
}
