package stream

import "github.com/weirsql/weir/engine"

// catchUp goes towards the wanted configuration, and reports whether it could. What its query cannot keep of the
// state is flushed first, in a step of its own. The log holds that step, and a checkpoint then holds the new query.
func (j *Job) catchUp() bool {
	former, next, m := j.running, j.wanted, j.machine
	j.editFault = nil
	unlogged := next.StreamField != former.StreamField || !j.folder.inMemory() && next.tables().Version() != j.store.tablesVersion
	if !m.query.Interchangeable(next.Query) {
		isEdited := j.retiring || m.query.Fingerprint() != next.Query.Fingerprint()
		if !j.retiring {
			edit := m.pipeline.PlanEdit(next.Query)
			if len(edit.Stages) > 0 {
				return j.beginRetiring(edit)
			}
			isEdited = isEdited || !edit.KeepsAll()
			if isEdited && len(edit.Changes) > 0 {
				j.announce(edit)
			}
		}
		j.switchQuery(&next.Program, isEdited)
		unlogged = unlogged || isEdited
	}
	j.retiring = false
	j.store.reconfigure(next, j.stateFolder(), unlogged)
	j.run(next)
	return true
}

func (j *Job) announce(edit engine.Edit) {
	j.counters.Warnf("the query has changed: the edit %s", edit)
}

// beginRetiring starts an edit's flush. That waits until the log has it, unless the state is to leave that disk:
// a restart would flush the same rows again, and give their results new ids.
func (j *Job) beginRetiring(edit engine.Edit) (begun bool) {
	now := j.now()
	s := &step{record: record{kind: kindPartialFlush, time: now.wall, stages: edit.Stages}}
	if j.store.folder != j.folder {
		j.store.note(&s.record)
	} else if j.editFault = j.store.appendUnlessFaulty(&s.record); j.editFault != nil {
		j.alarm.ringWithin(storageRetry)
		return false
	}
	j.announce(edit)
	j.retiring, j.clock.told = true, now
	j.machine.begin(s)
	return true
}

// switchQuery gives the machine a query that was edited, or that only has other tables or functions.
func (j *Job) switchQuery(next *Program, isEdited bool) {
	m := j.machine
	last := m.pipeline.Stats()
	j.losses.look(last)
	j.counters.add(last, 1)
	m.edit(next)
	first := m.pipeline.Stats()
	j.counters.add(first, -1)
	j.losses.joins = first.Joins
	if !isEdited {
		return
	}
	j.doubts.forgetQuery()
	j.retellSources()
	if j.retiring || !m.stateful {
		j.lastOfFormer = m.outbox.last
	}
}

// edit makes the machine run another query, with the state that this can keep. No step may be under way.
func (m *machine) edit(p *Program) {
	// There is more to flush only if the query was edited again while the flush for the first edit went on.
	m.pressing = func() bool { return true }
	m.pipeline.Edit(p.Query)
	m.pressing = nil
	m.adopt(p)
	m.pipeline.SetSink(m.sink()) // for a node of another type, whose results go another way
}

// adopt readies all but the pipeline for a query.
func (m *machine) adopt(p *Program) {
	m.intake = newIntake(p, &m.outbox, m.intake.counters)
	m.results.label(p.Query)
	m.meta = metaPicker{keys: p.Query.MetaKeys()}
	m.query, m.stateful = p.Query, p.Query.Stateful()
}

// label gives later messages the metadata and the live table of a query's results.
func (r *resultMessages) label(query *engine.Query) {
	r.labels, r.flushedLabels = labelsOf(query, false), labelsOf(query, true)
	r.table = LiveTableOf(query)
}

// PlanEdit tells what an edit into the next query would do to the state as it is now, or to any of the former query if none is open.
func (j *Job) PlanEdit(former, next *engine.Query) engine.Edit {
	j.Lock()
	defer j.Unlock()
	if j.machine == nil {
		return next.EditFrom(former)
	}
	return j.machine.pipeline.PlanEdit(next)
}
