package match

import (
	"errors"
	"fmt"
	"slices"
	"sort"

	"github.com/weirsql/weir/engine/internal/eval"
	"github.com/weirsql/weir/engine/internal/flow"
	"github.com/weirsql/weir/engine/internal/state"
	"github.com/weirsql/weir/engine/internal/syntax"
	"github.com/weirsql/weir/engine/internal/value"
)

// operator keeps each partition's rows in order, and gives them to its search as the watermark reaches them.
type operator struct {
	flow.Outlet
	spec          *Spec
	keys, columns eval.Operands // of spec
	budget        *state.Budget
	coverage      flow.Coverage
	partitions    *state.Keyed[partition]
	// timers order the partitions by their next work, and holds by the time of the earliest result that they may still give.
	timers, holds state.Timers[*activity]

	// highest is the highest time seen, and forwarded the watermark last passed on.
	watermark, highest, forwarded int64
	flushing                      bool
	isHeeded                      bool // the watermark, by a later operator
	// hasParked is set while a partition may have a timer that only a flush makes due.
	hasParked bool
	// clocks is set where each partition has its own watermark. The timers, and the times above, are then in waking time.
	clocks *flow.KeyClocks

	// lookback is how many rows are kept from before the first attempt.
	lookback                                   int64
	looksAhead, readsMatchNumber, endsAtAnchor bool
	// dropsFailed is set if nothing needs a row that is in no match.
	dropsFailed bool

	cursor   *cursor
	judge    *judge
	search   *search
	measurer *measurer
	trail    trail
	trial    attempt

	records    pool[record]
	activities pool[activity]
	out        flow.Row

	// key and data are those of the row last read.
	key  state.Key
	data []byte
	arrival
}

// New returns the operator for spec.
func New(ctx *flow.Context, next flow.Operator, spec *Spec) flow.Operator {
	o := &operator{
		Outlet: flow.Outlet{Operator: next, Ctx: ctx, Layout: spec.Layout}, spec: spec, budget: &ctx.Evictable,
		watermark: flow.Dawn, highest: flow.Dawn, forwarded: flow.Dawn, lookback: int64(min(1, len(spec.Ties))),
		endsAtAnchor: slices.ContainsFunc(spec.code, func(in instruction) bool { return in.op == opEnd }),
		cursor:       newCursor(ctx, spec),
	}
	o.keys, o.columns, o.isHeeded = eval.OperandsOf(spec.PartitionBy), eval.OperandsOf(spec.Columns), flow.HeedsTime(next)
	o.coverage.Parts = spec.Parts
	if spec.Batch { // where a missing key would make the answer wrong
		o.budget = &ctx.Budget
	}
	for _, term := range spec.DefineTerms {
		o.looksAhead, o.readsMatchNumber = o.looksAhead || term.Move > 0, o.readsMatchNumber || term.Kind == MatchNumber
	}
	for _, term := range slices.Concat(spec.DefineTerms, spec.MeasureTerms) {
		o.lookback = max(o.lookback, -term.Move)
	}
	o.partitions, o.judge, o.measurer = state.NewKeyed[partition](o.budget), newJudge(spec, o.cursor), newMeasurer(spec, o.cursor)
	o.search = newSearch(spec, o.judge)
	o.dropsFailed = o.lookback == 0 && !spec.Unmatched && !spec.ShowsEmpty
	o.out.Values = make([]value.Value, len(spec.PartitionBy)+len(spec.Measures)+len(spec.Passed))
	if spec.PerKey != nil {
		o.clocks, o.watermark = flow.NewKeyClocks(spec.PerKey), 0
		return perKey{o}
	}
	return o
}

func (o *operator) Row(row *flow.Row) flow.Outcome {
	o.enqueue()
	time, rejection := o.read(row)
	if rejection != nil {
		return flow.Decline(rejection)
	}
	e, highest := o.partitions.Get(&o.key), max(o.highest, time)
	if o.spec.Idleness.TTL != 0 && e != nil && o.lapse(e) <= value.AddClamped(min(highest, o.Ctx.TimeLimit), -int64(o.spec.Idleness.Disorder)) {
		o.retireNow(e)
		e = nil
	}
	if o.spec.Batch || e != nil && time <= e.State.last {
		if rejection := o.admit(e, time); rejection != nil {
			return flow.Decline(rejection)
		}
	}
	o.highest, e = highest, o.use(e, highest)
	if o.Ctx.HasUnknown() || o.Ctx.Trace != nil {
		o.note(&e.State)
	}
	o.arrive(e, time)
	return flow.Use()
}

// use returns the entry of the row last read, marked as in use. It adds one if e is nil.
func (o *operator) use(e *entry, now int64) *entry {
	o.Ctx.Sequence++
	if e == nil {
		e = o.partitions.AddKey(&o.key, now)
		e.State = partition{last: flow.Dawn, clock: flow.KeyClock{Highest: flow.Dawn}}
	}
	o.partitions.Touch(e, now)
	e.State.used = o.Ctx.Sequence
	return e
}

// readKey evaluates a row's key into key, and returns its time.
func (o *operator) readKey(row *flow.Row) (time int64, rejection *flow.Rejection) {
	env := &o.Ctx.Env
	env.Row, time = row.Values, row.Time
	if o.spec.Order != nil {
		time, rejection = o.spec.Order.Read(env, env.Now, flow.Dawn)
	}
	o.keys.ReadKey(&o.key, env)
	if o.Ctx.Trace != nil && rejection == nil {
		o.traceKey(time)
	}
	if failure := o.Ctx.Failed(); failure != nil {
		return time, failure
	}
	return time, rejection
}

// read also evaluates what is kept of the row into data.
func (o *operator) read(row *flow.Row) (int64, *flow.Rejection) {
	env := &o.Ctx.Env
	time, rejection := o.readKey(row)
	if rejection != nil {
		return 0, rejection
	}
	data := value.Recycle(o.data)
	for _, definition := range o.spec.Definitions {
		verdict := untested
		if definition.Reads == OwnRow {
			verdict = verdictOf(definition.Holds == nil || definition.Holds(env))
		}
		data = append(data, verdict)
	}
	o.data = o.columns.AppendStored(data, env)
	return time, o.Ctx.Failed()
}

// comesBefore reports whether the row last read does, in the order of ORDER BY.
func (o *operator) comesBefore(time int64, other *record) bool {
	columns := len(o.spec.Symbols)
	return time < other.time || time == other.time && flow.CompareStored(o.spec.Ties, o.data[columns:], other.data[columns:]) < 0
}

func (o *operator) admit(e *entry, time int64) *flow.Rejection {
	keys, bytes := 0, recordBytes+len(o.data)
	if e == nil {
		keys, bytes = 1, bytes+o.partitions.KeyBytes(len(o.key.Bytes()))+activityBytes
	} else if p := &e.State; time < p.last || p.activity != nil && p.released > p.base && o.comesBefore(time, p.row(p.released-1)) {
		return flow.Reject(flow.Late, fmt.Errorf("the row's time is %s, and its partition has gone on to a later row, at %s; MAXOUTOFORDERNESS sorts rows first",
			value.Time(time).Describe(), value.Time(p.last).Describe()))
	}
	if !o.spec.Batch {
		return nil
	}
	if err := o.budget.Check(keys, bytes); err != nil {
		return o.Ctx.Refuse(flow.Relay{Next: o.Operator}, flow.LostRow{}, err)
	}
	return nil
}

// note tells of the row under way, which its partition is about to keep.
func (o *operator) note(p *partition) {
	if o.Ctx.HasUnknown() {
		o.coverage.Note(o.Ctx, p.used)
	}
	if trace := o.Ctx.Trace; trace != nil {
		trace.Hold(o, p.used)
	}
}

// insert puts the row last read among those of its partition.
func (o *operator) insert(e *entry, time int64) {
	p := &e.State
	if p.activity == nil || p.released == p.size() || !o.comesBefore(time, p.row(p.size()-1)) {
		o.appendRow(e, time)
		return
	}
	rows := p.rows.All()
	p.rows.Insert(sort.Search(len(rows), func(i int) bool { return o.comesBefore(time, rows[i]) }), o.keep(p, time))
}

// appendRow is insert for a row that comes after all the others.
func (o *operator) appendRow(e *entry, time int64) {
	p := &e.State
	if p.activity == nil {
		o.activate(e)
		p.head, p.fed, p.released, p.covered = p.base, p.base, p.base, p.base
	}
	*p.rows.Push() = o.keep(p, time)
}

// keep returns the record of the row last read.
func (o *operator) keep(p *partition, time int64) *record {
	row := o.records.get()
	row.time, row.seq, row.failed = time, p.used, false
	row.data = append(row.data[:0], o.data...)
	p.rowBytes += recordBytes + len(o.data)
	return row
}

func (o *operator) activate(e *entry) {
	if len(o.activities) == 0 && o.lookback == 0 { // with PREV every partition has one, and the room would mostly lie idle
		o.activities.put(newRoomyActivity())
	}
	a := o.activities.get()
	e.State.activity, a.entry, a.work.Owner, a.hold.Owner = a, e, a, a
}

// deactivate drops a partition's rows and attempts.
func (o *operator) deactivate(p *partition) {
	o.dropAttempts(p, p.fed)
	if p.rowBytes <= keptBytes { // so no row need be looked at
		o.records.putAll(p.rows.All())
		p.base, p.rowBytes = p.size(), 0
		p.rows.Drop(len(p.rows.All()))
	} else {
		o.dropRows(p, p.size())
	}
	o.timers.Stop(&p.work)
	if p.hold.IsSet() {
		o.holds.Stop(&p.hold)
	}
	o.budget.Grow(-p.charged)
	p.charged, p.blocked = 0, false
	o.activities.put(p.activity)
	p.activity = nil
}

func (o *operator) charge(p *partition) {
	bytes := activityBytes + p.rowBytes
	attempts := p.attempts.All()
	for i := range attempts {
		bytes += attemptBytes + len(attempts[i].threads())
	}
	o.budget.Grow(bytes - p.charged)
	p.charged = bytes
}

func (o *operator) LastUse() int64 {
	if o.partitions.Oldest() == nil || o.spec.Batch {
		return flow.Never
	}
	return o.partitions.Oldest().State.used
}

func (o *operator) Evict() {
	o.enqueue()
	e := o.partitions.Oldest()
	if p := &e.State; p.activity != nil && p.head < p.size() {
		finished := slices.ContainsFunc(p.attempts.All(), func(t attempt) bool { return t.end != noMatch })
		if finished || p.fed < p.size() || o.spec.Unmatched || o.spec.ShowsEmpty {
			o.reject(p, flow.Reject(flow.StateFull, errors.New("a partition was evicted at a limit on state, with a match or rows still to be decided")))
		}
		o.signalLoss(p.row(p.head).time, max(o.highest, p.latest()))
	}
	o.forget(e)
	o.Ctx.Guards[flow.EvictedKey]++
}

// signalLoss tells later operators that the matches of rows from one time to another may be missing.
func (o *operator) signalLoss(from, to int64) {
	if o.spec.Within != syntax.NoSpan {
		to = value.AddClamped(to, int64(o.spec.Within))
	}
	o.Outlet.Signal(flow.Signal{Kind: flow.Loss, From: from, Time: to})
}

// version is that of the section. Version 3 only adds registers that are spans.
func (o *operator) version() int {
	if slices.ContainsFunc(o.judge.spans, func(s *spans) bool { return s != nil }) {
		return 3
	}
	return 2
}

func (o *operator) Transfer(a *state.Archive) {
	o.enqueue()
	a.Section("match", o.version())
	o.coverage.Transfer(a, len(o.spec.Parts), flow.ColumnVersion)
	a.Int(&o.watermark)
	a.Int(&o.highest)
	a.Int(&o.forwarded)
	a.Bool(&o.flushing)
	if o.clocks != nil {
		o.clocks.Transfer(a)
	}
	o.partitions.Transfer(a, func(e *entry) {
		p := &e.State
		for _, n := range []*int64{&p.base, &p.matches, &p.last, &p.used} {
			a.Int(n)
		}
		if o.clocks != nil {
			p.clock.Transfer(a)
		}
		isActive := p.activity != nil
		a.Bool(&isActive)
		if !isActive {
			return
		}
		if a.Restoring() {
			o.activate(e)
		}
		p.transfer(a)
		o.timers.Transfer(a, &p.work)
		o.holds.Transfer(a, &p.hold)
		o.charge(p)
	})
}
