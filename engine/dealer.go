package engine

import (
	"time"

	"github.com/weirsql/weir/engine/internal/exchange"
	"github.com/weirsql/weir/engine/internal/flow"
)

// Dealer reads one partition of a split query's input. It does all that needs no state, and deals the rows out to the key groups.
// It has nothing to save but its [Dealer.Lead], and is not safe for concurrent use.
type Dealer struct {
	split    *Split
	pipeline *Pipeline
	reading  exchange.Reading
	// group is the key group that the partition belongs to, or nil if the query has no state.
	group *KeyGroup
	// announced is the last position that the key groups were told, and times the last time of each exchange.
	announced int64
	times     []int64
}

// NewDealer returns the dealer of a partition for a query with no state. The sink gets its results.
// A query with state gets its dealers from [KeyGroup.NewDealer].
func (s *Split) NewDealer(sink Sink) *Dealer {
	return &Dealer{split: s, pipeline: s.query.Start(sink, Limits{})}
}

// NewDealer returns the dealer of a partition that is read where the key group runs. Its parcels leave with those of the group.
// The sink gets the rows that it rejects. An edit of the group needs new dealers.
func (g *KeyGroup) NewDealer(partition uint64, sink Sink) *Dealer {
	d := &Dealer{split: g.split, group: g, reading: exchange.Reading{Partition: partition, Time: flow.Dawn}, announced: -1}
	d.times = make([]int64, len(g.split.plan.Exchanges))
	d.pipeline = g.split.query.startShare(sink, Limits{}, &share{split: g.split, outbox: g.dealt, reading: &d.reading})
	return d
}

// Push takes the partition's next rows, of which there may be none. position is where it is then to be read from.
// Positions must rise, and are otherwise the caller's own.
func (d *Dealer) Push(batch Batch, position int64) {
	d.pipeline.seedRandom(int64(d.reading.Partition) ^ position<<24 ^ nanos(batch.Now))
	d.pipeline.Push(batch)
	if d.group == nil {
		return
	}
	if d.split.Merges() {
		d.announce(position)
	}
	d.group.takeDealt(batch.Now)
}

func (d *Dealer) announce(position int64) {
	hasNews := position != d.announced
	for _, x := range d.split.plan.Exchanges {
		t := int64(flow.Dawn)
		if x.IsDated() {
			t = d.pipeline.clockOf(x).Credible()
		}
		hasNews = hasNews || t != d.times[x.Number]
		d.times[x.Number], d.reading.Time = t, max(d.reading.Time, t)
	}
	if hasNews {
		d.announced = position
		d.group.dealt.Announce(d.reading.Partition, position, d.times)
	}
}

// Reached returns the event time that the partition has come to, in nanoseconds since 1970. It is the least int64 if there is none.
func (d *Dealer) Reached() int64 { return d.reading.Time }

// SetCatchingUp says whether the next rows are a backlog. The partition's time then trails them by the Lead.
func (d *Dealer) SetCatchingUp(isCatchingUp bool) {
	d.pipeline.absence.told.CatchingUp = isCatchingUp
	d.pipeline.followSource()
}

// Lead returns how far the partition's rows have lately been ahead of the clock. Store it with the position.
func (d *Dealer) Lead() (lead time.Duration) {
	for _, clock := range d.pipeline.ctx.Clocks {
		lead = max(lead, time.Duration(clock.Lead()))
	}
	return lead
}

// SetLead gives a new dealer the Lead of the one before it.
func (d *Dealer) SetLead(lead time.Duration) {
	for _, clock := range d.pipeline.ctx.Clocks {
		clock.SetLead(int64(lead))
	}
}

// Stats counts the rows that it has read. Those that it has dealt count as used.
func (d *Dealer) Stats() Stats { return d.pipeline.Stats() }
