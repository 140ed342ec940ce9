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
	if o.dropsFailed && o.failsAll(p, class) {
		if p.activity != nil {
			o.deactivate(p)
		}
		p.base++
		return false
	}
	o.insert(e, time)
	p.released++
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

// failsAll reports whether a row of a class is known to end every attempt without a match, its own too. Then no row need be kept.
func (o *operator) failsAll(p *partition, class uint) bool {
	if p.activity == nil {
		return o.search.start(p.base).over(class).fails()
	}
	attempts := p.attempts.All()
	for i := range attempts {
		if t := &attempts[i]; t.end != noMatch || !t.stage.over(class).fails() {
			return false
		}
	}
	return o.search.start(p.fed).over(class).fails()
}

// isSettled reports whether every row has been fed, and the first that may still begin a match waits for more.
func (p *partition) isSettled() bool {
	return p.fed == p.size() && (p.head == p.fed || !p.row(p.head).failed && p.attempts.All()[0].count > 0)
}
