package sqlnode

import (
	"errors"
	"fmt"
	"sync"

	"github.com/weirsql/weir/components/internal/tables"
	"github.com/weirsql/weir/engine"
)

// reasonOverloaded tells a sender that the row may be sent again.
const reasonOverloaded engine.Reason = "overloaded"

// execution is a way to run a query. It is safe for concurrent use.
type execution interface {
	// take is not ok once the execution is closed.
	take(in input) (outcome Outcome, ok bool)
	// flush closes what is open, and returns what has come to nothing since the last flush.
	flush() leftovers
	// close flushes for the last time.
	close() leftovers
}

// leftovers count what was neither a result nor a rejection.
type leftovers struct{ unfinished, invalid int64 }

// holder is all that runs for one node.
type holder struct {
	host      *host
	log       *throttle
	emitter   *emitter
	tables    *tables.Set
	execution execution
	firstUse  sync.Once
}

func newHolder(query *engine.Query, declared *tables.Set, config *config, host *host) *holder {
	h := &holder{host: host, log: &throttle{host: host}, tables: declared}
	h.emitter = newEmitter(host, h.log, config.QueueSize)
	if query.Kind() == engine.KindBatch {
		h.execution = newBatches(query, config.limits(), h.log, h.emitter)
	} else {
		h.execution = newStreaming(query, config.limits(), h.log, h.emitter)
	}
	return h
}

func (h *holder) take(in input) Outcome {
	h.firstUse.Do(func() { h.tables.KeepFresh(h.refreshFailed) })
	if in.refusal == nil {
		if outcome, ok := h.execution.take(in); ok {
			return outcome
		}
		in.refusal = &engine.Rejection{Reason: reasonOverloaded, Err: errors.New("the node has been stopped")}
	}
	rows := countRows(in.elements)
	h.log.noteRejected(*in.refusal, rows)
	return Outcome{IsArray: in.elements != nil, Rows: rows, Rejected: rows, failure: in.refusal}
}

func (h *holder) refreshFailed(table string, err error) {
	h.log.note(fmt.Sprintf("failed refreshes of table %q, which keeps its last good copy", table), 1, err)
}

// noteOrderTimeout records a message that was taken without an earlier one.
func (h *holder) noteOrderTimeout() {
	h.log.note("messages that stopped waiting for an earlier one", 1, errors.New("a branch before this node took longer than orderTimeout"))
}

func (h *holder) flush() { h.finish(h.execution.flush()) }

func (h *holder) close() {
	h.firstUse.Do(func() {}) // a message that comes now starts nothing
	h.tables.Stop()
	h.finish(h.execution.close())
}

// finish waits for what a flush has sent, and leaves nothing unlogged.
func (h *holder) finish(left leftovers) {
	if left.unfinished > 0 {
		h.host.warnf("%d rows were in counting or global windows that never fired", left.unfinished)
	}
	if left.invalid > 0 {
		h.host.warnf("%d values were of the wrong type or divided by zero, and gave NULL or were skipped", left.invalid)
	}
	h.emitter.wait()
	h.log.flush()
}
