package host

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/rulego/rulego/api/types"
	endpointapi "github.com/rulego/rulego/api/types/endpoint"
	"github.com/rulego/rulego/endpoint"

	"github.com/weirsql/weir"
	"github.com/weirsql/weir/components/metrics"
	"github.com/weirsql/weir/internal/secret"
)

// sourcePrefix starts the types of Weir's own endpoints, which acquire nothing until they start.
const sourcePrefix = types.EndpointTypePrefix + "stream"

// TrySources initialises each of Weir's endpoints with its routers' paths, and returns their errors and warnings.
func (c *Chain) TrySources() []Finding {
	var found findings
	config := c.trialConfig(&found)
	known := endpoint.Registry.GetComponents()
	for i, e := range c.definition.Metadata.Endpoints {
		if !strings.HasPrefix(e.Type, sourcePrefix) || known[e.Type] == nil || len(c.unfilled[describeEndpoint(e)]) > 0 {
			continue
		}
		// Inspect reports what is wrong with the rest.
		bare := types.EndpointDsl{RuleNode: types.RuleNode{Id: c.endpointID(i), Type: e.Type, Configuration: e.Configuration.Copy()}}
		for key, value := range bare.Configuration {
			if text, ok := value.(string); ok {
				bare.Configuration[key] = c.expand(text)
			}
		}
		for _, router := range e.Routers {
			bare.Routers = append(bare.Routers, &types.RouterDsl{From: types.FromDsl{Path: c.expand(router.From.Path)}})
		}
		if len(bare.Routers) == 0 {
			found.add(Warning, "%s: it has no routers, so it reads nothing", describeEndpoint(e))
		}
		alone := &types.RuleChain{RuleChain: c.definition.RuleChain, Metadata: types.RuleMetadata{Endpoints: []*types.EndpointDsl{&bare}}}
		options := endpointapi.DynamicEndpointOptions
		if _, err := endpoint.NewFromDef(bare, options.WithConfig(config), options.WithRuleChain(alone)); err != nil {
			found.add(Error, "%v", err)
		}
	}
	return found
}

func (h *Host) eachSource(yield func(chain string, source metrics.Source) bool) {
	h.pool.Range(func(_, value any) bool {
		running := value.(types.RuleEngine)
		for _, source := range weir.Sources(running) {
			if !yield(running.Id(), source) {
				return false
			}
		}
		return true
	})
}

// Faults has a line for each source from which no message can flow, and for each fault of a SQL node. It may be called at any time.
func (h *Host) Faults() (lines []string) {
	for chain, source := range h.eachSource {
		if source.Fault != nil {
			lines = append(lines, fmt.Sprintf("%s %s/%s: %v", source.Type, chain, source.ID, source.Fault))
		}
	}
	h.pool.Range(func(_, value any) bool {
		running := value.(types.RuleEngine)
		for _, sink := range weir.Sinks(running) {
			if sink.Fault != nil {
				cause := strings.ReplaceAll(sink.Fault.Error(), "\n", "; ")
				lines = append(lines, fmt.Sprintf("%s %s/%s: it cannot write: %s", sink.Type, running.Id(), sink.ID, cause))
			}
		}
		for _, node := range weir.Metrics(running) {
			if node.Fault == nil {
				continue
			}
			for fault := range strings.SplitSeq(secret.Hide(node.Fault.Error()), "\n") {
				lines = append(lines, fmt.Sprintf("%s %s/%s: %s", node.Type, running.Id(), node.ID, fault))
			}
		}
		return true
	})
	slices.Sort(lines)
	return lines
}

// awaitSources gives each its first attempt to connect, so that what is published once the host is running is heard.
// It passes over the first endpoints that the host ever started, which have had theirs.
func (h *Host) awaitSources(earlier int) {
	const longest, pollInterval = 2 * time.Second, 5 * time.Millisecond
	var waiting []string
	for _, e := range h.endpoints {
		if e.number > earlier {
			waiting = append(waiting, e.chain) // under which its figures are
		}
	}
	for _, chain := range h.chains {
		if chain.wiring().sharesEndpoints {
			waiting = append(waiting, chain.id())
		}
	}
	isConnecting := func(s metrics.Source) bool { return !s.Connected && !s.Finished && s.Reconnects == 0 }
	for began := time.Now(); len(waiting) > 0 && time.Since(began) < longest; {
		if running, ok := h.pool.Get(waiting[0]); ok && slices.ContainsFunc(weir.Sources(running), isConnecting) {
			time.Sleep(pollInterval)
		} else {
			waiting = waiting[1:]
		}
	}
}
