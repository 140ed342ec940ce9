package match

// arrival is the row last read, from when it is taken until the next step.
//
// A row joins its partition's rows, and a timer gives it to the search once the watermark has reached it. But most rows
// bring that watermark themselves. So a row first waits here, and if it is then the next work of all, it needs no timer.
type arrival struct {
	// arrived is its partition, or nil if no row waits here.
	arrived   *entry
	arrivedAt int64
	// arrivedBytes is what it has been charged.
	arrivedBytes int
	// followsOn is set if the search has read all the other rows of its partition, and is free to read this one.
	followsOn bool
}

func (o *operator) arrive(e *entry, time int64) {
	o.arrived, o.arrivedAt, o.arrivedBytes = e, time, recordBytes+len(o.data)
	if p := &e.State; p.activity == nil {
		o.arrivedBytes, o.followsOn = o.arrivedBytes+activityBytes, !o.looksAhead
	} else {
		attempts := p.attempts.All()
		o.followsOn = !o.looksAhead && p.fed == p.size() && !p.blocked && p.fed-p.head < mostRows && (len(attempts) == 0 || attempts[0].count > 0)
	}
	o.budget.Grow(o.arrivedBytes)
}

func (o *operator) takeArrival() (e *entry, time int64) {
	e, o.arrived = o.arrived, nil
	o.budget.Grow(-o.arrivedBytes)
	return e, o.arrivedAt
}

// enqueue makes such a row wait among those of its partition. Call it before anything reads the partitions or the timers.
func (o *operator) enqueue() {
	if o.arrived != nil {
		o.enqueueArrival()
	}
}

func (o *operator) enqueueArrival() {
	e, time := o.takeArrival()
	o.insert(e, time)
	o.arm(&e.State)
}

// isArrivalNext reports whether the timers would give the row to the search now, with nothing to do before that.
func (o *operator) isArrivalNext() bool {
	time := o.arrivedAt
	if !o.followsOn || time > o.watermark || o.flushing || time > o.lapse(o.partitions.Oldest()) {
		return false
	}
	timer := o.timers.First()
	return timer == nil || timer.Due > time
}

// stepArrival gives the row to the search, or else makes it wait. It reports whether a result went out.
func (o *operator) stepArrival() (emitted bool) {
	if !o.isArrivalNext() {
		o.enqueueArrival()
		return false
	}
	e, time := o.takeArrival()
	p, class := &e.State, o.search.classOf(o.data[:len(o.spec.Symbols)])
	p.last = time
	effect := o.effectOf(p, class)
	if effect == endsAll && o.dropsFailed {
		if p.activity != nil {
			o.deactivate(p)
		}
		p.base++
		return false
	}
	o.appendRow(e, time)
	p.released++
	if effect == extendsAll {
		o.extend(p, class)
		o.arm(p)
		return false
	}
	o.cursor.partition, o.cursor.ended = p, false
	o.feed(p, class)
	emitted = !p.isSettled() && o.work(p, moment{time: time, order: p.used})
	if emitted && !p.isSettled() { // the next step goes on here
		o.timers.Set(&p.work, time, p.used)
		o.charge(p)
	} else {
		o.arm(p)
	}
	return emitted
}

// effect is what a row is known to do to a partition's attempts, and to the one that it begins.
type effect uint8

const (
	// endsAll leaves no match, so that no row need be kept.
	endsAll effect = 1 << iota
	// extendsAll leaves each waiting for more rows, with no match yet.
	extendsAll
)

// effectOf returns 0 unless a row of a class has one of those effects on them all.
func (o *operator) effectOf(p *partition, class uint) effect {
	if p.activity == nil {
		return o.search.start(p.base).over(class).effect
	}
	common, attempts := o.search.start(p.fed).over(class).effect, p.attempts.All()
	if len(attempts) > mostThreads/mostStageBytes { // which might have too many threads
		return 0
	}
	var before *stage
	for i := range attempts {
		step := attempts[i].stage.over(class)
		common &= step.effect
		if attempts[i].end != noMatch {
			return 0
		}
		if step.to == before { // feed unites them
			common &= endsAll
		}
		before = step.to
	}
	return common
}

// extend is feed for a row that extendsAll.
func (o *operator) extend(p *partition, class uint) {
	attempts, own := p.attempts.All(), o.search.start(p.fed).transitions[class].to
	p.fed++
	for i := range attempts {
		t := &attempts[i]
		t.take(t.stage.transitions[class])
	}
	if last := len(attempts) - 1; last >= 0 && attempts[last].stage == own {
		attempts[last].until = p.fed
		return
	}
	t := p.attempts.Push()
	t.until, t.stage, t.count, t.at, t.end = p.fed, own, own.count, p.fed, noMatch
}

// isSettled reports whether every row has been fed, and the first that may still begin a match waits for more.
func (p *partition) isSettled() bool {
	return p.fed == p.size() && (p.head == p.fed || !p.row(p.head).failed && p.attempts.All()[0].count > 0)
}
