package host

import (
	"github.com/rulego/rulego"
	"github.com/rulego/rulego/api/types"
	"github.com/rulego/rulego/engine"

	"github.com/weirsql/weir/internal/rulehost"
)

// sshType is the one stock node whose Init connects. The others wait for their
// first message, since Config.NodeClientInitNow is off.
const sshType = "ssh"

// TryNodes initialises each node by itself, in a chain that never runs, and
// returns their errors and warnings, and those of a sink that cannot follow
// the query before it. Inspect reports nodes of unknown types.
func (c *Chain) TryNodes() []Finding {
	found, _ := c.tryNodes()
	return found
}

// tryNodes also returns the nodes that have no error, by id. Those that are not SQL nodes are nil.
func (c *Chain) tryNodes() (_ []Finding, tried map[string]*rulehost.Binding) {
	var found findings
	tried = map[string]*rulehost.Binding{}
	loaded := c.loadNodes(&found)
	for id, node := range loaded {
		tried[id] = nil
		if bound, ok := node.(rulehost.Bound); ok {
			tried[id] = bound.Binding()
		}
	}
	for _, connection := range c.definition.Metadata.Connections {
		if err := rulehost.CheckConnection(connection, loaded[connection.FromId], loaded[connection.ToId]); err != nil {
			found.add(Error, "%v", err)
		}
	}
	return found, tried
}

// loadNodes returns those that have no error, by id.
func (c *Chain) loadNodes(found *findings) map[string]types.Node {
	config := c.trialConfig(found)
	chain, err := engine.InitRuleChainCtx(config, nil, &types.RuleChain{RuleChain: c.definition.RuleChain}, engine.NewPool())
	if err != nil {
		found.add(Error, "%v", err)
		return nil
	}
	chain.SelfDefinition = &c.definition

	known := rulego.Registry.GetComponents()
	loaded := map[string]types.Node{}
	for _, node := range c.definition.Metadata.Nodes {
		switch {
		case len(c.unfilled[describeNode(node)]) > 0: // Inspect reports the cause
		case node.Type == sshType:
			found.add(Warning, "%s: not checked, because it would connect", describeNode(node))
		case known[node.Type] != nil:
			offline, unfetched := c.offline(node)
			for _, table := range unfetched {
				found.add(Warning, "%s: table %q: not checked, because it would connect", describeNode(node), table)
			}
			made, err := engine.InitRuleNodeCtx(config, chain, nil, offline)
			if err != nil {
				found.add(Error, "%v", err)
				continue
			}
			loaded[node.Id] = made.Node
		}
	}
	return loaded
}

// trialConfig is that of the nodes and sources that are tried. Their warnings go to found.
func (c *Chain) trialConfig(found *findings) types.Config {
	config := rulego.NewConfig(types.WithLogger(&findingLogger{found: found}))
	if c.foreign != nil {
		config.Properties = c.foreign.Properties
		config.NodePool = c.foreign.NodePool
	}
	return config
}

// findingLogger keeps what nodes warn of.
type findingLogger struct{ found *findings }

func (l *findingLogger) Debugf(string, ...any) {}
func (l *findingLogger) Infof(string, ...any)  {}
func (l *findingLogger) Printf(string, ...any) {}

func (l *findingLogger) Warnf(format string, args ...any)  { l.found.add(Warning, format, args...) }
func (l *findingLogger) Errorf(format string, args ...any) { l.found.add(Warning, format, args...) }
