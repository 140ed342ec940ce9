package flow

import (
	"time"

	"github.com/weirsql/weir/engine/internal/state"
	"github.com/weirsql/weir/engine/internal/value"
)

// Idleness says when a key is forgotten: once the watermark is TTL past the time of its last use.
type Idleness struct {
	TTL      time.Duration // 0 keeps keys for ever
	Disorder time.Duration // how far the watermark trails the highest time
	// OwnTime is set where keys do not share a time. A key is then forgotten only when its own next row finds it idle.
	OwnTime bool
}

// Expiring is keyed state that forgets a key once it has been idle for STATETTL.
type Expiring[T any] struct {
	*state.Keyed[T]
	ctx *Context
	Idleness
	// Evicts keeps the keys in order of use even without a TTL.
	Evicts  bool
	now     int64 // the highest time seen
	release func(*T)
}

// NewExpiring returns empty state. release frees what a key holds, before it is forgotten.
func NewExpiring[T any](ctx *Context, budget *state.Budget, idleness Idleness, release func(*T)) *Expiring[T] {
	return &Expiring[T]{Keyed: state.NewKeyed[T](budget), ctx: ctx, Idleness: idleness, now: Dawn, release: release}
}

// Due returns the watermark at which the next key is forgotten, or Never.
func (x *Expiring[T]) Due() int64 {
	if x.TTL == 0 || x.OwnTime || x.Oldest() == nil {
		return Never
	}
	return value.AddClamped(x.Oldest().Seen(), int64(x.TTL))
}

// Reach is Advance for a watermark.
func (x *Expiring[T]) Reach(watermark int64) {
	x.Advance(value.AddClamped(watermark, int64(x.Disorder)))
}

// Advance notes a row's time, and forgets the keys that are due at the watermark which that implies.
func (x *Expiring[T]) Advance(now int64) {
	if x.TTL == 0 {
		return
	}
	for x.now = x.moved(now); x.Due() <= value.AddClamped(x.now, -int64(x.Disorder)) && x.Due() != Never; {
		x.expire(x.Oldest())
	}
}

func (x *Expiring[T]) moved(now int64) int64 {
	if x.OwnTime {
		return now
	}
	return max(x.now, now)
}

func (x *Expiring[T]) expire(entry *state.Entry[T]) {
	x.release(&entry.State)
	x.Delete(entry)
	x.ctx.Expired++
}

// Now returns the highest time seen, or Dawn if there is no TTL.
func (x *Expiring[T]) Now() int64 { return x.now }

// Horizon returns the earliest time of last use that a key can have and not be forgotten yet.
func (x *Expiring[T]) Horizon() int64 {
	if x.TTL == 0 {
		return Dawn
	}
	return value.AddClamped(value.AddClamped(x.now, -int64(x.Disorder)), 1-int64(x.TTL))
}

// Lapses reports whether Advance(now) would forget the entry.
func (x *Expiring[T]) Lapses(entry *state.Entry[T], now int64) bool {
	return x.TTL != 0 && value.AddClamped(entry.Seen(), int64(x.TTL)) <= value.AddClamped(x.moved(now), -int64(x.Disorder))
}

// Use returns the entry that Find gave, marked as in use, or a new one for key if that was nil.
func (x *Expiring[T]) Use(entry *state.Entry[T], key []byte) *state.Entry[T] {
	if entry == nil {
		if x.OwnTime && x.Find(key) != nil {
			x.expire(x.Find(key))
		}
		return x.Add(key, x.now)
	}
	if x.TTL != 0 || x.Evicts {
		x.Touch(entry, max(x.now, entry.Seen()))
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
