// Package access decides which requests may reach a host's API. A chain can run scripts, so that is as strong as a shell.
package access

import (
	"crypto/sha256"
	"crypto/subtle"
	"net/http"
	"strings"

	"github.com/weirsql/weir/host/internal/reply"
	"github.com/weirsql/weir/internal/listen"
)

// HasToken reports whether a request has the token, as Authorization: Bearer. None has an empty one.
func HasToken(r *http.Request, token string) bool {
	scheme, given, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	// Their hashes are compared, so that the time does not tell even the length.
	givenSum, sum := sha256.Sum256([]byte(strings.TrimSpace(given))), sha256.Sum256([]byte(token))
	return subtle.ConstantTimeCompare(givenSum[:], sum[:]) == 1 && strings.EqualFold(scheme, "Bearer") && token != ""
}

// RequireToken answers 401 to a request without the token.
func RequireToken(token string, next http.Handler) http.Handler {
	return reply.Handler(func(w http.ResponseWriter, r *http.Request) error {
		if !HasToken(r, token) {
			w.Header().Set("WWW-Authenticate", `Bearer realm="weir"`)
			return reply.Refuse(http.StatusUnauthorized, "send the token as Authorization: Bearer TOKEN")
		}
		next.ServeHTTP(w, r)
		return nil
	})
}

// RefuseForeignOrigins answers 403 to a request that a page of another site, or of another port, has made.
// names are those under which a proxy serves the host, if it does not pass the Host header on.
func RefuseForeignOrigins(names []string, next http.Handler) http.Handler {
	return reply.Handler(func(w http.ResponseWriter, r *http.Request) error {
		if origin, isForeign := listen.ForeignOrigin(r, names); isForeign {
			return reply.Refuse(http.StatusForbidden, "the origin %.100q is not this server's", origin)
		}
		next.ServeHTTP(w, r)
		return nil
	})
}

// RefuseForeignHosts answers 403 unless the Host header is loopback, the address that the request came to, or one of the names.
// A page whose own name has been pointed at this machine would otherwise pass for the console.
func RefuseForeignHosts(names []string, next http.Handler) http.Handler {
	return reply.Handler(func(w http.ResponseWriter, r *http.Request) error {
		if name, isForeign := listen.ForeignHost(r, names); isForeign {
			return reply.Refuse(http.StatusForbidden, "this server is not known as %.100q; add that name with --allow-host", name)
		}
		next.ServeHTTP(w, r)
		return nil
	})
}
