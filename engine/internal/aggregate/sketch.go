package aggregate

import (
	"slices"

	"github.com/axiomhq/hyperloglog"
	"github.com/cespare/xxhash/v2"

	"github.com/weirsql/weir/engine/internal/state"
	"github.com/weirsql/weir/engine/internal/value"
)

// sketching marks an aggregate whose state grows up to a bound. That is too much to hold a partial merge of for each pane or row.
func (d definition) sketching() definition { d.keeps, d.sketch = true, true; return d }

// Snapshots depend on these, and on the hash.
const (
	registerBits  = 14
	registerBytes = 1 << registerBits
	hashBytes     = 8
	mostHashes    = registerBytes / hashBytes
)

// cardinality counts hashes exactly, until HyperLogLog's registers are the smaller.
// The library's own sparse form is not used: its size and its estimate depend on when it was last read.
type cardinality struct {
	hashes    []int64 // sorted
	registers *hyperloglog.Sketch
	// An estimate is slow, and most rows change no register. It holds for any registers with this checksum, so reset keeps it.
	checksum uint64
	estimate int64
}

func (c *call) hash(v value.Value) int64 { return int64(xxhash.Sum64(c.key(v))) }

func (k *cardinality) reset() { k.hashes, k.registers = recycle(k.hashes), nil }

func (k *cardinality) size() int {
	if k.registers != nil {
		return registerBytes
	}
	return hashBytes * len(k.hashes)
}

func (k *cardinality) growth(c *call, in *input) int {
	if k.size() == registerBytes || k.has(c.hash(in.x)) {
		return 0
	}
	return hashBytes
}

func (k *cardinality) has(hash int64) bool {
	_, found := slices.BinarySearch(k.hashes, hash)
	return found
}

func (k *cardinality) add(c *call, in *input) { k.insert(c.hash(in.x)) }

func (k *cardinality) insert(hash int64) {
	if k.registers == nil {
		at, found := slices.BinarySearch(k.hashes, hash)
		if found {
			return
		}
		if len(k.hashes) < mostHashes {
			k.hashes = slices.Insert(state.Grow(k.hashes, 1), at, hash)
			return
		}
		k.hashes, k.registers = nil, k.copyAsRegisters()
	}
	k.registers.InsertHash(uint64(hash))
}

func (k *cardinality) copyAsRegisters() *hyperloglog.Sketch {
	if k.registers != nil {
		return k.registers.Clone()
	}
	registers, _ := hyperloglog.NewSketch(registerBits, false) // the precision is valid
	for _, hash := range k.hashes {
		registers.InsertHash(uint64(hash))
	}
	return registers
}

func (k *cardinality) merge(c *call, other accumulator) {
	o := other.(*cardinality)
	for _, hash := range o.hashes {
		k.insert(hash)
	}
	if o.registers == nil {
		return
	}
	if k.registers == nil {
		k.hashes, k.registers = nil, k.copyAsRegisters()
	}
	if err := k.registers.Merge(o.registers); err != nil {
		c.env.Fail(err)
	}
}

func (k *cardinality) result(c *call) value.Value {
	if k.registers == nil {
		return value.Int(int64(len(k.hashes)))
	}
	return k.estimateOf(c, k.registers)
}

func (k *cardinality) estimateOf(c *call, registers *hyperloglog.Sketch) value.Value {
	if checksum := xxhash.Sum64(c.encode(registers)); checksum != k.checksum {
		// There are known to be more than mostHashes, so a running count does not fall where it turns into an estimate.
		k.checksum, k.estimate = checksum, max(mostHashes+1, int64(registers.Estimate()))
	}
	return value.Int(k.estimate)
}

func (c *call) encode(registers *hyperloglog.Sketch) []byte {
	c.scratch, _ = registers.AppendBinary(c.scratch[:0]) // it fails only for an invalid precision
	return c.scratch
}

func (k *cardinality) preview(c *call) value.Value {
	hash := c.hash(c.in.x)
	switch {
	case k.has(hash):
		return k.result(c)
	case k.size() < registerBytes:
		return value.Int(int64(len(k.hashes)) + 1)
	}
	registers := k.copyAsRegisters()
	registers.InsertHash(uint64(hash))
	return k.estimateOf(c, registers)
}

func (k *cardinality) transfer(c *call, a *state.Archive) {
	state.List(a, &k.hashes, a.Int)
	var encoded []byte
	if k.registers != nil {
		encoded = c.encode(k.registers)
	}
	a.Bytes(&encoded)
	if a.Restoring() && len(encoded) > 0 {
		k.registers = new(hyperloglog.Sketch)
		if k.registers.UnmarshalBinary(encoded) != nil {
			a.Fail(state.ErrDamaged)
		}
	}
}
