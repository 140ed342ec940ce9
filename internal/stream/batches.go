package stream

import (
	"slices"
	"sync"
	"time"

	"github.com/weirsql/weir/engine"
	"github.com/weirsql/weir/internal/prepare"
)

// batches runs a batch query over each message by itself, any number at once.
type batches struct {
	idle sync.Pool // of *batchRun
}

// batchRun is a pipeline that is empty between messages.
type batchRun struct {
	pipeline *engine.Pipeline
	intake   intake
	outbox   outbox
	meta     metaPicker
	// before is the pipeline's counts before this message.
	before engine.Stats
}

// batchResult is what one message adds to its job.
type batchResult struct {
	outcome  Outcome
	counted  counts
	rejected []queued
	// missing is what its pipeline has not seen, and invalid what this message adds.
	missing []engine.MissingField
	invalid []engine.InvalidValue
}

func newBatches(p *Program, counters *counters) *batches {
	b := new(batches)
	b.idle.New = func() any {
		run := &batchRun{meta: metaPicker{keys: p.Query.MetaKeys()}}
		run.intake = newIntake(p, &run.outbox, counters)
		sink := run.intake.sink()
		sink.Full = run.intake.failed
		run.pipeline = p.Query.Start(sink, engine.Limits{})
		return run
	}
	return b
}

func (b *batches) run(in *Input, lookups engine.Answers, limits engine.Limits, pool *prepare.Pool) (result batchResult) {
	run := b.idle.Get().(*batchRun)
	run.pipeline.SetLimits(limits)
	now := time.Now()
	var rows feed
	if !in.empty {
		rows.start(in, run.meta.pick(in.Message), lookups, 0, pool)
		rows.showTo(&run.intake.counters.tap, in.Message)
		rows.into(run.pipeline, now, &run.intake)
	}
	run.pipeline.Flush(now)
	stats, failure := run.pipeline.Stats(), run.intake.failure
	if failure == nil {
		result.counted.add(stats, 1)
		result.counted.add(run.before, -1)
		result.missing, result.invalid = stats.MissingFields, slices.Clone(stats.InvalidValues)
		for i := range result.invalid {
			result.invalid[i].Count = result.counted.InvalidValues[result.invalid[i].Expression]
		}
	} else {
		result.counted.refuse(failure.Reason, rows.taken)
	}
	run.intake.finish(in, rows.taken, result.counted.Used, &result.outcome)
	result.rejected = run.outbox.queue
	run.outbox, run.before = outbox{}, stats
	if failure == nil { // or else the pipeline is not empty
		b.idle.Put(run)
	}
	return result
}

// runBatchQuery answers a batch's first input. It releases the lock meanwhile.
func (j *Job) runBatchQuery(b *Batch, round *lookupRound) {
	in := &b.Inputs[0]
	if in.Refusal != nil {
		j.refuse(b, in.Refusal)
		return
	}
	if in.empty {
		j.counters.In++
		j.counters.Filtered++
	}
	j.recent.offer(in, time.Now().UnixNano())
	j.batchesRunning++
	defer func() {
		j.batchesRunning--
		j.proceed()
	}()
	var result batchResult
	batches, lookups, limits := j.batches, round.answers, j.limits()
	pool := j.machine.cores.poolFor(j.running.Query, j.machine.parallelism)
	j.unlocked(func() { result = batches.run(in, lookups, limits, pool) })
	stats := result.counted.stats()
	stats.InvalidValues, stats.MissingFields = result.invalid, result.missing
	j.counters.add(stats, 1)
	j.doubts.addBatch(&stats)
	j.losses.lookSoon()
	for _, q := range result.rejected {
		j.machine.outbox.add(q)
	}
	result.outcome.Position = in.Position
	b.Outcomes = append(b.Outcomes, result.outcome)
	j.releaseAnswers(b)
}
