// Package api serves Weir's own HTTP routes, under /api/v1/weir: the status of chains, their rows, taps and
// dead letters, and trials of SQL. It does not authenticate: whoever mounts it must.
package api

import (
	"fmt"
	"maps"
	"net/http"
	"slices"

	"github.com/rulego/rulego/api/types"

	"github.com/weirsql/weir/host"
	"github.com/weirsql/weir/host/internal/reply"
	"github.com/weirsql/weir/internal/rulehost"
	"github.com/weirsql/weir/internal/stream"
)

// Prefix starts the path of every route.
const Prefix = "/api/v1/weir"

// Chains are those that one request may see. A [host.Folder] is that.
type Chains interface {
	// List returns them all, whether they run or not, and Get fails with [host.ErrNoChain].
	List() []host.Entry
	Get(id string) (host.Entry, error)
	// Pool holds those that run.
	Pool() types.RuleEnginePool
	// Check says what saving a definition would do, and changes nothing.
	Check(id string, definition []byte) host.Verdict
	// Change saves and runs what edit makes of a chain's definition.
	Change(id string, edit func(*types.RuleChain) error) error
}

// request is one call of a route.
type request struct {
	*http.Request
	chains Chains
}

// route answers a request, or returns the error that [reply.Error] is to answer with.
type route func(http.ResponseWriter, request) error

// routes are by their method and their path after Prefix.
var routes = map[string]route{
	"GET /openapi.json": getOpenAPI,
	"GET /locales/zh":   getChinesePack,

	"GET /chains":                          getOverview,
	"GET /chains/{id}":                     getChain,
	"POST /chains/{id}/check":              checkChain,
	"GET /chains/{id}/nodes/{node}/rows":   getRows,
	"POST /chains/{id}/nodes/{node}/reset": resetNode,

	"GET /chains/{id}/dead-letters":         listDeadLetters,
	"DELETE /chains/{id}/dead-letters":      dropDeadLetters,
	"POST /chains/{id}/dead-letters/resend": resendDeadLetters,

	"POST /query":    runTrial,
	"POST /explain":  explain,
	"GET /functions": listFunctions,
	"GET /recipes":   listRecipes,

	"GET /chains/{id}/nodes/{node}/tap":    tapNode,
	"GET /chains/{id}/nodes/{node}/recent": getRecent,
	"GET /chains/{id}/nodes/{node}/fields": getFields,
}

// Patterns returns those of the routes, as an [http.ServeMux] spells them.
func Patterns() (patterns []string) {
	for _, name := range slices.Sorted(maps.Keys(routes)) {
		patterns = append(patterns, patternOf(name))
	}
	return patterns
}

func patternOf(name string) string {
	var method, path string
	_, _ = fmt.Sscan(name, &method, &path) // every name has both
	return method + " " + Prefix + path
}

// New returns the handler of all the routes. chainsOf gives the chains of a request's user.
// From then on, each SQL node of the process keeps a small sample of its latest rows.
func New(chainsOf func(*http.Request) (Chains, error)) http.Handler {
	stream.KeepRecentRows(true)
	mux := http.NewServeMux()
	for name, answer := range routes {
		mux.Handle(patternOf(name), reply.Handler(func(w http.ResponseWriter, r *http.Request) error {
			chains, err := chainsOf(r)
			if err != nil {
				return err
			}
			return answer(w, request{r, chains})
		}))
	}
	return mux
}

// running returns the chain that the path names.
func (r request) running() (types.RuleEngine, error) {
	entry, err := r.chains.Get(r.PathValue("id"))
	if err != nil {
		return nil, err
	}
	running, ok := r.chains.Pool().Get(entry.ID)
	if !ok {
		return nil, reply.Refuse(http.StatusConflict, "the chain %q is not running", entry.ID)
	}
	return running, nil
}

// node returns the running SQL node that the path names.
func (r request) node() (*rulehost.Binding, error) {
	running, err := r.running()
	if err != nil {
		return nil, err
	}
	return bindingOf(running, r.PathValue("node"))
}

func bindingOf(running types.RuleEngine, nodeID string) (*rulehost.Binding, error) {
	for _, binding := range rulehost.BindingsIn(rulehost.RootOf(running)) {
		if binding.ID == nodeID {
			return binding, nil
		}
	}
	return nil, reply.Refuse(http.StatusNotFound, "the chain has no SQL node %q", nodeID)
}
