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
}

// calls lists the targets that are known before any message arrives.
func (c *Chain) calls() []call {
	var calls []call
	add := func(from, target string) {
		if target = c.expand(target); !strings.Contains(target, "${") {
			chain, node, _ := strings.Cut(target, ":")
			calls = append(calls, call{from, cmp.Or(strings.TrimSpace(chain), c.id()), strings.TrimSpace(node)})
		}
	}
	metadata := c.definition.Metadata
	for _, node := range metadata.Nodes {
		switch target := setting(node.Configuration, "targetId"); {
		case node.Type == refType && !strings.Contains(target, ":"):
			add(describeNode(node), ":"+target)
		case node.Type == refType, node.Type == flowType && target != "":
			add(describeNode(node), target)
		}
	}
	for _, connection := range metadata.RuleChainConnections { //nolint:staticcheck // RuleGo still follows them
		add(fmt.Sprintf("node %q", connection.FromId), connection.ToId)
	}
	for _, endpoint := range metadata.Endpoints {
		for _, router := range endpoint.Routers {
			if !strings.HasPrefix(router.To.Path, "component:") {
				add(describeEndpoint(endpoint), strings.TrimPrefix(router.To.Path, "chain:"))
			}
		}
	}
	return calls
}

// expand fills in the chain's variables.
func (c *Chain) expand(text string) string {
	return str.ExecuteTemplate(text, map[string]any{types.Vars: c.definition.RuleChain.Configuration[types.Vars]})
}

// calledFirst orders chains so that each comes after those it calls.
func calledFirst(chains []*Chain) []*Chain {
	return downstreamFirst(chains, func(*Chain) []string { return nil })
}

// downstreamFirst also puts each after the others that it feeds.
func downstreamFirst(chains []*Chain, fedBy func(*Chain) (ids []string)) []*Chain {
	var ordered []*Chain
	visited := map[*Chain]bool{}
	var visit func(*Chain)
	visit = func(chain *Chain) {
		if chain == nil || visited[chain] {
			return
		}
		visited[chain] = true
		for _, call := range chain.calls() {
			visit(find(chains, call.chain))
		}
		for _, id := range fedBy(chain) {
			visit(find(chains, id))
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
