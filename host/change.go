package host

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/weirsql/weir"
	"github.com/weirsql/weir/internal/hub"
)

// change is what is to become of one chain, and then what has.
type change struct {
	// former is nil for a chain that does not run, and wanted for one that is not to. A refusal puts former in wanted.
	former, wanted *Chain
	// isWhole asks for the former nodes to come back if a new endpoint cannot start.
	isWhole bool

	isApplied bool
	warnings  []Finding
	// errors start with the path.
	errors []error
}

func (c *change) isPending() bool { return c.wanted != c.former }

func (c *change) path() string { return cmp.Or(c.wanted, c.former, new(Chain)).Path }

func (c *change) refuse(faults ...error) {
	for _, fault := range faults {
		c.errors = append(c.errors, fmt.Errorf("%s: %w", c.path(), fault))
	}
	c.wanted = c.former
}

// changes has one for each chain that runs, or is to.
type changes []*change

func (all changes) wanted() (chains []*Chain) {
	for _, c := range all {
		if c.wanted != nil {
			chains = append(chains, c.wanted)
		}
	}
	return chains
}

// of returns the change that wants a chain, or nil if that has been refused.
func (all changes) of(chain *Chain) *change {
	if i := slices.IndexFunc(all, func(c *change) bool { return c.wanted == chain && len(c.errors) == 0 }); i >= 0 {
		return all[i]
	}
	return nil
}

// refuseMiswired drops changes until what is left fits together.
func (all changes) refuseMiswired() {
	for all.refuseOne() {
	}
}

func (all changes) refuseOne() bool {
	wanted := all.wanted()
	for _, c := range all {
		if !c.isPending() || c.isApplied || c.wanted == nil {
			continue
		}
		if faults := faultsIn(c.wanted.Inspect(wanted)); len(faults) > 0 {
			c.refuse(faults...)
			return true
		}
	}
	for _, c := range all {
		if !c.isPending() || c.isApplied || c.former == nil {
			continue
		}
		if err := all.stranded(c); err != nil {
			c.refuse(err)
			return true
		}
	}
	return false
}

// faultsIn returns the findings that are more than warnings.
func faultsIn(found []Finding) (faults []error) {
	for _, finding := range found {
		if finding.Severity != Warning {
			faults = append(faults, errors.New(finding.Text))
		}
	}
	return faults
}

// stranded returns an error if a change takes away a node that a chain which stays as it is sends to.
func (all changes) stranded(callee *change) error {
	for _, caller := range all {
		if caller.isPending() || caller.wanted == nil {
			continue
		}
		for _, call := range caller.wanted.calls() {
			switch next := callee.wanted; {
			case call.chain != callee.former.id():
			case next == nil:
				return fmt.Errorf("%s of %s sends to it, so stop or change that chain first", call.from, caller.wanted.Path)
			case !next.HasNodes() || call.node != "" && !slices.Contains(next.nodeIDs(), call.node):
				return fmt.Errorf("%s of %s sends to a node that would be gone", call.from, caller.wanted.Path)
			}
		}
	}
	return nil
}

// apply makes each change that is sound. Called chains start first and stop last, and input starts once all its nodes are there.
func (h *Host) apply(all changes) {
	all.refuseMiswired()
	h.stopInput(all)
	earlier, wanted := h.started, all.wanted()
	var staying []string
	for _, chain := range wanted {
		staying = append(staying, chain.id())
	}
	defer hub.BeginChange(staying)()
	replays := replaysAmong(wanted)
	for _, chain := range calledFirst(wanted) {
		if h.runsAs(chain, replays) {
			continue
		}
		if c := all.of(chain); c != nil {
			delete(h.placements, chain.id())
			if err := h.applyNodes(c, wanted, replays); err != nil {
				c.refuse(err)
				all.refuseMiswired() // its callers may need what it was to bring
				wanted = all.wanted()
				replays = replaysAmong(wanted)
			}
		}
	}
	h.applyEndpoints(all, replays)
	h.stopUnwanted(all)
	h.chains = all.wanted()
	h.awaitSources(earlier)
}

// stopInput stops the endpoints of the chains that are to go, so that others can take their ports.
func (h *Host) stopInput(all changes) {
	for _, c := range all {
		if c.former != nil && c.wanted == nil {
			h.stopEndpoints(func(part endpointPart) bool { return part.chain == c.former.id() && !part.subscribes })
		}
	}
}

func (h *Host) applyNodes(c *change, wanted []*Chain, replays map[string]bool) (err error) {
	if c.isPending() {
		c.warnings = c.wanted.Inspect(wanted)
	}
	if c.isWhole {
		if err := c.wanted.tryPorts(c.former); err != nil {
			return err
		}
	}
	c.isApplied, err = h.loadNodes(c.wanted.placed(replays))
	return err
}

// applyEndpoints compares with what is running, so an endpoint that has failed is tried again each time.
func (h *Host) applyEndpoints(all changes, replays map[string]bool) {
	h.chains = all.wanted()
	// A new chain's subscribers come before any input that may be published to them.
	for _, c := range all {
		if c.former == nil && c.wanted != nil {
			if err := h.startEndpoints(only(c.wanted.placed(replays).endpoints(), subscribes)); err != nil {
				h.undo(c, err)
			}
		}
	}
	for _, chain := range calledFirst(h.chains) {
		if h.runsAs(chain, replays) {
			continue
		}
		c := all.of(chain)
		if c == nil {
			continue
		}
		switch changed, err := h.reloadEndpoints(chain.placed(replays)); {
		case err == nil:
			c.isApplied = c.isApplied || changed
			if h.hasNodesOf(chain.placed(replays)) {
				h.placements[chain.id()] = placement{chain, replays[chain.id()]}
			}
		case c.former == nil || c.isWhole:
			h.undo(c, err)
		case c.isApplied:
			c.errors = append(c.errors, fmt.Errorf("%s: only its nodes were reloaded: %w", chain.Path, err))
		default:
			c.errors = append(c.errors, fmt.Errorf("%s: %w", chain.Path, err))
		}
	}
}

// undo takes back a change whose nodes have loaded, and whose endpoint cannot start.
func (h *Host) undo(c *change, cause error) {
	if c.former == nil {
		cause = errors.Join(cause, h.remove(c.wanted))
	} else if _, err := h.loadNodes(c.former.placed(replaysAmong(h.chains))); err != nil {
		cause = errors.Join(cause, fmt.Errorf("the former nodes did not load again: %w", err))
	}
	c.refuse(cause)
	c.isApplied = false
}

// stopUnwanted stops each chain before those that it calls.
func (h *Host) stopUnwanted(all changes) {
	var leaving []*Chain
	for _, c := range all {
		if c.former != nil && c.wanted == nil {
			leaving = append(leaving, c.former)
		}
	}
	for _, chain := range slices.Backward(downstreamFirst(leaving, h.subscribersOf)) {
		c := all[slices.IndexFunc(all, func(c *change) bool { return c.former == chain })]
		c.isApplied = true
		if err := h.remove(chain); err != nil {
			c.warnings = append(c.warnings, Finding{Warning, "its stop was not clean: " + err.Error()})
		}
	}
}

func (h *Host) remove(chain *Chain) error {
	isOwn := func(part endpointPart) bool { return part.chain == chain.id() }
	h.stopEndpoints(func(part endpointPart) bool { return isOwn(part) && !part.subscribes })
	defer h.stopEndpoints(isOwn)
	delete(h.loaded, chain.id())
	delete(h.placements, chain.id())
	return h.stopChain(chain.id(), weir.Drain)
}
