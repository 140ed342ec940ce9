package rulehost

import (
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/rulego/rulego/api/types"
	ruleengine "github.com/rulego/rulego/engine"

	"github.com/weirsql/weir/components/metrics"
	"github.com/weirsql/weir/internal/rulehost/chain"
	"github.com/weirsql/weir/internal/statedir"
	"github.com/weirsql/weir/internal/stream"
)

// Binding ties one instance of a SQL node to its job. RuleGo replaces instances at will, and never destroys
// those of a load that fails, so the job belongs to the node's id and hears of an instance only once its load has succeeded.
type Binding struct {
	*Place
	Job *stream.Job

	config    *stream.Config
	step      stream.Step
	lifecycle *lifecycle // nil for a node that is in no rule engine
	destroyed atomic.Bool
	sawPool   sync.Once
}

// Bound is a node that has a job.
type Bound interface {
	// Binding is nil if the node's Init failed.
	Binding() *Binding
}

// Bind finds the job that runs under the place's id and state version, or makes one. It makes sure, while the load
// can still fail, that the state can be opened. It fills in the configuration's Chain, Warn and Budget.
func Bind(p *Place, c *stream.Config) (*Binding, error) {
	p.transforms = c.Transforms()
	b := &Binding{Place: p, config: c, step: stream.StepOf(p.ID), lifecycle: enlist(p.Chain)}
	c.Chain, c.Warn, c.Budget = (*outlet)(b), p.Warn, stream.ProcessBudget()
	if former := bindingAt(b.lifecycle.running(), p.ID); former != nil && former.version == p.version {
		b.Job = former.Job
	} else {
		b.Job = stream.NewJob()
	}
	storage := c.Storage
	if b.lifecycle == nil || storage.Path == "" || storage.Optional || b.Job.Uses(storage.Path) {
		return b, nil
	}
	dir, err := statedir.Open(storage.Disk, storage.Path)
	if err != nil {
		return nil, fmt.Errorf("stateDir: %w", err)
	}
	return b, dir.Close()
}

func bindingAt(in *ruleengine.RuleChainCtx, id string) *Binding {
	if in == nil {
		return nil
	}
	if node, ok := chain.Node(in, id).(Bound); ok {
		return node.Binding()
	}
	return nil
}

// BindingsIn returns those of a chain, upstream first. The chain may be nil.
func BindingsIn(in *ruleengine.RuleChainCtx) (bindings []*Binding) {
	if in != nil {
		for _, node := range chain.UpstreamFirst[Bound](in) {
			bindings = append(bindings, node.Binding())
		}
	}
	return bindings
}

// RootOf returns a rule engine's running chain, or nil if it has none.
func RootOf(e types.RuleEngine) *ruleengine.RuleChainCtx {
	if !e.Initialized() {
		return nil
	}
	root, _ := e.RootRuleChainCtx().(*ruleengine.RuleChainCtx)
	return root
}

func keepersIn(in *ruleengine.RuleChainCtx) []Keeper {
	if in == nil {
		return nil
	}
	return chain.UpstreamFirst[Keeper](in)
}

// Name is the same for the node in every process, until it is reset. So a source
// takes a node that was reset for a new one, and does not go back for what it has lost.
func (b *Binding) Name() string {
	name := b.ID + b.version.suffix()
	if b.Chain == nil {
		return name
	}
	return chainID(b.Chain) + "/" + name
}

// Metrics returns the node's figures.
func (b *Binding) Metrics() metrics.Node {
	figures := b.Job.Metrics()
	figures.ID, figures.Type = b.ID, b.Type
	return figures
}

// peers returns the bindings of the node's chain, upstream first.
func (b *Binding) peers() []*Binding {
	if b.Chain == nil {
		return []*Binding{b}
	}
	return BindingsIn(b.Chain)
}

// Destroy hands the job to the node's successor, or stops it if there is none.
func (b *Binding) Destroy() {
	if b.destroyed.Swap(true) {
		return
	}
	if successor := bindingAt(b.Chain, b.ID); successor != b { // it has been reloaded by itself
		if b.isSucceededBy(successor) {
			_ = b.Job.Install(successor.config) // which the end of the reload tries again, and reports
		} else {
			_ = closeJobs([]*Binding{b}, nil) // which logs its errors
		}
		return
	}
	// When the whole chain goes, its nodes go in any order, so the first sees to them all.
	var leaving, successors []*Binding
	next := b.lifecycle.loaded()
	for _, each := range b.peers() {
		each.destroyed.Store(true)
		if successor := bindingAt(next, each.ID); each.isSucceededBy(successor) {
			successors = append(successors, successor)
		} else {
			leaving = append(leaving, each)
		}
	}
	if len(leaving) == 0 {
		for _, successor := range successors {
			successor.Job.Pause(swapPause, time.Now())
		}
		return
	}
	// What leaves may flush into what stays, which must then be able to make room.
	for _, successor := range successors {
		_ = successor.Job.Install(successor.config)
	}
	awaitHandovers(successors)
	_ = closeJobs(leaving, keepersIn(b.Chain))
}

func (b *Binding) isSucceededBy(other *Binding) bool { return other != nil && other.Job == b.Job }

func awaitHandovers(bindings []*Binding) {
	deadline := time.Now().Add(handoverWait)
	for _, b := range bindings {
		b.Job.AwaitHandover(deadline)
	}
}

// closeJobs lets the keepers flush into the jobs first.
func closeJobs(bindings []*Binding, keepers []Keeper) (err error) {
	defer shortenWaits(bindings)()
	for _, b := range bindings {
		b.Job.Park()
	}
	for _, keeper := range keepers {
		keeper.StopKeeping()
	}
	for _, b := range bindings {
		if failure := b.Job.Close(); failure != nil {
			err = errors.Join(err, fmt.Errorf("node %s: %w", b.Name(), failure))
		}
	}
	return err
}

// shortenWaits does that for all the jobs at once, because one's delivery may be waiting for room in another.
func shortenWaits(bindings []*Binding) (restore func()) {
	restorers := make([]func(), len(bindings))
	for i, b := range bindings {
		restorers[i] = b.Job.ShortenWaits()
	}
	return func() {
		for _, restore := range restorers {
			restore()
		}
	}
}
