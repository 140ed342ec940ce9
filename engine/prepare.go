package engine

import (
	"github.com/weirsql/weir/engine/internal/census"
	"github.com/weirsql/weir/engine/internal/flow"
	"github.com/weirsql/weir/engine/internal/value"
)

// These bound what one call of Prepare keeps. The pipeline does the rest of the work itself.
const (
	mostPreparedSlots  = 1 << 16
	mostPreparedOutput = 1 << 20
)

// Preparer does the work on rows that needs no state, so that other goroutines can do it ahead of the pipeline.
// It validates and decodes each row, reads its time, and applies a WHERE that comes first. For a query with no
// state, it computes the results too.
//
// A pipeline gives the same results, rejections and counts for a row, whether or not it was prepared.
// A Preparer is not safe for concurrent use: give each goroutine its own.
type Preparer struct {
	// shadow is a pipeline of the same query, whose operators with state get no row.
	shadow *Pipeline
	into   *Prepared
	// isSpoilt is set once the row under way has caused something that only the real pipeline can report.
	isSpoilt bool
}

// Prepared is the memory in which prepared rows lie. Its zero value is ready for use.
type Prepared struct {
	query *Query
	// tables identifies the rows that each table had.
	tables []*census.Tally
	rows   []preparedRow
	slots  []value.Value
	arena  value.Arena
	// output holds the results, each followed by a line feed.
	output []byte
}

// preparedRow is what is known of one row.
type preparedRow struct {
	of *Prepared
	// time is the row's event time, or flow.Undated if the pipeline must read it.
	time int64
	// firstSlot is where the slots of its first input start in Prepared.slots. Those of any others follow.
	firstSlot int32
	// Its results lie from start to end in Prepared.output.
	start, end int32
	progress   progress
}

// progress says how far through the operators a prepared row has come.
type progress uint8

const (
	// decoded is a row that no operator has seen.
	decoded progress = iota
	// passed is one for which the first WHERE holds.
	passed
	// filtered and answered are done with.
	filtered
	answered
)

// NewPreparer returns a Preparer for the pipelines of this query.
func (q *Query) NewPreparer() *Preparer {
	p := new(Preparer)
	p.shadow = q.Start(Sink{Result: p.keep, Reject: func(Rejection) { p.isSpoilt = true }}, Limits{})
	p.shadow.ctx.Env.Census = census.Tally{}
	return p
}

// Prepare works on rows, and marks them in place. Push them afterwards as usual, to one pipeline.
// Until then, change neither the rows nor their bytes, and use into for no others.
func (p *Preparer) Prepare(rows []Row, into *Prepared) {
	shadow, env := p.shadow, &p.shadow.ctx.Env
	into.reset(shadow.query, len(rows), shadow.router.mostSlots)
	p.into = into
	used := 0
	for i := range rows {
		row, prepared := &rows[i], &into.rows[i]
		row.prepared = nil
		env.Arena.Reset()
		inputs, _ := shadow.router.route(row, env)
		end := into.decode(row, inputs, used)
		if end < 0 {
			continue
		}
		*prepared = preparedRow{of: into, time: flow.Undated, firstSlot: int32(used)}
		if len(inputs) == 1 && shadow.shortcuts.isRepeatable {
			p.evaluate(inputs[0], into.slots[used:end:end], prepared)
		}
		if row.Stream == "" && shadow.router.slots != nil {
			row.Stream = inputs[0].Name // which spares the pipeline a search for the stream's field
		}
		row.prepared, used = prepared, end
	}
	p.into, env.Row = nil, nil
	shadow.letGo()
}

func (p *Prepared) reset(query *Query, rows, slotsEach int) {
	p.query, p.tables = query, p.tables[:0]
	for _, index := range query.plan.Indexes {
		p.tables = append(p.tables, index.Tally())
	}
	p.rows = resized(p.rows, rows)
	p.slots = resized(p.slots, int(min(int64(rows)*int64(slotsEach), mostPreparedSlots)))
	p.arena.Reset()
	p.output = p.output[:0]
}

// resized returns a slice of that length, whose elements may be stale.
func resized[T any](buffer []T, length int) []T {
	if cap(buffer) < length {
		return make([]T, length, length+length/8)
	}
	return buffer[:length]
}

// decode fills the slots from start on for each input, and returns where they end. That is -1 if they do
// not fit or the row is bad: the pipeline then meets the same fault, in its turn.
func (p *Prepared) decode(row *Row, inputs []*input, start int) (end int) {
	if len(inputs) == 0 {
		return -1
	}
	for _, in := range inputs {
		end = start + len(in.slots)
		if end > len(p.slots) || in.decoder.decode(row, p.slots[start:end], &p.arena) != nil {
			return -1
		}
		start = end
	}
	return end
}

// evaluate takes a decoded row as far as it can go without state. It keeps nothing of a step that fails or counts an invalid value.
func (p *Preparer) evaluate(in *input, slots []value.Value, prepared *preparedRow) {
	if len(in.meta) > 0 {
		return
	}
	env := &p.shadow.ctx.Env
	env.Row, p.isSpoilt = slots, false
	if in.Timing.Timestamp != nil {
		t, isCertain := in.clock.UsualTime(slots)
		if !isCertain {
			t, isCertain = p.date(&in.Timing)
		}
		if !p.isClean() || !isCertain {
			return
		}
		prepared.time = t
	}
	env.StreamTime, env.HasStreamTime = prepared.time, in.dated && prepared.time != flow.Undated
	progress := decoded
	switch {
	case p.shadow.shortcuts.isStateless:
		in.row.Time, in.row.Values = prepared.time, slots
		progress = p.answer(in, prepared)
	case in.where != nil && in.where(env):
		progress = passed
	case in.where != nil:
		progress = filtered
	}
	env.HasStreamTime = false
	if p.isClean() {
		prepared.progress = progress
	}
}

// date reads the time of the row under way. It is certain unless it depends on the time that the stream has reached,
// as a local time that autumn repeats does.
func (p *Preparer) date(timing *flow.Timing) (t int64, isCertain bool) {
	const unsetClock = 0 // under which no time is too far ahead
	env := &p.shadow.ctx.Env
	t, rejection := timing.Read(env, unsetClock, flow.Dawn)
	if rejection != nil || timing.Zone == 0 {
		return t, rejection == nil
	}
	latest, rejection := timing.Read(env, unsetClock, flow.Never)
	return t, rejection == nil && latest == t
}

func (p *Preparer) answer(in *input, prepared *preparedRow) progress {
	if len(p.into.output) >= mostPreparedOutput {
		return decoded
	}
	prepared.start = int32(len(p.into.output))
	outcome := in.head.Row(&in.row)
	prepared.end = int32(len(p.into.output))
	switch {
	case outcome.Rejection != nil:
		return decoded
	case outcome.Verdict == flow.Used:
		return answered
	case outcome.Verdict == flow.Filtered && prepared.start == prepared.end:
		return filtered
	default:
		return decoded
	}
}

func (p *Preparer) keep(result Result) {
	if len(p.into.output)+len(result.JSON) > 2*mostPreparedOutput {
		p.isSpoilt = true
		return
	}
	p.into.output = append(append(p.into.output, result.JSON...), '\n')
}

// isClean reports whether the row under way has caused no error, rejection or count of an invalid value, and forgets those.
func (p *Preparer) isClean() bool {
	env := &p.shadow.ctx.Env
	isClean := env.TakeErr() == nil && env.Invalid == 0 && !p.isSpoilt
	env.Invalid = 0
	return isClean
}
