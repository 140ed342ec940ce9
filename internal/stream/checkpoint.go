package stream

import (
	"errors"
	"io"
	"iter"

	"github.com/weirsql/weir/engine"
	"github.com/weirsql/weir/internal/secret"
	"github.com/weirsql/weir/internal/stream/codec"
	"github.com/weirsql/weir/internal/stream/journal"
)

// records yields all of the state that is not the pipeline's. It is valid between any two calls, even while a step is paused.
// stores chooses among the metadata of the answers.
func (m *machine) records(stores func(key string) bool) iter.Seq[journal.Record] {
	return func(yield func(journal.Record) bool) {
		for _, part := range []iter.Seq[*record]{m.positionRecords, m.messageRecords(stores), m.pausedStepRecords} {
			for r := range part {
				if !yield(r) {
					return
				}
			}
		}
	}
}

func (m *machine) positionRecords(yield func(*record) bool) {
	begin := &record{
		kind: kindBegin, epoch: m.results.last.Epoch, sequence: m.results.last.Sequence, origin: m.outbox.origin,
		number: m.outbox.retired(), count: m.answers.last, limits: m.limits, mustLog: m.mustLog, hasSource: m.hasSource,
		liveTable: m.results.latestTable,
	}
	var marks codec.Codec
	m.marks.transfer(&marks)
	_ = yield(begin) && yield(&record{kind: kindMarks, data: marks.Bytes})
}

func (m *machine) messageRecords(stores func(key string) bool) iter.Seq[*record] {
	return func(yield func(*record) bool) {
		for i := range m.outbox.queue {
			q := &m.outbox.queue[i]
			r := messageRecord(kindQueued, &q.Message, stores)
			r.ofResults = q.ofResults
			if !yield(r) {
				return
			}
		}
		for i := range m.answers.all {
			a := &m.answers.all[i]
			r := messageRecord(kindKept, &a.Message, stores)
			r.number = a.receipt
			if !yield(r) {
				return
			}
		}
	}
}

func (m *machine) pausedStepRecords(yield func(*record) bool) {
	if m.step == nil {
		return
	}
	paused := m.step.record
	paused.count, paused.sum = int64(m.step.feed.taken), int64(m.step.answerBytes)
	if paused.kind == kindPush { // whose first input is among the others by now
		paused.kind, paused.limits, paused.format1 = kindBatch, m.limits, format1Fields{}
	}
	if m.step.isBatch() {
		paused.lookups = m.step.looked.Bytes()
	}
	results := m.results.rows
	if m.intake.transforms {
		results = m.intake.output
	}
	if !yield(&paused) || !yield(&record{kind: kindPartialResults, data: results.open, count: int64(results.rows), flushed: m.results.flushed}) {
		return
	}
	for _, r := range m.intake.rejected {
		if !yield(&record{kind: kindPartialRejects, data: r.rows.open, count: int64(r.rows.rows), reason: string(r.first.Reason), cause: secret.Hide(r.first.Err.Error())}) {
			return
		}
	}
}

// load puts a checkpoint into a new machine, or else changes nothing.
func (m *machine) load(contents [][]byte, snapshot io.Reader) error {
	records := make([]*record, len(contents))
	var saved marks
	for i, content := range contents {
		r, err := decodeRecord(content)
		if err != nil {
			return err
		}
		if r.kind == kindMarks {
			saved.transfer(&codec.Codec{Bytes: r.data, Decoding: true})
		}
		records[i] = r
	}
	if len(records) == 0 || records[0].kind != kindBegin {
		return journal.ErrDamaged
	}
	begin := records[0]
	if err := m.restore(begin.limits, snapshot); err != nil {
		return err
	}
	m.results.last = ResultID{begin.epoch, begin.sequence}
	m.outbox.origin, m.outbox.last = begin.origin, begin.number
	m.answers.last, m.marks, m.mustLog = begin.count, saved, begin.mustLog
	m.hasSource, m.results.latestTable = begin.hasSource, begin.liveTable
	for _, r := range records[1:] {
		m.loadRecord(r)
	}
	return nil
}

// salvage takes the messages that await delivery from the checkpoint of a query that cannot be compiled.
func (m *machine) salvage(contents [][]byte) {
	for i, content := range contents {
		r, err := decodeRecord(content)
		switch {
		case err != nil:
			return
		case i == 0 && r.kind == kindBegin: // so that later jobs know the results which they have had
			m.outbox.origin, m.outbox.last = r.origin, r.number
		case r.kind == kindQueued, r.kind == kindKept:
			m.outbox.add(queued{Message: r.message(), ofResults: r.ofResults})
		}
	}
}

func (m *machine) loadRecord(r *record) {
	rows := jsonArray{r.data, int(r.count)}
	switch r.kind {
	case kindMarks:
	case kindQueued:
		m.outbox.add(queued{Message: r.message(), ofResults: r.ofResults})
	case kindKept:
		m.answers.all = append(m.answers.all, keptAnswer{r.number, r.message()})
	case kindPartialResults:
		if m.intake.transforms {
			m.intake.output = rows
		} else {
			m.results.rows, m.results.flushed = rows, r.flushed
		}
	case kindPartialRejects:
		first := engine.Rejection{Reason: engine.Reason(r.reason), Err: errors.New(r.cause)}
		m.intake.rejected = append(m.intake.rejected, rejectedRows{first, rows})
	default:
		m.begin(m.recordedStep(r))
	}
}
