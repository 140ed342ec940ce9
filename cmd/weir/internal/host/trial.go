package host

import (
	"maps"
	"slices"
	"strings"

	"github.com/rulego/rulego"
	"github.com/rulego/rulego/api/types"
	"github.com/rulego/rulego/engine"
)

// sshType is the one stock node whose Init connects. The others wait for their
// first message, since Config.NodeClientInitNow is off.
const sshType = "ssh"

// TryNodes initialises each node by itself, in a chain that never runs, and
// returns their errors and warnings. Inspect reports nodes of unknown types.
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
	for _, node := range c.definition.Metadata.Nodes {
		switch {
		case node.Type == sshType:
			found.add(Warning, "%s: not checked, because it would connect", describeNode(node))
		case known[node.Type] != nil:
			if _, err := engine.InitRuleNodeCtx(config, chain, nil, c.offline(node, &found)); err != nil {
				found.add(Error, "%v", err)
			}
		}
	}
	return found
}

// offline returns the node with an empty table in place of each that it would
// fetch, so that its SQL is still checked.
func (c *Chain) offline(node *types.RuleNode, found *findings) *types.RuleNode {
	if !isWeirNode(node.Type) {
		return node
	}
	trial := *node
	trial.Configuration = maps.Clone(node.Configuration)
	for key, value := range node.Configuration {
		tables, isList := value.([]any)
		if !isList || !strings.EqualFold(key, "tables") {
			continue
		}
		tables = slices.Clone(tables)
		for i := range tables {
			if table, _ := tables[i].(map[string]any); strings.EqualFold(c.expand(setting(table, "source")), "http") {
				name := setting(table, "name")
				found.add(Warning, "%s: table %q: not checked, because it would connect", describeNode(node), name)
				tables[i] = map[string]any{"name": name, "source": "inline", "rows": []any{}}
			}
		}
		trial.Configuration[key] = tables
	}
	return &trial
}

// findingLogger keeps what nodes warn of.
type findingLogger struct{ found *findings }

func (l *findingLogger) Debugf(string, ...any) {}
func (l *findingLogger) Infof(string, ...any)  {}
func (l *findingLogger) Printf(string, ...any) {}

func (l *findingLogger) Warnf(format string, args ...any)  { l.found.add(Warning, format, args...) }
func (l *findingLogger) Errorf(format string, args ...any) { l.found.add(Warning, format, args...) }
