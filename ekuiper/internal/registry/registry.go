// Package registry holds what has been defined through eKuiper's API, and keeps the chains of a folder in step with its rules.
//
// A change to a rule is stored as pending, then made to the chains, then stored as done. So a start after a crash finishes
// what is pending, and takes any other difference between a rule and its chain for the work of someone in the console or the file.
package registry

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/weirsql/weir/ekuiper/internal/catalog"
	"github.com/weirsql/weir/ekuiper/internal/files"
	"github.com/weirsql/weir/ekuiper/internal/logs"
	"github.com/weirsql/weir/ekuiper/internal/store"
	"github.com/weirsql/weir/ekuiper/internal/translate"
	"github.com/weirsql/weir/host"
	"github.com/weirsql/weir/internal/bus"
	"github.com/weirsql/weir/internal/statedir"
)

// Config is what a registry works with.
type Config struct {
	Folder *host.Folder
	Files  *files.Folder
	Place  translate.Place
	Log    *logs.Log
	Now    func() time.Time
}

// Registry is safe for concurrent use. Reading does not wait for a chain to start or stop.
type Registry struct {
	Config

	// changing is held through each change, and guards these.
	changing sync.Mutex
	store    *store.Store
	// readers has the rules that need each chain of a shared stream, and whether each runs.
	readers  map[string]map[string]bool
	keepers  map[translate.MemoryTable]*bus.Keeper
	isClosed bool

	// These change only with both changing and mu held.
	mu      sync.RWMutex
	catalog *catalog.Catalog
	rules   map[string]*Rule
	notes   map[string]json.RawMessage
}

var errClosed = errors.New("the server is stopping")

// Open reads the catalog, puts the chains' files right, and then starts all the chains of the folder.
func Open(config Config) (*Registry, error) {
	stored, err := store.Open(statedir.At(statedir.System, config.Folder.StatePath("ekuiper")))
	if err != nil {
		return nil, err
	}
	r := &Registry{Config: config, store: stored, readers: map[string]map[string]bool{}, rules: map[string]*Rule{}, notes: map[string]json.RawMessage{}}
	r.catalog, err = build(stored.Values())
	if err != nil {
		return nil, err
	}
	for key, value := range stored.Values() {
		switch key.Section {
		case ruleSection:
			err = errors.Join(err, r.restore(key.Name, value))
		case noteSection:
			r.notes[key.Name] = value
		}
	}
	for name, schema := range r.catalog.Schemas {
		if !r.Files.Has(files.Schema(name), schema.Content) {
			err = errors.Join(err, r.Files.Write(files.Schema(name), strings.NewReader(schema.Content)))
		}
	}
	if err != nil {
		return nil, err
	}
	r.keepTables(r.catalog.Tables)
	return r, r.Folder.Together(r.resume)
}

func (r *Registry) restore(id string, value json.RawMessage) error {
	rule := &Rule{State: Stopped}
	err := json.Unmarshal(value, &rule.record)
	if err == nil && rule.record.Text != "" {
		rule.Text = rule.record.Text
		rule.Rule, err = catalog.ParseRule(id, []byte(rule.Text))
	}
	if err != nil {
		return fmt.Errorf("the stored rule %s: %w", id, err)
	}
	rule.ID = id
	r.rules[id] = rule
	r.enrol(nil, rule)
	return nil
}

// resume gives each rule the definitions of today, as a start of eKuiper does.
func (r *Registry) resume() {
	var steps []step
	for _, rule := range r.sorted() {
		if rule.Text == "" {
			steps = append(steps, step{former: rule})
			continue
		}
		next := rule.clone()
		if !rule.record.Pending {
			r.adopt(next)
		}
		steps = append(steps, r.planOrFail(rule, next, !rule.record.Pending))
	}
	if err := r.carryAll(nil, steps); err != nil {
		r.Log.Printf(logs.Warn, "%v", err)
	}
}

// Close waits for a change that is under way, deletes the temporary rules, and refuses later changes. The other chains go on.
func (r *Registry) Close() error {
	r.changing.Lock()
	defer r.changing.Unlock()
	var err error
	for _, rule := range r.sorted() {
		if rule.Temp {
			err = errors.Join(err, r.carry(step{former: rule}))
		}
	}
	r.isClosed = true
	r.keepTables(nil)
	return errors.Join(err, r.store.Close())
}

// change runs one change at a time.
func (r *Registry) change(do func() error) error {
	r.changing.Lock()
	defer r.changing.Unlock()
	if r.isClosed {
		return errClosed
	}
	return do()
}

// View lends the catalog, which has neither rules nor uploads. What its maps hold never changes, and may be kept.
func (r *Registry) View(look func(*catalog.Catalog)) {
	r.mu.RLock()
	defer r.mu.RUnlock()
	look(r.catalog)
}

// Snapshot returns a copy of the catalog, with the rules that are not temporary.
func (r *Registry) Snapshot() (*catalog.Catalog, error) {
	r.mu.RLock()
	defer r.mu.RUnlock()
	c, err := build(flatten(r.catalog))
	if err != nil {
		return nil, err
	}
	for id, rule := range r.rules {
		if !rule.Temp {
			c.Rules[id] = json.RawMessage(rule.Text)
		}
	}
	return c, nil
}

func (r *Registry) sorted() []*Rule {
	r.mu.RLock()
	defer r.mu.RUnlock()
	return slices.SortedFunc(maps.Values(r.rules), func(a, b *Rule) int { return strings.Compare(a.ID, b.ID) })
}

// SetNote stores a value that is no part of the catalog.
func (r *Registry) SetNote(name string, value any) error {
	return r.change(func() error { return r.commit(item(noteSection, name, value)) })
}

// Note reads what SetNote has stored, and leaves into as it is if there is nothing.
func (r *Registry) Note(name string, into any) {
	r.mu.RLock()
	defer r.mu.RUnlock()
	_ = json.Unmarshal(r.notes[name], into) // which fails for no text
}
