package order

import (
	"maps"
	"slices"
	"sync/atomic"

	"github.com/rulego/rulego/api/types"
	ruleengine "github.com/rulego/rulego/engine"
)

// loads counts the loads and reloads of all chains, any of which may be one that a survey covers.
var loads atomic.Uint64

// place is where a node is, through any reload. A chain's id would not tell two engines apart.
type place struct {
	chain *ruleengine.RuleChainCtx
	id    string
}

// survey is the graph of a chain and of all that it calls.
type survey struct {
	loads uint64
	// missing are called chains that were not there. A chain joins its pool only after it has loaded.
	missing []pooledChain
	// hasNodes is set if it holds any [Node], and hadNodes if it or an earlier survey of the entry did.
	hasNodes, hadNodes bool

	chains   map[*ruleengine.RuleChainCtx]bool
	vertices map[place]*vertex
	ordered  []*vertex
	lanes    map[Node]*lane
}

type pooledChain struct {
	pool types.RuleEnginePool
	id   string
}

func (p pooledChain) find() *ruleengine.RuleChainCtx {
	if running, ok := p.pool.Get(p.id); ok {
		chain, _ := running.RootRuleChainCtx().(*ruleengine.RuleChainCtx)
		return chain
	}
	return nil
}

func newSurvey(chain *ruleengine.RuleChainCtx) *survey {
	s := &survey{
		loads:    loads.Load(),
		chains:   map[*ruleengine.RuleChainCtx]bool{},
		vertices: map[place]*vertex{},
		lanes:    map[Node]*lane{},
	}
	s.addChain(chain)
	if !s.hasNodes {
		return &survey{loads: s.loads, missing: s.missing}
	}
	return s
}

func (s *survey) isCurrent() bool {
	return s.loads == loads.Load() && !slices.ContainsFunc(s.missing, func(p pooledChain) bool { return p.find() != nil })
}

// laneOf returns nil for a node that has none. A message that was under way
// through a reload comes to a node that has been replaced, and gets its successor's.
func (s *survey) laneOf(v *visit) *lane {
	if l := s.lanes[v.node]; l != nil {
		return l
	}
	chain, _ := v.ctx.RuleChain().(*ruleengine.RuleChainCtx)
	if successor := s.vertices[place{rootOf(chain), v.ctx.GetSelfId()}]; successor != nil {
		return s.lanes[successor.node]
	}
	return nil
}

// addChain takes every node, since an endpoint can start a message at any.
func (s *survey) addChain(chain *ruleengine.RuleChainCtx) {
	if chain == nil || s.chains[chain] {
		return
	}
	s.chains[chain] = true
	for _, node := range chain.Definition().Metadata.Nodes {
		s.addNode(place{chain, node.Id})
	}
}

// addNode returns nil if there is no such node.
func (s *survey) addNode(at place) *vertex {
	found, _ := at.chain.GetNodeById(types.RuleNodeId{Id: at.id, Type: types.NODE})
	nodeCtx, ok := found.(*ruleengine.RuleNodeCtx)
	if !ok {
		return nil
	}
	if v := s.vertices[at]; v != nil {
		return v
	}
	nodeCtx.RLock()
	node := nodeCtx.Node
	nodeCtx.RUnlock()
	habits := habitsOf(node)
	v := &vertex{place: at, habits: habits, next: map[string][]*vertex{}}
	s.vertices[at] = v
	v.node, ok = node.(Node)
	if ok {
		s.hasNodes = true
		if _, ordered := v.node.Ordered(); ordered {
			s.ordered = append(s.ordered, v)
		}
	}
	for _, target := range habits.calls {
		if callee := s.addCallee(at.chain, target); callee != nil {
			v.callees, callee.sources = append(v.callees, callee), append(callee.sources, v)
		}
	}
	connections, _ := at.chain.GetNodeRoutes(found.GetNodeId())
	for _, c := range connections {
		if c.OutId.Type != types.NODE {
			continue // RuleGo drops the context on a connection to a chain
		}
		if next := s.addNode(place{at.chain, c.OutId.Id}); next != nil {
			v.next[c.RelationType], next.sources = append(v.next[c.RelationType], next), append(next.sources, v)
		}
	}
	return v
}

func (s *survey) addCallee(chain *ruleengine.RuleChainCtx, to target) *vertex {
	if to.chain != "" && to.chain != chain.GetNodeId().Id {
		called := pooledChain{chain.GetRuleEnginePool(), to.chain}
		chain = called.find()
		if chain == nil {
			s.missing = append(s.missing, called)
			return nil
		}
		s.addChain(chain)
	}
	if to.node == "" {
		first, ok := chain.GetFirstNode()
		if !ok {
			return nil
		}
		to.node = first.GetNodeId().Id
	}
	return s.addNode(place{chain, to.node})
}

// Reachable returns the nodes that a message can come to from one, in its chain and in those that it calls.
func Reachable(chain *ruleengine.RuleChainCtx, start string) (nodes []Node) {
	s := &survey{chains: map[*ruleengine.RuleChainCtx]bool{}, vertices: map[place]*vertex{}}
	seen := map[*vertex]bool{nil: true}
	for work := []*vertex{s.addNode(place{chain, start})}; len(work) > 0; work = work[1:] {
		v := work[0]
		if seen[v] {
			continue
		}
		seen[v] = true
		if v.node != nil {
			nodes = append(nodes, v.node)
		}
		work = append(work, v.callees...)
		for _, relation := range slices.Sorted(maps.Keys(v.next)) {
			work = append(work, v.next[relation]...)
		}
	}
	return nodes
}
