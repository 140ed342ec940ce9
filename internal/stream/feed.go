package stream

import (
	"iter"
	"time"

	"github.com/weirsql/weir/engine"
	"github.com/weirsql/weir/internal/prepare"
)

// rowsPerPush bounds the memory that a long array takes on its way in.
const rowsPerPush = 4096

// feed gives a message's rows to a pipeline, and keeps its place through a pause.
type feed struct {
	// pending are the rows at hand, of which those before next have been taken.
	pending ahead
	next    int
	lone    [1]engine.Row
	more    func() ([]engine.Row, bool) // nil once pending is all that is left
	taken   int
	lookups engine.Answers
	// pool is nil on one core.
	pool *prepare.Pool
	// tap is nil unless the rows are being watched.
	tap *tap
	// unshown is the message, until the tap has had its first row.
	unshown *Message
}

// start passes over the rows that were taken before a checkpoint.
func (f *feed) start(in *Input, meta map[string]string, lookups engine.Answers, taken int, pool *prepare.Pool) {
	*f = feed{taken: taken, lookups: lookups, pool: pool}
	switch {
	case in.elements != nil:
		// Every feed is run to its end, unless the job stops for good: that leaves no message unfinished.
		f.more, _ = iter.Pull(chunks(in.elements, engine.Row{Stream: in.Stream, Meta: meta, Partition: in.Position.Partition}, taken))
	case taken == 0:
		f.lone[0] = engine.Row{Stream: in.Stream, JSON: in.object, Meta: meta, Partition: in.Position.Partition}
		f.pending.rows = f.lone[:]
	}
}

// showTo follows start. The rows then go to the tap too, if that is open.
func (f *feed) showTo(t *tap, m *Message) {
	if t.isOpen.Load() {
		f.tap = t
		f.unshown = m
		f.show(f.pending.rows)
	}
}

func (f *feed) show(rows []engine.Row) {
	if len(rows) > 0 {
		f.tap.showRows(rows, f.unshown)
		f.unshown = nil
	}
}

// replaceLone follows start. It gives the feed the same row as it has, but prepared.
func (f *feed) replaceLone(prepared engine.Row) {
	prepared.Meta = f.lone[0].Meta
	f.lone[0] = prepared
}

// chunks gives each row all that like has but for its JSON.
func chunks(rows iter.Seq[engine.Row], like engine.Row, skip int) iter.Seq[[]engine.Row] {
	return func(yield func([]engine.Row) bool) {
		var chunk []engine.Row
		for row := range rows {
			if skip > 0 {
				skip--
				continue
			}
			like.JSON = row.JSON
			chunk = append(chunk, like)
			if len(chunk) == rowsPerPush {
				if !yield(chunk) {
					return
				}
				chunk = chunk[:0]
			}
		}
		yield(chunk)
	}
}

// into reports whether it is done. Once the intake has failed, the remaining rows are only counted.
func (f *feed) into(pipeline *engine.Pipeline, now time.Time, t *intake) (done bool) {
	for {
		if f.next == len(f.pending.rows) && f.more != nil {
			f.pull()
		}
		var rows []engine.Row
		if !t.failed() {
			rows = f.pending.from(f.next)
		}
		taken, done := pipeline.Push(engine.Batch{Now: now, Rows: rows, Answers: f.lookups})
		if t.failed() {
			taken = len(f.pending.rows) - f.next
		}
		f.next += taken
		f.taken += taken
		if f.more == nil && f.next == len(f.pending.rows) || !done && !t.failed() {
			return done
		}
	}
}

func (f *feed) pull() {
	f.pending.finish()
	rows, ok := f.more()
	if f.tap != nil {
		f.show(rows)
	}
	f.next = 0
	f.pending.start(f.pool, rows)
	if !ok {
		f.more = nil
	}
}
