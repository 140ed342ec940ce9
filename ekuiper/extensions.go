package ekuiper

import (
	"errors"
	"maps"
	"net/http"

	"github.com/weirsql/weir/ekuiper/internal/answer"
)

const (
	noPlugins = "Weir loads no native or portable plugins. Write a function in JavaScript at /udf/javascript; " +
		"for a source or a sink, use a built-in one from /metadata, or a RuleGo component in a chain"
	noServices = "Weir has no external services. Join a lookup table of the type httppull, send to a rest sink, " +
		"or write the function in JavaScript at /udf/javascript"
)

func listNothing(*http.Request) (answer.Answer, error) { return answer.JSON([]string{}) }

func refusal(cause string) handler {
	return func(*http.Request) (answer.Answer, error) { return refuse(errors.New(cause)) }
}

func absence(cause string) handler {
	return func(r *http.Request) (answer.Answer, error) {
		return refuse(answer.Errorf(answer.NotFound, "%.100s is not found: %s", r.PathValue("name"), cause))
	}
}

// extensionRoutes list no extension, find none, and refuse to install any.
func extensionRoutes() routeTable {
	all := routeTable{
		"POST /plugins/functions/{name}/register": refusal(noPlugins),
		"GET /plugins/udfs":                       listNothing,
		"GET /plugins/udfs/{name}":                absence(noPlugins),
		"GET /plugins/portables/{name}/status":    absence(noPlugins),
		"GET /services/functions":                 listNothing,
		"GET /services/functions/{name}":          absence(noServices),
	}
	collection := func(path, cause string) {
		maps.Copy(all, routeTable{
			"GET " + path: listNothing, "POST " + path: refusal(cause),
			"GET " + path + "/{name}": absence(cause), "PUT " + path + "/{name}": refusal(cause), "DELETE " + path + "/{name}": absence(cause),
		})
	}
	collection("/services", noServices)
	collection("/plugins/portables", noPlugins)
	for _, kind := range []string{"sources", "sinks", "functions"} {
		collection("/plugins/"+kind, noPlugins)
		all["GET /plugins/"+kind+"/prebuild"] = func(*http.Request) (answer.Answer, error) { return answer.JSON(struct{}{}) }
	}
	return all
}
