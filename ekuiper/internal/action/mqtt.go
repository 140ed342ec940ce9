package action

import (
	"fmt"
	"maps"

	"github.com/weirsql/weir/ekuiper/internal/props"
)

func mqttSink(a *action) Node {
	// Without a qos eKuiper takes 0, with which a broken connection loses results.
	s := settings{"server": a.Required("server"), "topic": a.Required("topic"), "qos": a.Int("qos", 1)}
	set(s, "retain", a.Bool("retained", false))
	set(s, "username", a.String("username", ""))
	set(s, "password", a.String("password", ""))
	set(s, "clientId", a.mqttClientID())
	tls := a.TLS(a.Data)
	if props.IsMQTTOverTLS(a.String("server", "")) {
		maps.Copy(s, tls)
	}

	version, properties := a.Choice("protocolVersion", "3.1.1", "3.1", "3.1.1", "4", "5"), a.StringMap("properties")
	if version == "3.1" || version == "5" {
		s["protocolVersion"] = version
	}
	if len(properties) > 0 && version == "5" {
		s["userProperties"] = properties
	} else if len(properties) > 0 {
		a.Notef("properties", "has no effect without the protocolVersion 5, as in eKuiper")
	}
	// The backlog sends again what a session would have.
	a.Accept("enableClientSession", "clientStatePath", "sessionExpiryIntervalSeconds")
	return a.withBodies("x/streamToMqtt", s)
}

// mqttClientID keeps apart the users of one named connection. Each connects by itself, and a broker allows an id one connection.
func (a *action) mqttClientID() string {
	id := a.String("clientId", "")
	if id == "" || a.connection == "" {
		return id
	}
	id = fmt.Sprintf("%s-%s-%d", id, a.Rule, a.Index)
	a.Notef("clientId", "becomes %q, since each user of a named connection connects by itself", id)
	return id
}
