package stream

import (
	"errors"
	"slices"
	"strconv"
	"strings"

	"github.com/weirsql/weir/engine"
	"github.com/weirsql/weir/internal/stream/codec"
)

// The kinds of record that only format 1 writes.
const (
	// kindPush is a batch whose first input is in the record's own fields. It is never cut short, and its answers take no ids.
	kindPush kind = 4
	// kindDelivery is a message of the outbox, in the record's own fields.
	kindDelivery kind = 10
)

// format1Fields are those that only format 1 writes.
type format1Fields struct {
	stream, msgType, queryType, resultType, tables string
	meta                                           map[string]string
}

func (f *format1Fields) transferNames(c *codec.Codec) {
	codec.Text(c, 7, &f.stream)
	codec.Text(c, 8, &f.msgType)
	codec.Text(c, 9, &f.queryType)
	codec.Text(c, 10, &f.resultType)
}

// upgradeFormat1 moves what a record of format 1 holds to where format 2 has it.
func (r *record) upgradeFormat1() {
	old := r.format1
	switch r.kind {
	case kindBegin:
		if r.origin == 0 {
			r.origin = OriginOf(r.epoch)
		}
	case kindSending:
		r.count = max(r.count, 1)
	case kindPush:
		first := Input{Stream: old.stream, Message: &Message{Type: old.msgType, Data: r.data, Metadata: old.meta}}
		r.inputs, r.data = slices.Insert(r.inputs, 0, first), nil
	case kindDelivery:
		m := r.format1Delivery()
		r.kind, r.inputs, r.done = kindQueued, []Input{{Message: &m}}, 0
	default:
	}
}

func (r *record) format1Delivery() Message {
	rows := int(r.count)
	if r.reason != "" {
		return rejectedMessage(r.format1.msgType, r.data, rows, engine.Rejection{Reason: engine.Reason(r.reason), Err: errors.New(r.cause)})
	}
	epoch, number, _ := strings.Cut(r.epoch, "-")
	sequence, _ := strconv.ParseInt(number, 10, 64)
	labels := resultLabels(r.format1.queryType, r.format1.resultType, r.flushed)
	return Message{Type: StreamEvent, Data: r.data, Rows: rows, Outlet: Emitted, ID: ResultID{epoch, sequence}, Metadata: labels}
}
