package ekuiper

import (
	"net"
	"net/http"
	"slices"

	"github.com/weirsql/weir/ekuiper/internal/answer"
	"github.com/weirsql/weir/ekuiper/internal/auth"
	"github.com/weirsql/weir/host/access"
)

func (s *Server) names() []string { return slices.Concat(s.options.Names, s.options.Proxies) }

// ServeHTTP answers a request that is allowed.
func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	access.RefuseForeignHosts(s.names(), access.RefuseForeignOrigins(s.options.Proxies, http.HandlerFunc(s.admit))).ServeHTTP(w, r)
}

func (s *Server) admit(w http.ResponseWriter, r *http.Request) {
	local, isTCP := r.Context().Value(http.LocalAddrContextKey).(*net.TCPAddr)
	// An image or a link of another site makes a GET with no Origin, and GET /stop ends the process.
	site := r.Header.Get("Sec-Fetch-Site")
	switch {
	case r.Header.Get("Origin") == "" && (site == "cross-site" || site == "same-site"):
		http.Error(w, "a page of another site has made this request", http.StatusForbidden)
	case s.options.Keys == "" && isTCP && !local.IP.IsLoopback():
		http.Error(w, "without keys for tokens, this server answers only on loopback", http.StatusForbidden)
	case !s.isStarted.Load():
		http.Error(w, "starting or stopping", http.StatusServiceUnavailable)
	case s.options.Keys == "" || r.URL.Path == "/" || r.URL.Path == "/ping":
		s.route(w, r)
	default:
		if err := auth.Keys(s.options.Keys).Verify(r.Header.Get("Authorization")); err != nil {
			answer.Text(http.StatusUnauthorized, "%v\n", err).Write(w)
			return
		}
		s.route(w, r)
	}
}
