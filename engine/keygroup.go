package engine

import (
	"io"
	"time"

	"github.com/weirsql/weir/engine/internal/eval"
	"github.com/weirsql/weir/engine/internal/exchange"
	"github.com/weirsql/weir/engine/internal/flow"
	"github.com/weirsql/weir/engine/internal/state"
	"github.com/weirsql/weir/engine/internal/value"
)

// KeyGroup holds the state of a share of a split query's keys. It is deterministic, and not safe for concurrent use.
//
// It notes each call that changes it, with what tables and functions answered. So its state can be stored as a snapshot and the changes since, and brought back from those.
type KeyGroup struct {
	split    *Split
	pipeline *Pipeline
	// dealt has what its dealers send, and outbox what its own operators do.
	dealt, outbox *exchange.Outbox
	merge         *exchange.Merge
	// reached has the time that the clock of each first exchange has been given.
	reached []int64
	// unread has, by sender, the start of a record whose rest is still to come.
	unread [][]byte
	// isStalled is set while time does not count as silence.
	isStalled bool
	limits    Limits

	changes []byte
	// tape has the answers that tables and users' functions give during one change.
	tape eval.Tape
	// spare and spareDealt are buffers for the outboxes, and row is scratch.
	spare, spareDealt []byte
	row               flow.Row
	// noRow stands in for the input row, which was read elsewhere.
	noRow Row
}

// Start returns a key group with no state. It is the one of that number, from 0, among so many.
func (s *Split) Start(number, groups int, sink Sink) *KeyGroup {
	exchanges := len(s.plan.Exchanges)
	g := &KeyGroup{
		split: s, dealt: exchange.NewOutbox(number, groups, 0), outbox: exchange.NewOutbox(number, groups, exchanges),
		merge: exchange.NewMerge(exchanges), unread: make([][]byte, groups),
	}
	g.reached = append(g.reached, g.merge.Times...)
	g.pipeline = s.query.startShare(Sink{}, Limits{}, &share{split: s, outbox: g.outbox})
	g.pipeline.seedRandom(int64(number))
	g.setSink(sink)
	return g
}

func (g *KeyGroup) setSink(sink Sink) {
	sink.Full = nil
	if g.split.plan.InOnePlace && g.outbox.Own != 0 { // a total of no rows is not this group's to give
		sink.Result, sink.WindowEnd = nil, nil
	}
	g.pipeline.sink = sink
}

// Receive takes the next bytes that another key group has sent. A parcel may come in any number of pieces.
func (g *KeyGroup) Receive(now time.Time, sender int, bytes []byte) {
	g.change(change{kind: changeReceive, now: nanos(now), subject: int64(sender), bytes: bytes})
}

// takeDealt receives what the group's own dealers have dealt to it.
func (g *KeyGroup) takeDealt(now time.Time) {
	parcel := g.dealt.TakeOwn(g.spareDealt)
	if len(parcel) > 0 {
		g.Receive(now, g.dealt.Own, parcel)
	}
	g.spareDealt = value.Recycle(parcel)
}

// Await adds a partition to those whose event time the group waits for. Name them all before any row comes.
func (g *KeyGroup) Await(partition uint64) {
	if g.split.Merges() && !g.merge.Has(partition) {
		g.change(change{kind: changeAwait, subject: int64(partition)})
	}
}

// Presume says that a partition has no row to come from before an event time, as [KeyGroup.Span] gives them.
// It is for one that has had nothing left to read, well after the others had reached that time.
func (g *KeyGroup) Presume(now time.Time, partition uint64, reached int64) {
	if g.merge.Reached(partition) < reached {
		g.change(change{kind: changePresume, now: nanos(now), subject: int64(partition), amount: reached})
	}
}

// Advance tells the group the time. On event time, only listened counts as silence: pass the time for which all the
// input is known to have come. On arrival time, all the time counts, unless the group is stalled.
func (g *KeyGroup) Advance(now time.Time, listened time.Duration) {
	if g.pipeline.plan.Timed {
		g.change(change{kind: changeAdvance, now: nanos(now), amount: int64(listened)})
	}
}

// SetStalled says whether input is being kept from the group, as when it has just been restored or its server is away.
func (g *KeyGroup) SetStalled(isStalled bool) {
	switch {
	case isStalled && !g.isStalled:
		g.change(change{kind: changeStall, amount: 1})
	case !isStalled && g.isStalled:
		g.change(change{kind: changeStall})
	}
}

// SetLimits bounds the group's state from the next row on.
func (g *KeyGroup) SetLimits(limits Limits) {
	if limits != g.limits {
		g.change(change{kind: changeLimits, bytes: appendLimits(nil, limits)})
	}
}

// Announced returns the last position that a partition's dealer has announced, or -1, and an event time that it had reached by there.
func (g *KeyGroup) Announced(partition uint64) (position, reached int64) {
	return g.merge.Announced(partition)
}

// Span returns the event times that the slowest and the fastest partition have reached, as [Dealer.Reached] does.
func (g *KeyGroup) Span() (slowest, fastest int64) { return g.merge.Span() }

// HasParcels reports whether rows or positions wait to be sent.
func (g *KeyGroup) HasParcels() bool { return g.dealt.HasRecords() || g.outbox.HasRecords() }

// HasWatermarks reports whether the time of a later stage waits to be sent. It is less urgent, and moves with the clock.
func (g *KeyGroup) HasWatermarks() bool { return g.outbox.HasWatermarks() }

// TakeParcels lends send the bytes that wait for each of the other key groups.
func (g *KeyGroup) TakeParcels(send func(group int, parcel []byte)) {
	g.dealt.TakeOthers(send)
	g.outbox.TakeOthers(send)
}

// Exchanged counts the rows that the group and its dealers have sent to other groups.
func (g *KeyGroup) Exchanged() int64 { return g.dealt.Moved + g.outbox.Moved }

// Stats counts the rows that were dealt to the group, and what came of them.
func (g *KeyGroup) Stats() Stats {
	stats := g.pipeline.Stats()
	stats.StateBytes = g.StateBytes()
	return stats
}

// StateBytes is [Pipeline.StateBytes], with the rows that wait for slower partitions.
func (g *KeyGroup) StateBytes() int64 { return g.pipeline.StateBytes() + g.merge.HeldBytes() }

// Watermark is [Pipeline.Watermark].
func (g *KeyGroup) Watermark() (time.Time, bool) { return g.pipeline.Watermark() }

// Snapshot writes the state to w, and forgets the changes, which it includes. Take the parcels first: they are in neither.
func (g *KeyGroup) Snapshot(w io.Writer) error {
	g.changes = value.Recycle(g.changes)
	return state.Save(w, func(a *state.Archive) {
		_, _ = g.split.transferIdentity(a) // saving one cannot fail
		g.transfer(a)
	})
}

// Restore returns the key group that wrote a snapshot, once it has made the changes that followed. Those give no result
// and no parcel again. If an edit of the query wrote it, the group goes over to s, and isEdited asks for a new snapshot
// before any further changes are stored. The error is [ErrIncompatible] if it cannot.
func (s *Split) Restore(snapshot, changes io.Reader, number, groups int, sink Sink) (g *KeyGroup, isEdited bool, err error) {
	err = state.Restore(snapshot, func(a *state.Archive) {
		writer, _ := s.transferIdentity(a)
		if !a.Failed() {
			g = writer.Start(number, groups, Sink{})
			g.transfer(a)
		}
	})
	if err != nil {
		return nil, false, err
	}
	if err := g.replay(changes); err != nil {
		return nil, false, err
	}
	p := g.pipeline
	p.stats = Stats{Rejected: map[Reason]int64{}}
	g.outbox.Moved, isEdited = 0, g.split != s
	if isEdited {
		g.split, p.share.split = s, s
		p.switchTo(s.query, p.compare(s.query))
	}
	g.setSink(sink)
	return g, isEdited, nil
}

func (g *KeyGroup) transfer(a *state.Archive) {
	a.Section("key group", 1)
	number, groups := int64(g.outbox.Own), int64(g.outbox.Groups())
	a.Int(&number)
	a.Int(&groups)
	if number != int64(g.outbox.Own) || groups != int64(g.outbox.Groups()) {
		a.Fail(ErrSnapshotForeign)
	}
	limits := appendLimits(nil, g.limits)
	a.Bytes(&limits)
	a.Bool(&g.isStalled)
	for i := range g.unread {
		a.Bytes(&g.unread[i])
	}
	for i := range g.reached {
		a.Int(&g.reached[i])
	}
	if a.Restoring() && !a.Failed() {
		g.limit(readLimits(limits))
	}
	g.merge.Transfer(a)
	g.pipeline.transfer(a)
	g.pipeline.noteUse()
}

func (g *KeyGroup) limit(limits Limits) {
	g.limits = limits
	g.pipeline.SetLimits(limits)
}
