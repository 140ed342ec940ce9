package cluster

import "time"

// mostLiveLag is the age up to which rows are no backlog. It is within the disorder that a query allows by default.
const mostLiveLag = 750 * time.Millisecond

// pace tells a partition's backlog from its live rows. Only live rows can be held against the clock, which is
// what keeps a device whose own clock is ahead from making the others' rows late.
type pace struct {
	// caughtUpAt is when the last survey was asked that the partition has passed, so its unread rows are younger.
	caughtUpAt time.Time
	// goal is the next survey to pass, or nil.
	goal *survey
	// isLive is what the dealer was last told.
	isLive bool
}

// follow takes the latest survey, when a partition is to be read from next.
func (p *pace) follow(latest *survey, id partitionID, next int64) {
	if p.goal != nil && next >= p.goal.ends[id] {
		p.caughtUpAt, p.goal = p.goal.askedAt, nil
	}
	switch end, isKnown := latest.ends[id]; {
	case !isKnown || latest.followsOutage:
	case next >= end:
		p.caughtUpAt, p.goal = latest.askedAt, nil
	case p.goal == nil:
		p.goal = latest
	}
}

// tellPace comes before a partition's dealer is given rows or the time.
func (w *worker) tellPace(in *input, now time.Time) {
	if w.clock.merges {
		in.pace.isLive = now.Sub(in.pace.caughtUpAt) <= mostLiveLag
		w.share.Dealer(in.id).SetCatchingUp(!in.pace.isLive)
	}
}

// keepPace has each partition that has caught up announce its time, which no longer trails its rows.
func (w *worker) keepPace(latest *survey, now time.Time) error {
	for _, in := range w.inputs {
		wasLive := in.pace.isLive
		in.pace.follow(latest, in.id, in.next)
		w.tellPace(in, now)
		if wasLive || !in.pace.isLive {
			continue
		}
		if err := w.share.Push(in.id, nil, in.next, w.awaitTable); err != nil {
			return err
		}
	}
	return nil
}
