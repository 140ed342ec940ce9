package source

import (
	"slices"
	"strings"

	"github.com/rulego/rulego/api/types"
	endpointapi "github.com/rulego/rulego/api/types/endpoint"
	"github.com/rulego/rulego/endpoint/impl"

	"github.com/weirsql/weir/internal/rulehost"
	"github.com/weirsql/weir/internal/stream"
	"github.com/weirsql/weir/internal/verbatim"
)

// route is a router.
type route struct {
	endpointapi.Router
	path string
	to   endpointapi.To // nil if it leads nowhere
	// toChain is false for another of RuleGo's executors, and varies true if the metadata choose the chain.
	toChain, varies bool
	// step tells its messages from the same ones that another router has been given.
	step stream.Step
}

func newRoute(router endpointapi.Router, usesPath bool) *route {
	r := &route{Router: router, to: router.GetFrom().GetTo()}
	if usesPath {
		r.path = verbatim.Restore(router.FromToString())
	}
	r.step = stream.StepOf(r.path)
	if to, ok := r.to.(*impl.To); ok {
		executor, _, _ := strings.Cut(to.To, ":")
		_, named := impl.DefaultExecutorFactory.New(executor)
		// ToComponent leaves no trace but a nil Config.
		r.toChain, r.varies = executor == "chain" || !named && to.Config != nil, to.HasVars
	}
	if r.to != nil && !r.toChain {
		r.to.Wait()
	}
	return r
}

// plain reports whether every message goes to one place, and nothing looks at it on the way.
func (r *route) plain() bool {
	return r.toChain && !r.varies && r.GetContextFunc() == nil &&
		len(r.GetFrom().GetProcessList())+len(r.to.GetProcessList())+len(r.to.GetOpts()) == 0
}

// deliveryOf returns an entry's message as this router sends it.
func (r *route) deliveryOf(e *entry) stream.Message {
	m := e.Message
	m.Position = m.Position.Via(r.step)
	if e.hidesTopic {
		m.Topic = ""
	}
	return m
}

func (r *route) pool() types.RuleEnginePool {
	return r.GetRuleGo(&endpointapi.Exchange{In: new(side), Out: new(side)})
}

// wiring is where an endpoint's messages go. Its slices are replaced, never changed.
type wiring struct {
	// definition is that of the chain which holds the endpoint, or nil.
	definition   *types.RuleChain
	interceptors []endpointapi.Process
	routes       []*route
}

func (w *wiring) index(id string) int {
	return slices.IndexFunc(w.routes, func(r *route) bool { return r.GetId() == id })
}

func (w *wiring) remove(id string) bool {
	at := w.index(id)
	if at >= 0 {
		w.routes = slices.Concat(w.routes[:at], w.routes[at+1:])
	}
	return at >= 0
}

func (w *wiring) paths() (paths []string) {
	for _, r := range w.routes {
		paths = append(paths, r.path)
	}
	slices.Sort(paths)
	return slices.Compact(paths)
}

// chainID is empty for an endpoint that no chain's definition holds.
func (w *wiring) chainID() string {
	if w.definition == nil {
		return ""
	}
	return w.definition.RuleChain.ID
}

// holder returns the rule engine that runs the endpoint's definition. There is none while it loads, or if it failed to.
func (w *wiring) holder() types.RuleEngine {
	if w.definition == nil || len(w.routes) == 0 {
		return nil
	}
	return rulehost.HolderOf(w.routes[0].pool(), w.definition)
}

// holderLike is holder, but first tries one engine, which may be nil, and so seldom searches the pool.
func (w *wiring) holderLike(likely *types.RuleEngine) types.RuleEngine {
	if likely != nil && len(w.routes) > 0 {
		if listed, ok := w.routes[0].pool().Get((*likely).Id()); ok && listed.RootRuleChainCtx().Definition() == w.definition {
			return listed
		}
	}
	return w.holder()
}

// isLoaded is false while the chain that holds the endpoint loads, and if it has failed to.
func (w *wiring) isLoaded() bool {
	return w.definition == nil || len(w.routes) == 0 || w.holder() != nil
}

// owner returns the chain under which the endpoint is reported: that of its definition, or else the first that it feeds.
func (w *wiring) owner(likelyHolder *types.RuleEngine) types.RuleEngine {
	if holder := w.holderLike(likelyHolder); holder != nil {
		// A host may run the endpoints of a chain in a rule engine apart.
		if named, ok := w.routes[0].pool().Get(w.definition.RuleChain.ID); ok {
			return named
		}
		return holder
	}
	for _, r := range w.routes {
		if w.definition == nil && r.toChain {
			id, _, _ := strings.Cut(r.to.ToString(), ":")
			if fed, ok := r.pool().Get(id); ok {
				return fed
			}
		}
	}
	return nil
}
