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
	// Grace is how much further it may trail for a moment.
	Grace time.Duration
	// OnArrival is set on arrival time, where a key is idle only while the pipeline listens.
	OnArrival bool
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
	now     int64 // the highest time seen, less what was skipped
	release func(*T)
}

// NewExpiring returns empty state. release frees what a key holds, before it is forgotten.
func NewExpiring[T any](ctx *Context, budget *state.Budget, idleness Idleness, release func(*T)) *Expiring[T] {
	return &Expiring[T]{Keyed: state.NewKeyed[T](budget), ctx: ctx, Idleness: idleness, now: Dawn, release: release}
}

// Due returns the watermark at which the next key is forgotten, or Never.
func (x *Expiring[T]) Due() int64 {
	due := x.due()
	if due == Never || x.OnArrival && x.ctx.Source.CatchingUp {
		return Never
	}
	return value.AddClamped(due, x.skipped())
}

func (x *Expiring[T]) due() int64 {
	if x.TTL == 0 || x.OwnTime || x.Oldest() == nil || x.Oldest().Seen() == Dawn {
		return Never
	}
	return value.AddClamped(x.Oldest().Seen(), int64(x.TTL))
}

func (x *Expiring[T]) skipped() int64 {
	if x.OnArrival {
		return x.ctx.Skipped
	}
	return 0
}

// watermarkAt returns the one that goes with a highest time.
func (x *Expiring[T]) watermarkAt(highest int64) int64 {
	if !x.OwnTime {
		highest = min(highest, x.ctx.TimeLimit)
	}
	return value.Earlier(highest, int64(x.Disorder))
}

// Reach is Advance for a watermark.
func (x *Expiring[T]) Reach(watermark int64) {
	if x.TTL != 0 {
		x.now = x.moved(value.AddClamped(watermark, int64(x.Disorder)))
		x.expireUpTo(value.AddClamped(watermark, -x.skipped()))
	}
}

// Advance notes a row's time, and forgets the keys that are due at the watermark which that implies.
func (x *Expiring[T]) Advance(now int64) {
	if x.TTL == 0 {
		return
	}
	x.now = x.moved(now)
	x.expireUpTo(x.watermarkAt(x.now))
}

func (x *Expiring[T]) expireUpTo(watermark int64) {
	if oldest := x.Oldest(); oldest != nil && oldest.Seen() == Dawn && !x.OwnTime { // an edit has just set the TTL
		x.SeeAll(x.now)
	}
	for x.due() <= watermark && x.due() != Never {
		x.expire(x.Oldest())
	}
}

func (x *Expiring[T]) moved(now int64) int64 {
	now = value.AddClamped(now, -x.skipped())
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
func (x *Expiring[T]) Now() int64 {
	if x.now == Dawn {
		return Dawn
	}
	return value.AddClamped(x.now, x.skipped())
}

// Horizon returns the earliest time of last use that a key can have and not be forgotten yet.
func (x *Expiring[T]) Horizon() int64 {
	if x.TTL == 0 {
		return Dawn
	}
	return value.AddClamped(x.watermarkAt(x.now), 1-int64(x.TTL))
}

// Lapses reports whether Advance(now) would forget the entry.
func (x *Expiring[T]) Lapses(entry *state.Entry[T], now int64) bool {
	return x.TTL != 0 && entry.Seen() != Dawn && value.AddClamped(entry.Seen(), int64(x.TTL)) <= x.watermarkAt(x.moved(now))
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

// Inherit takes the keys of the state before an edit, and charges them. If that did not note when they were used, they count as used now.
func (x *Expiring[T]) Inherit(former *Expiring[T]) {
	x.Keyed, x.now = former.Keyed, former.now
	x.Recharge()
	if x.TTL != 0 && (former.TTL == 0 || former.OwnTime != x.OwnTime) {
		x.now = Dawn
		x.SeeAll(Dawn)
	}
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
