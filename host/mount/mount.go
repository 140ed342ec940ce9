// Package mount adds Weir's API, its console and /metrics to a custom build of RuleGo-Server:
//
//	import _ "github.com/weirsql/weir/host/mount"
//
// They are served on the server's own address. The server says who each request is from and what that
// user may do, and a user sees only their own chains. In any other program the import serves nothing.
//
// The package does not import the server, whose module has hundreds of dependencies. It takes the place of
// RuleGo's HTTP endpoint in the registry, and recognises the endpoint on which the server has put its routes.
package mount

import (
	"errors"
	"net/http"
	"strings"

	"github.com/rulego/rulego/api/types"
	endpointapi "github.com/rulego/rulego/api/types/endpoint"
	"github.com/rulego/rulego/endpoint"
	"github.com/rulego/rulego/endpoint/rest"
)

func init() {
	if _, isStock := endpoint.Registry.GetComponents()[rest.Type].(*rest.Rest); !isStock {
		types.DefaultLogger().Warnf("%s: another package has replaced %s", notMounted, rest.Type)
		return
	}
	if err := errors.Join(
		endpoint.Registry.Unregister(rest.Type),
		endpoint.Registry.Register(new(watchedRest)),
		endpoint.Registry.RegisterAlias(rest.Type, "rest", "http"),
	); err != nil {
		panic(err)
	}
}

const notMounted = "Weir's API, console and metrics are not served"

// watchedRest stands in the registry, and makes stock endpoints that report when they start to listen.
type watchedRest struct{ rest.Rest }

func (w *watchedRest) New() types.Node {
	made := w.Rest.New().(*rest.Rest)
	var found *server
	// The event comes before the first request is served, and again at each restart, when the routes are missing for a moment.
	made.SetOnEvent(func(event string, _ ...any) {
		if event != endpointapi.EventInitServer {
			return
		}
		if found == nil {
			found = recognise(made)
		}
		if found != nil {
			made.Server.Handler = found.handler(made.Server.Handler)
		}
	})
	return made
}

// recognise returns nil unless the endpoint is RuleGo-Server's own.
func recognise(listener *rest.Rest) *server {
	// A chain can give its endpoint any routes, but those have a definition.
	routes := map[string]endpointapi.Router{}
	listener.RLock()
	for key, router := range listener.RouterStorage {
		if router.Definition() == nil {
			routes[key] = router
		}
	}
	listener.RUnlock()

	for _, router := range routes {
		base, isLogin := strings.CutSuffix(router.FromToString(), "/api/v1/login")
		if !isLogin {
			continue
		}
		execute := routes[listener.RouterKey(http.MethodPost, base+rulesPath+"/:id/execute/:msgType")]
		if execute == nil {
			listener.Printf("%s: the server's routes are not those of RuleGo-Server v0.37.0", notMounted)
			return nil
		}
		listener.AddInterceptors(noteExchange)
		listener.Printf("Weir's console is at %s%s", base, consolePath)
		return &server{base: base, execute: execute}
	}
	return nil
}
