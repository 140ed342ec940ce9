package sqlnode

import (
	"errors"
	"io"

	"github.com/weirsql/weir/engine"
	"github.com/weirsql/weir/internal/stream/journal"
)

// checkpoint is valid between any two calls, even while a step is paused.
func (m *machine) checkpoint(joined journal.Tables) journal.Checkpoint {
	return journal.Checkpoint{Fingerprint: m.query.Fingerprint(), Tables: joined, Records: m.records, Snapshot: m.pipeline.Snapshot}
}

// records yields all of the state that is not the pipeline's.
func (m *machine) records(yield func(*journal.Record) bool) {
	ids := m.results.ids
	if !yield(&journal.Record{Kind: journal.Begin, ID: ids.epoch, Sequence: ids.sequence, Number: m.outbox.retired(), Limits: m.limits}) {
		return
	}
	for _, d := range m.outbox.queue {
		if !yield(d.record()) {
			return
		}
	}
	if m.step == nil {
		return
	}
	paused := m.step.Record
	paused.Rows = int64(m.step.feed.taken)
	results := m.results.rows
	if !yield(&paused) || !yield(&journal.Record{Kind: journal.PartialResults, Data: results.open, Rows: int64(results.rows), Flushed: m.results.flushed}) {
		return
	}
	for _, r := range m.intake.rejected {
		if !yield(&journal.Record{Kind: journal.PartialRejects, Data: r.rows.open, Rows: int64(r.rows.rows), Reason: string(r.first.Reason), Cause: r.first.Err.Error()}) {
			return
		}
	}
}

func (d *delivery) record() *journal.Record {
	r := &journal.Record{
		Kind: journal.Queued, Data: d.payload, Rows: int64(d.rows),
		ID: d.id, QueryType: d.queryType, ResultType: d.resultType, Flushed: d.flushed,
		Type: d.msgType, Reason: string(d.reason), OfResults: d.ofResults,
	}
	if d.cause != nil {
		r.Cause = d.cause.Error()
	}
	return r
}

func queuedDelivery(r *journal.Record) *delivery {
	d := &delivery{
		payload: r.Data, rows: int(r.Rows),
		id: r.ID, resultKind: resultKind{r.QueryType, r.ResultType}, flushed: r.Flushed,
		msgType: r.Type, reason: engine.Reason(r.Reason), ofResults: r.OfResults,
	}
	if d.reason != "" {
		d.cause = errors.New(r.Cause)
	}
	return d
}

// load puts a checkpoint into a new machine, or else changes nothing.
func (m *machine) load(records []*journal.Record, snapshot io.Reader) error {
	if len(records) == 0 || records[0].Kind != journal.Begin {
		return journal.ErrDamaged
	}
	first := records[0]
	if err := m.restore(m.query, first.Limits, snapshot); err != nil {
		return err
	}
	m.results.ids, m.outbox.last = resultIDs{first.ID, first.Sequence}, first.Number
	for _, r := range records[1:] {
		switch rows := (jsonArray{r.Data, int(r.Rows)}); r.Kind {
		case journal.Queued:
			m.outbox.add(queuedDelivery(r))
		case journal.PartialResults:
			m.results.rows, m.results.flushed = rows, r.Flushed
		case journal.PartialRejects:
			m.intake.rejected = append(m.intake.rejected, rejectedRows{engine.Rejection{Reason: engine.Reason(r.Reason), Err: errors.New(r.Cause)}, rows})
		default:
			m.begin(m.recordedStep(r))
		}
	}
	return nil
}
