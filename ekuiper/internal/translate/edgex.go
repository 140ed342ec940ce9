package translate

import (
	"cmp"
	"fmt"
	"maps"
	"net"
	"strconv"
	"strings"

	"github.com/weirsql/weir/ekuiper/internal/props"
)

func edgex(s *stream) reader {
	host := cmp.Or(s.props.String("host", ""), s.props.String("server", ""), "localhost")
	address := net.JoinHostPort(host, strconv.Itoa(s.props.Int("port", 1883)))
	protocol, topic := s.props.String("protocol", "tcp"), s.props.Required("topic")
	s.props.Choice("messageType", "event", "event", "request") // the decoder tells them apart
	// eKuiper takes each of these as text, whatever its type.
	optional := s.props.Object("optional")
	text := func(key string) string {
		if value := optional.Value(key); value != nil {
			return fmt.Sprint(value)
		}
		return ""
	}

	r := reader{decoding: settings{"format": "edgex"}}
	set(r.decoding, "fullMetadata", s.wantsMetadata)
	switch busType := s.props.String("type", "mqtt"); busType {
	case "mqtt":
		r.endpoint, r.paths = mqttType, []string{topic}
		r.settings = s.edgexBroker(protocol+"://"+address, optional, text)
	case "redis": // the bus of EdgeX 2 and 3, on which dots part the levels
		r.endpoint, r.paths = redisType, []string{strings.NewReplacer("/", ".", "#", "*", "+", "*").Replace(topic)}
		r.settings = settings{"url": redisURL(address, text("Username"), text("Password"), 0)}
	default:
		s.props.Failf("type", "is %.40q, and Weir reads EdgeX's bus only through mqtt or redis", busType)
	}
	return r
}

func (s *stream) edgexBroker(server string, optional *props.Reader, text func(key string) string) settings {
	broker := settings{"server": server}
	set(broker, "username", text("Username"))
	set(broker, "password", text("Password"))
	if id := text("ClientId"); id != "" && !s.isTest { // EdgeX gives all of eKuiper's streams the same
		broker["clientId"] = id + "-" + s.clientName()
	}
	if text("Qos") == "2" {
		broker["qos"] = 2
	}
	optional.Accept("KeepAlive", "Retained", "ConnectionPayload", "AutoReconnect", "CleanSession", "ConnectTimeout")
	tls := settings{}
	set(tls, "insecureSkipVerify", strings.EqualFold(text("SkipCertVerify"), "true"))
	for ours, prefix := range map[string]string{"certFile": "Cert", "certKeyFile": "Key", "caFile": "Ca"} {
		pem := strings.TrimSpace(text(prefix + "PEMBlock"))
		if pem != "" && !strings.HasPrefix(pem, "-----BEGIN ") { // it would pass for a path
			optional.Failf(prefix+"PEMBlock", "must be PEM text")
		}
		set(tls, ours, pem)
		set(tls, ours, optional.Path(prefix+"File", s.place.Data))
	}
	if hasTLS(server) {
		maps.Copy(broker, tls)
	}
	return broker
}
