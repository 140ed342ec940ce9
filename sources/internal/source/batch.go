package source

import (
	"cmp"
	"fmt"
	"math/bits"
	"sync/atomic"

	"github.com/weirsql/weir/engine"
	"github.com/weirsql/weir/internal/stream"
)

// A batch is full at either of these.
const (
	MaxBatch      = 1024
	MaxBatchBytes = 1 << 20
)

// Batch is the messages of one Read, in order. Its zero value is empty.
type Batch struct {
	entries []entry
	bytes   int
	// shrink is how often the limits are halved, and isBusy set while the batch counts among busyBatches.
	shrink int
	isBusy bool
}

// Add appends a message, even to a full batch.
func (b *Batch) Add(m Message) {
	b.bytes += len(m.Data)
	if len(m.Data) > MaxMessageBytes {
		m.Data, m.Rejected = nil, TooLarge(int64(len(m.Data)))
	}
	b.entries = append(b.entries, entry{
		Message: stream.Message{Type: cmp.Or(m.Type, m.Topic), Topic: m.Topic, Data: m.Data, DataType: string(m.DataType), Metadata: m.Metadata, Position: m.Position, Lineage: m.Lineage},
		path:    m.Path, rejected: m.Rejected, mayRepeat: m.MayRepeat, skipped: m.Skipped, hidesTopic: m.HidesTopic,
	})
}

// Len is the number of messages.
func (b *Batch) Len() int { return len(b.entries) }

// Bytes is the size of the messages.
func (b *Batch) Bytes() int { return b.bytes }

// Full reports whether Read should return.
func (b *Batch) Full() bool {
	return len(b.entries) >= MaxBatch>>b.shrink || b.bytes >= MaxBatchBytes>>b.shrink
}

// busyBatches counts the sources that are connecting, or delivering a full batch.
// What they read is outside the memory budget, so together they get the room of a few batches.
var busyBatches atomic.Int64

func (b *Batch) setBusy(isBusy bool) {
	switch {
	case isBusy && !b.isBusy:
		busyBatches.Add(1)
	case !isBusy && b.isBusy:
		busyBatches.Add(-1)
	}
	b.isBusy = isBusy
}

// reset readies the batch for the next Read.
func (b *Batch) reset() {
	const wholeBatches, mostShrink = 2, 5
	b.shrink = min(bits.Len64(uint64(max(busyBatches.Load()-1, 0)/wholeBatches)), mostShrink)
	clear(b.entries)
	b.entries, b.bytes = b.entries[:0], 0
}

// PageFor returns how many messages to ask a server for, up to most, to fill a batch with ones like the last: so many, of so many bytes.
func PageFor(count, bytes, most int) int {
	return min(max(MaxBatchBytes/(1+bytes/count), 1), most)
}

// TooLarge rejects a message that was passed over without being kept. Add does this for one that it is given.
func TooLarge(size int64) *engine.Rejection {
	return &engine.Rejection{Reason: engine.ReasonTooLarge, Err: fmt.Errorf("the message has %d bytes, over the limit of %d MiB", size, MaxMessageBytes>>20)}
}

// Malformed rejects a message that the source cannot make sense of.
func Malformed(cause error) *engine.Rejection {
	return &engine.Rejection{Reason: engine.ReasonMalformed, Err: cause}
}
