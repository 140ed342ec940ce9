package live

import (
	"errors"

	"github.com/weirsql/weir/engine/internal/eval"
	"github.com/weirsql/weir/engine/internal/flow"
	"github.com/weirsql/weir/engine/internal/state"
	"github.com/weirsql/weir/engine/internal/value"
	"github.com/weirsql/weir/engine/internal/window"
)

// keys is the state of an operator that makes a table of a stream. Only such operators
// forget keys and refuse rows: those that read a table must take all of it, or theirs would be wrong.
type keys[T any] struct {
	*flow.Expiring[T]
	ctx  *flow.Context
	next flow.Operator
	// key is that of the row under way.
	key []byte
	// drop takes a key's rows out of the table.
	drop func(*T)
	// heals is set where a key's next row makes up for any that it has lost. Otherwise lost remembers the key.
	heals bool
	lost  window.LostKeys
}

func newKeys[T any](ctx *flow.Context, next flow.Operator, idleness flow.Idleness, heals bool, drop func(*T)) *keys[T] {
	return &keys[T]{
		Expiring: flow.NewExpiring(ctx, &ctx.Budget, idleness, drop), ctx: ctx, next: next, drop: drop,
		heals: heals, lost: window.NewLostKeys(idleness.TTL),
	}
}

// appendKey appends the key of the row in env.
func appendKey(dst []byte, env *eval.Env, parts []eval.Func) []byte {
	for _, part := range parts {
		dst = env.Keyer.Append(dst, part(env))
	}
	return dst
}

// read evaluates a row's key.
func (k *keys[T]) read(row *flow.Row, parts []eval.Func) {
	k.ctx.Env.Row = row.Values
	k.key = appendKey(value.Recycle(k.key), &k.ctx.Env, parts)
	if trace := k.ctx.Trace; trace != nil {
		trace.Group(k.key, len(parts))
	}
}

// find returns the entry of the key last read, or nil, once the keys that are idle at a time have gone.
func (k *keys[T]) find(t int64) *state.Entry[T] {
	k.Advance(t)
	entry := k.Find(k.key)
	if entry != nil && k.OwnTime && k.Lapses(entry, t) {
		return nil
	}
	return entry
}

var errLostKey = errors.New("its key has lost a row, or may have, at the limit of maxKeys or maxStateBytes, so its result would be wrong; " +
	"raise the limit and reset the node, or set STATETTL")

// admit returns the rejection of a row at t that needs so many more bytes for its key, whose entry may be nil.
func (k *keys[T]) admit(entry *state.Entry[T], t int64, growth int) *flow.Rejection {
	var err error
	switch {
	case entry != nil:
		err = k.ctx.Budget.Check(0, growth)
	case k.lost.Has(k.key, k.Horizon()):
		err = errLostKey
	default:
		err = k.ctx.Budget.CheckUnreserved(1, int64(k.KeyBytes(len(k.key))+growth)+Headroom(k.ctx))
	}
	if err == nil {
		return nil
	}
	return k.ctx.Refuse(k, flow.LostRow{Key: k.key, Time: t}, err)
}

// Headroom returns the bytes that a new key leaves free, for those that are held to grow into.
func Headroom(ctx *flow.Context) int64 { return ctx.Budget.MaxBytes / 8 }

// Lose implements flow.Loser. A key that has lost a row leaves the table.
func (k *keys[T]) Lose(row flow.LostRow) {
	if entry := k.Find(row.Key); entry != nil {
		k.drop(&entry.State)
		k.Delete(entry)
	}
	if !k.heals {
		k.lost.Note(row.Key, k.Horizon(), k.TTL)
	}
}

func (k *keys[T]) Signal(signal flow.Signal) {
	if signal.Kind == flow.Watermark {
		k.Reach(signal.Time)
	}
	k.next.Signal(signal)
}

func (k *keys[T]) Due() int64 { return min(k.Expiring.Due(), k.next.Due()) }

func (k *keys[T]) transfer(a *state.Archive, each func(*state.Entry[T])) {
	k.lost.Transfer(a)
	k.Transfer(a, each)
}

func (k *keys[T]) inherit(former *keys[T]) {
	k.Inherit(former.Expiring)
	if !k.heals {
		k.lost = former.lost
	}
}
