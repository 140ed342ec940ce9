package aggregate

import (
	"cmp"
	"encoding/binary"
	"slices"

	"github.com/weirsql/weir/engine/internal/eval"
	"github.com/weirsql/weir/engine/internal/jsonrow"
	"github.com/weirsql/weir/engine/internal/state"
	"github.com/weirsql/weir/engine/internal/value"
)

// What DISTINCT is charged: for each value beyond its own bytes, and for the map that the first few share.
const (
	distinctBytes = 48
	mapBytes      = 160
)

// log keeps a group's values, and replays them in order of arrival when the
// result is wanted. It serves collect, DISTINCT, and aggregates that cannot merge.
type log struct {
	entries []byte // seq, time and value of each
	// seen holds the key of each value, for DISTINCT.
	seen      map[string]struct{}
	seenBytes int
	// merged entries may be out of order, and may repeat.
	merged bool
}

func appendEntry(dst []byte, in *input) []byte {
	return state.AppendValue(binary.AppendVarint(binary.AppendVarint(dst, in.seq), in.time), in.x)
}

func nextEntry(src []byte, in *input) (rest []byte) {
	in.seq, src = state.NextInt(src)
	in.time, src = state.NextInt(src)
	in.x, src = state.NextValue(src)
	return src
}

func (c *call) key(v value.Value) []byte {
	c.scratch = c.env.Keyer.Append(value.Recycle(c.scratch), v)
	return c.scratch
}

func (l *log) reset()    { *l = log{entries: recycle(l.entries)} }
func (l *log) size() int { return withSpare(len(l.entries)) + l.seenBytes }

// withSpare adds the room that a list has to spare on average.
func withSpare(bytes int) int { return bytes + bytes/4 }

func (l *log) growth(c *call, in *input) (bytes int) {
	if c.distinct {
		key := c.key(in.x)
		if _, repeated := l.seen[string(key)]; repeated {
			return 0
		}
		bytes = distinctBytes + len(key)
		if l.seen == nil {
			bytes += mapBytes
		}
	}
	c.scratch = appendEntry(value.Recycle(c.scratch), in)
	return bytes + withSpare(len(l.entries)+len(c.scratch)) - withSpare(len(l.entries))
}

// note reports whether key is new.
func (l *log) note(key []byte) bool {
	if _, repeated := l.seen[string(key)]; repeated {
		return false
	}
	if l.seen == nil {
		l.seen, l.seenBytes = map[string]struct{}{}, mapBytes
	}
	l.seen[string(key)] = struct{}{}
	l.seenBytes += distinctBytes + len(key)
	return true
}

func (l *log) add(c *call, in *input) {
	if !c.distinct || l.note(c.key(in.x)) {
		const usualBytes = 24
		l.entries = appendEntry(state.GrowFast(l.entries, usualBytes+in.x.Size()), in)
	}
}

func (l *log) merge(_ *call, other accumulator) {
	o := other.(*log)
	l.merged = l.merged || o.merged || len(l.entries) > 0 && len(o.entries) > 0
	l.entries = append(l.entries, o.entries...)
	for key := range o.seen {
		l.note(value.Bytes(key))
	}
}

func (l *log) result(c *call) value.Value {
	if _, onlyCounts := c.replay.(*count); onlyCounts {
		return value.Int(int64(len(l.seen)))
	}
	if len(l.entries) == 0 {
		return value.Null
	}
	entries := l.entries
	if l.merged {
		entries = l.inOrder(c)
	}
	c.replay.reset()
	for len(entries) > 0 {
		entries = nextEntry(entries, &c.replayed)
		c.replay.add(c, &c.replayed)
	}
	return c.replay.result(c)
}

func (l *log) preview(c *call) value.Value {
	if c.distinct && l.growth(c, &c.in) == 0 {
		return l.result(c)
	}
	if _, onlyCounts := c.replay.(*count); onlyCounts {
		return value.Int(int64(len(l.seen)) + 1)
	}
	before := len(l.entries)
	l.entries = appendEntry(l.entries, &c.in)
	result := l.result(c)
	l.entries = l.entries[:before]
	return result
}

// inOrder returns a copy of the entries, sorted by arrival and, for DISTINCT, without repeats.
func (l *log) inOrder(c *call) []byte {
	type place struct {
		seq   int64
		start int
	}
	var places []place
	var in input
	for rest := l.entries; len(rest) > 0; {
		start := len(l.entries) - len(rest)
		rest = nextEntry(rest, &in)
		places = append(places, place{in.seq, start})
	}
	slices.SortFunc(places, func(a, b place) int { return cmp.Compare(a.seq, b.seq) })
	sorted := log{entries: make([]byte, 0, len(l.entries))}
	for _, p := range places {
		nextEntry(l.entries[p.start:], &in)
		sorted.add(c, &in)
	}
	return sorted.entries
}

func (l *log) transfer(c *call, a *state.Archive) {
	a.Bytes(&l.entries)
	a.Bool(&l.merged)
	if c.distinct && a.Restoring() && !a.Failed() {
		var in input
		for rest := l.entries; len(rest) > 0; {
			rest = nextEntry(rest, &in)
			l.note(c.key(in.x))
		}
	}
}

// The variants of list.
const (
	asArray = iota
	asText
)

// list reads a log into one value.
type list struct{ text []byte }

func newList() reader { return new(list) }

func (l *list) reset() { l.text = append(value.Recycle(l.text), '[') }

func (l *list) add(c *call, in *input) {
	if len(l.text) > value.MaxBytes {
		return
	}
	if c.variant == asText && !in.x.IsCompound() {
		l.text = append(in.x.AppendScalar(l.text), ',')
	} else {
		l.text = append(c.env.JSON.Append(l.text, in.x), ',')
	}
}

func (l *list) result(c *call) value.Value {
	if len(l.text) > value.MaxBytes {
		return c.env.Failf("%s: %w", c.name, eval.ErrTooLong)
	}
	l.text = jsonrow.CloseList(l.text, ']')
	if c.variant == asText {
		return value.Text(value.View(l.text[1 : len(l.text)-1]))
	}
	return value.Array(value.View(l.text))
}
