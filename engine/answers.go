package engine

import (
	"encoding/binary"
	"errors"
	"hash/crc32"

	"github.com/weirsql/weir/engine/internal/flow"
	"github.com/weirsql/weir/engine/internal/plan"
	"github.com/weirsql/weir/engine/internal/state"
	"github.com/weirsql/weir/engine/internal/value"
)

// Answer is what a remote table holds for one key of one [Lookup], which may be no rows.
// It never changes, so a cache can give it to any number of batches. The zero Answer is none.
type Answer struct{ held *flow.Answer }

// Unanswered returns the answer that rejects the rows which ask for its key, as [ReasonLookup] with this cause.
func Unanswered(cause error) Answer {
	if cause == nil {
		return Answer{}
	}
	return Answer{&flow.Answer{Err: cause}}
}

// Known reports whether the answer says which rows the table has.
func (a Answer) Known() bool { return a.held != nil && a.held.Err == nil }

// IsEmpty reports whether the answer says that the table has no row for its key.
func (a Answer) IsEmpty() bool { return a.Known() && len(a.held.Rows) == 0 }

// Err returns the cause of an answer that rejects its rows.
func (a Answer) Err() error {
	if a.held == nil {
		return nil
	}
	return a.held.Err
}

// Size estimates the bytes that the answer keeps in memory.
func (a Answer) Size() int {
	if a.held == nil {
		return 0
	}
	const header, indexEntry, indexedRow = 48, 48, 24
	size := header + cap(a.held.Rows)
	for _, rows := range a.held.ByHash {
		size += indexEntry + indexedRow*cap(rows)
	}
	return size
}

// Answers are what [Query.LookUp] found. They serve any query with the same Fingerprint.
type Answers struct {
	plan     *plan.Plan
	answered []flow.Answered
}

func (a Answers) of(running *plan.Plan) []flow.Answered {
	if a.plan == nil || a.plan != running && a.plan.Fingerprint != running.Fingerprint {
		return nil
	}
	return a.answered
}

// What follows a key in the stored form. The numbers never change.
const (
	storedNone byte = iota
	storedRows
	storedError
	storedSameError // as the last, since one fault answers many keys
)

// Bytes returns the answers for a log, to be read by [Query.ReadAnswers]. They hold only the fields that the query reads.
func (a Answers) Bytes() (stored []byte) {
	var lastError *flow.Answer
	for _, answered := range a.answered {
		stored = binary.AppendUvarint(stored, uint64(len(answered.Keys)))
		for i, key := range answered.Keys {
			stored = state.AppendBytes(stored, value.Bytes(key))
			switch {
			case answered.Answers[i] == nil:
				stored = append(stored, storedNone)
			case answered.Answers[i] == lastError:
				stored = append(stored, storedSameError)
			case answered.Answers[i].Err != nil:
				lastError = answered.Answers[i]
				stored = state.AppendBytes(append(stored, storedError), []byte(lastError.Err.Error()))
			default:
				stored = state.AppendBytes(append(stored, storedRows), answered.Answers[i].Rows)
			}
		}
	}
	if stored == nil {
		return nil
	}
	return binary.LittleEndian.AppendUint32(stored, seal(a.plan, stored))
}

// seal ties stored answers to their query, whose layout they have.
func seal(p *plan.Plan, stored []byte) uint32 {
	return crc32.Update(crc32.ChecksumIEEE(p.Fingerprint[:]), crc32.IEEETable, stored)
}

// ReadAnswers returns the answers that gave these bytes, and borrows from them. It fails if they are damaged, or are another query's.
func (q *Query) ReadAnswers(stored []byte) (Answers, error) {
	if len(stored) == 0 {
		return Answers{}, nil
	}
	end := len(stored) - crc32.Size
	if end < 0 || binary.LittleEndian.Uint32(stored[end:]) != seal(q.plan, stored[:end]) {
		return Answers{}, errors.New("the answers are damaged, or belong to another query")
	}
	answers := Answers{plan: q.plan}
	var lastError *flow.Answer
	for _, lookup := range q.plan.Lookups {
		count, size := binary.Uvarint(stored)
		answered := flow.Answered{Places: map[string]int32{}}
		stored = stored[size:]
		for place := range int32(count) {
			var key, content []byte
			var answer *flow.Answer
			key, stored = state.NextBytes(stored)
			kind := stored[0]
			stored = stored[1:]
			switch kind {
			case storedRows:
				content, stored = state.NextBytes(stored)
				answer = lookup.Stored(content)
			case storedError:
				content, stored = state.NextBytes(stored)
				lastError = &flow.Answer{Err: errors.New(string(content))}
				fallthrough
			case storedSameError:
				answer = lastError
			}
			answered.Keys, answered.Answers = append(answered.Keys, value.View(key)), append(answered.Answers, answer)
			answered.Places[value.View(key)] = place
		}
		answers.answered = append(answers.answered, answered)
	}
	return answers, nil
}
