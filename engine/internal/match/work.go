package match

import (
	"errors"

	"github.com/weirsql/weir/engine/internal/flow"
	"github.com/weirsql/weir/engine/internal/state"
	"github.com/weirsql/weir/engine/internal/syntax"
	"github.com/weirsql/weir/engine/internal/value"
)

// moment is how far a partition may go: to a time and, among the rows of that time, to one that arrived in this order.
type moment struct {
	time, order int64
	// closing is set when no more rows will arrive.
	closing bool
}

// work takes a partition on until it has emitted a match, which it reports, or has nothing more to do.
func (o *operator) work(p *partition, now moment) (emitted bool) {
	o.cursor.partition = p
	for {
		o.cursor.ended = now.closing && p.released == p.size()
		switch progressed, emitted := o.settleHead(p, now); {
		case emitted:
			return true
		case progressed:
		case p.fed < p.released && !p.blocked:
			o.feed(p, o.search.classOf(p.row(p.fed).data[:len(o.spec.Symbols)]))
		case p.released < p.size() && now.reaches(p.row(p.released)):
			p.last, p.released = p.row(p.released).time, p.released+1
			if o.looksAhead {
				o.sift(p, noClass, false)
			}
		case o.cursor.ended && p.head < p.fed:
			o.end(p)
		default:
			return false
		}
	}
}

func (m moment) reaches(row *record) bool {
	return row.time < m.time || row.time == m.time && row.seq <= m.order
}

// deadline returns the last time that a row of the first attempt may have.
func (o *operator) deadline(p *partition) int64 {
	if o.spec.Within == syntax.NoSpan {
		return flow.Never
	}
	return value.AddClamped(p.row(p.head).time, int64(o.spec.Within))
}

// settleHead decides the first row that may still begin a match, if it can.
func (o *operator) settleHead(p *partition, now moment) (progressed, emitted bool) {
	p.blocked = false
	if p.head == p.fed {
		return false, false
	}
	if p.row(p.head).failed {
		return true, o.passOver(p)
	}
	t := &p.attempts.All()[0]
	if t.count == 0 {
		return o.conclude(p, t.end)
	}
	guard, next := flow.PastWithin, now.time
	if p.fed < p.size() && (p.fed < p.released || p.row(p.fed).time < next) {
		next = p.row(p.fed).time
	}
	switch {
	case next > o.deadline(p) && (p.fed < p.released || !o.cursor.ended):
	case p.fed < p.released && p.fed-p.head == mostRows:
		guard = flow.LongMatch
	default:
		return false, false
	}
	progressed, emitted = o.conclude(p, o.giveUp(p, t))
	if progressed {
		o.Ctx.Guards[guard]++
	}
	return progressed, emitted
}

// giveUp returns where the best match of t ends, if its threads wait for no row. Later rows that share t go on waiting.
func (o *operator) giveUp(p *partition, t *attempt) (end int64) {
	own := append(o.trial.own[:0], t.threads()...)
	o.trial, o.judge.impatient = *t, true
	for o.trial.own = own; o.trial.at < p.fed; {
		o.search.step(&o.trial)
	}
	o.judge.impatient = false
	o.reportFailure(p)
	return o.trial.end
}

// feed begins an attempt at the next row, which has that class, and moves all attempts over it.
func (o *operator) feed(p *partition, class uint) {
	o.search.begin(p.attempts.Push(), p.fed)
	p.fed++
	o.sift(p, class, false)
}

// advance moves t over the rows that have been fed, as far as it can.
func (o *operator) advance(p *partition, t *attempt) {
	for t.count > 0 && t.at < p.fed && o.search.step(t) {
		o.Ctx.Guards[flow.CrowdedPartition] += o.search.dropped
	}
}

// end finishes every attempt, since the partition has no more rows.
func (o *operator) end(p *partition) {
	o.sift(p, noClass, false)
	o.sift(p, noClass, true)
}

// sift advances or finishes each attempt, then drops those that have failed or will be skipped, and unites neighbours that are alike.
// If it is given a class, that is of the one row which the attempts have yet to read.
func (o *operator) sift(p *partition, class uint, finishes bool) {
	o.Ctx.Env.Watchdog.Check(0)
	all, kept, from, room := p.attempts.All(), 0, p.head, int64(mostThreads)
	skipped := int64(noMatch)
	for i := range all {
		t := &all[i]
		switch known := t.stage.over(class); {
		case t.until <= skipped:
		case known.to != nil && t.count > 0:
			t.take(known)
		case finishes:
			o.search.finish(t)
		default:
			o.advance(p, t)
		}
		isAlike := kept > 0 && t.isLike(&all[kept-1])
		if t.count > room && t.until > skipped && !isAlike {
			o.Ctx.Guards[flow.CrowdedPartition] += t.count - room
			t.truncate(room)
		}
		switch {
		case t.until <= skipped || t.count == 0 && t.end == noMatch:
			for ; from < t.until; from++ {
				p.row(from).failed = true
			}
			o.search.release(t)
		case isAlike:
			all[kept-1].until, from = t.until, t.until
			o.search.release(t)
		default:
			if kept < i {
				all[kept] = *t
			}
			kept, from, room = kept+1, t.until, room-t.count
			if kept == 1 && o.spec.Skip == syntax.PastLastRow && !p.row(p.head).failed {
				skipped = t.end // a match can only give way to a longer one
			}
		}
	}
	if kept < len(all) {
		p.attempts.Truncate(kept)
	}
	o.reportFailure(p)
}

// reportFailure tells of an error in DEFINE, after which the symbol did not match.
func (o *operator) reportFailure(p *partition) {
	if failure := o.judge.failure; failure != nil {
		o.judge.failure = nil
		o.reject(p, failure)
	}
}

// reject reports a result by its partition's keys.
func (o *operator) reject(p *partition, rejection *flow.Rejection) {
	o.Report(&flow.Row{Time: p.last, Values: o.blank(p)}, rejection)
}

// blank returns a result with only its keys.
func (o *operator) blank(p *partition) []value.Value {
	clear(o.out.Values)
	state.Values(o.out.Values[:0], p.entry.Key())
	return o.out.Values
}

// passOver leaves the first row, at which no match with rows begins.
func (o *operator) passOver(p *partition) (emitted bool) {
	if o.spec.ShowsEmpty && o.search.matchesEmpty(p.head == 0) {
		o.concludeEmpty(p)
		return true
	}
	emitted = o.spec.Unmatched && p.head >= p.covered
	if emitted {
		known := o.markUnknown(p, p.head, p.head+1)
		o.emit(p, p.head, noSymbol)
		o.Ctx.UnmarkUnknown(known)
	}
	o.moveHead(p, p.head+1)
	return emitted
}

// concludeEmpty emits the empty match at the first row, and resumes at the next whatever the query's SKIP.
func (o *operator) concludeEmpty(p *partition) {
	m := o.measurer
	m.start, m.labels, m.rows = p.head, m.labels[:0], 0
	p.matches++
	known := o.markUnknown(p, p.head, p.head+1)
	o.emit(p, p.head, emptyMatch)
	o.Ctx.UnmarkUnknown(known)
	m.reset()
	o.moveHead(p, p.head+1)
	if o.readsMatchNumber {
		o.restart(p)
	}
}

// conclude emits the match from the first row to end, if there is one, and skips as the query says.
func (o *operator) conclude(p *partition, end int64) (progressed, emitted bool) {
	if end == noMatch {
		return true, o.passOver(p)
	}
	m := o.measurer
	var rejection *flow.Rejection
	m.start = p.head
	m.labels, rejection = o.trace(m.labels[:0], p.head, end)
	if rejection != nil {
		o.reject(p, rejection)
		o.moveHead(p, p.head+1)
		return true, true
	}
	p.blocked = m.lacksRow()
	if p.blocked {
		return false, false
	}
	if o.Ctx.Trace != nil {
		defer o.traceMatch(p, len(m.labels))()
	}
	p.matches, p.covered = p.matches+1, max(p.covered, p.head+int64(len(m.labels)))
	known := o.markUnknown(p, max(p.base, p.head-o.lookback), p.head+int64(len(m.labels)))
	for offset, l := range m.labels {
		m.rows = offset + 1
		if o.spec.AllRows && !l.excluded || !o.spec.AllRows && m.rows == len(m.labels) {
			o.emit(p, p.head+int64(offset), l.symbol)
		}
	}
	o.Ctx.UnmarkUnknown(known)
	m.reset()
	o.moveHead(p, p.head+o.skip())
	if o.readsMatchNumber {
		o.restart(p)
	}
	return true, true
}

// skip returns the offset in the match at which the search resumes. The standard has no answer where SKIP TO finds no later row.
func (o *operator) skip() int64 {
	rows := len(o.measurer.labels)
	switch o.spec.Skip {
	case syntax.PastLastRow:
		return int64(rows)
	case syntax.ToNextRow:
		return 1
	default:
	}
	target := o.measurer.skipTarget(o.spec.Skip == syntax.ToLast)
	if target < 1 {
		o.Ctx.Guards[flow.StuckSkip]++
	}
	if target < 0 {
		return int64(rows)
	}
	return int64(max(1, target))
}

// restart forgets the attempts, which took the number of the last match for their own.
func (o *operator) restart(p *partition) {
	o.dropAttempts(p, p.fed)
	for ; p.fed > p.head; p.fed-- {
		p.row(p.fed - 1).failed = false
	}
}

func (o *operator) dropAttempts(p *partition, until int64) {
	all, count := p.attempts.All(), 0
	for ; count < len(all) && all[count].until <= until; count++ {
		o.search.release(&all[count])
	}
	p.attempts.Drop(count)
}

func (o *operator) moveHead(p *partition, to int64) {
	p.head = to
	o.dropAttempts(p, to)
	o.dropRows(p, to-o.lookback)
}

func (o *operator) dropRows(p *partition, until int64) {
	if until <= p.base {
		return
	}
	rows := p.rows.All()[:until-p.base]
	for _, row := range rows {
		p.rowBytes -= recordBytes + len(row.data)
		if cap(row.data) > keptBytes {
			row.data = nil
		}
		o.records.put(row)
	}
	p.rows.Drop(len(rows))
	p.base = until
}

// A result that was certain has gone out before a flush. Any other could still have grown, or given way to another match.
var errUndecided = errors.New("the query was stopped or edited while the pattern waited for the rows that decide this result")

// emit sends the result that a row stands for. An unmatched row has no symbol, and no measures.
func (o *operator) emit(p *partition, position int64, symbol int32) {
	env := &o.Ctx.Env
	defer env.Arena.Release(env.Arena.Mark())
	if trace := o.Ctx.Trace; trace != nil && (o.spec.AllRows || symbol < 0) { // the result stands for this row alone
		defer trace.Release(o, p.row(position).seq)()
	}
	values := o.blank(p)[len(o.spec.PartitionBy):]
	o.cursor.show(position, symbol)
	env.Ask = o.measurer.ask
	for i, column := range o.spec.Passed {
		values[len(o.spec.Measures)+i] = column(env)
	}
	if symbol == emptyMatch {
		clear(o.cursor.current) // its measures have no row to read
	}
	if symbol != noSymbol {
		for i, measure := range o.spec.Measures {
			if o.Ctx.HasUnknown() && o.Ctx.IsUnknown(o.spec.MeasureValues[i]) {
				values[i] = value.StatedNull
			} else {
				values[i] = measure(env)
			}
		}
	}
	o.out.Time = p.row(position).time
	if o.spec.Batch {
		o.out.Time = 0
	}
	switch rejection := o.Ctx.Failed(); {
	case rejection != nil:
		o.Report(&o.out, rejection)
	case o.Ctx.Stopping:
		o.Report(&o.out, o.Ctx.Interrupt(errUndecided))
	default:
		o.Emit(&o.out)
	}
}
