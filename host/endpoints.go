package host

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/rulego/rulego/api/types"

	rulechain "github.com/weirsql/weir/internal/rulehost/chain"
)

// endpointPart is one endpoint of a chain, which runs in a rule engine of its own.
// RuleGo restarts all of an engine's endpoints at a reload, starts them before
// the chain can take their messages, and stops them after its nodes.
type endpointPart struct {
	chain  string
	source []byte
	// meaning differs between two parts that would behave differently.
	meaning    string
	subscribes bool
}

// endpointMark follows the chain's id in that of such an engine.
const endpointMark = "#endpoint"

type runningEndpoint struct {
	endpointPart
	engineID string
	// number counts the endpoints that the host has started, up to this one.
	number int
}

// sharesEndpoints reports whether a node may use an endpoint's connection, which it finds only in its own engine.
func (c *Chain) sharesEndpoints() bool {
	return len(c.definition.Metadata.Endpoints) > 0 && bytes.Contains(encode(c.definition), []byte(types.NodeConfigurationPrefixInstanceId))
}

// nodesSource returns the chain without the endpoints that run apart.
func (c *Chain) nodesSource() []byte {
	nodes := c.definition
	if !c.sharesEndpoints() {
		nodes.Metadata.Endpoints = nil
	}
	return encode(nodes)
}

func (c *Chain) endpoints() (parts []endpointPart) {
	if c.sharesEndpoints() {
		return nil
	}
	for i, given := range c.definition.Metadata.Endpoints {
		e := *given
		e.Id = c.endpointID(i)
		// It keeps the chain's id, to which RuleGo sends a route that names none.
		alone := types.RuleChain{RuleChain: c.definition.RuleChain, Metadata: types.RuleMetadata{Endpoints: []*types.EndpointDsl{&e}}}
		alone.RuleChain.ID = c.id()
		settings := e
		settings.AdditionalInfo = nil // its place in the editor
		meaning := encode([]any{settings, c.definition.RuleChain.Configuration[types.Secrets]})
		parts = append(parts, endpointPart{c.id(), encode(alone), c.expand(string(meaning)), e.Type == subscriberType})
	}
	return parts
}

// endpointID is the one that the endpoint would have among the others, in any host.
func (c *Chain) endpointID(index int) string {
	return rulechain.EndpointID(c.definition.Metadata.Endpoints, index)
}

func encode(decoded any) []byte {
	text, _ := json.Marshal(decoded) // what came from JSON goes back
	return text
}

func (h *Host) startEndpoints(parts []endpointPart) error {
	for _, part := range slices.Concat(only(parts, subscribes), only(parts, bringsInput)) {
		h.started++
		id := fmt.Sprint(part.chain, endpointMark, h.started)
		if err := h.startEngine(id, part.source, h.configFor(find(h.chains, part.chain))); err != nil {
			return err
		}
		h.endpoints = append(h.endpoints, runningEndpoint{part, id, h.started})
	}
	return nil
}

func (h *Host) stopEndpoints(stops func(endpointPart) bool) (stopped []endpointPart) {
	var stopping sync.WaitGroup
	defer stopping.Wait()
	h.endpoints = slices.DeleteFunc(h.endpoints, func(e runningEndpoint) bool {
		if !stops(e.endpointPart) {
			return false
		}
		stopping.Go(func() { h.pool.Del(e.engineID) })
		stopped = append(stopped, e.endpointPart)
		return true
	})
	return stopped
}

// endpointsOf returns those of a chain's endpoints that are running.
func (h *Host) endpointsOf(chain *Chain) (parts []endpointPart) {
	for _, e := range h.endpoints {
		if e.chain == chain.id() {
			parts = append(parts, e.endpointPart)
		}
	}
	return parts
}

// reloadEndpoints leaves the unchanged ones running. If a new one fails to start, the old ones come back.
func (h *Host) reloadEndpoints(chain *Chain) (changed bool, err error) {
	old, wanted := h.endpointsOf(chain), chain.endpoints()
	added := slices.DeleteFunc(slices.Clone(wanted), among(old))
	unwanted := slices.DeleteFunc(old, among(wanted))
	removed := h.stopEndpoints(among(only(unwanted, bringsInput)))
	err = h.startEndpoints(added)
	if err != nil {
		h.stopEndpoints(among(added))
		if lost := h.startEndpoints(removed); lost != nil {
			err = errors.Join(err, fmt.Errorf("the old endpoint did not start again, and is down until the next reload: %w", lost))
		}
	} else {
		h.stopEndpoints(among(unwanted)) // subscribers, whose successors now have their queues
	}
	return len(added)+len(unwanted) > 0, err
}

func among(parts []endpointPart) func(endpointPart) bool {
	return func(part endpointPart) bool {
		return slices.ContainsFunc(parts, func(p endpointPart) bool { return p.chain == part.chain && p.meaning == part.meaning })
	}
}
