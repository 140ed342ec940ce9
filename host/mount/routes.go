package mount

import (
	"context"
	"net/http"
	"strings"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/weirsql/weir/host/access"
	"github.com/weirsql/weir/host/api"
	"github.com/weirsql/weir/host/console"
	"github.com/weirsql/weir/host/internal/reply"
	"github.com/weirsql/weir/weirprom"
)

const (
	consolePath = "/weir/"
	metricsPath = "/metrics"
)

// handler serves Weir's routes, and passes any other request to the server's own, untouched.
func (s server) handler(own http.Handler) http.Handler {
	s.routes = own
	mux := http.NewServeMux()
	mux.Handle(api.Prefix+"/", reply.Handler(s.serveAPI))
	mux.Handle("GET "+metricsPath, reply.Handler(s.serveMetrics))
	mux.Handle(consolePath, http.StripPrefix(strings.TrimSuffix(consolePath, "/"), console.Handler()))
	ours := access.RefuseForeignOrigins(nil, http.StripPrefix(s.base, mux))

	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch path, isUnderBase := strings.CutPrefix(r.URL.Path, s.base); {
		case !isUnderBase:
			own.ServeHTTP(w, r)
		case path+"/" == consolePath:
			http.Redirect(w, r, s.base+consolePath, http.StatusFound)
		case path == metricsPath || strings.HasPrefix(path, consolePath) || strings.HasPrefix(path, api.Prefix+"/"):
			ours.ServeHTTP(w, r)
		default:
			own.ServeHTTP(w, r)
		}
	})
}

// permissions has the routes that need something else than their method suggests: read for a GET, and write for any other.
var permissions = map[string]permission{
	"POST " + api.Prefix + "/query":                           mayRead,
	"POST " + api.Prefix + "/explain":                         mayRead,
	"POST " + api.Prefix + "/chains/{id}/dead-letters/resend": mayOperate,
	"DELETE " + api.Prefix + "/chains/{id}/dead-letters":      mayOperate,
}

func permissionFor(pattern string) permission {
	if needed, found := permissions[pattern]; found {
		return needed
	}
	if strings.HasPrefix(pattern, "GET ") {
		return mayRead
	}
	return mayWrite
}

// chainsKey is that of a request's [*chains] in its context.
type chainsKey struct{}

var weirAPI = api.New(func(r *http.Request) (api.Chains, error) {
	own := r.Context().Value(chainsKey{}).(*chains)
	if needed := permissionFor(r.Pattern); needed != mayRead {
		if _, err := own.user.ask(needed); err != nil {
			return nil, err
		}
	}
	return own, nil
})

func (s server) serveAPI(w http.ResponseWriter, r *http.Request) error {
	reader, err := s.readerOf(r)
	if err != nil {
		return err
	}
	own := &chains{user: reader}
	held := &answer{header: w.Header()}
	weirAPI.ServeHTTP(held, r.WithContext(context.WithValue(r.Context(), chainsKey{}, own)))
	w.WriteHeader(held.code())
	_, _ = w.Write(own.hideSecrets(held.body.Bytes())) // the client has gone
	return nil
}

// serveMetrics leaves out those of Go and of the process, which belong to no one user.
func (s server) serveMetrics(w http.ResponseWriter, r *http.Request) error {
	reader, err := s.readerOf(r)
	if err != nil {
		return err
	}
	registry := prometheus.NewRegistry()
	registry.MustRegister(weirprom.NewCollector(reader.pool))
	w.Header().Set("Cache-Control", "no-store")
	// A compressor would take a megabyte for each scrape.
	promhttp.HandlerFor(registry, promhttp.HandlerOpts{DisableCompression: true}).ServeHTTP(w, r)
	return nil
}
