package sqlnode

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"sync"
	"time"
	"weak"

	"github.com/rulego/rulego/api/types"
	ruleengine "github.com/rulego/rulego/engine"

	"github.com/weirsql/weir/internal/rulehost/chain"
)

const (
	// loadPause bounds the pause for a reload, since RuleGo does not say when one fails.
	loadPause = 2 * time.Second
	// swapPause bounds it once the reload is sure to succeed.
	swapPause = 30 * time.Second
	// quietWait and handoverWait bound what a reload waits for: the branches under way, and the flush of changed queries.
	quietWait    = time.Second
	handoverWait = 5 * time.Second
)

func init() { ruleengine.BuiltinsAspects = append(ruleengine.BuiltinsAspects, new(roster)) }

// roster is the aspect that follows one rule engine through its loads, which a node cannot tell from Init and Destroy alone.
type roster struct {
	mu   sync.Mutex
	root *ruleengine.RuleChainCtx
	// The latest load, by weak pointers, for one that failed is never heard of again.
	definition weak.Pointer[types.RuleChain]
	loading    weak.Pointer[ruleengine.RuleChainCtx]
	// atLastNode is set once that load has come so far.
	atLastNode bool
}

var (
	_ types.OnChainBeforeInitAspect = (*roster)(nil)
	_ types.OnNodeBeforeInitAspect  = (*roster)(nil)
	_ types.OnCreatedAspect         = (*roster)(nil)
	_ types.OnReloadAspect          = (*roster)(nil)
)

// Order is after the endpoints, whose failure would leave open whatever had been opened.
func (*roster) Order() int        { return math.MaxInt - 1 }
func (*roster) New() types.Aspect { return new(roster) }

// enlist returns the roster of a chain that has a SQL node, or nil if it is in no rule engine.
func enlist(in *ruleengine.RuleChainCtx) *roster {
	for _, aspect := range in.GetAspects() {
		if r, ok := aspect.(*roster); ok {
			r.mu.Lock()
			defer r.mu.Unlock()
			if r.definition.Value() == in.Definition() {
				r.loading = weak.Make(in)
			}
			return r
		}
	}
	return nil
}

func (r *roster) running() *ruleengine.RuleChainCtx {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.root
}

// holderOf returns the holder that runs under a node's id, or a new one.
func (r *roster) holderOf(id string) *holder {
	if r != nil {
		if former := sqlNode(r.running(), id); former != nil {
			return former.holder.holder
		}
	}
	return newHolder()
}

func sqlNode(in *ruleengine.RuleChainCtx, id string) *node {
	if in == nil {
		return nil
	}
	n, _ := chain.Node(in, id).(*node)
	return n
}

func (r *roster) nodes() []*node {
	if root := r.running(); root != nil {
		return chain.UpstreamFirst[*node](root)
	}
	return nil
}

func (r *roster) OnChainBeforeInit(_ types.Config, definition *types.RuleChain) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.definition, r.loading, r.atLastNode = weak.Make(definition), weak.Pointer[ruleengine.RuleChainCtx]{}, false
	return nil
}

// OnNodeBeforeInit is the last that is heard before RuleGo destroys the sinks: for a chain's last node, or one that is reloaded alone.
func (r *roster) OnNodeBeforeInit(_ types.Config, definition *types.RuleNode) error {
	r.mu.Lock()
	var loading []*types.RuleNode
	if chain := r.definition.Value(); chain != nil {
		loading = chain.Metadata.Nodes
	}
	at := slices.Index(loading, definition)
	isLast := at >= 0 && at == len(loading)-1
	r.atLastNode = isLast
	r.mu.Unlock()
	if isLast || at < 0 {
		quietBy := time.Now().Add(quietWait)
		for _, n := range r.nodes() {
			n.holder.pause(loadPause, quietBy)
		}
	}
	return nil
}

// loadFailed ends the pause early.
func (r *roster) loadFailed() {
	if r != nil {
		for _, n := range r.nodes() {
			n.holder.unpause()
		}
	}
}

// loaded returns the chain that is about to replace the running one, if it has SQL nodes.
// RuleGo builds it without a lock, so only Destroy may ask.
func (r *roster) loaded() *ruleengine.RuleChainCtx {
	if r == nil {
		return nil
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	next := r.loading.Value()
	if next == nil || !r.atLastNode {
		return nil
	}
	// Nothing can fail after the last node.
	nodes := next.Definition().Metadata.Nodes
	found, _ := next.GetNodeByIndex(len(nodes) - 1)
	if last, ok := found.(*ruleengine.RuleNodeCtx); !ok || last.SelfDefinition != nodes[len(nodes)-1] {
		return nil
	}
	return next
}

func (r *roster) OnCreated(created types.NodeCtx) error {
	err := r.install(created)
	if err != nil {
		created.Destroy() // which RuleGo would not
	}
	return err
}

// OnReload also follows the reload of one node, even one that failed.
func (r *roster) OnReload(reloaded, _ types.NodeCtx) error {
	if err := r.install(reloaded); err != nil {
		return err
	}
	awaitHandovers(r.nodes())
	return nil
}

func (r *roster) install(root types.NodeCtx) (err error) {
	r.mu.Lock()
	isReload := r.root != nil
	r.root, _ = root.(*ruleengine.RuleChainCtx)
	r.definition, r.loading, r.atLastNode = weak.Pointer[types.RuleChain]{}, weak.Pointer[ruleengine.RuleChainCtx]{}, false
	r.mu.Unlock()
	for _, n := range r.nodes() {
		if isReload {
			n.holder.unpauseIfInstalled()
		}
		if failure := n.holder.installNow(); failure != nil {
			err = errors.Join(err, fmt.Errorf("node %s: stateDir: %w", n.host.id, failure))
		}
	}
	return err
}
