package flow

import (
	"time"

	"github.com/weirsql/weir/engine/internal/state"
	"github.com/weirsql/weir/engine/internal/value"
)

// Expiring is keyed state that forgets a key once it has been idle for STATETTL.
type Expiring[T any] struct {
	*state.Keyed[T]
	ctx     *Context
	ttl     int64 // 0 keeps keys for ever
	now     int64
	release func(*T)
}

// NewExpiring returns empty state. release frees what a key holds, before it is forgotten.
func NewExpiring[T any](ctx *Context, budget *state.Budget, ttl time.Duration, release func(*T)) *Expiring[T] {
	return &Expiring[T]{state.NewKeyed[T](budget), ctx, int64(ttl), Dawn, release}
}

// Due implements Timed.
func (x *Expiring[T]) Due() int64 {
	if x.ttl == 0 || x.Oldest() == nil {
		return Never
	}
	return value.AddClamped(x.Oldest().Seen(), x.ttl)
}

// Advance moves time on to now, if that is later, and forgets the keys that are due.
func (x *Expiring[T]) Advance(now int64) {
	if x.ttl == 0 {
		return
	}
	for x.now = max(x.now, now); x.Due() <= x.now && x.Due() != Never; x.ctx.Expired++ {
		x.release(&x.Oldest().State)
		x.Delete(x.Oldest())
	}
}

// Use returns the entry that Find gave, marked as in use, or a new one for key if that was nil.
func (x *Expiring[T]) Use(entry *state.Entry[T], key []byte) *state.Entry[T] {
	if entry == nil {
		return x.Add(key, x.now)
	}
	if x.ttl != 0 {
		x.Touch(entry, x.now)
	}
	return entry
}

// Clear forgets every key.
func (x *Expiring[T]) Clear() {
	for entry := range x.All() {
		x.release(&entry.State)
		x.Delete(entry)
	}
}

// Transfer saves or restores every key, and calls each for its state.
func (x *Expiring[T]) Transfer(a *state.Archive, each func(*state.Entry[T])) {
	a.Int(&x.now)
	x.Keyed.Transfer(a, each)
}
