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

	"github.com/weirsql/weir/components/metrics"
	_ "github.com/weirsql/weir/components/streamaggregator" // registers the node
	_ "github.com/weirsql/weir/components/streamjoin"       // registers the node
	_ "github.com/weirsql/weir/components/streamtransform"  // registers the node
	"github.com/weirsql/weir/components/tablesource"
	"github.com/weirsql/weir/engine"
	"github.com/weirsql/weir/internal/rulehost"
	"github.com/weirsql/weir/internal/rulehost/chain"
)

// WithDataDir gives a host a place for data. Its chains' nodes and sources then keep their state
// there, each chain under its id, unless they name a stateDir or have the durability none.
// A host that sets RuleGo's workDir property, as RuleGo-Server does, has such a place already.
func WithDataDir(path string) types.Option {
	return func(config *types.Config) error {
		if config.Properties == nil {
			config.Properties = types.NewProperties()
		}
		config.Properties.PutValue(rulehost.DataDirProperty, path)
		return nil
	}
}

// Flush closes the open windows and joins of a chain's Weir nodes, upstream first, as at the end of their input.
// It returns once their results and rejected rows are delivered. It waits for as long as that makes progress,
// and a few seconds when it does not. Results for a sink that is away then stay in its backlog.
// Messages that are under way in the chain, or queued for it on a topic, come first, for as long as they keep ending.
func Flush(ruleEngine types.RuleEngine) { rulehost.Flush(ruleEngine) }

// Drain readies a chain for Stop. Nodes that keep their state keep their open windows, and only deliver
// what is due. The others close theirs, and the results are marked as partial.
//
// Stop does that too, but RuleGo destroys nodes in any order, so those results may find their sink gone.
func Drain(ruleEngine types.RuleEngine) { rulehost.Drain(ruleEngine) }

// Metrics returns the figures and the health of a chain's Weir nodes, upstream first. It never waits for a sink.
func Metrics(ruleEngine types.RuleEngine) (nodes []metrics.Node) {
	for _, b := range rulehost.BindingsIn(rulehost.RootOf(ruleEngine)) {
		nodes = append(nodes, b.Metrics())
	}
	return nodes
}

// Sources returns the figures and the health of a chain's endpoints that are Weir's own.
// The chain must be in a pool, as it must for any endpoint to reach it.
func Sources(ruleEngine types.RuleEngine) []metrics.Source { return chain.Sources(ruleEngine) }

// Sinks returns the figures and the health of a chain's sinks that are Weir's own. It never waits for a write.
func Sinks(ruleEngine types.RuleEngine) []metrics.Sink { return chain.Sinks(ruleEngine) }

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
