package chain

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/rulego/rulego/api/types"

	"github.com/weirsql/weir/components/metrics"
)

// Source is one of Weir's endpoints while it runs.
type Source interface {
	// Owner returns the chain that the source belongs to, or nil while there is none.
	Owner() types.RuleEngine
	Metrics() metrics.Source
	// EndSessionAtStop makes the source, as it stops, have its server drop what that keeps for it.
	EndSessionAtStop()
}

// sources are listed here, because RuleGo has no way to list a chain's running endpoints.
// Each is under the id of the definition that holds it, which is empty for one that a program made itself.
var sources = struct {
	sync.Mutex
	byChain map[string][]Source
	chainOf map[Source]string
}{byChain: map[string][]Source{}, chainOf: map[Source]string{}}

// AddSource lists a source until remove is called.
func AddSource(source Source, chainID string) (remove func()) {
	sources.Lock()
	defer sources.Unlock()
	list(source, chainID)
	return func() {
		sources.Lock()
		defer sources.Unlock()
		unlist(source)
	}
}

// MoveSource is for a source that a reload has given to a definition with another id.
func MoveSource(source Source, chainID string) {
	sources.Lock()
	defer sources.Unlock()
	if unlist(source) {
		list(source, chainID)
	}
}

func list(source Source, chainID string) {
	sources.chainOf[source], sources.byChain[chainID] = chainID, append(sources.byChain[chainID], source)
}

func unlist(source Source) (wasListed bool) {
	id, wasListed := sources.chainOf[source]
	delete(sources.chainOf, source)
	sources.byChain[id] = slices.DeleteFunc(sources.byChain[id], func(other Source) bool { return other == source })
	if len(sources.byChain[id]) == 0 {
		delete(sources.byChain, id)
	}
	return wasListed
}

// sourcesOf returns those that a chain owns. Its engine's id need not be that of its definition.
func sourcesOf(ruleEngine types.RuleEngine) (owned []Source) {
	ids := []string{"", ruleEngine.Id()}
	if ruleEngine.Initialized() {
		if definition := ruleEngine.RootRuleChainCtx().Definition(); definition != nil {
			ids = append(ids, definition.RuleChain.ID)
		}
	}
	slices.Sort(ids)
	sources.Lock()
	for _, id := range slices.Compact(ids) {
		owned = append(owned, sources.byChain[id]...)
	}
	sources.Unlock()
	return slices.DeleteFunc(owned, func(source Source) bool { return source.Owner() != ruleEngine })
}

// Sources returns the figures of a chain's sources, in the order of their ids.
func Sources(ruleEngine types.RuleEngine) (all []metrics.Source) {
	for _, source := range sourcesOf(ruleEngine) {
		all = append(all, source.Metrics())
	}
	slices.SortFunc(all, func(a, b metrics.Source) int { return cmp.Compare(a.ID, b.ID) })
	// Endpoints that a program made itself have no ids, and Prometheus refuses a series that comes twice.
	seen := map[string]int{}
	for i, source := range all {
		seen[source.ID]++
		if seen[source.ID] > 1 {
			all[i].ID += "#" + strconv.Itoa(seen[source.ID])
		}
	}
	return all
}

// EndSession is [Source.EndSessionAtStop] for one of a chain's endpoints.
func EndSession(ruleEngine types.RuleEngine, endpointID string) {
	for _, source := range sourcesOf(ruleEngine) {
		if source.Metrics().ID == endpointID {
			source.EndSessionAtStop()
		}
	}
}

// EndpointID returns the id of the chain's endpoint at an index. One that has
// none is named by its type, and from the second of that type on by a number too.
func EndpointID(endpoints []*types.EndpointDsl, index int) string {
	e, number := endpoints[index], 1
	if e.Id != "" {
		return e.Id
	}
	for _, earlier := range endpoints[:index] {
		if earlier.Id == "" && earlier.Type == e.Type {
			number++
		}
	}
	name := strings.TrimPrefix(e.Type, types.EndpointTypePrefix)
	if number > 1 {
		name += strconv.Itoa(number)
	}
	return name
}
