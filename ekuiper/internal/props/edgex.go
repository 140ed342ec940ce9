package props

import (
	"cmp"
	"fmt"
	"net"
	"strconv"
	"strings"
)

// EdgeXBus is how a stream or an action reaches EdgeX's message bus.
type EdgeXBus struct {
	// IsRedis is set for the bus of EdgeX 2 and 3, on which dots part a topic's levels. Otherwise it is MQTT.
	IsRedis bool
	// Protocol is the scheme of an MQTT broker's URL, and Address the host and port.
	Protocol, Address            string
	Username, Password, ClientID string
	// QoS is empty unless it is given.
	QoS      string
	Retained bool
	// TLS has our keys, for a protocol that uses them.
	TLS map[string]any
}

// EdgeXBus reads the keys that eKuiper's source and sink for EdgeX share.
func (r *Reader) EdgeXBus(folder Folder) EdgeXBus {
	bus := EdgeXBus{Protocol: r.String("protocol", "tcp")}
	busType, port := "mqtt", 1883
	if bus.Protocol == "redis" {
		busType = "redis"
	}
	switch busType = r.String("type", busType); busType {
	case "mqtt":
	case "redis":
		bus.IsRedis, port = true, 6379
	default:
		r.Failf("type", "is %.40q, and Weir reaches EdgeX's bus only through mqtt or redis", busType)
	}
	host := cmp.Or(r.String("host", ""), r.String("server", ""), "localhost")
	bus.Address = net.JoinHostPort(host, strconv.Itoa(r.Int("port", port)))

	optional := r.Object("optional")
	bus.Username, bus.Password, bus.ClientID = optional.anyText("Username"), optional.anyText("Password"), optional.anyText("ClientId")
	bus.QoS, bus.Retained = optional.anyText("Qos"), strings.EqualFold(optional.anyText("Retained"), "true")
	optional.Accept("KeepAlive", "ConnectionPayload", "AutoReconnect", "CleanSession", "ConnectTimeout")
	bus.TLS = optional.edgexTLS(folder)
	return bus
}

// anyText reads a value of any type as text, as eKuiper does for EdgeX's options.
func (r *Reader) anyText(key string) string {
	if value := r.Value(key); value != nil {
		return fmt.Sprint(value)
	}
	return ""
}

func (r *Reader) edgexTLS(folder Folder) map[string]any {
	settings := map[string]any{}
	if strings.EqualFold(r.anyText("SkipCertVerify"), "true") {
		settings["insecureSkipVerify"] = true
	}
	for _, file := range []struct{ ours, prefix string }{{"certFile", "Cert"}, {"certKeyFile", "Key"}, {"caFile", "Ca"}} {
		pem := strings.TrimSpace(r.anyText(file.prefix + "PEMBlock"))
		if pem != "" && !strings.HasPrefix(pem, "-----BEGIN ") { // it would pass for a path
			r.Failf(file.prefix+"PEMBlock", "must be PEM text")
		}
		if value := cmp.Or(r.Path(file.prefix+"File", folder), pem); value != "" {
			settings[file.ours] = value
		}
	}
	return settings
}
