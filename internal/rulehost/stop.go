package rulehost

import (
	"github.com/rulego/rulego/api/types"

	"github.com/weirsql/weir/internal/bus"
	"github.com/weirsql/weir/internal/rulehost/chain"
	"github.com/weirsql/weir/internal/rulehost/order"
	"github.com/weirsql/weir/internal/stream"
)

// Flush closes the open windows and joins of a chain, as at the end of its input.
func Flush(e types.RuleEngine) { empty(e, (*stream.Job).EndOfInput) }

// Drain readies a chain for a stop.
func Drain(e types.RuleEngine) { empty(e, (*stream.Job).Drain) }

// empty goes through the chain's jobs and keepers, upstream first, each after what is on its way there.
func empty(e types.RuleEngine, emptyJob func(*stream.Job, *stream.Config) error) {
	root := RootOf(e)
	if root == nil {
		return
	}
	if l := aspectOf[*lifecycle](root); l != nil {
		l.AwaitMessages()
	}
	awaitTopics := func() { bus.AwaitTaken(root.GetRuleEnginePool(), e.Id()) }
	awaitTopics()
	bindings := BindingsIn(root)
	for _, node := range chain.UpstreamFirst[order.Node](root) {
		switch node := node.(type) {
		case Bound:
			b := node.Binding()
			restore := shortenWaits(bindings)
			if err := emptyJob(b.Job, b.config); err != nil {
				b.Warnf("a flush or a drain did not finish, and the node keeps what is left: %v", err)
			}
			restore()
		case Keeper:
			node.FlushResults()
		default:
			continue
		}
		awaitTopics()
	}
}

// Close stops a chain's jobs as the rule engine's own Stop would, and tells what they could not save or deliver.
func Close(e types.RuleEngine) error {
	root := RootOf(e)
	if root != nil { // or the rule engine's Stop would wait for the messages that its sinks hold
		for _, sink := range chain.UpstreamFirst[Sink](root) {
			sink.StopRetrying()
		}
	}
	return closeJobs(BindingsIn(root), keepersIn(root))
}
