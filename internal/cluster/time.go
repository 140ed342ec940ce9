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
	// undiscovered stands for the partitions that have been added since the last survey.
	undiscovered partitionID = math.MaxUint64
)

// timekeeper tells a key group which partitions hold nothing up, and what time has been silence.
//
// A partition that has passed the end which a survey found had no unread input then. So it has no row to come from
// before the time of the rows that had been written well before that survey. One whose member is paused passes no new end.
type timekeeper struct {
	// group is nil for a query with no state.
	group  *engine.KeyGroup
	merges bool
	inputs map[partitionID]*input

	// open are the latest surveys that some partition has not passed, and sightings the recent ones. Both are oldest first.
	open      []openSurvey
	sightings []*sighting
	// cleared has, for a partition, the input that none of its unread rows comes before.
	cleared map[partitionID]*sighting
	// heardAt is when the last survey was asked, and completeAt the last that every partition has passed.
	heardAt, completeAt time.Time
	// trustedFrom is the end of the recovery from the last gap.
	trustedFrom time.Time
}

type openSurvey struct {
	*survey
	// earlier is the input that had been written well before it.
	earlier *sighting
}

// sighting is input that is known to have been written by some moment.
type sighting struct {
	at time.Time
	// fastest is its latest event time so far. It rises as a backlog is read up to ends.
	fastest int64
	ends    map[partitionID]int64
	// raisedAt is when fastest was last brought up to date.
	raisedAt time.Time
}

func newTimekeeper(group *engine.KeyGroup, merges bool, inputs map[partitionID]*input, now time.Time) timekeeper {
	k := timekeeper{group: group, merges: merges, inputs: inputs, cleared: map[partitionID]*sighting{}}
	if merges {
		group.Await(undiscovered)
	}
	k.stall(now)
	return k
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
		k.open = append(k.open, openSurvey{latest, k.sightingBy(latest.askedAt.Add(-unevenness))})
	}
	k.cleared[undiscovered] = &sighting{fastest: k.sightingBy(latest.askedAt).fastest, ends: latest.ends}
	k.sight(now, latest.ends)

	complete := len(k.open) - 1
	for id := range latest.ends {
		passed := k.lastPassed(id)
		complete = min(complete, passed)
		if passed >= 0 {
			k.cleared[id] = k.open[passed].earlier
		}
	}
	k.presume(now)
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

// follow comes after the key group has had rows. Those of a backlog need not wait for the next survey.
func (k *timekeeper) follow(now time.Time) {
	const sightingInterval = 20 * time.Millisecond
	if !k.merges || len(k.sightings) == 0 {
		return
	}
	if last := k.sightings[len(k.sightings)-1]; now.Sub(last.at) >= sightingInterval {
		k.sight(now, last.ends)
	}
	k.presume(now)
}

// presume moves each partition's time on to that of the input which it has been cleared for.
func (k *timekeeper) presume(now time.Time) {
	if !k.merges {
		return
	}
	for id, s := range k.cleared {
		if !s.raisedAt.Equal(now) {
			k.raise(s, now)
		}
		k.group.Presume(now, id, s.fastest)
	}
}

func (k *timekeeper) raise(s *sighting, now time.Time) {
	s.raisedAt = now
	for id, end := range s.ends {
		if position, reached := k.group.Announced(id); position <= end {
			s.fastest = max(s.fastest, reached)
		}
	}
}

// sight notes what has been seen by now, and forgets the sightings that no survey will need.
func (k *timekeeper) sight(now time.Time, ends map[partitionID]int64) {
	for len(k.sightings) > 1 && now.Sub(k.sightings[1].at) > longestGap+unevenness {
		k.sightings = k.sightings[1:]
	}
	_, fastest := k.group.Span()
	k.sightings = append(k.sightings, &sighting{at: now, fastest: fastest, ends: ends})
}

// sightingBy returns the last one up to a moment.
func (k *timekeeper) sightingBy(then time.Time) *sighting {
	for _, s := range slices.Backward(k.sightings) {
		if !s.at.After(then) {
			return s
		}
	}
	return &sighting{fastest: noTime}
}

// lastPassed returns the index of the latest open survey whose end a partition has reached, or -1.
func (k *timekeeper) lastPassed(id partitionID) int {
	position := int64(math.MaxInt64) // on arrival time, no key group waits for another's partitions
	if k.merges {
		position, _ = k.group.Announced(id)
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
