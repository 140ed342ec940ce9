package sqlnode

import (
	"sync"
	"time"

	"github.com/weirsql/weir/engine"
)

// batches runs a query over each message by itself, any number at once.
type batches struct {
	idle sync.Pool // of *batchRun
}

// batchRun is a pipeline that is empty between messages.
type batchRun struct {
	pipeline *engine.Pipeline
	intake   intake
	outbox   outbox
	// before is the pipeline's counts before this message.
	before engine.Stats
}

// batchResult is what one message adds to its node.
type batchResult struct {
	outcome    Outcome
	counted    counts
	deliveries []*delivery
}

func newBatches(query *engine.Query, limits engine.Limits, ledger *ledger) *batches {
	b := new(batches)
	b.idle.New = func() any {
		run := new(batchRun)
		run.intake = intake{ledger: ledger, outbox: &run.outbox, isBatch: true}
		sink := run.intake.sink()
		sink.Full = run.intake.failed
		run.pipeline = query.Start(sink, limits)
		return run
	}
	return b
}

func (b *batches) run(in *input) (result batchResult) {
	run, now := b.idle.Get().(*batchRun), time.Now()
	var rows feed
	if !in.none {
		rows.start(in, 0)
		rows.into(run.pipeline, now, &run.intake)
	}
	run.pipeline.Flush(now)
	stats, failure := run.pipeline.Stats(), run.intake.failure
	if failure == nil {
		result.counted.add(stats, 1)
		result.counted.add(run.before, -1)
	} else {
		result.counted.refuse(failure.Reason, rows.taken)
	}
	result.outcome = run.intake.settle(in, rows.taken, result.counted.Used)
	result.deliveries, run.outbox, run.before = run.outbox.queue, outbox{}, stats
	if failure == nil { // or else the pipeline is not empty
		b.idle.Put(run)
	}
	return result
}
