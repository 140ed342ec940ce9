package sqlnode

import (
	"crypto/rand"
	"strconv"

	"github.com/rulego/rulego/api/types"

	"github.com/weirsql/weir/engine"
)

// StreamEvent is the type of a result message, and the relation that it takes.
const StreamEvent = "stream_event"

const mostRowsPerMessage = 10_000

// windowResults turns each window's results into messages.
type windowResults struct {
	emitter *emitter
	rows    jsonArray
	flushed bool
	// A resultId is the epoch, which is new whenever the state is, and a sequence number.
	epoch    string
	sequence uint64
}

func newWindowResults(emitter *emitter) *windowResults {
	return &windowResults{emitter: emitter, epoch: rand.Text()[:16]}
}

func (w *windowResults) add(result engine.Result) {
	// The limit on bytes lets another SQL node take the message.
	if w.rows.rows == mostRowsPerMessage || w.rows.sizeWith(result.JSON) > engine.MaxMessageBytes {
		w.send()
	}
	w.rows.add(result.JSON)
	w.flushed = result.Flushed
}

func (w *windowResults) send() {
	if w.rows.rows == 0 {
		return
	}
	w.sequence++
	metadata := types.NewMetadata()
	metadata.PutValue("queryType", "aggregation")
	metadata.PutValue("resultType", "window_triggered")
	metadata.PutValue("resultId", w.epoch+"-"+strconv.FormatUint(w.sequence, 10))
	if w.flushed {
		metadata.PutValue("flushed", "true")
	}
	payload, rows := w.rows.take()
	w.emitter.send(delivery{msg: types.NewMsgFromBytes(0, StreamEvent, types.JSON, metadata, payload), relation: StreamEvent, rows: rows})
}
