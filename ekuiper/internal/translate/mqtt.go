package translate

import (
	"maps"
	"slices"
	"strings"

	"github.com/weirsql/weir/ekuiper/internal/props"
)

const mqttType = "endpoint/streamMqtt"

func mqtt(s *stream) reader {
	server := s.props.Required("server")
	r := reader{endpoint: mqttType, settings: settings{"server": server}, keepsSession: s.props.Bool("enableClientSession", false)}
	r.settings["qos"] = s.props.Int("qos", 1)
	set(r.settings, "username", s.props.String("username", ""))
	set(r.settings, "password", s.props.String("password", ""))
	set(r.settings, "clientId", s.mqttClientID(s.props.String("clientid", "")))
	set(r.settings, "fullMetadata", s.wantsMetadata)
	switch s.props.Choice("protocolVersion", "3.1.1", "3.1", "3.1.1", "4", "5") {
	case "5":
		r.settings["protocolVersion"] = "5"
	case "3.1":
		s.props.Notef("protocolVersion", "3.1 is spoken as 3.1.1")
	}
	tls := s.props.TLS(s.place.Data)
	if props.IsMQTTOverTLS(server) {
		maps.Copy(r.settings, tls)
	}
	s.props.Accept("clientStatePath", "sessionExpiryIntervalSeconds") // the session is kept with the rule's state, and does not expire
	s.props.Refuse("eofMessage", "no message ends a rule, so stop it through the API")
	r.paths = slices.Compact(slices.Sorted(strings.SplitSeq(s.topic(), ",")))
	return r
}

// mqttClientID keeps the readers of one named connection from taking each other's session, since each connects by itself.
func (s *stream) mqttClientID(given string) string {
	switch {
	case given == "" || s.isTest:
		return ""
	case s.props.String("connectionSelector", "") == "":
		return given
	}
	id := given + "-" + s.clientName()
	s.props.Notef("clientid", "becomes %.100q, since each stream has a connection of its own", id)
	return id
}

// topic returns DATASOURCE, which must not be empty.
func (s *stream) topic() string {
	if s.dataSource == "" {
		s.props.Failf("DATASOURCE", "must name a topic: topic is required")
	}
	return s.dataSource
}
