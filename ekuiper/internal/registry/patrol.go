package registry

import (
	"bytes"
	"time"

	"github.com/weirsql/weir/ekuiper/internal/logs"
)

// retryInterval is how often a rule that has stopped by error is tried again.
const retryInterval = 30 * time.Second

// Patrol starts and stops rules by their schedules, stops those whose input has ended, and notices what others have done to their chains.
func (r *Registry) Patrol() {
	for _, listed := range r.sorted() {
		_ = r.change(func() error { // which fails only once the registry is closed
			if rule := r.rules[listed.ID]; rule != nil {
				r.observe(rule)
				r.logFailure(rule, r.tend(r.rules[rule.ID]))
			}
			return nil
		})
	}
}

func (r *Registry) logFailure(rule *Rule, err error) {
	if err != nil {
		r.Log.Printf(logs.Warn, "rule %s: %v", rule.ID, err)
	}
}

func (r *Registry) tend(rule *Rule) error {
	now := r.Now()
	switch {
	case !rule.IsTriggered():
	case rule.record.Runs && !rule.Schedule.Covers(now):
		return r.carry(r.halt(rule, rule.clone(), Waiting, "schedule terminated"))
	case rule.State == Waiting && rule.Schedule.Covers(now), rule.State == Failed && !rule.record.Runs && now.Sub(rule.Stopped) >= retryInterval:
		return r.carryAll(nil, []step{r.planOrFail(rule, rule.clone(), true)})
	case rule.State != Running:
	case rule.Schedule.IsOver(rule.Started, now):
		return r.stop(rule, "duration terminated")
	case rule.Figures.Sample(r.Folder.Pool(), now) && !rule.isTest:
		return r.stop(rule, "done")
	}
	return nil
}

// refresh observes some rules, unless a change is under way.
func (r *Registry) refresh(rules ...*Rule) {
	if !r.changing.TryLock() {
		return
	}
	defer r.changing.Unlock()
	for _, listed := range rules {
		if rule := r.rules[listed.ID]; rule != nil && !r.isClosed {
			r.observe(rule)
		}
	}
}

// observe makes a rule follow its chain, which someone may have stopped, started or deleted, and which may be unable to run.
func (r *Registry) observe(rule *Rule) {
	entry, _ := r.Folder.Get(rule.ChainID()) // it may have gone
	if !bytes.Equal(entry.Definition, rule.seen) {
		next := rule.clone()
		if r.adopt(next) {
			r.logFailure(rule, r.carryAll(nil, []step{r.planOrFail(rule, next, true)}))
		} else {
			r.publish(step{former: rule, next: next})
		}
		return
	}
	_, runs := r.Folder.Pool().Get(entry.ID)
	isFailing := rule.State == Running && !runs && entry.Err != nil
	if isFailing || rule.State == Failed && rule.record.Runs && runs {
		next := rule.clone()
		next.enter(Running, "", r.Now())
		if isFailing {
			next.enter(Failed, rule.reword(entry.Err).Error(), r.Now())
		}
		r.publish(step{former: rule, next: next})
	}
}

// adopt triggers a rule or not, as its chain is enabled or not, if that is not as the registry left it. It reports whether it did.
func (r *Registry) adopt(rule *Rule) bool {
	entry, err := r.Folder.Get(rule.ChainID())
	if err == nil && decodeDefinition(entry.Definition) == nil { // a file with a slip in it says nothing
		return false
	}
	present := readDefinition(entry)
	isEnabled := present != nil && present.isEnabled()
	if isEnabled == rule.record.Runs {
		return false
	}
	rule.setTriggered(isEnabled)
	rule.Message = byHand
	if present == nil {
		rule.Message = "its chain was deleted"
	}
	return true
}
