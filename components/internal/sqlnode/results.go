package sqlnode

import (
	"crypto/rand"
	"strconv"

	"github.com/rulego/rulego/api/types"

	"github.com/weirsql/weir/engine"
)

// StreamEvent is the type of a result message, and the relation that it takes.
const StreamEvent = "stream_event"

// resultMessages turns the results of each window, or of each step of a join, into messages.
type resultMessages struct {
	emitter               *emitter
	queryType, resultType string
	rows                  jsonArray
	flushed               bool
	// A resultId is the epoch, which is new whenever the state is, and a sequence number.
	epoch    string
	sequence uint64
}

func newResultMessages(query *engine.Query, emitter *emitter) *resultMessages {
	r := &resultMessages{emitter: emitter, queryType: "aggregation", resultType: "window_triggered", epoch: rand.Text()[:16]}
	switch {
	case query.Kind() == engine.KindJoin:
		r.queryType = "stream_join"
	case query.Kind() == engine.KindPattern:
		r.queryType = "cep"
	}
	switch {
	case query.Windowed():
	case query.Matched():
		r.resultType = "pattern_matched"
	case query.Kind() == engine.KindJoin:
		r.resultType = "join_matched"
	}
	return r
}

func (r *resultMessages) add(result engine.Result) {
	if !r.rows.hasRoomFor(result.JSON) {
		r.send()
	}
	r.rows.add(result.JSON)
	r.flushed = result.Flushed
}

func (r *resultMessages) send() {
	if r.rows.rows == 0 {
		return
	}
	r.sequence++
	metadata := types.NewMetadata()
	metadata.PutValue("queryType", r.queryType)
	metadata.PutValue("resultType", r.resultType)
	metadata.PutValue("resultId", r.epoch+"-"+strconv.FormatUint(r.sequence, 10))
	if r.flushed {
		metadata.PutValue("flushed", "true")
	}
	payload, rows := r.rows.take()
	r.emitter.send(delivery{msg: types.NewMsgFromBytes(0, StreamEvent, types.JSON, metadata, payload), relation: StreamEvent, rows: rows})
}
