package registry

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/weirsql/weir/ekuiper/internal/answer"
	"github.com/weirsql/weir/ekuiper/internal/catalog"
	"github.com/weirsql/weir/ekuiper/internal/export"
	"github.com/weirsql/weir/ekuiper/internal/schedule"
	"github.com/weirsql/weir/ekuiper/internal/status"
	"github.com/weirsql/weir/ekuiper/internal/translate"
	"github.com/weirsql/weir/engine/declaration"
	"github.com/weirsql/weir/host"
)

// step is what is to become of one rule.
type step struct {
	// former is nil for a new rule, and next for one that is deleted.
	former, next *Rule
	// chain is the definition to write. Without one, the chain is only enabled or disabled.
	chain *definition
	// shared has the definitions of the chains that read its shared streams, by id.
	shared map[string]*definition
	// whileStopped, if set, is called with the chain stopped, before it starts again.
	whileStopped func() error
}

// MissingSourceError is a stream or a table that a rule reads, and that does not exist.
type MissingSourceError struct{ Name string }

func (e MissingSourceError) Error() string {
	return fmt.Sprintf("fail to get stream %s, please check if stream is created", e.Name)
}

// plan translates next, and completes it. With keepsEdits, a chain that someone has edited stays as it is.
func (r *Registry) plan(c *catalog.Catalog, former, next *Rule, keepsEdits bool) (s step, err error) {
	s = step{former: former, next: next, shared: map[string]*definition{}}
	if err := r.translate(c, next); err != nil {
		return s, err
	}
	present, err := r.claim(next.ChainID(), former != nil)
	if err != nil {
		return s, err
	}
	next.record.Shared = nil
	for _, shared := range next.Plan.Shared {
		presentShared, err := r.claim(shared.ID, true)
		if err != nil {
			return s, err
		}
		s.shared[shared.ID] = newDefinition(shared, presentShared)
		next.record.Shared = append(next.record.Shared, shared.ID)
	}
	if !keepsEdits || present == nil || present.digest() == next.record.Digest {
		s.chain = newDefinition(next.Plan.Chain, present)
		next.record.Digest = s.chain.digest()
	}
	now := r.Now()
	next.record.Runs = next.IsTriggered() && next.Schedule.Covers(now)
	switch {
	case next.record.Runs:
		figures := status.New(next.Rule, next.Plan, c)
		figures.Continue(next.Figures)
		next.Figures = figures
		next.enter(Running, "", now)
	case next.IsTriggered():
		next.enter(Waiting, "", now)
	case next.State != Stopped:
		next.enter(Stopped, "stopped by update", now)
	}
	return s, nil
}

// planOrFail is plan for a rule that has been accepted before. One that can no longer be translated stops, with the cause.
func (r *Registry) planOrFail(former, next *Rule, keepsEdits bool) step {
	if !next.IsTriggered() && !next.record.Pending {
		return r.halt(former, next, Stopped, next.Message)
	}
	s, err := r.plan(r.catalog, former, next, keepsEdits)
	if err != nil {
		return r.halt(former, next, Failed, err.Error())
	}
	return s
}

func (r *Registry) halt(former, next *Rule, state State, message string) step {
	next.record.Runs = false
	next.enter(state, message, r.Now())
	return step{former: former, next: next}
}

// translate gives a rule its Sources, its Schedule and its Plan.
func (r *Registry) translate(c *catalog.Catalog, rule *Rule) (err error) {
	rule.Sources, err = declaration.Sources(rule.SQL)
	if err != nil {
		return err
	}
	for _, name := range rule.Sources {
		if !isDeclared(c, name) {
			return MissingSourceError{name}
		}
		if !rule.Temp && isTemp(c.Streams[name]+c.Tables[name]) {
			return fmt.Errorf("temp stream %s can only be used by temp rules", name)
		}
	}
	rule.Schedule, err = schedule.Parse(rule.Options, zoneOf(c))
	if err != nil {
		return err
	}
	c, err = withOffsets(c, rule.record.Offsets)
	if err != nil {
		return err
	}
	var plan *translate.Translation
	if rule.isTest {
		plan, err = translate.Test(c, rule.Rule, r.Place, rule.mocks)
	} else {
		plan, err = translate.Rule(c, rule.Rule, r.Place)
	}
	if sqlErr := new(translate.SQLError); errors.As(err, &sqlErr) {
		return err
	} else if err != nil {
		return answer.WithCode(answer.Execution, err)
	}
	alone := *c
	alone.Rules = map[string]json.RawMessage{rule.ID: json.RawMessage(rule.Text)}
	rule.Plan, rule.connections = plan, slices.Collect(maps.Keys(export.Needed(&alone, []string{rule.ID}).Connections))
	return nil
}

// claim returns the chain that has an id, or nil if none has. It fails if that chain may not be replaced.
func (r *Registry) claim(id string, mayReplace bool) (*definition, error) {
	entry, err := r.Folder.Get(id)
	if errors.Is(err, host.ErrNoChain) {
		return nil, nil
	}
	if present := readDefinition(entry); present != nil && mayReplace {
		return present, nil
	}
	return nil, fmt.Errorf("the id %s is taken by a chain that is not a rule: choose another, or remove that chain in Weir's console", id)
}

// check says why the folder would refuse the chains of a step.
func (r *Registry) check(s step) error {
	var faults []error
	for _, chain := range append(slices.Collect(maps.Values(s.shared)), s.chain) {
		if chain == nil {
			continue
		}
		for _, finding := range r.Folder.Check(chain.id(), chain.encode(true)).Findings {
			if finding.Severity != host.Warning {
				faults = append(faults, errors.New(finding.Text))
			}
		}
	}
	return s.next.reword(errors.Join(faults...))
}
