package translate

import (
	"cmp"
	"maps"
)

func kafka(s *stream) reader {
	r := reader{endpoint: "endpoint/streamKafka", paths: []string{s.topic()}, settings: settings{"server": s.props.Required("brokers")}}
	group := s.props.String("groupID", "")
	if group == "" || s.isTest {
		group, r.settings["start"] = "weir-"+s.clientName(), "latest"
		s.props.Notef("groupID", "is not set, so Weir keeps its place in the group %.100q, and reads every partition where eKuiper read the first", group)
	}
	r.settings["groupId"] = group
	s.props.Refuse("partition", "Weir reads every partition of a topic, so leave it out")
	s.props.Accept("maxAttempts", "maxBytes") // it never gives up, and sizes its own fetches

	username, password := s.props.String("saslUserName", ""), cmp.Or(s.props.String("password", ""), s.props.String("saslPassword", ""))
	if kind := s.props.Choice("saslAuthType", "none", "none", "plain", "scram"); kind != "none" {
		r.settings["username"], r.settings["password"] = username, password
		r.settings["mechanism"] = map[string]string{"plain": "PLAIN", "scram": "SCRAM-SHA-512"}[kind]
	}
	if tls := s.props.TLS(s.place.Data); tls != nil {
		r.settings["tls"] = true
		maps.Copy(r.settings, tls)
	}
	return r
}
