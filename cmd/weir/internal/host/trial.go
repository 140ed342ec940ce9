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
	var found findings
	logger := &findingLogger{found: &found}
	config := rulego.NewConfig(types.WithLogger(logger))
	chain, err := engine.InitRuleChainCtx(config, nil, &types.RuleChain{RuleChain: c.definition.RuleChain}, engine.NewPool())
	if err != nil {
		found.add(Error, "%v", err)
		return found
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
			if tried, err := engine.InitRuleNodeCtx(config, chain, nil, offline); err != nil {
				found.add(Error, "%v", err)
			} else {
				loaded[node.Id] = tried.Node
			}
		}
	}
	for _, connection := range c.definition.Metadata.Connections {
		if err := rulehost.CheckConnection(connection, loaded[connection.FromId], loaded[connection.ToId]); err != nil {
			found.add(Error, "%v", err)
		}
	}
	return found
}

// findingLogger keeps what nodes warn of.
type findingLogger struct{ found *findings }

func (l *findingLogger) Debugf(string, ...any) {}
func (l *findingLogger) Infof(string, ...any)  {}
func (l *findingLogger) Printf(string, ...any) {}

func (l *findingLogger) Warnf(format string, args ...any)  { l.found.add(Warning, format, args...) }
func (l *findingLogger) Errorf(format string, args ...any) { l.found.add(Warning, format, args...) }
