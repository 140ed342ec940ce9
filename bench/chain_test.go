//go:build unix

package bench

import (
	"context"
	"fmt"
	"testing"

	"github.com/rulego/rulego"
	"github.com/rulego/rulego/api/types"
	ruleengine "github.com/rulego/rulego/engine"
	"github.com/stretchr/testify/require"
)

// loneNode is a chain of one node.
func loneNode(b *testing.B, node string, options ...types.Option) types.RuleEngine {
	b.Helper()
	relay := &relayNode{nodeType: "bench/relay"}
	require.NoError(b, rulego.Registry.Register(relay))
	defer func() { require.NoError(b, rulego.Registry.Unregister(relay.nodeType)) }()
	chain, err := ruleengine.NewRuleEngine("bench", fmt.Appendf(nil, `{"ruleChain": {"id": "bench"}, "metadata": {"nodes": [{"id": "q", %s}]}}`, node),
		types.WithConfig(rulego.NewConfig(options...)))
	require.NoError(b, err)
	b.Cleanup(func() { chain.Stop(context.Background()) })
	return chain
}

func sendInTurn(chain types.RuleEngine, rows [][]byte) {
	for _, row := range rows {
		sendAndWait(chain, row)
	}
}

// BenchmarkInChain sets the CPU time of a message through a SQL node against that through a node which does nothing.
func BenchmarkInChain(b *testing.B) {
	for _, c := range []struct {
		name    string
		send    func(types.RuleEngine, [][]byte)
		options []types.Option
	}{
		{"OnMsg", sendInBursts, nil},
		{"OnMsgAndWait", sendInTurn, nil},
		{"OnMsg-pool", sendInBursts, []types.Option{types.WithDefaultPool()}},
		{"OnMsgAndWait-pool", sendInTurn, []types.Option{types.WithDefaultPool()}},
	} {
		b.Run(c.name, func(b *testing.B) {
			chains := map[string]types.RuleEngine{
				"nothing": loneNode(b, secondRelay, c.options...),
				"filter":  loneNode(b, fmt.Sprintf(`"type": "x/streamTransform", "configuration": {"sql": %q}`, filter), c.options...),
				"window":  loneNode(b, aggregatorOf(openWindow, ""), c.options...),
			}
			spent := compareSending(b, chains, c.send)
			for _, name := range []string{"filter", "window"} {
				b.ReportMetric(float64(spent[name])/float64(spent["nothing"]), name+"/nothing")
			}
			// Go sizes a new goroutine's stack by the others in the process. From 4 KiB, a node that does nothing never has to grow it.
			b.ReportMetric(float64(runtimeFigure("/gc/stack/starting-size:bytes")), "first-stack-B")
			requireAllUsed(b, chains["window"])
		})
	}
}
