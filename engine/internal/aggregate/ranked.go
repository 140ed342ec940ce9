package aggregate

import (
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

// interpolated is the variant of ranked for percentile_cont and median.
const interpolated = 1

// ranked keeps the numbers of a percentile, in eight bytes each.
type ranked struct {
	floats []float64
	ints   []int64
}

func (r *ranked) reset()                   { r.floats, r.ints = recycle(r.floats), recycle(r.ints) }
func (r *ranked) size() int                { return 8 * (len(r.floats) + len(r.ints)) }
func (r *ranked) growth(*call, *input) int { return 8 }

func (r *ranked) add(_ *call, in *input) {
	if in.x.Kind() == value.KindInt {
		r.ints = append(r.ints, in.x.Int())
	} else {
		r.floats = append(r.floats, in.x.Float())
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
	slices.Sort(r.floats)
	slices.Sort(r.ints)
	position := c.fraction * float64(n-1)
	// 0.29 × 100 is 28.999999999999996 in floats, and means 29.
	if nearest := math.Round(position); math.Abs(position-nearest) <= position*1e-15 {
		position = nearest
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
