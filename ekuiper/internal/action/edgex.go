package action

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/weirsql/weir/ekuiper/internal/props"
)

// edgexNames are those of an event, in the order in which they stand in a topic.
var edgexNames = []string{"profileName", "deviceName", "sourceName"}

func edgexSink(a *action) Node {
	event := settings{
		"deviceName": a.String("deviceName", "ekuiper"), "profileName": a.String("profileName", "ekuiperProfile"),
		"sourceName": cmp.Or(a.String("sourceName", ""), a.Rule), "messageType": a.Choice("messageType", "event", "event", "request"),
	}
	set(event, "metadata", a.String("metadata", ""))
	if len(a.Integers) > 0 {
		valueTypes := map[string]string{}
		for _, column := range a.Integers {
			valueTypes[column] = "Int64"
		}
		event["valueTypes"] = valueTypes
	}
	a.Choice("contentType", "", "application/json")
	if slices.Contains(a.Environment, "EDGEX_MSG_BASE64_PAYLOAD=true") {
		event["envelope"] = "v3"
	}

	bus, s := a.EdgeXBus(a.Data), settings{"format": "edgex", "edgex": event}
	if bus.IsRedis {
		event["envelope"] = "v3"
		s["url"], s["channel"] = props.RedisURL(bus.Address, bus.Username, bus.Password, 0), a.edgexTopic(event, ".")
		return a.withRows("x/streamToRedisChannel", s)
	}
	s["topic"] = a.edgexTopic(event, "/")
	a.edgexBroker(s, bus)
	return a.withRows("x/streamToMqtt", s)
}

func (a *action) edgexBroker(s settings, bus props.EdgeXBus) {
	server := bus.Protocol + "://" + bus.Address
	s["server"] = server
	set(s, "username", bus.Username)
	set(s, "password", bus.Password)
	set(s, "retain", bus.Retained)
	if bus.ClientID != "" { // EdgeX gives all of eKuiper's rules the same
		s["clientId"] = fmt.Sprintf("%s-%s-%d", bus.ClientID, a.Rule, a.Index)
	}
	qos, err := strconv.Atoi(cmp.Or(bus.QoS, "1"))
	if err != nil {
		a.Failf("optional.Qos", "must be 0, 1 or 2")
	}
	s["qos"] = qos
	if props.IsMQTTOverTLS(server) {
		maps.Copy(s, bus.TLS)
	}
}

// edgexTopic returns a Go template. With topicPrefix, it reads the event's names where the body does: in the first row that has metadata.
func (a *action) edgexTopic(event settings, separator string) string {
	fixed := func(text string) string { return literal(strings.ReplaceAll(text, "/", separator)) }
	topic, prefix := a.String("topic", ""), a.String("topicPrefix", "")
	if topic != "" && prefix != "" {
		a.Failf("topic", "and topicPrefix cannot both be set")
	}
	if prefix == "" {
		return fixed(cmp.Or(topic, "application"))
	}
	topic = fixed(prefix)
	column, hasMetadata := event["metadata"].(string)
	if !hasMetadata {
		for _, name := range edgexNames {
			topic += separator + fixed(event[name].(string))
		}
		return topic
	}
	rows := "."
	if a.sendsSingle() {
		rows = "list ."
	}
	topic += fmt.Sprintf(`%s{{$m := dict}}{{range %s}}{{if kindIs "map" (index . %q)}}{{$m = index . %[3]q}}{{break}}{{end}}{{end}}`, separator, rows, column)
	var levels []string
	for _, name := range edgexNames {
		levels = append(levels, fmt.Sprintf("{{or $m.%s %q}}", name, event[name]))
	}
	return topic + strings.Join(levels, separator)
}
