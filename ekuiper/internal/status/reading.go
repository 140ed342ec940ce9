package status

import (
	"maps"
	"slices"
	"time"

	"github.com/rulego/rulego/api/types"

	"github.com/weirsql/weir"
	"github.com/weirsql/weir/components/metrics"
	"github.com/weirsql/weir/engine"
	"github.com/weirsql/weir/internal/rulehost"
	"github.com/weirsql/weir/internal/rulehost/chain"
)

// The values of connection_status. It is 0 until there has been an attempt.
const (
	connected    = 1
	disconnected = -1
)

// reading is a step's figures at one moment.
type reading struct {
	in, out, waiting, exceptions int64
	connection                   int
	// isIdle is set for a sink that has yet to try a write.
	isIdle bool
	// latency is how long the last message took. It is 0 for a step that is not timed.
	latency time.Duration
	// cause is what the figures themselves say of the exceptions, or of the outage.
	cause string
	// node is the id of the one whose failures are the step's.
	node string
}

// find returns the zero value if none has the id.
func find[T any](all []T, id string, idOf func(T) string) (found T) {
	if i := slices.IndexFunc(all, func(one T) bool { return idOf(one) == id }); i >= 0 {
		return all[i]
	}
	return found
}

func (r *reading) reject(counts map[engine.Reason]int64) {
	for _, reason := range slices.Sorted(maps.Keys(counts)) {
		if counts[reason] > 0 {
			r.exceptions += counts[reason]
			r.cause = "rejected as " + string(reason)
		}
	}
}

// read returns a reading for each step. Steps before the query's window or filter show its rows, and those after them its results.
func read(steps []step, pool types.RuleEnginePool, running types.RuleEngine, query metrics.Node, latency time.Duration) (readings []reading) {
	flowing := query.In
	for i, s := range steps {
		var r reading
		switch s.role {
		case reads:
			r = readSource(sourceOf(pool, s.source), s.source.Endpoint != "")
		case decodes:
			r = readDecoder(running, s, readings[i-1].out)
		case passes:
			r = reading{in: flowing, out: flowing}
		case filters:
			r = reading{in: flowing, out: min(flowing, query.Used)}
			flowing = r.out
		case gathers:
			r = reading{in: flowing, out: query.Out + query.RejectedResults}
			flowing = r.out
		case projects:
			r = reading{in: flowing, out: query.Out}
			flowing = r.out
			if i+1 == len(steps) || steps[i+1].role != projects {
				r.node, r.exceptions, r.latency = query.ID, query.RejectedResults, latency
				r.reject(query.Rejected)
			}
		case prepares:
			r = reading{in: query.Out, out: query.Out}
		case writes:
			r = readSink(running, s.action.Node, query)
			r.latency = writeTime(running, s.action.Node)
		}
		readings = append(readings, r)
	}
	return readings
}

func readSource(source metrics.Source, hasEndpoint bool) reading {
	r := reading{in: source.Messages, out: source.Messages, waiting: int64(source.QueueDepth), node: source.ID}
	r.reject(source.Rejected)
	r.out -= r.exceptions
	switch {
	case source.Connected || source.Finished || !hasEndpoint:
		r.connection = connected
	case source.Fault != nil:
		r.connection, r.cause = disconnected, source.Fault.Error()
	}
	return r
}

// readDecoder shows all as passing if the stream is plain JSON, which the query reads by itself.
func readDecoder(running types.RuleEngine, s step, arrived int64) reading {
	r := reading{in: arrived, out: arrived, node: s.source.Decoder}
	for _, stage := range find(chain.Decoders(running), s.source.Decoder, func(d metrics.Decoder) string { return d.ID }).Stages {
		r.out = stage.Out
		r.reject(stage.Rejected)
	}
	return r
}

func readSink(running types.RuleEngine, id string, query metrics.Node) reading {
	if publisher := find(weir.Publishers(running), id, func(p metrics.Publisher) string { return p.ID }); publisher.ID != "" {
		r := reading{out: publisher.Published + publisher.Unheard, connection: connected, node: id}
		r.reject(publisher.Rejected)
		r.in = r.out + r.exceptions
		return r
	}
	sink := find(weir.Sinks(running), id, func(s metrics.Sink) string { return s.ID })
	r := reading{in: sink.Written + sink.Refused, out: sink.Written, exceptions: sink.Refused + sink.FailedWrites, cause: sink.LastError, node: id}
	switch {
	case sink.Fault != nil:
		r.connection, r.cause, r.waiting = disconnected, sink.Fault.Error(), int64(query.BacklogRows)
		r.in += r.waiting
	case sink.Writes > 0:
		r.connection = connected
	default:
		r.isIdle = true
	}
	if r.cause == "" && sink.Refused > 0 {
		r.cause = "it has refused a row, which is kept as a dead letter"
	}
	return r
}

func writeTime(running types.RuleEngine, id string) time.Duration {
	root := rulehost.RootOf(running)
	if root == nil { // it has just stopped
		return 0
	}
	if sink, isTimed := chain.Node(root, id).(interface{ WriteTime() time.Duration }); isTimed {
		return sink.WriteTime()
	}
	return 0
}
