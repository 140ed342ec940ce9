package order

import (
	"math"
	"sync"
	"sync/atomic"

	"github.com/rulego/rulego/api/types"
	ruleengine "github.com/rulego/rulego/engine"

	"github.com/weirsql/weir/internal/rulehost/chain"
)

func init() { ruleengine.BuiltinsAspects = append(ruleengine.BuiltinsAspects, new(entry)) }

// entry is the aspect at the way into one rule engine. It outlives reloads.
type entry struct {
	chain    atomic.Pointer[ruleengine.RuleChainCtx]
	surveyed atomic.Pointer[survey]

	// mu guards the rest, and the entry's tickets and lanes.
	mu sync.Mutex
	// oldest and newest are the ends of the list of tickets under way.
	oldest, newest *ticket
	// issued is the number of the last ticket, and awaited of the last that AwaitMessages is done with.
	issued, awaited uint64
	lanes           []*lane
	room            room
}

var (
	_ types.StartAspect     = (*entry)(nil)
	_ types.CompletedAspect = (*entry)(nil)
	_ types.OnCreatedAspect = (*entry)(nil)
	_ types.OnReloadAspect  = (*entry)(nil)
)

// Order is last, because RuleGo never completes a message that a later aspect refuses.
func (*entry) Order() int        { return math.MaxInt }
func (*entry) New() types.Aspect { return new(entry) }

func (*entry) PointCut(types.RuleContext, types.RuleMsg, string) bool { return true }

func (e *entry) OnCreated(chain types.NodeCtx) error {
	if root, ok := chain.(*ruleengine.RuleChainCtx); ok {
		e.chain.Store(root)
	}
	loads.Add(1)
	return nil
}

func (e *entry) OnReload(chain, _ types.NodeCtx) error { return e.OnCreated(chain) }

// Running returns the node that runs under an id in the rule engine of a chain, which may still be loading, or nil.
func Running(loading *ruleengine.RuleChainCtx, id string) types.Node {
	if root := rootOf(loading); root != nil {
		return chain.Node(root, id)
	}
	return nil
}

// rootOf returns the context that every load of the chain's rule engine is copied into, or nil.
func rootOf(loaded *ruleengine.RuleChainCtx) *ruleengine.RuleChainCtx {
	if loaded != nil {
		for _, aspect := range loaded.GetAspects() {
			if e, ok := aspect.(*entry); ok {
				return e.chain.Load()
			}
		}
	}
	return nil
}

// Start runs on the sender's goroutine.
func (e *entry) Start(ctx types.RuleContext, msg types.RuleMsg) (types.RuleMsg, error) {
	parent := ctx.GetContext()
	if parent == nil || !e.survey().hasNodes {
		return msg, nil
	}
	switch caller := claimOf(parent); {
	case caller != nil && caller.kind == exempt:
	case caller != nil && caller.kind == ticketed && caller.ticket.extendTo(e.chain.Load()):
		ctx.SetContext(&claim{parent, ticketed, caller.ticket, ctx})
	default:
		// An error here would skip the node's Failure relation, and the Completed of every other aspect.
		if t := e.admit(ctx); t != nil {
			ctx.SetContext(&claim{parent, ticketed, t, ctx})
		} else {
			ctx.SetContext(&claim{Context: parent, kind: refused})
		}
	}
	return msg, nil
}

func (e *entry) Completed(ctx types.RuleContext, msg types.RuleMsg) types.RuleMsg {
	if s := e.surveyed.Load(); s != nil && s.hadNodes {
		if c := claimOf(ctx.GetContext()); c != nil && c.root == ctx {
			c.ticket.endRun()
		}
	}
	return msg
}

// survey returns what the chain and those that it calls are like now.
func (e *entry) survey() *survey {
	if s := e.surveyed.Load(); s != nil && s.isCurrent() {
		return s
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	return e.surveyLocked()
}

func (e *entry) surveyLocked() *survey {
	last := e.surveyed.Load()
	if last != nil && last.isCurrent() {
		return last
	}
	s := newSurvey(e.chain.Load())
	s.hadNodes = s.hasNodes || last != nil && last.hadNodes
	e.assignLanes(s)
	e.surveyed.Store(s)
	return s
}

// assignLanes gives a reloaded node the lane of its predecessor.
func (e *entry) assignLanes(s *survey) {
	former := make(map[place]*lane, len(e.lanes))
	for _, l := range e.lanes {
		former[l.place] = l
	}
	e.lanes = nil
	for _, v := range s.ordered {
		l := former[v.place]
		if delete(former, v.place); l == nil {
			l = &lane{entry: e, place: v.place, firstNumber: e.issued + 1, parked: parking{}}
		}
		l.serve(v.node)
		e.lanes, s.lanes[v.node] = append(e.lanes, l), l
	}
	for _, l := range former {
		if l.busy || len(l.parked) > 0 {
			e.lanes = append(e.lanes, l)
		}
	}
}
