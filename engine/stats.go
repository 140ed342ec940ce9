package engine

import (
	"maps"

	"github.com/weirsql/weir/engine/internal/join"
)

// Limits bound a pipeline's state. Zero means no limit. A row that needs
// more is rejected with ReasonStateFull, after any window that it closes has fired.
//
// A window refuses new keys first. It admits one only if there is also room for what its keys are
// expected to grow by, so refusals can begin while [Stats.StateBytes] is far below the limit.
// A group that has lost a row gives no result: that is rejected with ReasonStateFull too.
//
// A join of streams, an analytic function or a pattern instead evicts its least recently used keys, for itself or for others.
type Limits struct {
	// MaxKeys counts a key once, however many windows it has open.
	MaxKeys int
	// MaxStateBytes bounds [Stats.StateBytes]. If it is lowered past that, the state grows no further.
	MaxStateBytes int64
	// JoinMaxKeys and JoinMaxRows bound each side of each join of streams.
	JoinMaxKeys, JoinMaxRows int
}

// Stats counts what a pipeline has done since it started or was restored.
// In is always Used plus Filtered plus the sum of Rejected.
type Stats struct {
	In, Used, Filtered int64
	Rejected           map[Reason]int64
	// Out counts results, and RejectedResults those that could not be computed.
	Out, RejectedResults int64
	// Invalid counts divisions by zero and values of the wrong type, which gave NULL or were skipped.
	Invalid int64
	// InvalidValues breaks Invalid down by expression, for the first 64 that it counted.
	InvalidValues []InvalidValue
	// MissingFields lists up to 64 fields that the query reads and no row has had. One leaves the list when a row has it.
	MissingFields []MissingField
	// Unfinished counts the used rows whose counting or global window was dropped, by a flush or by STATETTL.
	Unfinished int64
	// Expired counts the keys that STATETTL forgot.
	Expired int64
	// Evicted counts the rows that joins dropped at a limit.
	Evicted int64
	// Guards counts how often each guard has cut something short. It has no zeros.
	Guards map[Guard]int64
	// Joins describes each join of streams, from the first to the last.
	Joins []JoinStats
	// Keys and StateBytes are the state held now. The bytes are an estimate.
	Keys       int
	StateBytes int64
}

// JoinStats counts what one join of streams has done.
type JoinStats struct {
	// Name is for people, such as "the join with acks".
	Name string
	// Matched counts pairs.
	Matched     int64
	Left, Right JoinSide
}

// JoinSide describes one side of a join.
type JoinSide struct {
	// Keys and Rows are what it holds now.
	Keys, Rows int
	// Unmatched counts the outer rows that went on with NULLs, and Evicted the rows dropped at a limit.
	Unmatched, Evicted int64
}

// StateBytes returns [Stats.StateBytes] alone. It allocates nothing, and is cheap enough to call for every batch.
func (p *Pipeline) StateBytes() int64 { return p.ctx.Budget.Bytes + p.ctx.Evictable.Bytes }

// ReservedBytes returns what the keys of windows are expected to grow by, beyond StateBytes, as they open their
// next panes and keep more values. A limit below the sum of the two admits no new key. It is as cheap as StateBytes.
func (p *Pipeline) ReservedBytes() int64 { return p.ctx.Budget.Reserved }

// Stats returns the counts so far.
func (p *Pipeline) Stats() Stats {
	stats := p.stats
	stats.Rejected = maps.Clone(stats.Rejected)
	stats.Invalid, stats.Unfinished, stats.Expired = p.ctx.Env.Invalid, p.ctx.Unfinished, p.ctx.Expired
	stats.Keys, stats.StateBytes = p.ctx.Budget.Keys+p.ctx.Evictable.Keys, p.StateBytes()
	stats.InvalidValues, stats.MissingFields = p.invalidValues(), p.missingFields()
	for guard, count := range p.ctx.Guards {
		if count > 0 {
			if stats.Guards == nil {
				stats.Guards = map[Guard]int64{}
			}
			stats.Guards[guards[guard].name] = count
		}
	}
	for _, operator := range p.operators {
		if streams, ok := operator.(*join.Streams); ok {
			stage := streams.Stats()
			left, right := JoinSide(stage.Sides[join.Left]), JoinSide(stage.Sides[join.Right])
			stats.Joins, stats.Evicted = append(stats.Joins, JoinStats{stage.Name, stage.Matched, left, right}), stats.Evicted+left.Evicted+right.Evicted
		}
	}
	return stats
}
