package host

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
)

// Reloaded is what a reload made of one file.
type Reloaded struct {
	Path     string
	Changed  bool
	Warnings []Finding
	// Errors start with the path.
	Errors []error
}

// reload is one pass over the files. Its slices are in the order of the host's chains.
type reload struct {
	host *Host
	// wanted holds the running chain in place of a file that is unchanged or refused.
	wanted  []*Chain
	reports []Reloaded
}

// Reload reads the files again, and applies each change that is sound, to called chains first.
func (h *Host) Reload() []Reloaded {
	r := reload{h, slices.Clone(h.chains), make([]Reloaded, len(h.chains))}
	for i, running := range h.chains {
		r.reports[i].Path = running.Path
		if next, err := running.reread(); err != nil {
			r.reports[i].Errors = []error{err}
		} else {
			r.wanted[i] = next
		}
	}
	r.refuseMiswired()
	for _, chain := range calledFirst(r.wanted) {
		if i := slices.Index(r.wanted, chain); i >= 0 && len(r.reports[i].Errors) == 0 {
			if err := r.apply(i); err != nil {
				r.refuse(i, err)
				r.refuseMiswired() // its callers may need what it was to bring
			}
		}
	}
	h.awaitSources()
	return r.reports
}

// reread returns c itself if the file holds the same chain.
func (c *Chain) reread() (*Chain, error) {
	if c.isPiped() {
		return c, nil // a pipe has nothing more to give
	}
	environment, err := c.environment.Reread()
	if err != nil {
		return nil, fmt.Errorf("%s: %w", c.Path, err)
	}
	next, err := Load(c.Path)
	if err != nil {
		return nil, err
	}
	next.Fill(environment)
	if c.isolated {
		_, err = next.Isolate()
	}
	switch {
	case err != nil:
		return nil, err
	case bytes.Equal(encode(next.definition), encode(c.definition)):
		return c, nil
	case next.id() != c.id():
		return nil, fmt.Errorf("%s: the chain's id has changed from %q to %q, which needs a restart", c.Path, c.id(), next.id())
	case next.sharesEndpoints() || c.sharesEndpoints():
		return nil, fmt.Errorf("%s: a chain with endpoints and a ref:// needs a restart", c.Path)
	}
	return next, nil
}

func (r *reload) isPending(i int) bool { return r.wanted[i] != r.host.chains[i] }

func (r *reload) refuse(i int, err error) {
	r.wanted[i] = r.host.chains[i]
	r.reports[i].Errors = append(r.reports[i].Errors, fmt.Errorf("%s: %w", r.reports[i].Path, err))
}

// refuseMiswired drops changes until what is left fits together.
func (r *reload) refuseMiswired() {
	for r.refuseOne() {
	}
}

func (r *reload) refuseOne() bool {
	for i, chain := range r.wanted {
		if faults := chain.faults(r.wanted); r.isPending(i) && len(faults) > 0 {
			for _, fault := range faults {
				r.refuse(i, errors.New(fault.Text))
			}
			return true
		}
	}
	// A change may take away a node that a chain which stays as it is sends to.
	for j, caller := range r.wanted {
		for i, callee := range r.wanted {
			if !r.isPending(i) || r.isPending(j) {
				continue
			}
			for _, call := range caller.calls() {
				if call.chain == callee.id() && (!callee.HasNodes() || call.node != "" && !slices.Contains(callee.nodeIDs(), call.node)) {
					r.refuse(i, fmt.Errorf("%s of %s sends to a node that would be gone", call.from, caller.Path))
					return true
				}
			}
		}
	}
	return false
}

func (c *Chain) faults(all []*Chain) []Finding {
	return slices.DeleteFunc(c.Inspect(all), func(f Finding) bool { return f.Severity == Warning })
}

func (r *reload) apply(i int) error {
	h, next, report := r.host, r.wanted[i], &r.reports[i]
	if r.isPending(i) {
		report.Warnings = next.Inspect(r.wanted)
	}
	placed := next.placed(r.wanted)
	if source := placed.nodesSource(); !bytes.Equal(source, h.loaded[next.id()]) {
		running, _ := h.pool.Get(next.id())
		if err := running.ReloadSelf(source); err != nil {
			return err
		}
		h.loaded[next.id()], report.Changed = source, true
	}
	h.chains[i] = next
	// This compares with what is running, so an endpoint that failed is tried again at the next reload.
	changed, err := h.reloadEndpoints(placed)
	if err != nil && report.Changed {
		err = fmt.Errorf("only its nodes were reloaded: %w", err)
	}
	report.Changed = report.Changed || changed
	return err
}
