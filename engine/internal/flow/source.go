package flow

import (
	"cmp"
	"slices"
	"time"

	"github.com/weirsql/weir/engine/internal/state"
)

// Source is what the pipeline has been told about where its rows come from.
type Source struct {
	// CatchingUp is set while the source is away or has a backlog. Time is then no silence, and says nothing about the rows.
	CatchingUp bool
	// waiting are the partitions that have rows to come, in order of their ids.
	waiting []partition
	// isPartitioned is set once a row has named its partition. Until then, those that wait are another query's business.
	isPartitioned bool
	// baseBytes is the size of the state when partitions began to wait.
	baseBytes int64

	// current is the index in waiting of the last row's partition, or -1, and others the least time that the rest have reached.
	currentID uint64
	current   int
	others    int64

	// Jumped is set when a row has raised the highest time of its stream by over a second, and Rose when it has raised it at all.
	Jumped, Rose bool
}

type partition struct {
	id      uint64
	reached int64
}

// Await says which partitions have rows to come.
func (s *Source) Await(ctx *Context, ids []uint64) {
	if len(s.waiting) == 0 {
		s.baseBytes = ctx.stateBytes()
	}
	former := s.waiting
	s.waiting = make([]partition, 0, len(ids))
	for _, id := range slices.Compact(slices.Sorted(slices.Values(ids))) {
		reached := int64(Dawn)
		if at, found := find(former, id); found {
			reached = former[at].reached
		}
		s.waiting = append(s.waiting, partition{id, reached})
	}
	s.focus(s.currentID)
}

func find(partitions []partition, id uint64) (at int, found bool) {
	return slices.BinarySearchFunc(partitions, id, func(p partition, id uint64) int { return cmp.Compare(p.id, id) })
}

// isSteady reports whether the source neither has a backlog nor holds the time back.
func (s *Source) isSteady() bool { return !s.CatchingUp && len(s.waiting) == 0 }

// Enter comes before a row of a partition, which is 0 for none.
func (s *Source) Enter(id uint64) {
	if id != s.currentID {
		s.isPartitioned = true
		s.focus(id)
	}
}

func (s *Source) focus(id uint64) {
	s.currentID, s.current, s.others = id, -1, Never
	for i, p := range s.waiting {
		if p.id == id {
			s.current = i
		} else {
			s.others = min(s.others, p.reached)
		}
	}
}

// observe takes a row's time, and the highest of its stream before it.
func (s *Source) observe(t, highest int64) {
	s.noteRise(t, highest)
	if len(s.waiting) > 0 && s.current >= 0 {
		p := &s.waiting[s.current]
		p.reached = max(p.reached, t)
	}
}

func (s *Source) noteRise(t, highest int64) {
	if t > highest {
		s.Rose = true
		s.Jumped = s.Jumped || highest < t-int64(time.Second)
	}
}

// hold returns the time that the slowest partition with rows to come has reached, or Never.
//
// Files that follow each other in time would hold every window open until the last has begun. So
// the hold gives way while the state has grown by nearly half of its room, before any row is refused for that.
func (s *Source) hold(ctx *Context) int64 {
	if len(s.waiting) == 0 || !s.isPartitioned {
		return Never
	}
	if limit := ctx.Budget.MaxBytes; limit > 0 && ctx.stateBytes()-s.baseBytes > (limit-s.baseBytes)/16*7 {
		return Never
	}
	if s.current < 0 {
		return s.others
	}
	return min(s.others, s.waiting[s.current].reached)
}

func (c *Context) stateBytes() int64 { return c.Budget.Bytes + c.Evictable.Bytes }

// Transfer implements Stateful.
func (s *Source) Transfer(a *state.Archive) {
	a.Bool(&s.CatchingUp)
	a.Bool(&s.isPartitioned)
	a.Int(&s.baseBytes)
	state.List(a, &s.waiting, func(p *partition) {
		id := int64(p.id)
		a.Int(&id)
		p.id = uint64(id)
		a.Int(&p.reached)
	})
	s.focus(s.currentID)
}
