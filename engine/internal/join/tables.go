package join

import (
	"bytes"
	"encoding/binary"

	"github.com/weirsql/weir/engine/internal/flow"
	"github.com/weirsql/weir/engine/internal/live"
	"github.com/weirsql/weir/engine/internal/state"
)

// LiveSpec describes a join with no bound on time.
type LiveSpec struct {
	*Pairing
	// IsLive says which sides are live tables. Idleness is for the others, whose rows STATETTL forgets one by one.
	IsLive   [2]bool
	Idleness [2]flow.Idleness
}

// Appends reports whether no result ever changes, as in an inner join of two streams.
func (s *LiveSpec) Appends() bool { return s.IsLive == [2]bool{} && s.Keep == [2]bool{} }

// tables is a join that holds every row of both sides. It is the left input, and holds the right one.
type tables struct {
	*tableSide
	joined
	spec     *LiveSpec
	sides    [2]*tableSide
	pairs    *live.Rows[pair]
	incoming reader
	arrivals int64
	// forwarded is the watermark last passed on. It is that of the side which is ahead, since no row is late here.
	forwarded int64
}

type tableSide struct {
	live.Inbox
	join  *tables
	index int
	other *tableSide
	rows  live.Slab[heldRow]
	// buckets lists the rows of each hash key, and ages has a stream's rows by their numbers. Their keys are charged with the rows.
	buckets  *state.Keyed[[]live.ID]
	ages     *flow.Expiring[live.ID]
	coverage flow.Coverage
}

type heldRow struct {
	data    []byte
	arrival int64
	bucket  *state.Entry[[]live.ID]
	place   int32
	// pairs are its results: one for each partner or, for an outer row with none, one without a partner.
	pairs []live.ID
}

// pair is a result. It has the ID of each side's row, or 0, and its own place among that row's pairs.
type pair struct {
	rows   [2]live.ID
	places [2]int32
	// hasFailed is set if ON could not be computed, so that it is neither a result nor no match.
	hasFailed bool
}

const (
	heldRowBytes = 88 + live.InboxBytes
	ageBytes     = 112
	pairBytes    = 32
	// resultBytes is a guess at what the operators after the join hold of a result.
	resultBytes = 160
)

// NewLive returns the left and right inputs of a join with no bound on time. port is nil if the spec Appends.
func NewLive(ctx *flow.Context, next flow.Operator, port *live.Port, spec *LiveSpec) []flow.Operator {
	j := &tables{spec: spec, forwarded: flow.Dawn}
	var out flow.Outlet
	j.joined, out = newJoined(ctx, next, spec.Pairing)
	j.pairs = live.NewRows[pair](out, port)
	for i := range j.sides {
		s := &tableSide{join: j, index: i, buckets: state.NewKeyed[[]live.ID](new(state.Budget)), coverage: flow.Coverage{Parts: spec.Parts(i)}}
		s.ages = flow.NewExpiring(ctx, new(state.Budget), spec.Idleness[i], func(id *live.ID) { s.remove(*id) })
		if spec.IsLive[i] {
			s.Withdraw = s.remove
		}
		j.sides[i] = s
	}
	j.tableSide = j.sides[Left]
	j.sides[Left].other, j.sides[Right].other = j.sides[Right], j.sides[Left]
	return []flow.Operator{j, rightInput{j.sides[Right], j.sides[Right]}}
}

// rightInput hides the rest of that side, so that the pipeline saves the join once.
type rightInput struct {
	flow.Operator
	live.Reader
}

func (s *tableSide) rowBytes(data []byte) int {
	if s.ages.TTL > 0 {
		return heldRowBytes + ageBytes + len(data)
	}
	return heldRowBytes + len(data)
}

func (s *tableSide) Row(row *flow.Row) flow.Outcome {
	j := s.join
	j.ctx.Env.Row = row.Values
	j.incoming.read(j.Pairing, s.index, &j.ctx.Env)
	if rejection := j.ctx.Failed(); rejection != nil || j.incoming.null && !j.spec.Keep[s.index] {
		return flow.Decline(rejection)
	}
	s.ages.Advance(row.Time)
	if id := s.Former(); id != 0 {
		if s.update(id) {
			s.Keep(id)
			return flow.Use()
		}
		s.remove(id)
	}
	if err := s.checkRoom(); err != nil {
		return flow.Decline(j.ctx.Refuse(flow.Relay{Next: j.pairs.Out.Operator}, flow.LostRow{Time: row.Time}, err))
	}
	j.arrivals++
	if j.ctx.HasUnknown() {
		s.coverage.Note(j.ctx, j.arrivals)
	}
	if j.ctx.Trace != nil {
		j.traceHeld(j.arrivals, j.incoming.data)
	}
	id := s.store(j.incoming.key, j.incoming.data, j.arrivals)
	s.age(id)
	s.Keep(id)
	j.out.Time = row.Time
	s.pairUp(id)
	return flow.Use()
}

// update gives a held row the columns last read, and reports whether it could. It cannot if its partners may change.
func (s *tableSide) update(id live.ID) bool {
	j, held := s.join, s.rows.At(id)
	if bytes.Equal(held.data, j.incoming.data) {
		return true
	}
	if len(j.Conditions) > 0 || !bytes.HasPrefix(j.incoming.data, j.load(s.index, held.data)) {
		return false
	}
	j.ctx.Budget.Grow(len(j.incoming.data) - len(held.data))
	held.data = live.Store(held.data, j.incoming.data)
	for _, result := range held.pairs {
		j.pairs.Touch(result)
	}
	return true
}

// checkRoom is for the row last read. One of a live table was admitted where that begins, but not for many results.
func (s *tableSide) checkRoom() error {
	j := s.join
	growth, results := int64(s.rowBytes(j.incoming.data)), int64(0)
	if !j.spec.Appends() {
		results = int64(len(s.partners(j.incoming.key)))
	}
	switch {
	case !j.spec.IsLive[s.index]:
		growth += live.Headroom(j.ctx)
	case results <= 1:
		return nil
	}
	return j.ctx.Budget.CheckUnreserved(0, growth+results*(pairBytes+resultBytes))
}

// partners returns the other side's rows that have a hash key.
func (s *tableSide) partners(key []byte) []live.ID {
	if bucket := s.other.buckets.Find(key); bucket != nil && !isNullKey(key) {
		return bucket.State
	}
	return nil
}

func (s *tableSide) store(key, data []byte, arrival int64) live.ID {
	bucket := s.buckets.Find(key)
	if bucket == nil {
		bucket = s.buckets.Add(key, 0)
		s.join.ctx.Budget.Grow(s.buckets.KeyBytes(len(key)))
	}
	id := s.rows.New()
	held := s.rows.At(id)
	*held = heldRow{data: live.Store(held.data, data), arrival: arrival, bucket: bucket, place: int32(len(bucket.State)), pairs: held.pairs[:0]}
	bucket.State = append(state.Grow(bucket.State, 1), id)
	s.join.ctx.Budget.Grow(s.rowBytes(data))
	return id
}

// age starts the time after which STATETTL forgets a row.
func (s *tableSide) age(id live.ID) {
	if s.ages.TTL > 0 {
		var key [8]byte
		binary.LittleEndian.PutUint64(key[:], uint64(s.rows.At(id).arrival))
		s.ages.Use(nil, key[:]).State = id
	}
}

// pairUp makes the results of a row that has just been stored.
func (s *tableSide) pairUp(id live.ID) {
	j, held := s.join, s.rows.At(id)
	keys := j.load(s.index, held.data)
	for _, partnerID := range s.partners(held.bucket.Key()) {
		partner := s.other.rows.At(partnerID)
		if !j.loadIfEqual(s.other.index, partner.data, keys) {
			continue
		}
		holds, rejection := j.holds()
		if rejection != nil {
			j.pairs.Out.Report(&j.out, rejection)
		}
		if holds && j.ctx.Trace != nil {
			j.tracePair(held.arrival, partner.arrival)()
		}
		switch {
		case holds && !j.spec.Appends():
			s.other.unpad(partnerID)
			s.link(id, partnerID).hasFailed = rejection != nil
		case holds && rejection == nil:
			known := j.ctx.UnknownCount()
			s.coverage.Mark(j.ctx, held.arrival)
			s.other.coverage.Mark(j.ctx, partner.arrival)
			j.pairs.Out.Emit(&j.out)
			j.ctx.UnmarkUnknown(known)
		}
	}
	s.pad(id)
}

// link adds the result of a row and its partner, which may be 0.
func (s *tableSide) link(id, partner live.ID) *pair {
	j := s.join
	result := j.pairs.Add()
	p := j.pairs.At(result)
	*p = pair{}
	p.rows[s.index], p.rows[s.other.index] = id, partner
	for i, side := range j.sides {
		if p.rows[i] != 0 {
			held := side.rows.At(p.rows[i])
			p.places[i], held.pairs = int32(len(held.pairs)), append(state.Grow(held.pairs, 1), result)
		}
	}
	j.ctx.Budget.Grow(pairBytes)
	return p
}

func (j *tables) unlink(result live.ID) {
	p := j.pairs.At(result)
	for i, side := range j.sides {
		if p.rows[i] != 0 {
			held := side.rows.At(p.rows[i])
			last := len(held.pairs) - 1
			moved := held.pairs[last]
			held.pairs[p.places[i]], j.pairs.At(moved).places[i] = moved, p.places[i]
			held.pairs = held.pairs[:last]
		}
	}
	j.pairs.Remove(result)
	j.ctx.Budget.Grow(-pairBytes)
}

// pad gives an outer row that has no partner its result with NULLs.
func (s *tableSide) pad(id live.ID) {
	if s.join.spec.Keep[s.index] && len(s.rows.At(id).pairs) == 0 {
		s.link(id, 0)
	}
}

func (s *tableSide) unpad(id live.ID) {
	if pairs := s.rows.At(id).pairs; len(pairs) == 1 && s.join.pairs.At(pairs[0]).rows[s.other.index] == 0 {
		s.join.unlink(pairs[0])
	}
}

func (s *tableSide) remove(id live.ID) {
	j, held := s.join, s.rows.At(id)
	for len(held.pairs) > 0 {
		result := held.pairs[len(held.pairs)-1]
		partner := j.pairs.At(result).rows[s.other.index]
		j.unlink(result)
		if partner != 0 {
			s.other.pad(partner)
		}
	}
	bucket := held.bucket
	last := len(bucket.State) - 1
	moved := bucket.State[last]
	bucket.State[held.place], s.rows.At(moved).place = moved, held.place
	bucket.State = bucket.State[:last]
	if last == 0 {
		j.ctx.Budget.Grow(-s.buckets.KeyBytes(len(bucket.Key())))
		s.buckets.Delete(bucket)
	}
	j.ctx.Budget.Grow(-s.rowBytes(held.data))
	held.data, held.bucket = live.Store(held.data, nil), nil
	s.rows.Free(id)
}

func (j *tables) Commit() { j.pairs.Send(j.emit) }

func (j *tables) emit(p *pair) {
	if p.hasFailed {
		return
	}
	for i, side := range j.sides {
		if p.rows[i] == 0 {
			j.blank(i)
			continue
		}
		held := side.rows.At(p.rows[i])
		j.load(i, held.data)
		side.coverage.Mark(j.ctx, held.arrival)
	}
	j.out.Time = 0
	j.pairs.Out.Emit(&j.out)
}

func (s *tableSide) Signal(signal flow.Signal) {
	j := s.join
	switch signal.Kind {
	case flow.Watermark:
		s.ages.Reach(signal.Time)
		if signal.Time < j.forwarded {
			return
		}
		j.forwarded = signal.Time
	case flow.Resume, flow.Rewind:
		j.forwarded = flow.Dawn
	case flow.WindowEnd:
		return
	default:
	}
	j.pairs.Out.Signal(signal)
}

func (s *tableSide) Due() int64 { return min(s.ages.Due(), s.join.pairs.Out.Due()) }
