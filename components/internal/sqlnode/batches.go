package sqlnode

import (
	"sync"
	"sync/atomic"
	"time"

	"github.com/weirsql/weir/engine"
)

// batches runs a query over each message by itself, any number at once.
type batches struct {
	idle    sync.Pool // of *batchRun
	invalid atomic.Int64
	// mu is shared by the messages under way, so that close waits for them.
	mu     sync.RWMutex
	closed bool
}

// batchRun is a pipeline that is empty between messages.
type batchRun struct {
	pipeline *engine.Pipeline
	intake   intake
	now      time.Time
	// used and invalid are the pipeline's counts before this message.
	used, invalid int64
}

func newBatches(query *engine.Query, limits engine.Limits, log *throttle, emitter *emitter) *batches {
	b := new(batches)
	b.idle.New = func() any {
		run := new(batchRun)
		push := func(rows []engine.Row) { run.pipeline.Push(engine.Batch{Now: run.now, Rows: rows}) }
		run.intake = intake{log: log, emitter: emitter, push: push, isBatch: true}
		sink := run.intake.sink()
		sink.Full = run.intake.failed
		run.pipeline = query.Start(sink, limits)
		return run
	}
	return b
}

func (b *batches) take(in input) (Outcome, bool) {
	b.mu.RLock()
	defer b.mu.RUnlock()
	if b.closed {
		return Outcome{}, false
	}
	run := b.idle.Get().(*batchRun)
	run.now = time.Now()
	run.intake.feed(in)
	run.pipeline.Flush(run.now)
	stats, isEmpty := run.pipeline.Stats(), !run.intake.failed()
	outcome := run.intake.settle(in, stats.Used-run.used)
	b.invalid.Add(stats.Invalid - run.invalid)
	if run.used, run.invalid = stats.Used, stats.Invalid; isEmpty {
		b.idle.Put(run)
	}
	return outcome, true
}

func (b *batches) flush() leftovers { return leftovers{invalid: b.invalid.Swap(0)} }

func (b *batches) close() leftovers {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.closed = true
	return b.flush()
}
