package match

import "github.com/weirsql/weir/engine/internal/flow"

// The methods here tell a pipeline's trace about matches. Call them only if there is one.

// traceKey is for the row last read.
func (o *operator) traceKey(time int64) {
	trace := o.Ctx.Trace
	trace.Partition(o.key.Bytes(), len(o.spec.PartitionBy))
	if !o.spec.Batch || o.spec.Order != nil {
		trace.Date(time)
	}
	if o.clocks != nil {
		trace.OwnWatermark(flow.Dawn)
	}
}

// traceMatch is for the match of so many rows from the first.
func (o *operator) traceMatch(p *partition, rows int) (restore func()) {
	numbers := make([]int64, rows)
	for i := range numbers {
		numbers[i] = p.row(p.head + int64(i)).seq
	}
	restore = o.Ctx.Trace.Release(o, numbers...)
	o.Ctx.Trace.Match()
	return restore
}
