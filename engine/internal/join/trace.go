package join

// The methods here tell a pipeline's trace about pairs. Call them only if there is one.

// traceHeld is for the row under way, which the join stores under a number. Its stored bytes start with its keys.
func (j *joined) traceHeld(number int64, data []byte) {
	j.ctx.Trace.Partition(data, len(j.Keys[Left]))
	j.ctx.Trace.Hold(j, number)
}

// tracePair makes the row under way the pair of two stored rows.
func (j *joined) tracePair(row, partner int64) (restore func()) {
	restore = j.ctx.Trace.Release(j, row, partner)
	j.ctx.Trace.Match()
	return restore
}

// traceUnmatched makes the row under way a stored one that goes on with no partner.
func (j *joined) traceUnmatched(row int64) (restore func()) { return j.ctx.Trace.Release(j, row) }
