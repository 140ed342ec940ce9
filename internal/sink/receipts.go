package sink

import (
	"cmp"
	"context"
	"slices"

	"github.com/weirsql/weir/internal/stream"
)

// Keeper is a Writer that stores a batch's rows and its receipts together, or neither. It thus writes each message once.
type Keeper interface {
	Writer
	// Receipt returns the one that is stored for an origin, or one with no Writes.
	Receipt(ctx context.Context, origin stream.Origin) (Receipt, error)
}

// Receipt says how far the messages of one origin have been written.
type Receipt struct {
	Origin stream.Origin
	Offset stream.Offset
	Part   uint64
	// FirstMajor is the Offset.Major of the origin's first message.
	FirstMajor uint64
	// Writes counts the batches. A Keeper stores a receipt only in the place of one that has one fewer.
	Writes int64
}

func (r *Receipt) covers(at *stream.Position) bool {
	return r.Writes > 0 && cmp.Or(at.Offset.Compare(r.Offset), cmp.Compare(at.Part, r.Part)) <= 0
}

// mostReceipts bounds those that are held in memory. The Keeper has the others.
const mostReceipts = 4096

// receipts tells a message that was written before from a new one.
type receipts struct {
	keeper   Keeper
	byOrigin map[stream.Origin]*progress
}

type progress struct {
	latest Receipt
	// fence is the receipt from before the sender's run. No message comes twice in a run, so one that was only overtaken is still written.
	fence Receipt
	run   stream.Run
}

// admit reports whether a message is new, and if so adds its receipt to the batch.
func (r *receipts) admit(ctx context.Context, at *stream.Position, batch *Batch) (isNew bool, _ error) {
	if r.keeper == nil || !at.Known() {
		return true, nil
	}
	p := r.byOrigin[at.Origin]
	if p == nil {
		stored, err := r.keeper.Receipt(ctx, at.Origin)
		if err != nil {
			return false, err
		}
		p = &progress{latest: stored, fence: stored, run: at.Run}
		r.byOrigin[at.Origin] = p
	}
	if p.run != at.Run {
		p.run, p.fence = at.Run, p.latest
	}
	if p.fence.covers(at) || at.Recalled && p.latest.Writes > 0 && at.Offset.Major != p.latest.FirstMajor {
		return false, nil
	}
	if p.latest.Writes == 0 {
		p.latest.Origin, p.latest.FirstMajor = at.Origin, at.Offset.Major
	}
	if !p.latest.covers(at) {
		p.latest.Offset, p.latest.Part = at.Offset, at.Part
	}
	if i := slices.IndexFunc(batch.Receipts, func(r Receipt) bool { return r.Origin == at.Origin }); i >= 0 {
		batch.Receipts[i] = p.latest
	} else {
		p.latest.Writes++
		batch.Receipts = append(batch.Receipts, p.latest)
	}
	return true, nil
}

// forget makes the next batch ask the Keeper. That alone knows what has become of a write that gave an error.
func (r *receipts) forget() { clear(r.byOrigin) }

// trim comes between batches.
func (r *receipts) trim() {
	if len(r.byOrigin) > mostReceipts {
		r.forget()
	}
}
