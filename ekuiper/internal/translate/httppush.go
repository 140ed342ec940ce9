package translate

import "github.com/weirsql/weir/internal/listen"

func httpPush(s *stream) reader {
	settings := s.listener()
	settings["method"] = s.props.Choice("method", "POST", "POST", "PUT")
	s.props.Accept("bufferLength") // a sender waits for the chain instead
	return reader{endpoint: "endpoint/streamHttpPush", settings: settings, paths: []string{s.servedPath()}}
}

// listener returns the settings of an endpoint on the listener that all rules share.
func (s *stream) listener() map[string]any {
	settings := map[string]any{"server": s.place.PushAddress}
	if len(s.place.AllowHosts) > 0 {
		settings["allowHosts"] = s.place.AllowHosts
	}
	return settings
}

// servedPath returns DATASOURCE, as a path on that listener.
func (s *stream) servedPath() string {
	if err := listen.CheckPath(s.dataSource); err != nil {
		s.props.Failf("DATASOURCE", "is not a path that can be served: %w", err)
	}
	return s.dataSource
}
