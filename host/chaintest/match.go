package chaintest

import (
	"cmp"
	"fmt"
	"net/http"
	"net/url"
	slashpath "path"
	"strings"

	"github.com/rulego/rulego/api/types"
	"github.com/rulego/rulego/endpoint/mqtt"
	"github.com/rulego/rulego/endpoint/rest"
	"github.com/rulego/rulego/endpoint/websocket"
	"github.com/rulego/rulego/utils/str"

	"github.com/weirsql/weir/internal/topic"
)

const memoryType = "endpoint/streamMemory"

// route is what a router listens to.
type route struct{ path, method string }

func methodOf(router *types.RouterDsl) string {
	if len(router.Params) == 0 {
		return ""
	}
	return fmt.Sprint(router.Params[0])
}

// matcher reports whether a route takes an in line. If so, it makes the message what the endpoint would send.
type matcher func(r route, in *line, message *types.RuleMsg) bool

// matchers has one for each type of endpoint whose routers choose their messages.
var matchers = map[string]matcher{
	mqtt.Type:                 byTopic(matchesFilter),
	"endpoint/streamMqtt":     byTopic(matchesFilter),
	memoryType:                byTopic(matchesFilter),
	"endpoint/streamKafka":    byTopic(func(path, name string) bool { return path == name }),
	"endpoint/streamRedis":    byTopic(matchesPattern),
	"endpoint/streamZmq":      byTopic(func(path, name string) bool { return path == "*" || strings.HasPrefix(name, path) }),
	"endpoint/streamHttpPush": byPath,
	rest.Type:                 byMethodAndURL,
	websocket.Type:            byURL,
}

func byTopic(matches func(path, name string) bool) matcher {
	return func(r route, in *line, message *types.RuleMsg) bool {
		message.DataType = types.JSON // whatever it holds
		return r.path != "" && matches(r.path, in.settings[keyTopic])
	}
}

func matchesFilter(filter, name string) bool {
	if shared, isShared := strings.CutPrefix(filter, "$share/"); isShared {
		_, filter, _ = strings.Cut(shared, "/")
	}
	return filter != "" && topic.Filter(filter).Matches(name)
}

// matchesPattern matches as Redis does, for which a slash is a character like any other.
func matchesPattern(pattern, name string) bool {
	withoutSlashes := strings.NewReplacer("/", "\x00").Replace
	matches, _ := slashpath.Match(withoutSlashes(pattern), withoutSlashes(name))
	return matches || pattern == name
}

func byMethodAndURL(r route, in *line, message *types.RuleMsg) bool {
	return strings.EqualFold(r.method, cmp.Or(in.settings[keyMethod], http.MethodPost)) && byURL(r, in, message)
}

// byURL takes the line's topic for a path and a query. Their parameters become metadata, in place of the topic.
func byURL(r route, in *line, message *types.RuleMsg) bool {
	requested, err := url.ParseRequestURI(in.settings[keyTopic])
	if err != nil {
		return false
	}
	metadata, matches := pathParameters(r.path, requested.Path)
	if !matches {
		return false
	}
	for key, values := range requested.Query() {
		metadata[key] = values[0]
		if len(values) > 1 {
			metadata[key] = str.ToString(values)
		}
	}
	for key, value := range in.metadata {
		metadata[key] = value
	}
	message.Metadata.ReplaceAll(metadata)
	return true
}

// byPath is byURL for an endpoint that reads no query.
func byPath(r route, in *line, message *types.RuleMsg) bool {
	message.DataType = types.JSON // whatever it holds
	bare := *in
	bare.settings = map[string]string{keyTopic: strings.Split(in.settings[keyTopic], "?")[0]}
	return byURL(r, &bare, message)
}

// pathParameters matches a route in which :name and {name} stand for one segment, and *name for the rest.
func pathParameters(pattern, path string) (parameters map[string]string, matches bool) {
	parameters = map[string]string{}
	wanted, segments := strings.Split(pattern, "/"), strings.Split(path, "/")
	for i, want := range wanted {
		switch {
		case i == len(segments):
			return nil, false
		case strings.HasPrefix(want, "*"):
			parameters[want[1:]] = "/" + strings.Join(segments[i:], "/")
			return parameters, true
		case segments[i] != "" && (strings.HasPrefix(want, ":") || strings.HasPrefix(want, "{")):
			parameters[strings.Trim(want, ":{}")] = segments[i]
		case want != segments[i]:
			return nil, false
		}
	}
	return parameters, len(wanted) == len(segments)
}
