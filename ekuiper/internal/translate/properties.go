package translate

import (
	"encoding/json"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/weirsql/weir/ekuiper/internal/catalog"
	"github.com/weirsql/weir/ekuiper/internal/props"
)

// shipped returns the key default of a type, as eKuiper has it before any change.
func shipped(sourceType string) catalog.Props {
	return map[string]catalog.Props{
		"edgex": {"protocol": "tcp", "server": "edgex-mqtt-broker", "port": 1883, "topic": "edgex/rules-events", "type": "mqtt", "messageType": "event"},
		"file": {
			"fileType": "json", "path": "data", "interval": 0, "sendInterval": 0, "parallel": false, "actionAfterRead": 0,
			"moveTo": "data/moved", "hasHeader": false, "ignoreStartLines": 0, "ignoreEndLines": 0,
		},
		"httppull": {
			"url": "http://localhost", "method": "post", "interval": "10s", "timeout": "5s", "incremental": false, "bodyType": "json",
			"insecureSkipVerify": true, "headers": catalog.Props{"Accept": "application/json"}, "responseType": "code",
		},
		"httppush":  {"method": "POST"},
		"kafka":     {"brokers": "127.0.0.1:9091,127.0.0.1:9092", "groupID": "", "partition": 0, "maxBytes": 1_000_000},
		"mqtt":      {"server": "tcp://127.0.0.1:1883", "qos": 1, "protocolVersion": "3.1.1", "insecureSkipVerify": false},
		"neuron":    {"url": "tcp://127.0.0.1:7081"},
		"redis":     {"addr": "127.0.0.1:6379", "datatype": "string"},
		"redisSub":  {"address": "127.0.0.1:6379", "db": 0},
		"simulator": {"data": []any{catalog.Props{"temperature": 22.5, "humidity": 50}}, "interval": "1s", "loop": true},
		"video":     {"url": "http://localhost", "interval": 10_000},
		"websocket": {"addr": ""},
		"zmq":       {"server": "tcp://127.0.0.1:5563"},
	}[sourceType]
}

// SourceDefaults returns the configuration keys of a type that no user has set: default as eKuiper ships it,
// and what the environment adds. MQTT_SOURCE__PLANT__SERVER sets server in the key plant, and HTTPPULL__DEFAULT__URL that url.
func SourceDefaults(sourceType string, environment []string) map[string]catalog.Props {
	keys := map[string]catalog.Props{}
	if properties := shipped(sourceType); properties != nil {
		keys["default"] = properties
	}
	prefix := strings.ToUpper(sourceType)
	if sourceType == "mqtt" {
		prefix = "MQTT_SOURCE"
	}
	applyEnvironment(keys, prefix, environment)
	return keys
}

// ConnectionDefaults returns the connections of a type that the environment defines, as CONNECTION__MQTT__PLANT__SERVER does plant.
func ConnectionDefaults(connectionType string, environment []string) map[string]catalog.Props {
	keys := map[string]catalog.Props{}
	applyEnvironment(keys, "CONNECTION__"+strings.ToUpper(connectionType), environment)
	return keys
}

func applyEnvironment(keys map[string]catalog.Props, prefix string, environment []string) {
	for _, entry := range slices.Sorted(slices.Values(environment)) {
		name, value, _ := strings.Cut(entry, "=")
		rest, hasPrefix := strings.CutPrefix(name, prefix+"__")
		path := strings.Split(strings.ToLower(rest), "__")
		if !hasPrefix || len(path) < 2 {
			continue
		}
		keys[path[0]] = withValue(keys[path[0]], path[1:], strings.TrimSpace(value))
	}
}

func withValue(properties catalog.Props, path []string, text string) catalog.Props {
	name := path[0]
	for known := range properties {
		if strings.EqualFold(known, name) {
			name = known
		}
	}
	if len(path) == 1 {
		return props.Overlay(properties, catalog.Props{name: typed(path[0], text)})
	}
	inner, _ := properties[name].(catalog.Props)
	return props.Overlay(properties, catalog.Props{name: withValue(inner, path[1:], text)})
}

// alwaysText are the properties whose values may look like numbers.
var alwaysText = []string{"password", "username", "clientid", "protocolversion", "topic", "groupid"}

// typed reads the value of a variable: a number, a boolean, a list in brackets, or else text.
func typed(name, text string) any {
	if slices.Contains(alwaysText, name) {
		return text
	}
	if inner, isList := strings.CutPrefix(text, "["); isList && strings.HasSuffix(inner, "]") {
		var list []any
		for element := range strings.SplitSeq(strings.TrimSuffix(inner, "]"), ",") {
			list = append(list, strings.TrimSpace(element))
		}
		return list
	}
	var number float64
	if json.Unmarshal([]byte(text), &number) == nil {
		return number
	}
	if truth, err := strconv.ParseBool(text); err == nil {
		return truth
	}
	return text
}

// readProperties lays a stream's settings over each other: default, CONF_KEY, its connection, EXTRA, and a test's mock.
func (s *stream) readProperties(sourceType string, mock Mock) {
	keys := SourceDefaults(sourceType, s.place.Environment)
	maps.Copy(keys, s.catalog.SourceKeys[sourceType])
	confKey := s.statement.Options["CONF_KEY"]
	chosen, hasKey := keys[strings.ToLower(confKey)]
	if !hasKey {
		chosen, hasKey = keys[confKey]
	}
	var extra catalog.Props
	extraErr := json.Unmarshal([]byte(s.statement.Options["EXTRA"]), &extra)
	merged := props.Overlay(keys["default"], chosen)
	selector := props.New(props.Overlay(merged, extra)).String("connectionSelector", "")
	connection, hasConnection := s.connection(sourceType, selector)
	s.props = props.New(props.Overlay(merged, connection, extra, mock))

	if confKey != "" && !hasKey && mock == nil {
		s.props.Notef("CONF_KEY", "names %.60q, which is no configuration key of the source %s, so default applies. Keys in eKuiper's etc folder are in no export", confKey, sourceType)
	}
	if s.statement.Options["EXTRA"] != "" && extraErr != nil {
		s.props.Failf("EXTRA", "must be a JSON object")
	}
	if s.props.String("connectionSelector", "") != "" && !hasConnection && mock == nil {
		s.props.Failf("connectionSelector", "names %.60q: connection not found", selector)
	}
}

func (s *stream) connection(sourceType, id string) (_ catalog.Props, exists bool) {
	if properties, exists := s.catalog.ConnectionKeys[sourceType][id]; exists {
		return properties, true
	}
	if named, exists := s.catalog.Connections[id]; exists {
		return named.Props, true
	}
	// Older releases put the type before the name.
	properties, exists := ConnectionDefaults(sourceType, s.place.Environment)[strings.TrimPrefix(strings.ToLower(id), sourceType+".")]
	return properties, exists
}

// acceptCommon reads the keys that need no effect. eKuiper replaces some with the stream's options, and ships others that it never reads.
func (s *stream) acceptCommon(sourceType string) {
	s.props.Accept("bufferLength", "concurrency", "format", "key", "datasource", "schemaId", "delimiter", "retainSize", "strictValidation", "timestamp", "timestampFormat")
	s.props.Accept(slices.Collect(maps.Keys(shipped(sourceType)))...)
	s.props.Refuse("colAliasMapping", "name the columns with AS in the query")
}
