package sqlnode

import (
	"crypto/rand"
	"strconv"

	"github.com/rulego/rulego/api/types"

	"github.com/weirsql/weir/engine"
)

// StreamEvent is the type of a result message, and the relation that it takes.
const StreamEvent = "stream_event"

type resultKind struct{ queryType, resultType string }

func resultKindOf(query *engine.Query) resultKind {
	kind := resultKind{queryType: "aggregation", resultType: "window_triggered"}
	switch {
	case query.Kind() == engine.KindJoin:
		kind.queryType = "stream_join"
	case query.Kind() == engine.KindPattern:
		kind.queryType = "cep"
	}
	switch {
	case query.Windowed():
	case query.Matched():
		kind.resultType = "pattern_matched"
	case query.Kind() == engine.KindJoin:
		kind.resultType = "join_matched"
	}
	return kind
}

func (d *delivery) label(metadata *types.Metadata) {
	metadata.PutValue("queryType", d.queryType)
	metadata.PutValue("resultType", d.resultType)
	metadata.PutValue("resultId", d.id)
	if d.flushed {
		metadata.PutValue("flushed", "true")
	}
}

// resultIDs gives out an epoch and a sequence number. Each run of a node has an epoch of
// its own, so an id stays unique whatever input was lost or old state was brought back.
type resultIDs struct {
	epoch    string
	sequence int64
}

func newResultIDs() resultIDs { return resultIDs{epoch: rand.Text()[:16]} }

func (ids *resultIDs) next() string {
	ids.sequence++
	return ids.epoch + "-" + strconv.FormatInt(ids.sequence, 10)
}

// resultMessages turns the results of each window, or of each step of a join, into deliveries.
type resultMessages struct {
	outbox  *outbox
	kind    resultKind
	ids     resultIDs
	rows    jsonArray
	flushed bool
}

func (r *resultMessages) add(result engine.Result) {
	if !r.rows.hasRoomFor(result.JSON) {
		r.send()
	}
	r.rows.add(result.JSON)
	r.flushed = result.Flushed
}

func (r *resultMessages) send() {
	if r.rows.rows > 0 {
		payload, rows := r.rows.take()
		r.outbox.add(&delivery{payload: payload, rows: rows, id: r.ids.next(), resultKind: r.kind, flushed: r.flushed})
	}
}
