package translate

import (
	"github.com/weirsql/weir/ekuiper/internal/props"
	"github.com/weirsql/weir/internal/listen"
)

func httpPush(s *stream) reader {
	if err := listen.CheckPath(s.dataSource); err != nil {
		s.props.Failf("DATASOURCE", "cannot be served: %w", err)
	}
	settings := props.Listener(s.place.PushAddress, s.place.AllowHosts)
	settings["method"] = s.props.Choice("method", "POST", "POST", "PUT")
	s.props.Accept("bufferLength") // a sender waits for the chain instead
	return reader{endpoint: "endpoint/streamHttpPush", settings: settings, paths: []string{s.dataSource}}
}
