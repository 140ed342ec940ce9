package stream

import (
	"cmp"
	"maps"
	"slices"

	"github.com/weirsql/weir/internal/stream/codec"
)

// mostMarks bounds the origins that are remembered. It is above the files that one source can follow.
const mostMarks = 16 << 10

// marks remember how far each origin has been taken, which tells a repeat from a new message.
type marks struct {
	byOrigin map[Origin]*mark
	latest   *mark // spares most messages the lookup
	// taken counts the messages with a position, for as long as the state lives.
	taken int64
	// firstMajor is the Offset.Major of the first of those.
	firstMajor uint64
	// unrewindable is set once a message was taken that its sender would not read again.
	unrewindable bool
}

// mark is one origin's.
type mark struct {
	origin Origin
	// high is the furthest message that was taken, and used the count of messages at that time.
	high place
	used int64
	// fence is what high was when the sender began this run. Only messages up to it can be
	// repeats, so one that is merely overtaken within a run is still taken.
	run    Run
	fence  place
	fenced bool
}

type place struct {
	offset Offset
	part   uint64
}

func placeOf(p *Position) place { return place{p.Offset, p.Part} }

func (p place) after(other place) bool {
	return cmp.Or(p.offset.Compare(other.offset), cmp.Compare(p.part, other.part)) > 0
}

func (m *marks) find(origin Origin) *mark {
	if m.latest == nil || m.latest.origin != origin {
		m.latest = m.byOrigin[origin]
	}
	return m.latest
}

func (m *marks) isRepeat(p *Position) bool {
	if !p.Known() {
		return false
	}
	if p.Recalled && m.taken > 0 && p.Offset.Major != m.firstMajor {
		return true
	}
	k := m.find(p.Origin)
	if k == nil {
		return false
	}
	if k.run != p.Run {
		k.run, k.fence, k.fenced = p.Run, k.high, true
	}
	return k.fenced && !placeOf(p).after(k.fence)
}

// advance notes a message that was taken.
func (m *marks) advance(p *Position) {
	m.unrewindable = m.unrewindable || !p.Rewinds
	if !p.Known() {
		return
	}
	k := m.find(p.Origin)
	if k == nil {
		k = &mark{origin: p.Origin, high: placeOf(p), run: p.Run}
		m.add(k)
	} else if placeOf(p).after(k.high) {
		k.high = placeOf(p)
	}
	if m.taken == 0 {
		m.firstMajor = p.Offset.Major
	}
	m.taken++
	k.used = m.taken
}

func (m *marks) add(k *mark) {
	if m.byOrigin == nil {
		m.byOrigin = map[Origin]*mark{}
	}
	if len(m.byOrigin) >= mostMarks {
		for _, stale := range m.leastRecentFirst()[:mostMarks/4] {
			delete(m.byOrigin, stale.origin)
		}
	}
	m.byOrigin[k.origin], m.latest = k, k
}

func (m *marks) leastRecentFirst() []*mark {
	return slices.SortedFunc(maps.Values(m.byOrigin), func(a, b *mark) int { return cmp.Compare(a.used, b.used) })
}

// transfer saves the marks, or restores them into empty ones.
func (m *marks) transfer(c *codec.Codec) {
	codec.Integer(c, 1, &m.taken)
	codec.Flag(c, 2, &m.unrewindable)
	codec.Integer(c, 9, &m.firstMajor)
	all := m.leastRecentFirst()
	codec.List(c, 3, &all, func(element **mark) {
		if c.Decoding {
			*element = new(mark)
		}
		k := *element
		codec.Integer(c, 4, &k.origin)
		codec.Integer(c, 5, &k.high.offset.Major)
		codec.Integer(c, 6, &k.high.offset.Minor)
		codec.Integer(c, 7, &k.high.part)
		codec.Integer(c, 8, &k.used)
		if c.Decoding {
			m.add(k)
		}
	})
}

// Marks tell a repeat from a new message, for a node with state that is no job. The zero value has seen none.
type Marks struct{ marks marks }

// IsRepeat reports whether a message has been taken. Ask it before each Advance.
func (m *Marks) IsRepeat(p Position) bool { return m.marks.isRepeat(&p) }

// Advance notes a message that was taken.
func (m *Marks) Advance(p Position) { m.marks.advance(&p) }

// Transfer saves the marks, or restores them into empty ones.
func (m *Marks) Transfer(c *codec.Codec) { m.marks.transfer(c) }
