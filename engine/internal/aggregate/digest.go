package aggregate

import (
	"cmp"
	"math"
	"slices"
	"sync"

	"github.com/influxdata/tdigest"

	"github.com/weirsql/weir/engine/internal/state"
	"github.com/weirsql/weir/engine/internal/value"
)

const (
	// compression leaves at most twice as many centroids, which must be fewer than mostCentroids.
	compression   = 200
	mostCentroids = 512
	centroidBytes = 24
)

// centroid is one number and how often it came or, when blended, the mean of some neighbours.
type centroid struct {
	mean   float64
	weight int64
	// rest is what an integer lost in becoming mean.
	rest    int16
	blended bool
}

func centroidOf(x value.Value) centroid {
	c := centroid{mean: x.Float(), weight: 1}
	if x.Kind() == value.KindInt {
		c.rest = int16(x.Int() - wrapped(c.mean))
	}
	return c
}

// wrapped converts back a float that an int64 became. The largest round up to 2⁶³, which wraps.
func wrapped(f float64) int64 {
	if f >= 1<<63 {
		return math.MinInt64
	}
	return int64(f)
}

func (c centroid) value() value.Value {
	if c.rest != 0 {
		return value.Int(wrapped(c.mean) + int64(c.rest))
	}
	if whole, ok := value.Float(c.mean).Whole(); ok {
		return value.Int(whole)
	}
	return value.Float(c.mean)
}

func compareCentroids(a, b centroid) int {
	switch {
	case a.mean != b.mean:
		return cmp.Compare(a.mean, b.mean)
	case a.rest != b.rest || a.blended == b.blended:
		return cmp.Compare(a.rest, b.rest)
	case a.blended:
		return 1
	default:
		return -1
	}
}

// between returns a centroid at mean, or at the end of the range that rounding or overflow took mean past.
func between(low, high centroid, mean float64) centroid {
	switch {
	case mean >= high.mean:
		return high
	case mean > low.mean:
		return centroid{mean: mean}
	default:
		return low
	}
}

// digest counts each distinct number until there are too many, and is a t-digest from then on.
// Its error is one of rank, so an offset common to the numbers costs nothing.
//
// The library only blends. Its own state is large when empty, and changes when it is read.
type digest struct {
	// centroids are sorted. The first and the last are never blended, so they give the range.
	centroids  []centroid
	compressed bool
}

func (d *digest) reset() { *d = digest{centroids: recycle(d.centroids)} }

func (d *digest) size() int {
	if d.compressed {
		return centroidBytes * mostCentroids
	}
	return centroidBytes * len(d.centroids)
}

func (d *digest) growth(_ *call, in *input) int {
	if d.size() == centroidBytes*mostCentroids {
		return 0
	}
	if _, found := d.find(centroidOf(in.x)); found {
		return 0
	}
	return centroidBytes
}

func (d *digest) find(c centroid) (at int, found bool) {
	return slices.BinarySearchFunc(d.centroids, c, compareCentroids)
}

func (d *digest) add(_ *call, in *input) { d.insert(centroidOf(in.x)) }

func (d *digest) insert(c centroid) {
	at, found := d.find(c)
	switch {
	case found:
		d.centroids[at].weight += c.weight
	case len(d.centroids) < mostCentroids:
		d.centroids = slices.Insert(state.Grow(d.centroids, 1), at, c)
	default:
		d.centroids, d.compressed = compress(d.centroids[:0], d.centroids), true
		d.insert(c)
	}
}

func (d *digest) merge(_ *call, other accumulator) {
	o := other.(*digest)
	d.compressed = d.compressed || o.compressed
	if len(d.centroids) == 0 {
		d.centroids = append(d.centroids, o.centroids...)
		return
	}
	for _, c := range o.centroids {
		d.insert(c)
	}
}

// blender is scratch space, too large for each group to have its own.
type blender struct {
	*tdigest.TDigest
	centroids [mostCentroids]centroid
}

var blenders = sync.Pool{New: func() any { return &blender{TDigest: tdigest.NewWithCompression(compression)} }}

// compress appends to dst, which may be src[:0], fewer centroids that stand for src.
func compress(dst, src []centroid) []centroid {
	b := blenders.Get().(*blender)
	defer blenders.Put(b)
	return b.compress(dst, src)
}

func (b *blender) compress(dst, src []centroid) []centroid {
	inner, last := src[1:len(src)-1], src[len(src)-1]
	b.Reset()
	for _, c := range inner {
		b.Add(c.mean, float64(c.weight))
	}
	dst = append(dst, src[0])
	// Each of the library's centroids stands for the next run of ours.
	for _, blend := range b.Centroids() {
		run, weight := 0, int64(0)
		for ; run < len(inner) && float64(weight) < blend.Weight; run++ {
			weight += inner[run].weight
		}
		if run == 0 {
			break
		}
		c := between(inner[0], inner[run-1], blend.Mean)
		c.weight, c.blended = weight, c.blended || run > 1
		dst, inner = append(dst, c), inner[run:]
	}
	return append(append(dst, inner...), last)
}

func (d *digest) result(c *call) value.Value {
	if len(d.centroids) == 0 {
		return value.Null
	}
	if !d.compressed {
		return quantile(d.centroids, c.fraction)
	}
	// The newest numbers lie inside the spread of older centroids, and would mislead the interpolation.
	b := blenders.Get().(*blender)
	defer blenders.Put(b)
	return quantile(b.compress(b.centroids[:0], d.centroids), c.fraction)
}

// quantile estimates the number at the rank that percentile reads.
func quantile(centroids []centroid, fraction float64) value.Value {
	var n int64
	for _, c := range centroids {
		n += c.weight
	}
	const rounding = 1 + 1e-15 // 0.29 × 100 is 28.999999999999996 in floats
	rank, i := min(n-1, int64(fraction*float64(n-1)*rounding)), 0
	for ; rank >= centroids[i].weight; i++ {
		rank -= centroids[i].weight
	}
	c := centroids[i]
	if !c.blended {
		return c.value()
	}
	// A blend's mean stands at its middle rank, and a plain number at all of its ranks.
	middle := float64(c.weight-1) / 2
	low, high, neighbour := c, centroids[i+1], centroids[i+1]
	if float64(rank) < middle {
		low, high, neighbour = centroids[i-1], c, centroids[i-1]
	}
	distance := middle + 1
	if neighbour.blended {
		distance += float64(neighbour.weight-1) / 2
	}
	share := math.Abs(float64(rank)-middle) / distance
	return between(low, high, c.mean+(neighbour.mean*share-c.mean*share)).value()
}

func (d *digest) transfer(_ *call, a *state.Archive) {
	a.Bool(&d.compressed)
	state.List(a, &d.centroids, func(c *centroid) {
		rest := int64(c.rest)
		a.Float(&c.mean)
		a.Int(&c.weight)
		a.Int(&rest)
		a.Bool(&c.blended)
		c.rest = int16(rest)
	})
}
