package join

import "github.com/weirsql/weir/engine/internal/flow"

// tableJoin pairs each row with the rows that a table has for its key.
type tableJoin struct {
	flow.Fanout
	joined
	row reader
	// find calls offer for each row that the table has for the row last read.
	find    func() *flow.Rejection
	matched bool
	// matchedRows is nil unless the table's unmatched rows go on. It holds the number of each that has matched, and offered that of the one at hand.
	matchedRows map[int64]struct{}
	offered     int64
}

func newTableJoin(ctx *flow.Context, next flow.Operator, pairing *Pairing) *tableJoin {
	t := new(tableJoin)
	t.joined, t.Outlet = newJoined(ctx, next, pairing)
	return t
}

func (t *tableJoin) Row(row *flow.Row) flow.Outcome {
	t.ctx.Env.Row = row.Values
	t.row.readKeys(t.Pairing, Left, &t.ctx.Env)
	t.copy(Left, row.Values)
	if rejection := t.ctx.Failed(); rejection != nil {
		return flow.Decline(rejection)
	}
	t.out.Time, t.matched = row.Time, false
	if !t.row.null {
		if rejection := t.find(); rejection != nil {
			return flow.Decline(rejection)
		}
	}
	return t.finish()
}

// finish follows the last of the table's rows that was offered.
func (t *tableJoin) finish() flow.Outcome {
	if !t.matched && t.Keep[Left] {
		t.blank(Right)
		t.Send(&t.out)
	}
	return t.Finish()
}

// offer takes a table's row, as its reader stored it.
func (t *tableJoin) offer(data []byte) {
	if t.loadIfEqual(Right, data, t.row.data) {
		t.pair()
	}
}

func (t *tableJoin) pair() {
	if t.matched && t.StopsAtFirst {
		return
	}
	holds, rejection := t.holds()
	t.matched = t.matched || holds
	if holds && t.matchedRows != nil {
		t.matchedRows[t.offered] = struct{}{}
	}
	if holds && t.ctx.Trace != nil {
		t.ctx.Trace.Match()
	}
	if rejection != nil {
		t.Fail(&t.out, rejection)
	} else if holds {
		t.Send(&t.out)
	}
}

// isUnconditional reports whether pair would do no more than send the joined row.
func (t *tableJoin) isUnconditional() bool {
	return len(t.Conditions) == 0 && t.matchedRows == nil && t.ctx.Trace == nil && t.ctx.Env.Watchdog == nil
}

// sendOnly is Send and Finish for a row that has just this partner.
func (t *tableJoin) sendOnly() flow.Outcome {
	outcome := t.Operator.Row(&t.out)
	if outcome.Verdict == flow.Used && outcome.Rejection != nil {
		t.Report(&t.out, outcome.Rejection)
		return flow.Use()
	}
	return outcome
}
