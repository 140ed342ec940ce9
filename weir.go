// Package weir adds streaming SQL to RuleGo rule chains. Importing it registers
// the nodes x/streamTransform, x/streamAggregator and x/streamJoin, in place of
// any others of those types:
//
//	import _ "github.com/weirsql/weir"
//
// To run SQL without RuleGo, use [github.com/weirsql/weir/engine].
package weir

import (
	"github.com/rulego/rulego/api/types"
	ruleengine "github.com/rulego/rulego/engine"

	"github.com/weirsql/weir/components/metrics"
	_ "github.com/weirsql/weir/components/streamaggregator" // registers itself
	_ "github.com/weirsql/weir/components/streamjoin"       // registers itself
	_ "github.com/weirsql/weir/components/streamtransform"  // registers itself
	"github.com/weirsql/weir/components/tablesource"
	"github.com/weirsql/weir/engine"
	"github.com/weirsql/weir/internal/bus"
	"github.com/weirsql/weir/internal/rulehost/chain"
)

// Flush closes the open windows and joins of a chain's Weir nodes, upstream first, and
// returns once their results and rejected rows are delivered. It waits for as
// long as branches keep ending, and a few seconds for those that do not. A node with
// a stateDir keeps what is then left; any other abandons it, and logs the count.
// Messages that are under way in the chain, or queued for it on a topic, come first, for as long as they keep ending.
func Flush(ruleEngine types.RuleEngine) {
	type flusher interface{ FlushResults() }
	empty(ruleEngine, flusher.FlushResults)
}

// Drain readies a chain for Stop. It flushes the nodes that have no stateDir, as
// [Flush] does. The others keep their open windows, and only deliver what is due.
//
// Stop flushes too, but RuleGo destroys nodes in any order, so those results may find their sink gone.
func Drain(ruleEngine types.RuleEngine) {
	type drainer interface{ DrainResults() }
	empty(ruleEngine, drainer.DrainResults)
}

// empty calls do for the chain's nodes that are a T, upstream first, each after what is on its way there.
func empty[T any](ruleEngine types.RuleEngine, do func(T)) {
	root, ok := ruleEngine.RootRuleChainCtx().(*ruleengine.RuleChainCtx)
	if !ok || !ruleEngine.Initialized() {
		return
	}
	awaitTopics := func() { bus.AwaitTaken(root.GetRuleEnginePool(), ruleEngine.Id()) }
	for _, aspect := range root.GetAspects() {
		if entry, ok := aspect.(interface{ AwaitMessages() }); ok {
			entry.AwaitMessages()
		}
	}
	awaitTopics()
	for _, node := range chain.UpstreamFirst[T](root) {
		do(node)
		awaitTopics()
	}
}

// Metrics returns the figures of a chain's Weir nodes, upstream first. It never waits for a sink.
func Metrics(ruleEngine types.RuleEngine) (nodes []metrics.Node) {
	if !ruleEngine.Initialized() {
		return nil
	}
	for _, node := range chain.UpstreamFirst[interface{ Metrics() metrics.Node }](ruleEngine.RootRuleChainCtx()) {
		nodes = append(nodes, node.Metrics())
	}
	return nodes
}

// Sources returns the figures and the health of a chain's endpoints that are Weir's own.
// The chain must be in a pool, as it must for any endpoint to reach it.
func Sources(ruleEngine types.RuleEngine) []metrics.Source { return chain.Sources(ruleEngine) }

// Publishers returns the figures of a chain's x/streamPublish nodes.
func Publishers(ruleEngine types.RuleEngine) (nodes []metrics.Publisher) {
	for _, node := range chain.Publishers(ruleEngine) {
		nodes = append(nodes, node.PublisherMetrics())
	}
	return nodes
}

// RegisterTableSource lets the nodes that load from now on join a program's own
// table, with an entry {"name": "devices", "source": name} in "tables". A
// StreamSQL TableSource fits. The entry names the table, so source.Name is not used.
//
// Nodes share the source, and call Lookup concurrently. Weir never initialises or closes it.
// A name that is registered again gets the new source; the names of Weir's own sources are refused.
func RegisterTableSource(name string, source engine.TableSource) error {
	return tablesource.Register(name, source)
}
