package rulehost

import (
	"context"
	"sync"
	"time"

	"github.com/rulego/rulego/api/types"
	ruleengine "github.com/rulego/rulego/engine"
)

// RuleGo counts each branch of a fork only as it starts it. So a quick first branch passes for the end of
// them all: RuleGo says that the message is complete, and cancels its context, which drops the other branches.

// longestStart bounds a branch's wait for the others, which a pool may have queued behind it.
const longestStart = 100 * time.Millisecond

// outlastFirstBranch keeps the context of a message at a fork from being cancelled.
func outlastFirstBranch(ctx types.RuleContext) {
	c := ctx.GetContext()
	if c != nil && c.Done() != nil && forks(ctx) {
		ctx.SetContext(context.WithoutCancel(c))
	}
}

// forks reports whether a node can send one message down several connections.
func forks(ctx types.RuleContext) bool {
	chain, ok := ctx.RuleChain().(*ruleengine.RuleChainCtx)
	if !ok || chain == nil {
		return false
	}
	routes, _ := chain.GetNodeRoutes(nodeID(ctx.GetSelfId()))
	failures := 0
	for _, route := range routes {
		if route.RelationType == types.Failure {
			failures++
		}
	}
	return failures > 1 || len(routes)-failures > 1
}

// heldPool keeps the branches of a sender's own message until start, by when RuleGo has counted them all.
type heldPool struct {
	pool    types.Pool // nil for a goroutine each
	started bool
	waiting []func()
}

func (p *heldPool) Submit(task func()) error {
	switch {
	case !p.started:
		p.waiting = append(p.waiting, task)
	case p.pool == nil:
		go task()
	default:
		return p.pool.Submit(task)
	}
	return nil
}

func (*heldPool) Release() {}

// start needs no lock: until then no task runs, so only its caller can have submitted any.
func (p *heldPool) start() {
	waiting := p.waiting
	p.started, p.waiting = true, nil
	for _, task := range waiting {
		if p.Submit(task) != nil {
			go task() // as RuleGo does when its pool is full
		}
	}
}

// startingLine does the same for any later node, whose pool cannot be changed.
// It holds the branches of one relation until the last has come to its node.
type startingLine struct {
	mu      sync.Mutex
	waiting map[string]*branches
}

type branches struct {
	arrived int
	all     chan struct{}
}

// awaitSiblings keeps the end of a message that is followed from being reported before all its branches have begun.
func (h *hop) awaitSiblings() {
	from := h.ctx.From()
	if from == nil || h.parent.ctx == nil || h.relation == "" || h.relation == types.Stream {
		return
	}
	siblings := successors(h.chain(), from.GetNodeId().Id, h.relation)
	if len(siblings) == 0 {
		siblings = successors(h.chain(), from.GetNodeId().Id, types.DefaultRelationType)
	}
	if len(siblings) > 1 {
		h.parent.line.await(h.relation, len(siblings))
	}
}

func (l *startingLine) await(relation string, count int) {
	l.mu.Lock()
	b := l.waiting[relation]
	if b == nil {
		if l.waiting == nil {
			l.waiting = map[string]*branches{}
		}
		b = &branches{all: make(chan struct{})}
		l.waiting[relation] = b
	}
	b.arrived++
	if b.arrived == count {
		delete(l.waiting, relation)
		close(b.all)
		l.mu.Unlock()
		return
	}
	l.mu.Unlock()
	select {
	case <-b.all:
	case <-time.After(longestStart):
	}
}
