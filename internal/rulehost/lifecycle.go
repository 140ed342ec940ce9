package rulehost

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"sync"
	"sync/atomic"
	"time"
	"weak"

	"github.com/rulego/rulego/api/types"
	ruleengine "github.com/rulego/rulego/engine"

	"github.com/weirsql/weir/internal/rulehost/chain"
	"github.com/weirsql/weir/internal/rulehost/order"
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

// RuleGo gives an aspect one place in its order. The lifecycle needs the last, and the hops an early one.
func init() {
	ruleengine.BuiltinsAspects = append(ruleengine.BuiltinsAspects, new(lifecycle), new(hops))
}

// lifecycle is the aspect that follows one rule engine through its loads, which a node cannot tell from Init and Destroy alone.
type lifecycle struct {
	order.Entry
	// config is that of the running chain.
	config atomic.Pointer[types.Config]

	mu   sync.Mutex
	root *ruleengine.RuleChainCtx
	// The latest load, by weak pointers, for one that failed is never heard of again.
	definition weak.Pointer[types.RuleChain]
	loading    weak.Pointer[ruleengine.RuleChainCtx]
	// atLastNode is set once that load has come so far.
	atLastNode bool
}

var (
	_ types.OnChainBeforeInitAspect = (*lifecycle)(nil)
	_ types.OnNodeBeforeInitAspect  = (*lifecycle)(nil)
	_ types.OnCreatedAspect         = (*lifecycle)(nil)
	_ types.OnReloadAspect          = (*lifecycle)(nil)
	_ types.StartAspect             = (*lifecycle)(nil)
	_ types.CompletedAspect         = (*lifecycle)(nil)
)

// Order is last. RuleGo never completes a message that a later aspect refuses, and
// never destroys a chain whose endpoints fail, which would leave open whatever had been opened.
func (*lifecycle) Order() int        { return math.MaxInt }
func (*lifecycle) New() types.Aspect { return new(lifecycle) }

func (*lifecycle) PointCut(types.RuleContext, types.RuleMsg, string) bool { return true }

func (l *lifecycle) Start(ctx types.RuleContext, msg types.RuleMsg) (types.RuleMsg, error) {
	l.Admit(ctx)
	return msg, nil
}

func (l *lifecycle) Completed(ctx types.RuleContext, msg types.RuleMsg) types.RuleMsg {
	l.Release(ctx)
	return msg
}

// aspectOf returns a chain's aspect of a type, or nil if it is in no rule engine or a reload has dropped that.
func aspectOf[T types.Aspect](in *ruleengine.RuleChainCtx) (found T) {
	if in != nil {
		for _, aspect := range in.GetAspects() {
			if found, ok := aspect.(T); ok {
				return found
			}
		}
	}
	return found
}

// configOf is the chain's Config, for a goroutine that a reload does not wait for: a reload writes that without a lock.
func configOf(in *ruleengine.RuleChainCtx) types.Config {
	if l := aspectOf[*lifecycle](in); l != nil {
		if config := l.config.Load(); config != nil {
			return *config
		}
	}
	return in.Config()
}

// enlist tells the aspects of a chain that it has a SQL node, and returns its lifecycle or nil.
func enlist(in *ruleengine.RuleChainCtx) *lifecycle {
	if h := aspectOf[*hops](in); h != nil {
		h.hasQueries.Store(true)
	}
	l := aspectOf[*lifecycle](in)
	if l == nil {
		return nil
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.definition.Value() == in.Definition() {
		l.loading = weak.Make(in)
	}
	return l
}

// running returns the context that every load is copied into, or nil. It accepts a nil lifecycle.
func (l *lifecycle) running() *ruleengine.RuleChainCtx {
	if l == nil {
		return nil
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.root
}

// Predecessor returns the node that runs under a place's id while another loads there, or nil.
func Predecessor(p *Place) types.Node {
	root := aspectOf[*lifecycle](p.Chain).running()
	if root == nil {
		return nil
	}
	return chain.Node(root, p.ID)
}

// Keeper is a node that holds input back, outside any job.
type Keeper interface {
	// ResumeKeeping follows each load that succeeds, and takes up what an earlier run has stored.
	ResumeKeeping()
	// FlushResults sends on what is held back.
	FlushResults()
	// StopKeeping does that, and holds nothing back from then on. When a chain goes, its
	// SQL nodes call this first, since RuleGo might destroy the keeper too late.
	StopKeeping()
}

// OnChainBeforeInit comes while input is held and the sinks are alive. By Destroy they may be gone.
func (l *lifecycle) OnChainBeforeInit(config types.Config, definition *types.RuleChain) error {
	if l.running() == nil {
		if err := setAsideIfDeleted(config, definition); err != nil {
			return err
		}
	}
	for _, keeper := range keepersIn(l.running()) {
		keeper.FlushResults()
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	l.definition, l.loading, l.atLastNode = weak.Make(definition), weak.Pointer[ruleengine.RuleChainCtx]{}, false
	return nil
}

// OnNodeBeforeInit is the last that is heard before RuleGo destroys the sinks: for a chain's last node, or one that is reloaded alone.
func (l *lifecycle) OnNodeBeforeInit(_ types.Config, definition *types.RuleNode) error {
	l.mu.Lock()
	var loading []*types.RuleNode
	if chain := l.definition.Value(); chain != nil {
		loading = chain.Metadata.Nodes
	}
	at := slices.Index(loading, definition)
	isLast := at >= 0 && at == len(loading)-1
	l.atLastNode = isLast
	l.mu.Unlock()
	if isLast || at < 0 {
		quietBy := time.Now().Add(quietWait)
		for _, b := range BindingsIn(l.running()) {
			b.Job.Pause(loadPause, quietBy)
		}
	}
	return nil
}

// LoadFailed ends the pause for a reload early. A node calls it when its Init fails.
func LoadFailed(p *Place) {
	for _, b := range BindingsIn(aspectOf[*lifecycle](p.Chain).running()) {
		b.Job.Resume(nil)
	}
}

// loaded returns the chain that is about to replace the running one, if it has SQL nodes.
// RuleGo builds it without a lock, so only Destroy may ask. It accepts a nil lifecycle.
func (l *lifecycle) loaded() *ruleengine.RuleChainCtx {
	if l == nil {
		return nil
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	next := l.loading.Value()
	if next == nil || !l.atLastNode {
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

func (l *lifecycle) OnCreated(created types.NodeCtx) error {
	err := l.install(created)
	if err != nil {
		created.Destroy() // which RuleGo would not
	}
	return err
}

// OnReload also follows the reload of one node, even one that failed.
func (l *lifecycle) OnReload(reloaded, _ types.NodeCtx) error {
	if err := l.install(reloaded); err != nil {
		return err
	}
	awaitHandovers(BindingsIn(l.running()))
	return nil
}

func (l *lifecycle) install(loaded types.NodeCtx) (err error) {
	root, ok := loaded.(*ruleengine.RuleChainCtx)
	if !ok {
		return nil
	}
	config := root.Config()
	l.config.Store(&config)
	l.mu.Lock()
	isReload := l.root != nil
	l.root = root
	l.definition, l.loading, l.atLastNode = weak.Pointer[types.RuleChain]{}, weak.Pointer[ruleengine.RuleChainCtx]{}, false
	l.mu.Unlock()
	watchHTTPCalls(root)
	l.Loaded(root)
	for _, b := range BindingsIn(root) {
		if isReload {
			b.Job.Resume(b.config) // for an instance that the reload of another has left in place
		}
		if folder, _ := b.Folder(); folder != "" {
			b.ClaimFolder(root.Definition(), folder)
		}
		if failure := b.Job.Install(b.config); failure != nil {
			err = errors.Join(err, fmt.Errorf("node %s: stateDir: %w", b.ID, failure))
		}
	}
	warnOfStrandedResults(BindingsIn(root))
	if err == nil {
		for _, starter := range chain.UpstreamFirst[Starter](root) {
			starter.Start()
		}
		for _, keeper := range keepersIn(root) {
			keeper.ResumeKeeping()
		}
	}
	return err
}
