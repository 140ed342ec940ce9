package stream

import (
	"iter"
	"time"

	"github.com/weirsql/weir/engine"
)

// rowsPerPush bounds the memory that a long array takes on its way in.
const rowsPerPush = 4096

// feed gives a message's rows to a pipeline, and keeps its place through a pause.
type feed struct {
	pending []engine.Row
	lone    [1]engine.Row
	more    func() ([]engine.Row, bool) // nil once pending is all that is left
	taken   int
	lookups engine.Answers
	// tap is nil unless the rows are being watched.
	tap *tap
	// unshown is the message, until the tap has had its first row.
	unshown *Message
}

// start passes over the rows that were taken before a checkpoint.
func (f *feed) start(in *Input, meta map[string]string, lookups engine.Answers, taken int) {
	*f = feed{taken: taken, lookups: lookups}
	switch {
	case in.elements != nil:
		// Every feed is run to its end, unless the job stops for good: that leaves no message unfinished.
		f.more, _ = iter.Pull(chunks(in.elements, engine.Row{Stream: in.Stream, Meta: meta, Partition: in.Position.Partition}, taken))
	case taken == 0:
		f.lone[0] = engine.Row{Stream: in.Stream, JSON: in.object, Meta: meta, Partition: in.Position.Partition}
		f.pending = f.lone[:]
	}
}

// showTo follows start. The rows then go to the tap too, if that is open.
func (f *feed) showTo(t *tap, m *Message) {
	if t.isOpen.Load() {
		f.tap = t
		f.unshown = m
		f.show()
	}
}

func (f *feed) show() {
	if len(f.pending) > 0 {
		f.tap.showRows(f.pending, f.unshown)
		f.unshown = nil
	}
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
		if len(f.pending) == 0 && f.more != nil {
			f.pull()
		}
		rows := f.pending
		if t.failed() {
			rows = nil
		}
		taken, done := pipeline.Push(engine.Batch{Now: now, Rows: rows, Answers: f.lookups})
		if done || t.failed() {
			taken = len(f.pending)
		}
		f.pending = f.pending[taken:]
		f.taken += taken
		if f.more == nil || !done && !t.failed() {
			return done
		}
	}
}

func (f *feed) pull() {
	rows, ok := f.more()
	f.pending = rows
	if f.tap != nil {
		f.show()
	}
	if !ok {
		f.more = nil
	}
}
