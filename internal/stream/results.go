package stream

import (
	"bytes"
	"crypto/rand"

	"github.com/weirsql/weir/engine"
)

// StreamEvent is the type of a message of results that belong to no input.
const StreamEvent = "stream_event"

// KeyFlushed is the metadata that marks results which a flush forced.
const KeyFlushed = "flushed"

func resultLabels(queryType, resultType string, flushed bool) map[string]string {
	labels := map[string]string{"queryType": queryType, "resultType": resultType}
	if flushed {
		labels[KeyFlushed] = "true"
	}
	return labels
}

func labelsOf(query *engine.Query, flushed bool) map[string]string {
	queryType, resultType := "aggregation", "window_triggered"
	switch query.Kind() {
	case engine.KindJoin:
		queryType = "stream_join"
	case engine.KindPattern:
		queryType = "cep"
	default:
	}
	switch {
	case query.Kind() == engine.KindLive:
		resultType = "table_changed"
	case query.Kind() == engine.KindSorted:
		resultType = "rows_sorted"
	case query.Windowed():
	case query.Matched():
		resultType = "pattern_matched"
	case query.Kind() == engine.KindJoin:
		resultType = "join_matched"
	}
	return resultLabels(queryType, resultType, flushed)
}

func newEpoch() string { return rand.Text()[:16] }

// resultMessages turns the results of each window, or of each step of a join, into messages of the outbox.
type resultMessages struct {
	outbox *outbox
	// labels and flushedLabels are the messages' metadata.
	labels, flushedLabels map[string]string
	// table is the query's, and latestTable that of the latest result. They differ after an edit, and either may be nil.
	table, latestTable *LiveTable
	// last is the id of the latest result.
	last    ResultID
	rows    jsonArray
	flushed bool
}

func (r *resultMessages) nextID() ResultID {
	r.last.Sequence++
	return r.last
}

// deleteSuffix ends each delete, since _op is the last column.
var deleteSuffix = []byte(`"` + engine.OpColumn + `":"` + engine.OpDelete + `"}`)

// enterTable comes before each result until one belongs to the query's own table. An edited query first
// deletes rows of the former table, which a sink must find by the former key, so those keep that table.
func (r *resultMessages) enterTable(result []byte) {
	switch {
	case r.latestTable.equal(r.table):
	case r.latestTable != nil && r.table != nil && bytes.HasSuffix(result, deleteSuffix):
		return
	default:
		r.send()
	}
	r.latestTable = r.table
}

func (r *resultMessages) add(result engine.Result) {
	if r.latestTable != r.table {
		r.enterTable(result.JSON)
	}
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
	m := Message{Type: StreamEvent, Outlet: Emitted, ID: r.nextID(), Metadata: r.labels, ChangesOf: r.latestTable}
	m.Data, m.Rows = r.rows.take()
	if r.flushed {
		m.Metadata = r.flushedLabels
	}
	r.outbox.add(queued{Message: m})
}
