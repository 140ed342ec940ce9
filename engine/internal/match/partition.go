package match

import (
	"bytes"

	"github.com/weirsql/weir/engine/internal/flow"
	"github.com/weirsql/weir/engine/internal/state"
)

// What the parts of the state are charged, beyond their own bytes.
const (
	activityBytes = 240
	recordBytes   = 64
	attemptBytes  = 80
)

// partition is all that is kept of a key between matches. Positions count its rows from 0.
type partition struct {
	clock flow.KeyClock // with a watermark of its own
	// base is the position of the first row that is kept.
	base, matches int64
	// last is the time of the last row that was released, and used the Context.Sequence of the last to arrive.
	last, used int64
	*activity  // nil while no row is kept
}

type entry = state.Entry[partition]

// activity is a partition's rows in order, and the matches under way.
//
// The rows before head are kept for PREV. Those from head to fed each began an
// attempt. Those up to released have been reached by the watermark, and the rest wait for it.
type activity struct {
	rows                state.Deque[*record]
	attempts            state.Deque[attempt]
	head, fed, released int64
	// covered is the end of the matches so far.
	covered int64
	// blocked is set while a finished match waits for a row that MEASURES reads.
	blocked bool

	entry             *entry
	rowBytes, charged int
	work, hold        state.Timer[*activity]
}

// newRoomyActivity returns an activity with the room for a short match right beside it, which spares a row two cache misses.
func newRoomyActivity() *activity {
	a := new(struct {
		activity
		fewRows     [4]*record
		fewAttempts [3]attempt
	})
	a.rows, a.attempts = state.DequeIn(a.fewRows[:]), state.DequeIn(a.fewAttempts[:])
	return &a.activity
}

// record is one row.
type record struct {
	time, seq int64
	// data holds a verdict for each symbol, then the columns.
	data []byte
	// failed is set when no match begins at this row.
	failed bool
}

// The verdicts on a row.
const (
	untested byte = iota
	fails
	holds
)

// attempt is the search for a match that begins at one row. Attempts
// that come to the same state go on alike, so neighbours that do become one.
type attempt struct {
	// It stands for the rows before until that have not failed and belong to no earlier attempt.
	until int64
	// Its threads are the partial matches, the preferred first: each an instruction and its registers. They have read the rows before at.
	// They are those of the stage, if that is known, and otherwise its own.
	stage *stage
	own   []byte
	count int64
	at    int64
	// end is that of the best match so far, or noMatch. Every thread is preferred to it.
	end int64
}

const noMatch = -1

func (t *attempt) threads() []byte {
	if t.stage != nil {
		return t.stage.threads
	}
	return t.own
}

// isLike reports whether t goes on as another attempt does, whatever rows come.
func (t *attempt) isLike(other *attempt) bool {
	switch {
	case t.end != other.end || t.at != other.at && t.count > 0:
		return false
	case t.stage != nil && other.stage != nil:
		return t.stage == other.stage
	default:
		return bytes.Equal(t.threads(), other.threads())
	}
}

func (p *partition) row(position int64) *record { return p.rows.All()[position-p.base] }

// size returns the position after the last row.
func (p *partition) size() int64 { return p.base + int64(len(p.rows.All())) }

// latest returns the time of the last row, released or not.
func (p *partition) latest() int64 {
	if p.released < p.size() {
		return p.row(p.size() - 1).time
	}
	return p.last
}

// pool keeps a few objects that are out of use, with their buffers.
type pool[T any] []*T

func (p *pool[T]) get() *T {
	last := len(*p) - 1
	if last < 0 {
		return new(T)
	}
	object := (*p)[last]
	(*p)[last], *p = nil, (*p)[:last]
	return object
}

const mostPooled = 4096

func (p *pool[T]) put(object *T) {
	if len(*p) < mostPooled {
		*p = append(*p, object)
	}
}

func (p *pool[T]) putAll(objects []*T) {
	for _, object := range objects {
		p.put(object)
	}
}

// keptBytes is the most room that a pooled buffer may keep, since it is not charged.
const keptBytes = 512

func (a *activity) transfer(archive *state.Archive) {
	for _, position := range []*int64{&a.head, &a.fed, &a.released, &a.covered} {
		archive.Int(position)
	}
	archive.Bool(&a.blocked)
	a.rows.Transfer(archive, func(row **record) {
		if archive.Restoring() {
			*row = new(record)
		}
		r := *row
		archive.Int(&r.time)
		archive.Int(&r.seq)
		archive.Bool(&r.failed)
		archive.Bytes(&r.data)
		if archive.Restoring() {
			a.rowBytes += recordBytes + len(r.data)
		}
	})
	a.attempts.Transfer(archive, func(t *attempt) {
		for _, n := range []*int64{&t.until, &t.count, &t.at, &t.end} {
			archive.Int(n)
		}
		threads := t.threads()
		archive.Bytes(&threads)
		if archive.Restoring() {
			t.own = threads
		}
	})
}
