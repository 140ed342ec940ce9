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
var sources sync.Map

// AddSource lists a source until remove is called.
func AddSource(source Source) (remove func()) {
	sources.Store(source, nil)
	return func() { sources.Delete(source) }
}

// Sources returns the figures of a chain's sources, in the order of their ids.
func Sources(ruleEngine types.RuleEngine) (all []metrics.Source) {
	for key := range sources.Range {
		if source := key.(Source); source.Owner() == ruleEngine {
			all = append(all, source.Metrics())
		}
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
	for key := range sources.Range {
		if source := key.(Source); source.Owner() == ruleEngine && source.Metrics().ID == endpointID {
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
