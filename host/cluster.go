package host

import (
	"slices"
	"strings"

	"github.com/rulego/rulego/api/types"

	"github.com/weirsql/weir/internal/rulehost"
)

// inspectClusters refuses what the chain's endpoints with a cluster name cannot run, in whichever chain that is.
func (c *Chain) inspectClusters(found *findings, all []*Chain) {
	for _, e := range c.definition.Metadata.Endpoints {
		if !rulehost.IsClustered(e) {
			continue
		}
		if len(e.Processors) > 0 || slices.ContainsFunc(e.Routers, c.isIndirect) {
			found.add(Error, "%s: %v", describeEndpoint(e), rulehost.ErrIndirectRoute)
			continue
		}
		for _, target := range all {
			if err := target.planCluster(e, c, all); err != nil {
				found.add(Error, "%s: %v", describeEndpoint(e), err)
			}
		}
	}
}

func (c *Chain) isIndirect(router *types.RouterDsl) bool {
	return len(router.From.Processors)+len(router.To.Processors) > 0 || strings.Contains(c.expand(router.To.Path), "${")
}

// planCluster checks the chain against an endpoint of holder's.
func (c *Chain) planCluster(e *types.EndpointDsl, holder *Chain, all []*Chain) error {
	routes := rulehost.RoutesInto(e, holder.id(), c.id())
	if len(routes) == 0 {
		return nil
	}
	var others []rulehost.ClusterRoute
	for _, chain := range all {
		for _, other := range chain.definition.Metadata.Endpoints {
			if other != e && (chain == holder || chain.id() != holder.id()) {
				others = append(others, rulehost.RoutesInto(other, chain.id(), c.id())...)
			}
		}
	}
	loaded := c.loadNodes(new(findings)) // TryNodes reports their own errors
	_, err := rulehost.PlanCluster(&c.definition, routes, others, func(id string) types.Node { return loaded[id] })
	return err
}
