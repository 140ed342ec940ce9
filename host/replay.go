package host

import (
	"maps"
	"slices"

	"github.com/rulego/rulego/api/types"

	"github.com/weirsql/weir/components/streampublish"
	"github.com/weirsql/weir/internal/rulehost"
)

// wiring is how messages pass between a chain and the others.
type wiring struct {
	// calls are those of its nodes, and routes those of its endpoints.
	calls, routes []call
	inputs        []wiredInput
	publishes     bool
	// sharesEndpoints is set if a node may use an endpoint's connection, so that both run in one engine.
	sharesEndpoints bool
}

// wiredInput is an endpoint, and where it sends.
type wiredInput struct {
	subscribes, replays bool
	routes              []call
}

func (c *Chain) wiring() *wiring {
	if c.wired != nil {
		return c.wired
	}
	w := &wiring{calls: c.nodeCalls(), sharesEndpoints: c.sharesEndpoints()}
	w.publishes = slices.ContainsFunc(c.definition.Metadata.Nodes, func(n *types.RuleNode) bool { return n.Type == streampublish.Type })
	for _, e := range c.definition.Metadata.Endpoints {
		routes := c.routes(e)
		w.routes = append(w.routes, routes...)
		w.inputs = append(w.inputs, wiredInput{e.Type == subscriberType, rulehost.Replays(e), routes})
	}
	return w
}

// feeding is the kinds of endpoint whose messages may come to a chain, however indirectly. Its own count among them.
type feeding uint8

const (
	fedByReplay feeding = 1 << iota
	fedLive
)

// junction is a chain, by its id, or a place that leads to many.
type junction struct {
	id string
	// isTopics stands for every topic, and isAny for a target that each message names.
	isTopics, isAny bool
}

func junctionOf(c call) junction {
	if c.varies {
		return junction{isAny: true}
	}
	return junction{id: c.chain}
}

// replaysAmong returns the ids of the chains that are fed, and only by endpoints that give the same rows in each run.
func replaysAmong(chains []*Chain) map[string]bool {
	leadsTo, fed := map[junction][]junction{}, map[junction]feeding{}
	link := func(from, to junction) { leadsTo[from] = append(leadsTo[from], to) }
	for _, chain := range chains {
		self, w := junction{id: chain.id()}, chain.wiring()
		link(junction{isAny: true}, self)
		if w.publishes {
			link(self, junction{isTopics: true})
		}
		for _, call := range w.calls {
			link(self, junctionOf(call))
		}
		for _, input := range w.inputs {
			targets := []junction{self}
			for _, route := range input.routes {
				targets = append(targets, junctionOf(route))
			}
			for _, target := range targets {
				switch {
				case input.subscribes:
					link(junction{isTopics: true}, target)
				case input.replays:
					fed[target] |= fedByReplay
				default:
					fed[target] |= fedLive
				}
			}
		}
	}
	for queue := slices.Collect(maps.Keys(fed)); len(queue) > 0; queue = queue[1:] {
		for _, next := range leadsTo[queue[0]] {
			if more := fed[next] | fed[queue[0]]; more != fed[next] {
				fed[next] = more
				queue = append(queue, next)
			}
		}
	}
	replays := map[string]bool{}
	for _, chain := range chains {
		if fed[junction{id: chain.id()}] == fedByReplay {
			replays[chain.id()] = true
		}
	}
	return replays
}

// NeedsData reports whether any of the chains would use a place for data.
func NeedsData(chains []*Chain) bool {
	replays := replaysAmong(chains)
	return slices.ContainsFunc(chains, func(c *Chain) bool { return !replays[c.id()] })
}

// placed returns the chain with the mark that tells its nodes and endpoints whether to stay in memory.
// They cannot tell by themselves, since each endpoint runs apart and may be in another file.
func (c *Chain) placed(replays map[string]bool) *Chain {
	placed := *c
	info := map[string]any{}
	maps.Copy(info, c.definition.RuleChain.AdditionalInfo)
	info[rulehost.ReplayInfo] = replays[c.id()]
	placed.definition.RuleChain.AdditionalInfo = info
	return &placed
}

// placement is a chain as it was last made to run whole.
type placement struct {
	chain    *Chain
	isReplay bool
}

// runsAs reports whether all of a chain's nodes and endpoints already run as they should, so that a change to others can pass it over.
func (h *Host) runsAs(chain *Chain, replays map[string]bool) bool {
	return h.placements[chain.id()] == placement{chain, replays[chain.id()]}
}
