package sqlnode

import (
	"errors"
	"fmt"
	"iter"
	"slices"
	"sync"

	"github.com/rulego/rulego/api/types"

	"github.com/weirsql/weir/engine"
)

const (
	// rowsPerBatch bounds the memory that a long array takes on its way in.
	rowsPerBatch = 4096
	// mostOutputBytes bounds the results of one message, which unnest can multiply.
	mostOutputBytes = 2 * engine.MaxMessageBytes
	// reasonOverloaded tells a sender that the row may be sent again.
	reasonOverloaded engine.Reason = "overloaded"
)

// Outcome is what became of one message's rows.
type Outcome struct {
	// IsArray is set when the message was read row by row.
	IsArray        bool
	Rows, Rejected int
	// A row query gave Results, from Matched of the rows. Output holds them as a JSON array.
	Results, Matched int
	Output           []byte

	failure *engine.Rejection // when no row was taken
}

// rejectedRows are one message's rows that were rejected for one reason.
type rejectedRows struct {
	first engine.Rejection
	rows  jsonArray
}

// holder runs one node's query.
type holder struct {
	host    *host
	log     *throttle
	emitter *emitter

	// mu gives one message at a time the runner and the fields below. The
	// runner's timer goes without it: what time fires touches none of them.
	mu       sync.Mutex
	runner   *engine.Runner
	closed   bool
	batch    []engine.Row
	output   jsonArray
	overflow bool
	rejected []rejectedRows
	reported engine.Stats
}

func newHolder(query *engine.Query, config *Config, host *host) *holder {
	h := &holder{host: host, log: &throttle{host: host}}
	h.emitter = newEmitter(host, h.log, config.QueueSize)
	sink := engine.Sink{Result: h.collect, Reject: h.reject}
	if query.Kind() != engine.KindRow {
		results := newWindowResults(h.emitter)
		sink.Result, sink.WindowEnd = results.add, results.send
	}
	h.runner = engine.NewRunner(query.Start(sink, config.limits()))
	return h
}

func (h *holder) take(msg *types.RuleMsg, columns bool) (outcome Outcome) {
	payload := msg.GetBytes()
	elements, err := engine.SplitArray(payload)
	if elements != nil && columns {
		if row, isPoints := pivot(elements); isPoints && row == nil {
			return outcome
		} else if isPoints {
			payload, elements = row, nil
		}
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	switch {
	case h.closed:
		outcome.failure = &engine.Rejection{Reason: reasonOverloaded, Err: errors.New("the node has been stopped")}
		return outcome
	case err != nil:
		h.reject(asRejection(err))
		outcome.Rows = 1
	case elements == nil:
		h.batch = append(h.batch, engine.Row{JSON: payload})
		h.push(&outcome)
	default:
		h.pushArray(elements, &outcome)
	}
	h.settle(msg, &outcome)
	return outcome
}

func asRejection(err error) (rejection engine.Rejection) {
	errors.As(err, &rejection) // SplitArray has no other error
	rejection.Row = nil
	return rejection
}

func (h *holder) pushArray(elements iter.Seq[engine.Row], outcome *Outcome) {
	outcome.IsArray = true
	usedBefore := h.runner.Stats().Used
	for row := range elements {
		if h.batch = append(h.batch, row); len(h.batch) == rowsPerBatch {
			h.push(outcome)
		}
	}
	h.push(outcome)
	outcome.Matched = int(h.runner.Stats().Used - usedBefore)
}

func (h *holder) push(outcome *Outcome) {
	_ = h.runner.Push(h.batch...) // the sink has heard of each rejection
	outcome.Rows += len(h.batch)
	clear(h.batch)
	h.batch = h.batch[:0]
}

func (h *holder) collect(result engine.Result) {
	if h.overflow = h.overflow || h.output.sizeWith(result.JSON) > mostOutputBytes; !h.overflow {
		h.output.add(result.JSON)
	}
}

func (h *holder) reject(rejection engine.Rejection) {
	if rejection.Index < 0 {
		result := rejectedRows{first: rejection}
		result.rows.add(rejection.Row)
		h.log.note("results rejected as "+string(rejection.Reason), 1, rejection.Err)
		h.sendRejected(StreamEvent, types.NewMetadata(), &result)
		return
	}
	at := slices.IndexFunc(h.rejected, func(r rejectedRows) bool { return r.first.Reason == rejection.Reason })
	if at < 0 {
		at, h.rejected = len(h.rejected), append(h.rejected, rejectedRows{first: rejection})
	}
	h.rejected[at].rows.add(rejection.Row)
}

// settle completes the outcome, and sends on the rejected rows of a message that was partly taken.
func (h *holder) settle(msg *types.RuleMsg, outcome *Outcome) {
	if h.overflow {
		err := fmt.Errorf("the message's results are larger than the limit of %d MiB", mostOutputBytes>>20)
		h.rejected = []rejectedRows{{engine.Rejection{Reason: engine.ReasonTooLarge, Err: err}, jsonArray{rows: outcome.Rows}}}
		h.output, h.overflow, outcome.Matched = jsonArray{}, false, 0
	}
	if h.output.rows > 0 {
		outcome.Output, outcome.Results = h.output.take()
	}
	for _, r := range h.rejected {
		outcome.Rejected += r.rows.rows
		h.log.note("rows rejected as "+string(r.first.Reason), r.rows.rows, r.first.Err)
	}
	if outcome.Rejected > 0 && outcome.Rejected == outcome.Rows {
		outcome.failure = &h.rejected[0].first
	} else {
		for i := range h.rejected {
			h.sendRejected(msg.Type, msg.Metadata.Copy(), &h.rejected[i])
		}
	}
	h.rejected = nil
}

func (h *holder) sendRejected(msgType string, metadata *types.Metadata, rejected *rejectedRows) {
	payload, rows := rejected.rows.take()
	metadata.PutValue(keyReason, string(rejected.first.Reason))
	putCount(metadata, keyRejectedCount, rows)
	h.emitter.send(delivery{types.NewMsgFromBytes(0, msgType, types.JSON, metadata, payload), types.Failure, rejected.first.Err, rows})
}

func (h *holder) flush() {
	h.mu.Lock()
	h.runner.Flush()
	h.reportCounts()
	h.mu.Unlock()
	h.emitter.wait()
}

func (h *holder) close() {
	h.mu.Lock()
	h.runner.Flush()
	h.runner.Close()
	h.closed = true
	h.reportCounts()
	h.mu.Unlock()
	h.emitter.wait()
	h.log.finish()
}

// reportCounts logs what was neither a result nor a rejection.
func (h *holder) reportCounts() {
	stats := h.runner.Stats()
	if n := stats.Unfinished - h.reported.Unfinished; n > 0 {
		h.host.warnf("%d rows were in counting or global windows that never fired", n)
	}
	if n := stats.Invalid - h.reported.Invalid; n > 0 {
		h.host.warnf("%d values were of the wrong type or divided by zero, and gave NULL or were skipped", n)
	}
	h.reported = stats
}
