package order

import (
	"sync"
	"sync/atomic"

	"github.com/rulego/rulego/api/types"
	ruleengine "github.com/rulego/rulego/engine"
)

// Entry is the way into one rule engine. The engine's aspect embeds it, so it outlives reloads.
type Entry struct {
	chain    atomic.Pointer[ruleengine.RuleChainCtx]
	surveyed atomic.Pointer[survey]
	// batches counts those that have entered without a ticket.
	batches struct{ started, ended atomic.Int64 }

	// mu guards the rest, and the entry's tickets and lanes.
	mu sync.Mutex
	// oldest and newest are the ends of the list of tickets under way.
	oldest, newest *ticket
	// issued is the number of the last ticket, and awaited of the last that AwaitMessages is done with.
	issued, awaited uint64
	lanes           []*lane
	// rooms has one for each node at which messages have started.
	rooms map[string]*room
	// warned is set once the log has told of messages that do not end.
	warned bool
}

// Loaded follows each load of the rule engine, and each reload of one of its nodes.
func (e *Entry) Loaded(root *ruleengine.RuleChainCtx) {
	e.chain.Store(root)
	loads.Add(1)
}

// Loads returns a number that changes whenever any chain is loaded or reloaded.
func Loads() uint64 { return loads.Load() }

func (e *Entry) self() *Entry { return e }

// rootOf returns the context that every load of the chain's rule engine is copied into, or nil.
func rootOf(loaded *ruleengine.RuleChainCtx) *ruleengine.RuleChainCtx {
	if loaded != nil {
		for _, aspect := range loaded.GetAspects() {
			if e, ok := aspect.(interface{ self() *Entry }); ok {
				return e.self().chain.Load()
			}
		}
	}
	return nil
}

// Admit gives a message its ticket. It runs on the sender's goroutine, and waits for room.
func (e *Entry) Admit(ctx types.RuleContext) {
	parent := ctx.GetContext()
	if parent == nil || !e.survey().hasNodes {
		return
	}
	switch caller := claimOf(parent); {
	case caller != nil && caller.kind == exempt:
	case caller != nil && caller.kind == ticketed && caller.ticket.extendTo(e.chain.Load()):
		ctx.SetContext(&claim{parent, ticketed, caller.ticket, ctx})
	default:
		// An error here would skip the node's Failure relation, and the Completed of every other aspect.
		if t := e.admit(ctx, caller != nil); t != nil {
			ctx.SetContext(&claim{parent, ticketed, t, ctx})
		} else {
			ctx.SetContext(&claim{Context: parent, kind: refused})
		}
	}
}

// Release follows the end of all of a message's branches.
func (e *Entry) Release(ctx types.RuleContext) {
	if s := e.surveyed.Load(); s != nil && s.hadNodes {
		if c := claimOf(ctx.GetContext()); c != nil && c.root == ctx {
			c.ticket.endRun()
		}
	}
}

// survey returns what the chain and those that it calls are like now.
func (e *Entry) survey() *survey {
	if s := e.surveyed.Load(); s != nil && s.isCurrent() {
		return s
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	return e.surveyLocked()
}

func (e *Entry) surveyLocked() *survey {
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
func (e *Entry) assignLanes(s *survey) {
	former := make(map[place]*lane, len(e.lanes))
	for _, l := range e.lanes {
		former[l.place] = l
	}
	e.lanes = nil
	for _, v := range s.ordered {
		l := former[v.place]
		delete(former, v.place)
		if l == nil {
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
