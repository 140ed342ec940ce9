package stream

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/weirsql/weir/engine"
	"github.com/weirsql/weir/internal/remote"
)

// mostLoggedLookups keeps a batch's record within what the log can hold.
const mostLoggedLookups = 8 * engine.MaxMessageBytes

// lookupRound is the inputs that will make one step, with what remote tables hold for them.
type lookupRound struct {
	inputs  []Input
	answers engine.Answers
	// outage is a server's fault among the answers. ofAllKeys is set if one fault of the data spoilt them all.
	outage    error
	ofAllKeys bool
}

// prepare is awaitRoom, after the batch's lookups. Those run without the lock, so a reload can come between.
func (j *Job) prepare(b *Batch, looped bool) (round lookupRound, refusal *engine.Rejection) {
	for c := j.wanted; ; c = j.running {
		round = lookupRound{inputs: b.Inputs}
		if c != nil && c.tables().LooksUp() && !j.closed {
			j.Unlock()
			round, refusal = lookUp(c, b)
			j.Lock()
		}
		if refusal == nil {
			refusal = j.awaitRoom(b, looped)
		}
		if refusal != nil || j.running == c || !j.running.tables().LooksUp() || j.running.Query.Fingerprint() == c.Query.Fingerprint() {
			return round, refusal
		}
	}
}

// lookUp gets the answers for a batch's inputs, of which it may leave some to come later.
func lookUp(c *Config, b *Batch) (lookupRound, *engine.Rejection) {
	round := ask(c, b.Inputs)
	for round.ofAllKeys && len(round.inputs) > 1 { // no input may suffer for its neighbours
		round = ask(c, round.inputs[:(len(round.inputs)+1)/2])
	}
	if round.outage == nil || !b.Sender.Resends {
		return round, nil
	}
	// A sender can only send a whole message again, so no array may be taken in part.
	firstArray := slices.IndexFunc(round.inputs, func(in Input) bool { return in.elements != nil && in.reachesQuery() })
	if firstArray == 0 {
		return round, notNow(engine.ReasonLookup, round.outage)
	}
	if firstArray > 0 {
		round.inputs = round.inputs[:firstArray]
	}
	return round, nil
}

func ask(c *Config, inputs []Input) lookupRound {
	round := lookupRound{inputs: inputs}
	round.answers = c.Query.LookUp(time.Now(), rowsOf(inputs, c.Query.MetaKeys()), func(lookup *engine.Lookup, keys []string) []engine.Answer {
		answers := c.Tables.Fetch(lookup, keys)
		for _, answer := range answers {
			round.noteFault(lookup, answer.Err())
		}
		return answers
	})
	return round
}

func (r *lookupRound) noteFault(lookup *engine.Lookup, err error) {
	if err == nil {
		return
	}
	if inData := dataError(err); inData != nil {
		r.ofAllKeys = r.ofAllKeys || inData.OfAllKeys
	} else if r.outage == nil {
		r.outage = fmt.Errorf("the table %s: %w", lookup.Table(), err)
	}
}

func dataError(err error) (found *remote.DataError) {
	errors.As(err, &found)
	return found
}

// markPassing makes an outcome NotNow if its lookup failed for any cause but the data.
func markPassing(o *Outcome) {
	if o.Failure != nil && o.Failure.Reason == engine.ReasonLookup && dataError(o.Failure.Err) == nil {
		o.Failure = notNow(engine.ReasonLookup, o.Failure.Err)
	}
}

// keepLookups puts them in the step's record, so that a recovery gives the same results and asks no server.
func (s *step) keepLookups() *engine.Rejection {
	s.lookups = s.looked.Bytes()
	if len(s.lookups) > mostLoggedLookups {
		return &engine.Rejection{Reason: engine.ReasonTooLarge, Err: fmt.Errorf("the rows that the message looked up are larger than the log's limit of %d MiB", mostLoggedLookups>>20)}
	}
	return nil
}
