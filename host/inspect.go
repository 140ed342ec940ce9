package host

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/rulego/rulego"
	"github.com/rulego/rulego/builtin/processor"
	"github.com/rulego/rulego/endpoint"
	"github.com/rulego/rulego/endpoint/rest"
	"github.com/rulego/rulego/utils/reflect"

	"github.com/weirsql/weir/components/streamdecode"
	"github.com/weirsql/weir/internal/rulehost"
	"github.com/weirsql/weir/internal/suggest"
)

// Severity is how much a Finding matters.
type Severity int

const (
	// Warning leaves the chain able to run.
	Warning Severity = iota
	// MissingChain is a call to a chain that is not among those given: fine
	// in a file checked by itself, and fatal in one that is run.
	MissingChain
	// Error means that the chain cannot run as written.
	Error
)

// Finding is something wrong with a chain.
type Finding struct {
	Severity Severity
	Text     string
}

// findings collects what is wrong with one chain.
type findings []Finding

func (f *findings) add(severity Severity, format string, args ...any) {
	*f = append(*f, Finding{severity, fmt.Sprintf(format, args...)})
}

// Inspect checks how the chain is wired, within itself and to the others,
// which RuleGo mostly leaves until a message goes astray.
func (c *Chain) Inspect(all []*Chain) []Finding {
	var found findings
	metadata := c.definition.Metadata
	if first := find(all, c.id()); first != c {
		found.add(Error, "the chain id %q is already used by %s", c.id(), first.Path)
	}
	if c.definition.RuleChain.Disabled {
		found.add(Error, "the chain is disabled")
	}
	switch first := metadata.FirstNodeIndex; {
	case !c.HasNodes() && len(metadata.Endpoints) == 0:
		found.add(Error, `the chain has no nodes and no endpoints; they belong under "metadata"`)
	case first < 0 || first > 0 && first >= len(metadata.Nodes):
		found.add(Error, "firstNodeIndex %d names no node", first)
	}
	c.inspectKeys(&found)
	c.inspectVariables(&found)
	c.inspectNodes(&found)
	c.inspectConnections(&found)
	c.inspectArrays(&found)
	c.inspectEndpoints(&found)
	c.inspectCalls(&found, all)
	c.inspectClusters(&found, all)
	return found
}

func (c *Chain) inspectNodes(found *findings) {
	known := rulego.Registry.GetComponents()
	if c.foreign != nil {
		known = c.foreign.ComponentsRegistry.GetComponents()
	}
	seen := map[string]bool{}
	for _, node := range c.definition.Metadata.Nodes {
		if seen[node.Id] {
			found.add(Error, "two nodes have the id %q", node.Id)
		}
		seen[node.Id] = true
		if known[node.Type] == nil {
			found.add(Error, "%s: unknown type %q%s", describeNode(node), node.Type, hint(node.Type, slices.Sorted(maps.Keys(known))))
		}
	}
	// RuleGo's test takes a repeated id for a cycle.
	if len(seen) == len(c.definition.Metadata.Nodes) && rulehost.HasBusyLoop(c.definition.Metadata) {
		found.add(Error, "the connections form a cycle with no delay node in it")
	}
}

func (c *Chain) inspectConnections(found *findings) {
	ids := c.nodeIDs()
	for _, connection := range c.definition.Metadata.Connections {
		where := fmt.Sprintf("connection from %q to %q", connection.FromId, connection.ToId)
		for _, id := range []string{connection.FromId, connection.ToId} {
			if !slices.Contains(ids, id) {
				found.add(Error, "%s: there is no node %q%s", where, id, hint(id, ids))
			}
		}
		if from, ok := c.definition.GetNode(connection.FromId); ok && (isWeirNode(from.Type) || from.Type == streamdecode.Type) {
			if relations := relationsOf(from.Type); !slices.Contains(relations, connection.Type) {
				found.add(Error, "%s: %s has no relation %q, only %s", where, from.Type, connection.Type, strings.Join(relations, ", "))
			}
		}
	}
}

func relationsOf(nodeType string) []string {
	return *reflect.GetComponentForm(rulego.Registry.GetComponents()[nodeType]).RelationTypes
}

func (c *Chain) inspectEndpoints(found *findings) {
	endpoints := c.definition.Metadata.Endpoints
	if len(endpoints) > 0 && !c.definition.RuleChain.Root {
		found.add(Error, `a chain with endpoints needs "root": true`)
	}
	known := endpoint.Registry.GetComponents()
	for _, e := range endpoints {
		where := describeEndpoint(e)
		component := known[e.Type]
		if component == nil {
			found.add(Error, "%s: unknown type %q%s", where, e.Type, hint(e.Type, slices.Sorted(maps.Keys(known))))
			continue
		}
		listens := slices.Contains(listenerTypes, component.Type())
		if server := setting(e.Configuration, "server"); listens && (server == "" || server[0] == ':') {
			found.add(Warning, `%s: listens on every interface, without authentication; give "server" a host, such as 127.0.0.1`, where)
		}
		inspectProcessors(found, where, e.Processors, processor.InBuiltins.Names())
		for _, router := range e.Routers {
			inspectProcessors(found, where, router.From.Processors, processor.InBuiltins.Names())
			inspectProcessors(found, where, router.To.Processors, processor.OutBuiltins.Names())
			if component.Type() == rest.Type && len(router.Params) == 0 {
				found.add(Error, `%s: the route %q needs its method, as in "params": ["POST"]`, where, router.From.Path)
			}
		}
	}
}

func inspectProcessors(found *findings, where string, names, known []string) {
	slices.Sort(known)
	for _, name := range names {
		if !slices.Contains(known, name) && !strings.Contains(name, "${") {
			found.add(Error, "%s: unknown processor %q%s", where, name, hint(name, known))
		}
	}
}

func (c *Chain) inspectCalls(found *findings, all []*Chain) {
	for _, call := range c.calls() {
		switch target := find(all, call.chain); {
		case target == nil:
			found.add(MissingChain, "%s: none of the files given holds the chain %q", call.from, call.chain)
		case !target.HasNodes():
			found.add(Error, "%s: the chain %q has no nodes to send to", call.from, call.chain)
		case call.node != "" && !slices.Contains(target.nodeIDs(), call.node):
			found.add(Error, "%s: the chain %q has no node %q%s", call.from, call.chain, call.node, hint(call.node, target.nodeIDs()))
		}
	}
}

func hint(word string, candidates []string) string {
	if nearest := suggest.Nearest(word, candidates); nearest != "" {
		return fmt.Sprintf("; did you mean %q?", nearest)
	}
	return ""
}
