package window

import (
	"time"

	"github.com/weirsql/weir/engine/internal/flow"
	"github.com/weirsql/weir/engine/internal/state"
	"github.com/weirsql/weir/engine/internal/value"
)

// LostKeys is a ledger for an operator with no windows, in which a loss counts until STATETTL would have forgotten its key.
// Its methods take [flow.Expiring.Horizon].
type LostKeys struct{ ledger ledger }

// NewLostKeys returns an empty one.
func NewLostKeys(ttl time.Duration) LostKeys { return LostKeys{newLedger(max(int64(ttl), 1))} }

// Note remembers that a key has lost a row now.
func (k *LostKeys) Note(key []byte, horizon int64, ttl time.Duration) {
	now := int64(flow.Dawn)
	if horizon != flow.Dawn {
		now = value.AddClamped(horizon, int64(ttl)-1)
	}
	k.ledger.note(key, loss{from: now, to: now}, horizon)
}

// Has reports whether a key may have lost a row.
func (k *LostKeys) Has(key []byte, horizon int64) bool {
	var room [mostFilters + 1]loss
	found, _ := k.ledger.recall(room[:0], key, horizon)
	return len(found) > 0
}

// Transfer implements flow.Stateful.
func (k *LostKeys) Transfer(a *state.Archive) { k.ledger.transfer(a) }
