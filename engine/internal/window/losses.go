package window

import (
	"errors"
	"slices"

	"github.com/weirsql/weir/engine/internal/state"
	"github.com/weirsql/weir/engine/internal/value"
)

var errIncomplete = errors.New("the result would be incomplete: its group has lost a row, or may have, at the limit of maxKeys or maxStateBytes")

// loss is a stretch of time, with both its ends, in which rows may be missing.
type loss struct {
	from, to int64
	// weights has a bit for each time-weighted aggregate to which those rows may have given a value.
	weights uint32
}

const allWeights = 1<<32 - 1

func (l loss) union(other loss) loss {
	return loss{min(l.from, other.from), max(l.to, other.to), l.weights | other.weights}
}

func (l loss) overlaps(from, to int64) bool { return l.from <= to && from <= l.to }

func (l *loss) transfer(a *state.Archive) {
	weights := int64(l.weights)
	a.Int(&l.from)
	a.Int(&l.to)
	a.Int(&weights)
	l.weights = uint32(weights)
}

// losses are disjoint and in order of time.
type losses []loss

// mostLosses bounds a list. Past it the oldest two become one, which can only reject more results.
const mostLosses = 16

// add notes a loss, and unites it with those that are at most apart from it.
func (all *losses) add(l loss, apart int64) {
	list := *all
	first := len(list)
	for first > 0 && value.AddClamped(list[first-1].to, apart) >= l.from {
		first--
	}
	end := first
	for end < len(list) && list[end].from <= value.AddClamped(l.to, apart) {
		l = l.union(list[end])
		end++
	}
	list = slices.Replace(list, first, end, l)
	if len(list) > mostLosses {
		list = slices.Replace(list, 0, 2, list[0].union(list[1]))
	}
	*all = list
}

// overlap reports whether rows may be missing from one time to another.
func (all losses) overlap(from, to int64) bool {
	return slices.ContainsFunc(all, func(l loss) bool { return l.overlaps(from, to) })
}

// overlapWeight is overlap for the rows that gave a value to the time-weighted aggregate with this bit.
func (all losses) overlapWeight(from, to int64, bit uint32) bool {
	return slices.ContainsFunc(all, func(l loss) bool { return l.overlaps(from, to) && l.weights&bit != 0 })
}

func (all *losses) transfer(a *state.Archive) {
	state.List(a, (*[]loss)(all), func(l *loss) { l.transfer(a) })
}
