package registry

import (
	"cmp"
	"errors"
	"maps"
	"slices"

	"github.com/rulego/rulego/api/types"

	"github.com/weirsql/weir/ekuiper/internal/logs"
	"github.com/weirsql/weir/ekuiper/internal/store"
	"github.com/weirsql/weir/ekuiper/internal/translate"
	"github.com/weirsql/weir/internal/bus"
	"github.com/weirsql/weir/internal/hub"
	"github.com/weirsql/weir/internal/rulehost/chain"
)

func (s step) rule() *Rule { return cmp.Or(s.next, s.former) }

// recordOf returns the change that stores a rule under an id, or removes it if it is nil.
func recordOf(id string, rule *Rule) store.Values {
	if rule == nil {
		return item(ruleSection, id, nil)
	}
	stored := rule.record
	stored.Pending, stored.Text = false, rule.Text
	if rule.Temp {
		stored.Text, stored.Offsets = "", nil
	}
	return item(ruleSection, id, stored)
}

// intent returns the change that lets a later start finish the step.
func (s step) intent() store.Values {
	stored := s.rule().record
	stored.Pending, stored.Text = true, ""
	if s.next != nil && !s.next.Temp {
		stored.Text = s.next.Text
	}
	if s.former != nil {
		stored.Shared = union(stored.Shared, s.former.record.Shared)
	}
	return item(ruleSection, s.rule().ID, stored)
}

func union(a, b []string) []string {
	return slices.Compact(slices.Sorted(slices.Values(slices.Concat(a, b))))
}

// carry makes one step. If that fails, the rule is as it was.
func (r *Registry) carry(s step) error {
	id := s.rule().ID
	if err := r.commit(s.intent()); err != nil {
		return err
	}
	before := r.present(s.rule().ChainID())
	if err := r.changeChains(s); err != nil {
		undoErr := r.changeChains(step{former: s.next, next: s.former, chain: before})
		return errors.Join(s.rule().reword(err), undoErr, r.commit(recordOf(id, s.former)))
	}
	r.publish(s)
	if err := r.commit(recordOf(id, s.next)); err != nil {
		r.Log.Printf(logs.Warn, "rule %s: %v", id, err) // the intent is stored, so the change stands
	}
	return nil
}

// carryAll stores other changes and some steps at once, and then makes the steps. A rule whose chain is refused stops, with the cause.
func (r *Registry) carryAll(others store.Values, steps []step) error {
	intents, records := store.Values{}, store.Values{}
	maps.Copy(intents, others)
	for _, s := range steps {
		if !r.isStored(s) {
			maps.Copy(intents, s.intent())
		}
	}
	if err := r.commit(intents); err != nil {
		return err
	}
	err := r.Folder.Together(func() {
		for _, s := range steps {
			err := r.changeChains(s)
			if err != nil && s.next != nil {
				s = r.halt(s.next, s.next.clone(), Failed, s.next.reword(err).Error())
				err = r.changeChains(s)
			}
			r.publish(s)
			if err != nil { // its intent stays, for the next start
				r.Log.Printf(logs.Warn, "rule %s: %v", s.rule().ID, err)
				continue
			}
			maps.Copy(records, recordOf(s.rule().ID, s.next))
		}
	})
	return errors.Join(err, r.commit(records))
}

// isStored reports whether the store already has what a step leads to.
func (r *Registry) isStored(s step) bool {
	key := store.Key{Section: ruleSection, Name: s.rule().ID}
	return s.next != nil && string(recordOf(key.Name, s.next)[key]) == string(r.store.Values()[key])
}

// publish shows readers the outcome of a step.
func (r *Registry) publish(s step) {
	if s.next != nil {
		entry, _ := r.Folder.Get(s.next.ChainID()) // it may have none
		s.next.seen, s.next.record.Pending = entry.Definition, false
		if s.next.State == Failed && (s.former == nil || s.former.Message != s.next.Message) {
			r.Log.Printf(logs.Warn, "rule %s has stopped: %s", s.next.ID, s.next.Message)
		}
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if s.next == nil {
		delete(r.rules, s.former.ID)
	} else {
		r.rules[s.next.ID] = s.next
	}
}

// changeChains starts the reader of a shared stream after the rule, and stops it before, so that no row goes unheard.
func (r *Registry) changeChains(s step) error {
	id, runs := s.rule().ChainID(), s.next != nil && s.next.record.Runs
	if s.former != nil && s.former.Figures != nil && !runs {
		s.former.Figures.Update(r.Folder.Pool(), r.Now())
	}
	var err error
	shared := r.enrol(s.former, s.next)
	r.endSessions(s)
	for _, reader := range shared {
		if len(r.readers[reader]) == 0 {
			err = errors.Join(err, r.remove(reader))
		} else if !r.isRead(reader) {
			err = errors.Join(err, r.write(reader, nil, false))
		}
	}
	if err == nil && s.whileStopped != nil {
		defer hub.BeginChange([]string{id})() // so that posts wait for the chain to be back
		defer bus.Hold(bus.Inner(r.Folder.Pool()), id)()
		err = r.pause(id, s.whileStopped)
	}
	switch {
	case err != nil:
		return err
	case s.next == nil:
		err = r.remove(id)
	default:
		err = r.write(id, s.chain, runs)
	}
	if s.former != nil && s.former.record.Runs && runs && s.former.record.Digest != s.next.record.Digest {
		bus.Refill(bus.Inner(r.Folder.Pool()), id)
	}
	for _, reader := range shared {
		if err == nil && r.readers[reader][s.rule().ID] {
			err = r.write(reader, s.shared[reader], true)
		}
	}
	return err
}

// enrol moves a rule among the users of shared streams, and returns the chains that it has needed or will. Either rule may be nil.
func (r *Registry) enrol(former, next *Rule) (ids []string) {
	if former != nil {
		ids = former.record.Shared
		for _, id := range ids {
			delete(r.readers[id], former.ID)
			if len(r.readers[id]) == 0 {
				delete(r.readers, id)
			}
		}
	}
	if next == nil {
		return ids
	}
	for _, id := range next.record.Shared {
		if r.readers[id] == nil {
			r.readers[id] = map[string]bool{}
		}
		r.readers[id][next.ID] = next.record.Runs
	}
	return union(ids, next.record.Shared)
}

func (r *Registry) isRead(reader string) bool {
	for _, runs := range r.readers[reader] {
		if runs {
			return true
		}
	}
	return false
}

// present returns the chain of an id, or nil if there is none that is the registry's.
func (r *Registry) present(id string) *definition {
	entry, err := r.Folder.Get(id)
	if err != nil {
		return nil
	}
	return readDefinition(entry)
}

// write saves a chain, unless the folder has just that. With no definition, it only enables or disables what is there.
func (r *Registry) write(id string, wanted *definition, isEnabled bool) error {
	entry, _ := r.Folder.Get(id) // it may be new
	present := readDefinition(entry)
	isSwitched := present != nil && (present.isEnabled() != isEnabled || entry.Err != nil && isEnabled)
	switch {
	case wanted != nil && (present == nil || isSwitched || wanted.digest() != present.digest()):
		return r.Folder.Save(id, wanted.encode(isEnabled))
	case isSwitched:
		return r.setEnabled(id, isEnabled)
	}
	return nil
}

func (r *Registry) setEnabled(id string, isEnabled bool) error {
	return r.Folder.Change(id, func(stored *types.RuleChain) error {
		stored.RuleChain.Disabled = !isEnabled
		return nil
	})
}

// pause stops a chain for a moment, and leaves its sessions as they are.
func (r *Registry) pause(id string, meanwhile func() error) error {
	if present := r.present(id); present != nil && present.isEnabled() {
		if err := r.setEnabled(id, false); err != nil {
			return err
		}
	}
	return meanwhile()
}

// remove deletes a chain with its state, if it is the registry's.
func (r *Registry) remove(id string) error {
	if r.present(id) == nil {
		return nil
	}
	return r.Folder.Delete(id)
}

// endSessions tells MQTT brokers to queue no more for the endpoints that a step will stop, since a stopped rule of eKuiper's hears nothing.
func (r *Registry) endSessions(s step) {
	if s.former == nil || s.former.Plan == nil {
		return
	}
	for _, source := range s.former.Plan.Sources {
		isSame := func(next translate.Source) bool {
			return next.Reader == source.Reader && next.Endpoint == source.Endpoint
		}
		goesOn := r.isRead(source.Reader) || s.next != nil && s.next.record.Runs && slices.ContainsFunc(s.next.Plan.Sources, isSame)
		if running, runs := r.Folder.Pool().Get(source.Reader); runs && !goesOn && !source.KeepsSession {
			chain.EndSession(running, source.Endpoint)
		}
	}
}
