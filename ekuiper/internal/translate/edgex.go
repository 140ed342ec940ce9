package translate

import (
	"maps"
	"strings"

	"github.com/weirsql/weir/ekuiper/internal/props"
)

func edgex(s *stream) reader {
	bus, topic := s.props.EdgeXBus(s.place.Data), s.props.Required("topic")
	s.props.Choice("messageType", "event", "event", "request") // the decoder tells them apart
	r := reader{decoding: settings{"format": "edgex"}}
	set(r.decoding, "fullMetadata", s.wantsMetadata)
	if bus.IsRedis {
		r.endpoint, r.paths = redisType, []string{strings.NewReplacer("/", ".", "#", "*", "+", "*").Replace(topic)}
		r.settings = settings{"url": props.RedisURL(bus.Address, bus.Username, bus.Password, 0)}
		return r
	}
	server := bus.Protocol + "://" + bus.Address
	r.endpoint, r.paths, r.settings = mqttType, []string{topic}, settings{"server": server}
	set(r.settings, "username", bus.Username)
	set(r.settings, "password", bus.Password)
	if bus.ClientID != "" && !s.isTest { // EdgeX gives all of eKuiper's streams the same
		r.settings["clientId"] = bus.ClientID + "-" + s.clientName()
	}
	if bus.QoS == "2" {
		r.settings["qos"] = 2
	}
	if props.IsMQTTOverTLS(server) {
		maps.Copy(r.settings, bus.TLS)
	}
	return r
}
