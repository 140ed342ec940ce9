package streamdecode

import (
	"math"
	"sync/atomic"

	"github.com/rulego/rulego/api/types"
	ruleengine "github.com/rulego/rulego/engine"

	"github.com/weirsql/weir/internal/rulehost"
	"github.com/weirsql/weir/internal/rulehost/chain"
)

func init() { ruleengine.BuiltinsAspects = append(ruleengine.BuiltinsAspects, new(reloadWatch)) }

// reloadWatch is the aspect that knows one rule engine's running nodes while others are loading.
type reloadWatch struct {
	running atomic.Pointer[ruleengine.RuleChainCtx]
}

var (
	_ types.OnCreatedAspect         = (*reloadWatch)(nil)
	_ types.OnChainBeforeInitAspect = (*reloadWatch)(nil)
)

// Order is after the validator, so that a chain which it refuses ends no interval.
func (*reloadWatch) Order() int        { return math.MaxInt - 2 }
func (*reloadWatch) New() types.Aspect { return new(reloadWatch) }

// OnCreated gets the context that every reload is copied into.
func (w *reloadWatch) OnCreated(created types.NodeCtx) error {
	if root, ok := created.(*ruleengine.RuleChainCtx); ok {
		w.running.Store(root)
	}
	return nil
}

// OnChainBeforeInit flushes while input is held and the sinks are alive. By Destroy they may be gone.
func (w *reloadWatch) OnChainBeforeInit(types.Config, *types.RuleChain) error {
	if root := w.running.Load(); root != nil {
		for _, n := range chain.UpstreamFirst[*node](root) {
			n.FlushResults()
		}
	}
	return nil
}

// talliesOf returns those of the node that now runs at a place, or new ones.
func talliesOf(place *rulehost.Place) *tallies {
	if place.Chain == nil {
		return new(tallies)
	}
	for _, aspect := range place.Chain.GetAspects() {
		if w, ok := aspect.(*reloadWatch); ok && w.running.Load() != nil {
			if former, ok := chain.Node(w.running.Load(), place.ID).(*node); ok {
				return former.tallies
			}
		}
	}
	return new(tallies)
}
