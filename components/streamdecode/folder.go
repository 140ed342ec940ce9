package streamdecode

import (
	"path/filepath"
	"slices"

	"github.com/weirsql/weir/internal/rulehost"
	"github.com/weirsql/weir/internal/statedir"
)

// stateFolder is where a decoder keeps what it has learnt, or holds back.
type stateFolder struct {
	// path is empty if that stays in memory.
	path string
	// isShared is set if another chain of the host may have been given the same.
	isShared bool
}

// claimFolder chooses one beside the state of the chain's SQL nodes, or else in the host's place for data.
// Its name is the node's id and a suffix with a dot, which no SQL node's folder has.
func claimFolder(place *rulehost.Place, suffix string) stateFolder {
	queries := rulehost.BindingsIn(place.Chain)
	isDurable := func(b *rulehost.Binding) bool { return !b.OptsOut() }
	if place.Chain == nil || len(queries) > 0 && !slices.ContainsFunc(queries, isDurable) {
		return stateFolder{}
	}
	name := statedir.Escape(place.ID) + suffix
	var candidates []stateFolder
	for _, query := range queries {
		if path, isNamed := query.Folder(); isNamed {
			candidates = append(candidates, stateFolder{path: filepath.Join(filepath.Dir(path), name)})
		}
	}
	if usual, isShared := rulehost.DefaultFolder(place.Config, place.Chain.Definition()); usual != "" {
		candidates = append(candidates, stateFolder{filepath.Join(usual, name), isShared})
	}
	if len(candidates) == 0 {
		return stateFolder{}
	}
	// One that exists comes first, so that giving a SQL node a stateDir loses nothing.
	chosen := candidates[max(slices.IndexFunc(candidates, stateFolder.exists), 0)]
	place.ClaimFolder(place.Chain.Definition(), chosen.path)
	return chosen
}

func (f stateFolder) exists() bool {
	_, exists := statedir.At(statedir.System, f.path).Size(".")
	return exists
}
