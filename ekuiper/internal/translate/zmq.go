package translate

import "cmp"

func zmq(s *stream) reader {
	s.props.Accept("topic") // eKuiper reads it only in the sink
	return reader{endpoint: "endpoint/streamZmq", settings: settings{"server": s.props.Required("server")}, paths: []string{cmp.Or(s.dataSource, "*")}}
}
