package action

import (
	"maps"
	"slices"
)

// sinkTypes has a function for each of eKuiper's sinks. It reads the sink's own properties, and ends in withBodies or withRows.
var sinkTypes = map[string]func(*action) Node{
	"edgex":     edgexSink,
	"file":      fileSink,
	"influx":    influxSink,
	"influx2":   influx2Sink,
	"kafka":     kafkaSink,
	"log":       logSink,
	"memory":    memorySink,
	"mqtt":      mqttSink,
	"neuron":    neuronSink,
	"nop":       nopSink,
	"redis":     redisSink,
	"redisPub":  redisPubSink,
	"rest":      restSink,
	"sql":       sqlSink,
	"websocket": webSocketSink,
}

// refusedTypes says what to use in the place of eKuiper's other sinks.
var refusedTypes = map[string]string{
	"image":       "write the pictures with the sink file, with the format binary and a rollingCount of 1",
	"logToMemory": "it serves eKuiper's command line, so use a rule test or the sink log",
	"sse":         "serve the results with the sink websocket",
	"tdengine3":   "send line protocol to TDengine's InfluxDB endpoint with the sink influx",
	"zmq":         "publish with the sink mqtt, redisPub or websocket",
}

// Types returns the sinks that can be carried over, in order.
func Types() []string { return slices.Sorted(maps.Keys(sinkTypes)) }
