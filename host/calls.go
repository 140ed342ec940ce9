package host

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/rulego/rulego/api/types"
	"github.com/rulego/rulego/utils/str"

	"github.com/weirsql/weir/components/streamaggregator"
	"github.com/weirsql/weir/components/streamjoin"
	"github.com/weirsql/weir/components/streamtransform"
)

// The stock nodes that run another chain or node and go on with its outcome.
const (
	flowType = "flow"
	refType  = "ref"
)

func isWeirNode(nodeType string) bool {
	return nodeType == streamtransform.Type || passesInputOn(nodeType)
}

// passesInputOn is true of the nodes whose Success is their input, not a result.
func passesInputOn(nodeType string) bool {
	return nodeType == streamaggregator.Type || nodeType == streamjoin.Type
}

// call is a place from which a chain sends messages into a chain.
type call struct {
	from  string
	chain string
	node  string // empty for the chain's first node
	// varies is set if each message names the target.
	varies bool
}

// calls lists the targets that are known before any message arrives.
func (c *Chain) calls() []call {
	w := c.wiring()
	return slices.DeleteFunc(slices.Concat(w.calls, w.routes), func(call call) bool { return call.varies })
}

func (c *Chain) mayBeCalledBy(call call) bool { return call.varies || call.chain == c.id() }

func (c *Chain) nodeCalls() (calls []call) {
	metadata := c.definition.Metadata
	for _, node := range metadata.Nodes {
		switch target := setting(node.Configuration, "targetId"); {
		case node.Type == refType && !strings.Contains(target, ":"):
			calls = append(calls, c.callTo(describeNode(node), ":"+target))
		case node.Type == refType, node.Type == flowType && target != "":
			calls = append(calls, c.callTo(describeNode(node), target))
		}
	}
	for _, connection := range metadata.RuleChainConnections { //nolint:staticcheck // RuleGo still follows them
		calls = append(calls, c.callTo(fmt.Sprintf("node %q", connection.FromId), connection.ToId))
	}
	return calls
}

func (c *Chain) routes(endpoint *types.EndpointDsl) (calls []call) {
	for _, router := range endpoint.Routers {
		if !strings.HasPrefix(router.To.Path, "component:") {
			calls = append(calls, c.callTo(describeEndpoint(endpoint), strings.TrimPrefix(router.To.Path, "chain:")))
		}
	}
	return calls
}

func (c *Chain) callTo(from, target string) call {
	target = c.expand(target)
	chain, node, _ := strings.Cut(target, ":")
	return call{from, cmp.Or(strings.TrimSpace(chain), c.id()), strings.TrimSpace(node), strings.Contains(target, "${")}
}

// expand fills in the chain's variables.
func (c *Chain) expand(text string) string {
	values := map[string]any{types.Vars: c.definition.RuleChain.Configuration[types.Vars]}
	if c.foreign != nil {
		values[types.Global] = c.foreign.Properties.Values()
	}
	return str.ExecuteTemplate(text, values)
}

// calledFirst orders chains so that each comes after those it calls.
func calledFirst(chains []*Chain) []*Chain {
	return downstreamFirst(chains, func(*Chain) []string { return nil })
}

// downstreamFirst also puts each after the others that it feeds.
func downstreamFirst(chains []*Chain, fedBy func(*Chain) (ids []string)) []*Chain {
	var ordered []*Chain
	visited, byID := map[*Chain]bool{}, make(map[string]*Chain, len(chains))
	for _, chain := range slices.Backward(chains) { // of two with one id, the first counts
		byID[chain.id()] = chain
	}
	var visit func(*Chain)
	visit = func(chain *Chain) {
		if chain == nil || visited[chain] {
			return
		}
		visited[chain] = true
		for _, call := range chain.calls() {
			visit(byID[call.chain])
		}
		for _, id := range fedBy(chain) {
			visit(byID[id])
		}
		ordered = append(ordered, chain)
	}
	// A route may name its chain by a template, so endpoints start as late as they can.
	for _, withEndpoints := range []bool{false, true} {
		for _, chain := range chains {
			if withEndpoints || len(chain.definition.Metadata.Endpoints) == 0 {
				visit(chain)
			}
		}
	}
	return ordered
}

func find(chains []*Chain, id string) *Chain {
	if i := slices.IndexFunc(chains, func(c *Chain) bool { return c.id() == id }); i >= 0 {
		return chains[i]
	}
	return nil
}

// setting returns a text of a configuration. Like RuleGo, it ignores
// the letter case of the key.
func setting(configuration map[string]any, key string) string {
	for name, value := range configuration {
		if text, ok := value.(string); ok && strings.EqualFold(name, key) {
			return text
		}
	}
	return ""
}

func describeNode(node *types.RuleNode) string {
	return fmt.Sprintf("node %q", node.Id)
}

func describeEndpoint(endpoint *types.EndpointDsl) string {
	return fmt.Sprintf("endpoint %q", cmp.Or(endpoint.Id, endpoint.Type))
}
