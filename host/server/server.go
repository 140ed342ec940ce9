// Package server is the HTTP side of weir serve: RuleGo-Server's routes for chains, Weir's own API, the console, metrics and health.
package server

import (
	"errors"
	"io"
	"maps"
	"net/http"
	"slices"
	"strings"

	"github.com/weirsql/weir/host"
	"github.com/weirsql/weir/host/access"
	"github.com/weirsql/weir/host/api"
	"github.com/weirsql/weir/host/console"
	"github.com/weirsql/weir/host/internal/reply"
	"github.com/weirsql/weir/internal/secret"
)

// Options say who may use the server.
type Options struct {
	// Token must come with every request, but for the console's files and the bare status of /healthz.
	Token string
	// Names are those of the server, beside localhost and its own addresses.
	Names []string
	// Proxies are further names, with a port if it is not the usual one. Their pages may call the API whatever the Host header says.
	Proxies []string
}

// New returns the handler of all the routes.
func New(folder *host.Folder, options Options) (http.Handler, error) {
	if options.Token == "" {
		return nil, errors.New("the server needs a token")
	}
	guarded := http.NewServeMux()
	for pattern, answer := range (&rules{folder}).routes() {
		guarded.Handle(pattern, answer)
	}
	guarded.Handle(api.Prefix+"/", api.New(func(*http.Request) (api.Chains, error) { return folder, nil }))
	guarded.Handle("GET /metrics", Metrics(folder.Pool()))

	all := http.NewServeMux()
	all.Handle("/api/", access.RequireToken(options.Token, guarded))
	all.Handle("/metrics", access.RequireToken(options.Token, guarded))
	all.Handle("/healthz", health(folder, options.Token))
	all.Handle("/", console.Handler())
	return access.RefuseForeignHosts(slices.Concat(options.Names, options.Proxies), access.RefuseForeignOrigins(options.Proxies, all)), nil
}

// Patterns returns those of the API's routes, as an [http.ServeMux] spells them.
func Patterns() []string {
	return slices.Concat(slices.Sorted(maps.Keys(new(rules).routes())), api.Patterns())
}

// health names the faults only to those who have the token.
func health(folder *host.Folder, token string) reply.Handler {
	return func(w http.ResponseWriter, r *http.Request) error {
		switch faults := folder.Faults(); {
		case len(faults) == 0:
			_, _ = io.WriteString(w, "ok\n") // the client has gone
		case access.HasToken(r, token):
			http.Error(w, secret.Hide(strings.Join(faults, "\n")), http.StatusServiceUnavailable)
		default:
			http.Error(w, "there are faults; send the token to see them", http.StatusServiceUnavailable)
		}
		return nil
	}
}
