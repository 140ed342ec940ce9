package window

import (
	"github.com/weirsql/weir/engine/internal/flow"
	"github.com/weirsql/weir/engine/internal/value"
)

// A key of a tumbling window goes when its window fires, and its next row brings it back as a new key.
// While others are being refused, one of them would take its place first, and every device would get
// only some of its windows. So a key that was still sending then rests: it stays held for one more window.

// restEnd returns the watermark until which a key with no spans rests, or Dawn if it does not.
func (w *keys) restEnd(e *entry) int64 {
	if !w.mayRest || w.missing.keyRefusedAt == flow.Dawn || w.closing {
		return flow.Dawn
	}
	size, latest := int64(w.spec.Size), e.seen
	start := value.FloorTo(latest, size)
	if latest-start < size/2 || w.missing.keyRefusedAt < start {
		return flow.Dawn
	}
	return value.AddClamped(value.AddClamped(start+size, size), w.lateness)
}
