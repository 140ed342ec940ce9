package metadata

import "slices"

// connector describes a source or a sink, under eKuiper's keys.
type connector struct {
	label, description string
	// dataSource says what a stream's DATASOURCE is.
	dataSource string
	// connection has the keys that a named connection can give, and own the others.
	connection, own []key
	isLookup        bool
}

// key is a property. The type of its default is its own.
type key struct {
	name, hint string
	fallback   any
	isRequired bool
	choices    []any
}

func optional(name string, fallback any, hint string) key {
	return key{name: name, hint: hint, fallback: fallback}
}

func required(name, example, hint string) key {
	return key{name: name, hint: hint, fallback: example, isRequired: true}
}

// choice has its default first.
func choice(name, hint string, choices ...any) key {
	return key{name: name, hint: hint, fallback: choices[0], choices: choices}
}

var (
	noMembers = map[string]any{}
	noNames   = []string{}

	login = []key{optional("username", "", "The user's name."), optional("password", "", "The user's password.")}
	tls   = []key{
		optional("rootCaPath", "", "The authority that signed the server's certificate, as a file in the data folder."),
		optional("certificationPath", "", "A certificate, for a server that demands one of its clients."),
		optional("privateKeyPath", "", "That certificate's private key."),
		optional("insecureSkipVerify", false, "Accepts any certificate, and so any impostor."),
	}
	mqtt = slices.Concat([]key{
		required("server", "tcp://127.0.0.1:1883", "The broker. Its scheme is tcp, ssl, ws or wss."),
		choice("protocolVersion", "The version of MQTT.", "3.1.1", "5"),
		optional("clientid", "", "The name of the session on the broker. By default one is made up."),
	}, login, tls)
	kafka = slices.Concat([]key{
		required("brokers", "127.0.0.1:9092", "Some of the cluster's brokers, parted by commas."),
		choice("saslAuthType", "How to sign in.", "none", "plain", "scram"),
		optional("saslUserName", "", "The user's name."), login[1],
	}, tls)
	edgex = []key{
		choice("type", "The message bus.", "mqtt", "redis"), choice("protocol", "The scheme of the broker's address.", "tcp", "ssl"),
		optional("server", "localhost", "The broker's host."), optional("port", 1883, "The broker's port."),
		optional("optional", noMembers, "The bus's own settings, such as Username and Password."),
	}
	pubSub    = slices.Concat([]key{required("address", "127.0.0.1:6379", "The Redis server."), optional("db", 0, "The number of the database.")}, login)
	redisKeys = []key{required("addr", "127.0.0.1:6379", "The Redis server."), login[1]}
	database  = []key{required("dburl", "", "The URL of a PostgreSQL, MySQL or SQLite database.")}
	neuron    = []key{required("url", "tcp://127.0.0.1:7081", "Where Neuron listens, over tcp or ipc.")}
	websocket = slices.Concat([]key{
		optional("addr", "", "The server to connect to. With none, clients connect to the listener for pushes."), choice("scheme", "wss is with TLS.", "ws", "wss"),
	}, tls)
	request = []key{
		required("url", "http://127.0.0.1:8080", "Where requests go."), choice("method", "Their method.", "get", "post", "put", "patch", "delete"),
		choice("bodyType", "The type of their body.", "json", "text", "form", "none"), optional("headers", noMembers, "Their headers."),
		optional("timeout", "5s", "How long one may take."), optional("oauth", noMembers, "How to get and refresh a token."),
	}
	points = []key{
		required("measurement", "", "The measurement."), optional("tags", noMembers, "The points' tags, or templates of them."),
		optional("tsFieldName", "", "The column of their time."), choice("precision", "The unit of that time.", "ms", "s", "us", "ns"),
	}
	messageType = choice("messageType", "Whether an event is wrapped in a request.", "event", "request")
	rowKind     = optional("rowkindField", "", "The column that says insert, update, upsert or delete.")
)

var sources = map[string]connector{
	"mqtt": {label: "MQTT", description: "Subscribes to topics of an MQTT broker.", dataSource: "A topic filter.", connection: mqtt, own: []key{
		choice("qos", "With 1 or 2, the broker keeps each message until the rule has it.", 1, 0, 2),
	}},
	"httppull": {label: "HTTP pull", description: "Asks a web server at intervals.", dataSource: "What follows the URL.", isLookup: true, connection: tls, own: slices.Concat(request, []key{
		optional("interval", "10s", "The time between two requests."), optional("body", "", "Their body."),
		optional("incremental", false, "Passes over an answer that is the same as the last."),
	})},
	"httppush": {label: "HTTP push", description: "Takes requests at the listener for pushes.", dataSource: "The path.", own: []key{choice("method", "The requests' method.", "POST", "PUT")}},
	"file": {label: "File", description: "Reads a file, or the files of a folder, in the data folder.", dataSource: "The file's name.", own: []key{
		choice("fileType", "How the file holds its rows.", "json", "csv", "lines"), optional("path", "data", "The folder."),
		optional("hasHeader", false, "The first line of CSV names the columns."), optional("columns", noNames, "The names of CSV's columns."),
	}},
	"zmq":       {label: "ZeroMQ", description: "Subscribes to a ZeroMQ publisher.", dataSource: "The topic.", own: []key{required("server", "tcp://127.0.0.1:5563", "The publisher.")}},
	"memory":    {label: "Memory", description: "Reads what other rules give to a memory sink.", dataSource: "A topic filter.", isLookup: true},
	"websocket": {label: "WebSocket", description: "Takes messages as a WebSocket client or server.", dataSource: "The path.", connection: websocket},
	"simulator": {label: "Simulator", description: "Gives some rows in turn.", isLookup: true, own: []key{
		optional("data", []any{}, "The rows."), optional("interval", "1s", "The time between two."), optional("loop", true, "Starts again after the last."),
	}},
	"neuron":   {label: "Neuron", description: "Takes the readings of a Neuron gateway.", connection: neuron},
	"redisSub": {label: "Redis channels", description: "Subscribes to channels of Redis.", connection: pubSub, own: []key{optional("channels", noNames, "The channels, or patterns of them.")}},
	"edgex":    {label: "EdgeX", description: "Takes events from EdgeX's message bus.", connection: edgex, own: []key{optional("topic", "rules-events", "A topic filter."), messageType}},
	"kafka":    {label: "Kafka", description: "Reads a topic of Kafka.", dataSource: "The topic.", connection: kafka, own: []key{optional("groupID", "", "The consumer group.")}},
	"sql": {label: "SQL", description: "Reads the new rows of a database's table.", dataSource: "The table of a lookup.", isLookup: true, connection: database, own: []key{
		optional("interval", "10s", "The time between two queries."), optional("internalSqlQueryCfg", noMembers, "The table, its indexField and the indexValue to start after."),
	}},
	"video": {label: "Video", description: "Takes frames of a video with ffmpeg.", own: []key{
		required("url", "", "The camera or the file."), optional("interval", "10s", "The time between two frames."),
	}},
	"redis": {label: "Redis", description: "Looks rows up in Redis by their key.", dataSource: "The number of the database.", isLookup: true, connection: redisKeys, own: []key{
		choice("dataType", "What a key holds.", "string", "list"),
	}},
}

// lookupOnly is the source that gives no stream.
const lookupOnly = "redis"

var sinks = map[string]connector{
	"mqtt": {label: "MQTT", description: "Publishes results to an MQTT broker.", connection: mqtt, own: []key{
		required("topic", "", "The topic, or a template of it."), choice("qos", "With 1 or 2, a broken connection loses no result.", 1, 0, 2), optional("retained", false, "Has the broker keep the latest."),
	}},
	"rest": {label: "REST", description: "Sends results in HTTP requests.", connection: tls, own: request},
	"file": {label: "File", description: "Writes results to files in the data folder.", own: []key{
		required("path", "", "The file, or a template of it."), choice("fileType", "How the file holds them.", "lines", "json", "csv"),
		optional("hasHeader", false, "Starts CSV with the columns' names."), optional("rollingCount", 1000000, "Begins a new file after so many."),
		optional("rollingInterval", 0, "Begins a new file after so many milliseconds."), choice("rollingNamePattern", "Where a file's name has its time.", "none", "prefix", "suffix"),
	}},
	"memory": {label: "Memory", description: "Gives results to the rules and tables that read a topic.", own: []key{
		required("topic", "", "The topic, or a template of it."), rowKind, optional("keyField", "", "The column that tells rows apart."),
	}},
	"log": {label: "Log", description: "Writes results to the log."},
	"nop": {label: "Nothing", description: "Counts results, and drops them.", own: []key{optional("log", false, "Also writes them to the log.")}},
	"sql": {label: "SQL", description: "Writes results to a database's table.", connection: database, own: []key{
		required("table", "", "The table."), rowKind, optional("keyField", "", "The column that tells rows apart."),
	}},
	"kafka": {label: "Kafka", description: "Writes results to a topic of Kafka.", connection: kafka, own: []key{
		required("topic", "", "The topic."), optional("key", "", "The records' key, or a template of it."), optional("headers", noMembers, "Their headers."),
	}},
	"influx": {label: "InfluxDB 1", description: "Writes results as points.", connection: slices.Concat([]key{
		required("addr", "http://127.0.0.1:8086", "The server."),
	}, login, tls), own: slices.Concat([]key{required("database", "", "The database.")}, points)},
	"influx2": {label: "InfluxDB 2", description: "Writes results as points.", connection: slices.Concat([]key{
		required("addr", "http://127.0.0.1:8086", "The server."), optional("token", "", "A token that may write."),
	}, tls), own: slices.Concat([]key{required("org", "", "The organization."), required("bucket", "", "The bucket.")}, points)},
	"redis": {label: "Redis", description: "Stores results under keys of Redis.", connection: redisKeys, own: []key{
		optional("db", 0, "The number of the database."), optional("key", "", "The key."), optional("field", "", "The column that holds the key."),
		choice("keyType", "multiple stores each column under its own name.", "single", "multiple"), choice("dataType", "What a key holds.", "string", "list"),
		optional("expiration", "", "How long a key lasts."), rowKind,
	}},
	"redisPub":  {label: "Redis channel", description: "Publishes results on a channel of Redis.", connection: pubSub, own: []key{required("channel", "", "The channel.")}},
	"websocket": {label: "WebSocket", description: "Sends results as a WebSocket client or server.", connection: websocket, own: []key{required("path", "/", "The path.")}},
	"neuron": {label: "Neuron", description: "Writes results to the tags of a Neuron gateway.", connection: neuron, own: []key{
		optional("nodeName", "", "The device."), optional("groupName", "", "Its group."), optional("tags", noNames, "The columns to write."),
		optional("raw", false, "Sends each result as it is."),
	}},
	"edgex": {label: "EdgeX", description: "Publishes results as events on EdgeX's message bus.", connection: edgex, own: []key{
		optional("topic", "", "The topic."), optional("topicPrefix", "", "The start of a topic that ends in the profile, the device and the source."), messageType,
		optional("metadata", "", "The column with the event's metadata."), optional("deviceName", "", "The event's device."),
		optional("profileName", "", "Its profile."), optional("sourceName", "", "Its source."),
	}},
}
