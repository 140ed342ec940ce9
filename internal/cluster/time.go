package cluster

import (
	"math"
	"slices"
	"time"

	"github.com/weirsql/weir/engine"
)

const (
	// unevenness is how much later than another a producer's batch may land, and not be overtaken by it.
	unevenness = time.Second
	// longestGap is the time between surveys after which the member counts as having been cut off.
	longestGap = 2 * time.Second
	// recovery is how long producers then get to write what they have kept.
	recovery = 3 * time.Second
	// mostSurveys bounds those that wait for the partitions to pass them.
	mostSurveys = 32
	// noTime is the event time of a key group that has had no row.
	noTime = math.MinInt64
)

// timekeeper tells a key group which partitions hold nothing up, and what time has been silence.
//
// A partition that has passed the end which a survey found had no unread input then. So it has no row to come from
// before the time that others had reached well before that survey. One whose member is paused passes no new end.
type timekeeper struct {
	// group is nil for a query with no state.
	group  *engine.KeyGroup
	merges bool
	inputs map[partitionID]*input

	// open are the latest surveys that some partition has not passed, and sightings the recent event times. Both are oldest first.
	open      []openSurvey
	sightings []sighting
	// heardAt is when the last survey was asked, and completeAt the last that every partition has passed.
	heardAt, completeAt time.Time
	// trustedFrom is the end of the recovery from the last gap.
	trustedFrom time.Time
}

type openSurvey struct {
	*survey
	// presumed is the time that a partition which passes it is taken to have reached.
	presumed int64
}

type sighting struct {
	at      time.Time
	fastest int64
}

// stall says that input is being kept from the key group. That lasts until all partitions have passed a later survey.
func (k *timekeeper) stall(now time.Time) {
	k.open, k.completeAt, k.heardAt = nil, time.Time{}, now
	if k.group != nil {
		k.group.SetStalled(true)
		k.group.Advance(now, 0)
	}
}

// noticeGap comes before the key group is told any time.
func (k *timekeeper) noticeGap(now time.Time) {
	if now.Sub(k.heardAt) > longestGap {
		k.stall(now)
		k.trustedFrom = now.Add(longestGap + recovery) // it is called again after longestGap, if the gap goes on
	}
}

func (k *timekeeper) take(latest *survey, now time.Time) {
	k.noticeGap(now)
	if k.group == nil || !latest.askedAt.After(k.heardAt) {
		return
	}
	k.heardAt = latest.askedAt
	if !latest.askedAt.Before(k.trustedFrom) && !latest.followsOutage {
		if len(k.open) == mostSurveys { // the oldest stays, or partitions that are always far behind would never pass one
			k.open = slices.Delete(k.open, 1, 2)
		}
		k.open = append(k.open, openSurvey{latest, k.fastestBefore(latest.askedAt.Add(-unevenness))})
	}
	_, fastest := k.group.Span()
	k.sightings = append(k.sightings, sighting{now, fastest})

	complete := len(k.open) - 1
	for id := range latest.ends {
		passed := k.lastPassed(id)
		complete = min(complete, passed)
		if passed >= 0 && k.merges {
			k.group.Presume(now, id, k.open[passed].presumed)
		}
	}
	var listened time.Duration
	if complete >= 0 {
		askedAt := k.open[complete].askedAt
		if since := askedAt.Sub(k.completeAt); since <= longestGap && now.Sub(askedAt) <= longestGap { // or it is a backlog
			listened = since
		}
		k.completeAt, k.open = askedAt, slices.Delete(k.open, 0, complete+1)
	}
	k.group.Advance(now, listened)
	if complete >= 0 {
		k.group.SetStalled(false)
	}
}

// fastestBefore returns the event time that had been seen by then, and forgets what no later call needs.
func (k *timekeeper) fastestBefore(then time.Time) int64 {
	for len(k.sightings) > 1 && !k.sightings[1].at.After(then) {
		k.sightings = k.sightings[1:]
	}
	if len(k.sightings) == 0 || k.sightings[0].at.After(then) {
		return noTime
	}
	return k.sightings[0].fastest
}

// lastPassed returns the index of the latest open survey whose end a partition has reached, or -1.
func (k *timekeeper) lastPassed(id partitionID) int {
	position := int64(math.MaxInt64) // on arrival time, no key group waits for another's partitions
	if k.merges {
		position = k.group.Position(id)
	} else if in := k.inputs[id]; in != nil {
		position = in.next
	}
	for i, s := range slices.Backward(k.open) {
		if end, isKnown := s.ends[id]; isKnown && position >= end {
			return i
		}
	}
	return -1
}
