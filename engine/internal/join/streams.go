package join

import (
	"fmt"
	"slices"

	"github.com/weirsql/weir/engine/internal/flow"
	"github.com/weirsql/weir/engine/internal/state"
	"github.com/weirsql/weir/engine/internal/value"
)

// Spec describes a join of two streams.
type Spec struct {
	*Pairing
	Name string
	// Rows match when the right one's time, less the left one's, is from Low to High.
	Low, High int64
	// AsOf pairs a left row with only the latest match, once the right side has passed its time.
	AsOf bool
	// Batch makes every eviction a rejection, since a batch's answer claims to be whole.
	Batch bool
}

// Stats counts what one stream join has done.
type Stats struct {
	Name    string
	Matched int64
	Sides   [2]SideStats
}

// SideStats describes one side: what it holds, and the rows that left it unmatched or were evicted.
type SideStats struct {
	Keys, Rows         int
	Unmatched, Evicted int64
}

// Streams joins two streams. It is the left input, and holds the right one.
type Streams struct {
	*side
	joined
	spec      *Spec
	next      flow.Outlet
	sides     [2]*side
	incoming  reader
	key       state.Key // the hash key of the incoming row
	forwarded int64     // the watermark last passed on
	isHeeded  bool      // by a later operator
	matched   int64
}

// side is one input.
type side struct {
	flow.Progress
	store
	join  *Streams
	index int
	other *side
	// A row's partners have times from its own plus from, to its own plus reach.
	from, reach int64
	// losses are of the rows that it had no room for, and dropped of those that an edit has flushed.
	losses, dropped losses
	coverage        flow.Coverage

	unmatched, evicted int64
}

// NewStreams returns the left and right inputs of a join.
func NewStreams(ctx *flow.Context, next flow.Operator, spec *Spec) []flow.Operator {
	j := &Streams{spec: spec, forwarded: flow.Dawn, isHeeded: flow.HeedsTime(next)}
	j.joined, j.next = newJoined(ctx, next, spec.Pairing)
	for i := range j.sides {
		j.sides[i] = &side{Progress: flow.Progress{Watermark: flow.Dawn}, store: newStore(&ctx.Evictable), join: j, index: i, losses: noLosses, dropped: noLosses}
		j.sides[i].coverage.Parts = spec.Parts(i)
	}
	left, right := j.sides[Left], j.sides[Right]
	left.other, left.from, left.reach = right, spec.Low, spec.High
	right.other, right.from, right.reach = left, -spec.High, -spec.Low
	j.side = left
	return []flow.Operator{j, input{right}}
}

// input hides all of a side but the Operator, so that the pipeline steps and saves the join once.
type input struct{ flow.Operator }

func (s *side) Row(row *flow.Row) flow.Outcome {
	j := s.join
	if row.Time < s.Watermark {
		return flow.Decline(flow.TooLate(fmt.Errorf("the row's time is %s, and its side of %s is already at %s%s; MAXOUTOFORDERNESS allows more",
			value.Time(row.Time).Describe(), j.spec.Name, value.Time(s.Watermark).Describe(), j.ctx.Mover())))
	}
	keyBytes := s.read(row.Values)
	if rejection := j.ctx.Failed(); rejection != nil {
		return flow.Decline(rejection)
	}
	if j.incoming.null && !j.Keep[s.index] {
		return flow.Decline(nil)
	}
	j.ctx.Sequence++
	if j.ctx.HasUnknown() {
		s.coverage.Note(j.ctx, j.ctx.Sequence)
	}
	if j.ctx.Trace != nil {
		j.traceHeld(j.ctx.Sequence, j.incoming.data)
	}
	var arrived stored
	arrived.time, arrived.seq, arrived.data = row.Time, j.ctx.Sequence, j.incoming.data
	if !j.spec.AsOf && !j.incoming.null {
		if len(s.other.losses.evicted) > 0 {
			s.signalLostPairs(j.key.Bytes(), row.Time)
		}
		if partners := s.other.keys.Get(&j.key); partners != nil {
			s.pairWithAll(partners, &arrived, keyBytes, row.Values)
		}
	}
	s.add(&j.key, &arrived)
	return flow.Use()
}

// read evaluates a row into incoming and key, and returns how many of its stored bytes are its keys.
func (s *side) read(values []value.Value) (keyBytes int) {
	j := s.join
	env, r := &j.ctx.Env, &j.incoming
	env.Row = values
	var data []byte
	if word, isWord := j.wordKey(s.index, values); isWord {
		j.key.SetText(word)
		data, r.null = state.AppendShortText(value.Recycle(r.data), value.Text(word)), false
	} else {
		r.readKeys(j.Pairing, s.index, env)
		j.key.Set(append(j.key.Buffer(), r.key...))
		data = r.data
	}
	r.data = j.appendColumns(data, s.index, env)
	return len(data)
}

func isNullKey(key []byte) bool { return len(key) > 0 && value.Kind(key[0]) == value.KindNull }

// partnerTimes returns the first and last time that a partner of a row can have.
func (s *side) partnerTimes(row *stored) (low, high int64) {
	return value.AddClamped(row.time, s.from), value.AddClamped(row.time, s.reach)
}

// matches loads a candidate beside the row that is loaded already, and tests the pair.
func (s *side) matches(row, candidate *stored, keys []byte) (bool, *flow.Rejection) {
	if !s.join.loadIfEqual(s.other.index, candidate.data, keys) {
		return false, nil
	}
	s.join.out.Time = max(row.time, candidate.time)
	return s.join.holds()
}

// pairWithAll pairs a row that has just arrived with the other side's rows of its hash key.
func (s *side) pairWithAll(partners *entry, row *stored, keyBytes int, values []value.Value) {
	line, keys := s.other.timelineOf(partners), row.data[:keyBytes]
	low, high := s.partnerTimes(row)
	for index, last := line.find(low, 0), line.find(high, flow.Never); index <= last; index++ {
		rows := line.within(index, low, high)
		if len(rows) == 0 {
			continue
		}
		if !s.join.copyAsStored(s.index, values) {
			s.join.loadColumns(s.index, row.data[keyBytes:])
		}
		for i := range rows {
			if matches, rejection := s.matches(row, &rows[i], keys); matches {
				row.matched, rows[i].matched = true, true
				s.sendPair(row, &rows[i], rejection)
			}
		}
	}
}

// pairWithLatest settles a left row of ASOF that has a match.
func (s *side) pairWithLatest(key []byte, row *stored) {
	partners := s.other.keys.Find(key)
	if partners == nil || isNullKey(key) {
		return
	}
	line, keys := s.other.timelineOf(partners), s.join.load(s.index, row.data)
	low, high := s.partnerTimes(row)
	for index, first := line.find(high, flow.Never), line.find(low, 0); index >= first; index-- {
		rows := line.within(index, low, high)
		for i := range slices.Backward(rows) {
			matches, rejection := s.matches(row, &rows[i], keys)
			if !matches {
				continue
			}
			row.matched = true
			if s.other.losses.since(key, rows[i].time) {
				s.lose(row, "a later match for this row may have been evicted")
			} else {
				s.sendPair(row, &rows[i], rejection)
			}
			return
		}
	}
}

// sendPair passes on the joined row that has been loaded from a row of this side and its partner.
func (s *side) sendPair(row, partner *stored, rejection *flow.Rejection) {
	j := s.join
	j.matched++
	if j.ctx.Trace != nil {
		defer j.tracePair(row.seq, partner.seq)()
	}
	if rejection != nil {
		j.next.Report(&j.out, rejection)
		return
	}
	known := j.ctx.UnknownCount()
	s.coverage.Mark(j.ctx, row.seq)
	s.other.coverage.Mark(j.ctx, partner.seq)
	j.next.Emit(&j.out)
	j.ctx.UnmarkUnknown(known)
}

func (s *side) Signal(signal flow.Signal) {
	if signal.Kind == flow.Watermark { // the commonest, for which a copy of the signal would cost most
		s.Watermark = max(s.Watermark, signal.Time)
		return
	}
	s.Note(signal)
	switch j := s.join; signal.Kind {
	case flow.Loss:
		s.losses.upstream = max(s.losses.upstream, signal.Time)
		s.signalLoss(signal.From, signal.Time)
	case flow.Resume:
		if j.watermark() < j.forwarded {
			j.forwarded = j.watermark()
			j.next.Signal(flow.Signal{Kind: flow.Resume, Time: j.forwarded})
		}
	case flow.Rewind:
		j.forwarded = flow.Dawn
		j.next.Signal(signal)
	default:
	}
}

// watermark returns the time before which the join gives no more rows.
func (j *Streams) watermark() int64 {
	left, right := j.sides[Left], j.sides[Right]
	return min(value.Earlier(left.Watermark, left.holdBack()), value.Earlier(right.Watermark, right.holdBack()))
}

// expiry returns the watermark at which the oldest row can meet no further partner, or Never.
func (s *side) expiry() int64 {
	if s.rows == 0 {
		return flow.Never
	}
	return value.AddClamped(s.earliest, s.reach+1)
}

// horizon is the watermark that this side's rows wait for. Under ASOF, left rows that still wait may need a right one.
func (s *side) horizon() int64 {
	if s.join.spec.AsOf && s.index == Right {
		return min(s.Watermark, s.other.Watermark)
	}
	return s.other.Watermark
}

// holdBack is how far the join's watermark trails this side's, so that the other's unmatched rows are not late.
func (s *side) holdBack() int64 {
	if s.join.Keep[s.other.index] {
		return max(0, s.other.reach)
	}
	return 0
}

func (s *side) Due() int64 {
	due := min(s.Awaits(s.other.expiry()), s.Awaits(value.AddClamped(s.join.next.Due(), s.holdBack())))
	if s.join.spec.AsOf && s.index == Right {
		return min(due, s.Awaits(s.expiry()))
	}
	return due
}

// Step implements flow.Stepper. Rows expire before any is evicted, and left rows before right ones.
func (j *Streams) Step() bool {
	left, right := j.sides[Left], j.sides[Right]
	flushing := left.Flushed && right.Flushed
	for _, s := range &j.sides {
		for s.rows > 0 && (flushing || s.expiry() <= s.horizon()) {
			e := s.oldest().entry
			if flushing || s.owesResult(&e.State.All()[0]) {
				s.expire(e)
				return true
			}
			s.removeFirst(e) // which gives no result, and so needs no step of its own
		}
	}
	if left.isPastLimit() || right.isPastLimit() {
		j.keepWithinLimits()
		return true
	}
	if flushing {
		for _, s := range j.sides {
			s.Flushed = false
			if !j.ctx.Editing {
				s.losses, s.dropped = noLosses, noLosses
			}
		}
		j.next.Signal(flow.Signal{Kind: flow.Flush})
		return true
	}
	if !j.isHeeded || j.watermark() <= j.forwarded {
		return false
	}
	j.forwarded = j.watermark()
	j.next.Signal(flow.Signal{Kind: flow.Watermark, Time: j.forwarded})
	return true
}

// expire settles the first row of a key.
func (s *side) expire(e *entry) {
	j, row := s.join, &e.State.All()[0]
	if j.ctx.Editing && s.expiry() > s.horizon() {
		s.dropped.note(e.Key(), row.time)
	}
	if j.ctx.Stopping && s.owesResult(row) && !isNullKey(e.Key()) {
		err := fmt.Errorf("%s: the query was stopped or edited while this row waited for its match", j.spec.Name)
		j.ctx.RejectResult(j.ctx.Interrupt(err), j.describe(s.index, row.data))
		s.removeFirst(e)
		return
	}
	if s.awaitsLatest() {
		s.pairWithLatest(e.Key(), row)
	}
	switch {
	case row.matched || !s.owesResult(row):
	case !isNullKey(e.Key()) && s.other.losses.since(e.Key(), value.AddClamped(row.time, s.from)):
		s.lose(row, "this row has no match, but one may have been evicted")
	case !isNullKey(e.Key()) && s.other.dropped.since(e.Key(), value.AddClamped(row.time, s.from)):
		err := fmt.Errorf("%s: this row has no match, but an edit may have flushed one", j.spec.Name)
		j.ctx.RejectResult(flow.Reject(flow.Interrupted, err), j.describe(s.index, row.data))
	case j.Keep[s.index]:
		s.unmatched++
		if j.ctx.Trace != nil {
			defer j.traceUnmatched(row.seq)()
		}
		j.out.Time = row.time
		j.load(s.index, row.data)
		j.blank(s.other.index)
		known := j.ctx.UnknownCount()
		s.coverage.Mark(j.ctx, row.seq)
		j.next.Emit(&j.out)
		j.ctx.UnmarkUnknown(known)
	}
	s.removeFirst(e)
}

func (s *side) awaitsLatest() bool { return s.join.spec.AsOf && s.index == Left }

// owesResult reports whether somebody would read something into a row's silence.
func (s *side) owesResult(row *stored) bool {
	return s.awaitsLatest() || s.join.Keep[s.index] && !row.matched
}

// Stats returns the counts so far.
func (j *Streams) Stats() Stats {
	stats := Stats{Name: j.spec.Name, Matched: j.matched}
	for i, s := range j.sides {
		stats.Sides[i] = SideStats{s.keys.Len(), s.rows, s.unmatched, s.evicted}
	}
	return stats
}

// Transfer implements flow.Stateful.
func (j *Streams) Transfer(a *state.Archive) {
	a.Section("join", 2)
	a.Int(&j.forwarded)
	for _, s := range j.sides {
		s.coverage.Transfer(a, len(j.slots[s.index]), flow.ColumnVersion)
		s.Transfer(a)
		s.transferRows(a)
		s.losses.transfer(a)
		if a.Version() == 1 && !a.Failed() {
			s.rehash()
		}
		if a.Version() >= 2 {
			s.dropped.transfer(a)
		}
		if a.IsCopy() {
			a.Int(&s.unmatched)
			a.Int(&s.evicted)
		}
	}
	if a.IsCopy() { // only a snapshot starts the counts again
		a.Int(&j.matched)
	}
}
