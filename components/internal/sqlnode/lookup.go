package sqlnode

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/weirsql/weir/engine"
	"github.com/weirsql/weir/internal/bundle"
	"github.com/weirsql/weir/internal/remote"
)

// mostLoggedAnswers keeps a message's record within what the log can hold.
const mostLoggedAnswers = 8 * engine.MaxMessageBytes

// prepare is awaitRoom, after the message's lookups. Those run without the lock, so a reload can come between.
func (h *holder) prepare(in *input, looped bool) *engine.Rejection {
	for s := h.wanted; ; s = h.running {
		if s != nil && s.tables.LooksUp() && !in.none && !h.closed {
			var refusal *engine.Rejection
			if h.unlocked(func() { refusal = s.lookUp(in) }); refusal != nil {
				return refusal
			}
		}
		refusal := h.awaitRoom(looped)
		if refusal != nil || h.running == s || !h.running.tables.LooksUp() || h.running.query.Fingerprint() == s.query.Fingerprint() {
			return refusal
		}
	}
}

// lookUp gets the answers for a message and its followers, of which it may leave some to come later.
func (s *setup) lookUp(in *input) *engine.Rejection {
	faults := s.ask(in)
	for faults.ofAllKeys && in.more != nil && len(in.more.inputs) > 0 { // no message may suffer for its neighbours
		in.more.keep(len(in.more.inputs) / 2)
		faults = s.ask(in)
	}
	// A source can only send a whole message again, so no array may be taken in part.
	switch {
	case faults.outage == nil:
	case in.elements != nil && bundle.HasSource(in.context):
		return &engine.Rejection{Reason: engine.ReasonLookup, Err: faults.outage}
	case in.more != nil:
		if at := slices.IndexFunc(in.more.inputs, func(next input) bool { return next.elements != nil }); at >= 0 {
			in.more.keep(at)
		}
	}
	return nil
}

// lookupFaults are those among one round of answers.
type lookupFaults struct {
	outage    error
	ofAllKeys bool
}

func (s *setup) ask(in *input) (faults lookupFaults) {
	in.answers = s.query.LookUp(time.Now(), in.rows, func(lookup *engine.Lookup, keys []string) []engine.Answer {
		answers := s.tables.Fetch(lookup, keys)
		for _, answer := range answers {
			if err := answer.Err(); err == nil {
				continue
			} else if inData := dataError(err); inData != nil {
				faults.ofAllKeys = faults.ofAllKeys || inData.OfAllKeys
			} else if faults.outage == nil {
				faults.outage = fmt.Errorf("the table %s: %w", lookup.Table(), err)
			}
		}
		return answers
	})
	return faults
}

func dataError(err error) (found *remote.DataError) {
	errors.As(err, &found)
	return found
}

func (f *followers) keep(count int) { f.inputs = slices.Delete(f.inputs, count, len(f.inputs)) }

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
