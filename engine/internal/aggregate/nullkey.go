package aggregate

import (
	"github.com/weirsql/weir/engine/internal/eval"
	"github.com/weirsql/weir/engine/internal/state"
	"github.com/weirsql/weir/engine/internal/value"
)

// NullKey returns the aggregate that tells a null field from a missing one, which a group's key does not. It is true if the
// group's first row has the field as null. A snapshot holds it if its operator's section has at least the given version.
func NullKey(field eval.Func, version int) *Spec {
	isStated := func(env *eval.Env) value.Value {
		if v := field(env); v.IsNull() {
			return value.Bool(v.IsFound())
		}
		return value.Null
	}
	return &Spec{definition: define("", "", anything, columnOf[nullKey], version), name: "first_value", x: isStated, skipsPlainRows: true}
}

// nullKey holds twice the number of the first row, and one more if that has the field. It is 0 for no row.
type nullKey struct {
	fixed
	first int64
}

func (k *nullKey) reset()                           { k.first = 0 }
func (k *nullKey) add(_ *call, in *input)           { k.keepEarlier(2*in.seq + in.x.Int()) }
func (k *nullKey) merge(_ *call, other accumulator) { k.keepEarlier(other.(*nullKey).first) }
func (k *nullKey) result(*call) value.Value         { return value.Bool(k.first%2 == 1) }
func (*nullKey) usualBytes() int                    { return 1 }
func (k *nullKey) pack(dst []byte) []byte           { return appendCount(dst, k.first) }

func (k *nullKey) unpack(src []byte) (rest []byte) {
	k.first, rest = nextCount(src)
	return rest
}

func (k *nullKey) keepEarlier(row int64) {
	if k.first == 0 || row != 0 && row < k.first {
		k.first = row
	}
}

func (k *nullKey) transfer(c *call, a *state.Archive) {
	if a.Version() >= c.variant {
		a.Int(&k.first)
	}
}
