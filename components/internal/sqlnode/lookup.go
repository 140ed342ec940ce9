package sqlnode

import (
	"fmt"
	"time"

	"github.com/weirsql/weir/engine"
)

// mostLoggedAnswers keeps a message's record within what the log can hold.
const mostLoggedAnswers = 8 * engine.MaxMessageBytes

// prepare is awaitRoom, after the message's lookups. Those run without the lock, so a reload can come between.
func (h *holder) prepare(in *input, looped bool) *engine.Rejection {
	for s := h.wanted; ; s = h.running {
		if s != nil && s.tables.LooksUp() && !in.none && !h.closed {
			h.unlocked(func() { in.answers = s.query.LookUp(time.Now(), in.rows, s.tables.Fetch) })
		}
		refusal := h.awaitRoom(looped)
		if refusal != nil || h.running == s || !h.running.tables.LooksUp() || h.running.query.Fingerprint() == s.query.Fingerprint() {
			return refusal
		}
	}
}

// rows yields them as the query gets them.
func (in *input) rows(yield func(engine.Row) bool) {
	goesOn := in.ownRows(yield)
	for i := 0; goesOn && in.more != nil && i < len(in.more.inputs); i++ {
		goesOn = in.more.inputs[i].ownRows(yield)
	}
}

func (in *input) ownRows(yield func(engine.Row) bool) bool {
	if in.elements == nil {
		return yield(engine.Row{Stream: in.stream, JSON: in.object, Meta: in.meta})
	}
	for row := range in.elements {
		if row.Stream, row.Meta = in.stream, in.meta; !yield(row) {
			return false
		}
	}
	return true
}

// keepAnswers puts them in the step's record, so that a recovery gives the same results and asks no server.
func (s *step) keepAnswers() *engine.Rejection {
	if s.Answers = s.in.answers.Bytes(); len(s.Answers) > mostLoggedAnswers {
		return &engine.Rejection{Reason: engine.ReasonTooLarge, Err: fmt.Errorf("the rows that the message looked up are larger than the log's limit of %d MiB", mostLoggedAnswers>>20)}
	}
	return nil
}
