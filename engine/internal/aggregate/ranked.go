package aggregate

import (
	"cmp"
	"math"
	"slices"
	"sort"
	"unsafe"

	"github.com/weirsql/weir/engine/internal/state"
	"github.com/weirsql/weir/engine/internal/value"
)

// recycle empties a cell's list. A freed cell is not charged, so it may keep only a little room for its next group.
func recycle[T any](list []T) []T {
	const keptBytes = 512
	var element T
	if uintptr(cap(list))*unsafe.Sizeof(element) > keptBytes {
		return nil
	}
	clear(list)
	return list[:0]
}

// The variants of ranked, beside that of percentile.
const (
	interpolated = iota + 1
	nearestRank
	// These are eKuiper's.
	middle
	betweenRanks
	rankInPercent
)

// rankedBytes is what a number is charged, with the room that its list has to spare.
const rankedBytes = 10

// ranked keeps the numbers of a percentile, in eight bytes each.
type ranked struct {
	floats []float64
	ints   []int64
	// So many at the start of each list are known to be in order.
	sortedFloats, sortedInts int32
}

func (r *ranked) reset()                   { *r = ranked{floats: recycle(r.floats), ints: recycle(r.ints)} }
func (r *ranked) size() int                { return rankedBytes * (len(r.floats) + len(r.ints)) }
func (r *ranked) growth(*call, *input) int { return rankedBytes }

func (r *ranked) add(_ *call, in *input) {
	if in.x.Kind() == value.KindInt {
		r.ints = append(state.GrowFast(r.ints, 1), in.x.Int())
	} else {
		r.floats = append(state.GrowFast(r.floats, 1), in.x.Float())
	}
}

func (r *ranked) merge(_ *call, other accumulator) {
	o := other.(*ranked)
	r.floats, r.ints = append(r.floats, o.floats...), append(r.ints, o.ints...)
}

func (r *ranked) result(c *call) value.Value {
	n := len(r.floats) + len(r.ints)
	if n == 0 {
		return value.Null
	}
	r.sortedFloats, r.sortedInts = sortRest(r.floats, r.sortedFloats), sortRest(r.ints, r.sortedInts)
	if c.accepts == onlyNumbers {
		return r.ekuiperResult(c, n)
	}
	position := c.fraction * float64(n-1)
	if c.variant == nearestRank {
		position = c.fraction * float64(n)
	}
	// 0.29 × 100 is 28.999999999999996 in floats, and means 29.
	if nearest := math.Round(position); math.Abs(position-nearest) <= position*1e-15 {
		position = nearest
	}
	if c.variant == nearestRank {
		return r.at(max(1, int(math.Ceil(position))) - 1)
	}
	below, share := r.at(int(position)), position-math.Floor(position)
	if c.variant != interpolated || share == 0 {
		return below
	}
	above := r.at(int(position) + 1)
	step := value.Subtract(above, below)
	if step.IsNull() { // it overflowed
		return value.Float(below.Float()*(1-share) + above.Float()*share)
	}
	if step.Float() == 0 {
		return below
	}
	return value.Add(below, value.Multiply(step, value.Float(share)))
}

// sortRest sorts a list whose start is in order, as that of a running result is but for a row or two.
func sortRest[T cmp.Ordered](list []T, sorted int32) int32 {
	const fewEnoughToInsert = 4
	if len(list)-int(sorted) > fewEnoughToInsert {
		slices.Sort(list)
		return int32(len(list))
	}
	for i := int(sorted); i < len(list); i++ {
		x := list[i]
		at, _ := slices.BinarySearch(list[:i], x)
		copy(list[at+1:], list[at:i])
		list[at] = x
	}
	return int32(len(list))
}

func (r *ranked) preview(c *call) value.Value {
	r.add(c, &c.in)
	result := r.result(c)
	if c.in.x.Kind() == value.KindInt {
		r.ints, r.sortedInts = without(r.ints, c.in.x.Int()), r.sortedInts-1
	} else {
		r.floats, r.sortedFloats = without(r.floats, c.in.x.Float()), r.sortedFloats-1
	}
	return result
}

func without[T cmp.Ordered](sorted []T, x T) []T {
	at, _ := slices.BinarySearch(sorted, x)
	return slices.Delete(sorted, at, at+1)
}

// at returns the number at index k of the two sorted lists taken as one.
func (r *ranked) at(k int) value.Value {
	// Find how many of the k numbers before it are integers.
	fewest := max(0, k-len(r.floats))
	ints := fewest + sort.Search(min(k, len(r.ints))-fewest, func(i int) bool {
		return !r.intComesFirst(fewest+i, k-fewest-i-1)
	})
	if r.intComesFirst(ints, k-ints) {
		return value.Int(r.ints[ints])
	}
	return value.Float(r.floats[k-ints])
}

func (r *ranked) intComesFirst(i, f int) bool {
	return f == len(r.floats) || i < len(r.ints) && value.CompareNumbers(value.Int(r.ints[i]), value.Float(r.floats[f])) <= 0
}

func (r *ranked) transfer(_ *call, a *state.Archive) {
	state.List(a, &r.floats, a.Float)
	state.List(a, &r.ints, a.Int)
}
