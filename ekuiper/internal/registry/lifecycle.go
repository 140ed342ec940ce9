package registry

import (
	"errors"
	"fmt"
	"slices"

	"github.com/weirsql/weir/ekuiper/internal/answer"
	"github.com/weirsql/weir/ekuiper/internal/logs"
	"github.com/weirsql/weir/ekuiper/internal/translate"
)

// Rules returns them in order of their ids.
func (r *Registry) Rules() []*Rule {
	r.refresh(r.sorted()...)
	return slices.DeleteFunc(r.sorted(), func(rule *Rule) bool { return rule.isTest })
}

// Rule returns nil if there is none of that id.
func (r *Registry) Rule(id string) *Rule {
	if rule := r.Peek(id); rule != nil {
		r.refresh(rule)
	}
	return r.Peek(id)
}

// Peek is Rule with no look at its chain.
func (r *Registry) Peek(id string) *Rule {
	r.mu.RLock()
	defer r.mu.RUnlock()
	return r.rules[id]
}

// Create adds a rule, and starts it unless it says otherwise. It returns the rule's id.
func (r *Registry) Create(text string) (string, error) {
	rule, err := parse("", text)
	if err != nil {
		return "", fmt.Errorf("invalid rule json: %w", err)
	}
	return rule.ID, r.change(func() error {
		if r.rules[rule.ID] != nil {
			return fmt.Errorf("rule %s already exists", rule.ID)
		}
		return r.put(rule)
	})
}

// Put adds or replaces a rule. One that is refused leaves the former as it is.
func (r *Registry) Put(id, text string) error {
	rule, err := parse(id, text)
	if err != nil {
		return fmt.Errorf("Invalid rule json: %w", err)
	}
	return r.change(func() error {
		if former := r.rules[id]; former != nil {
			if err := checkVersion("rule", id, former.Version, rule.Version); err != nil {
				return err
			}
		}
		return r.put(rule)
	})
}

func (r *Registry) put(rule *Rule) error {
	former := r.rules[rule.ID]
	rule.succeed(former)
	s, err := r.plan(r.catalog, former, rule, false)
	if err == nil {
		err = r.carry(s)
	}
	if err == nil {
		r.logNotes(rule)
	}
	return err
}

// succeed takes over the history of the rule that it replaces, which may be nil.
func (r *Rule) succeed(former *Rule) {
	if former != nil {
		r.State, r.Message, r.Started, r.Stopped, r.Figures = former.State, former.Message, former.Started, former.Stopped, former.Figures
	}
	if former != nil && former.Text == r.Text {
		r.record.Offsets = former.record.Offsets
	}
}

func (r *Registry) logNotes(rule *Rule) {
	for _, note := range rule.Plan.Notes {
		r.Log.Printf(logs.Warn, "rule %s: %s", rule.ID, note)
	}
}

// Validate returns a rule as it would be created, or why it would be refused. Its id may be in use.
func (r *Registry) Validate(text string) (*Rule, error) {
	rule, err := parse("", text)
	if err != nil {
		return nil, fmt.Errorf("invalid rule json: %w", err)
	}
	return rule, r.change(func() error {
		s, err := r.plan(r.catalog, r.rules[rule.ID], rule, false)
		if missing := (MissingSourceError{}); errors.As(err, &missing) {
			return fmt.Errorf("%s is not found", missing.Name)
		} else if err != nil {
			return err
		}
		return r.check(s)
	})
}

// Translated returns a copy of a rule with the Plan that it would have if it started now.
func (r *Registry) Translated(rule *Rule) (*Rule, error) {
	next := rule.clone()
	return next, r.change(func() error { return r.translate(r.catalog, next) })
}

// CreateTest adds a rule that no list shows and that no later start knows, with mocks in place of some streams. Start runs it.
func (r *Registry) CreateTest(text string, mocks map[string]translate.Mock) error {
	rule, err := parse("", text)
	if err != nil {
		return err
	}
	rule.isTest, rule.Temp, rule.mocks = true, true, mocks
	rule.setTriggered(false)
	return r.change(func() error { return r.put(rule) })
}

// Delete removes a rule, with its chain and its state.
func (r *Registry) Delete(id string) error {
	return r.change(func() error {
		if r.rules[id] == nil {
			return fmt.Errorf("rule %s not found", id)
		}
		return r.carry(step{former: r.rules[id]})
	})
}

// changeRule calls do with a rule, and the copy that is to take its place.
func (r *Registry) changeRule(id string, do func(former, next *Rule) error) error {
	return r.change(func() error {
		if r.rules[id] == nil {
			return answer.Errorf(answer.NotFound, "Rule %s is not found in registry, please check if it is created", id)
		}
		r.observe(r.rules[id])
		return do(r.rules[id], r.rules[id].clone())
	})
}

// Start translates a rule again, and runs it whenever its schedule allows.
func (r *Registry) Start(id string) error { return r.start(id, nil) }

// Restart also stops its chain first, so its sources connect again.
func (r *Registry) Restart(id string) error { return r.start(id, func() error { return nil }) }

func (r *Registry) start(id string, whileStopped func() error) error {
	return r.changeRule(id, func(former, next *Rule) error {
		next.setTriggered(true)
		if whileStopped != nil {
			next.enter(Stopped, "", r.Now())
		}
		s, err := r.plan(r.catalog, former, next, false)
		if err != nil {
			return err
		}
		s.whileStopped = whileStopped
		return r.carry(s)
	})
}

// byHand is eKuiper's message for a rule that someone has stopped.
const byHand = "canceled manually"

// Stop stops a rule, and its schedule. It keeps its state.
func (r *Registry) Stop(id string) error {
	return r.changeRule(id, func(former, _ *Rule) error {
		if former.State == Stopped {
			return nil
		}
		return r.stop(former, byHand)
	})
}

func (r *Registry) stop(rule *Rule, message string) error {
	next := rule.clone()
	next.setTriggered(false)
	return r.carry(r.halt(rule, next, Stopped, message))
}

// Retag gives a rule the tags that edit makes of a copy of its own.
func (r *Registry) Retag(id string, edit func([]string) []string) error {
	return r.changeRule(id, func(former, next *Rule) error {
		next.Tags = edit(append([]string{}, former.Tags...))
		next.setMember("tags", next.Tags)
		if err := r.commit(recordOf(id, next)); err != nil {
			return err
		}
		r.publish(step{former: former, next: next})
		return nil
	})
}
