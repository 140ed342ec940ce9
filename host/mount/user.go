package mount

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"net/http"

	"github.com/rulego/rulego/api/types"
	endpointapi "github.com/rulego/rulego/api/types/endpoint"
	"github.com/rulego/rulego/endpoint/rest"
	ruleengine "github.com/rulego/rulego/engine"

	"github.com/weirsql/weir/host/internal/reply"
)

const (
	rulesPath = "/api/v1/rules"
	// usernameKey is where the server's authentication puts the user, in the metadata of a request's message.
	usernameKey = "username"
)

// server is RuleGo-Server, as its routes show it.
type server struct {
	// base is its base_path.
	base   string
	routes http.Handler
	// execute is the route that sends a message to a chain. It knows each user's pool.
	execute endpointapi.Router
}

// permission is a request that changes nothing, and that the server refuses to a user who lacks one of its permissions.
type permission struct {
	name, method, path string
	// granted is the status of the answer to a user who has it.
	granted int
}

// No chain's name has a NUL, so the list is empty. An id with a dot is refused, but only after the permission is checked.
var (
	mayRead    = permission{"rule:read", http.MethodGet, "?keywords=%00", http.StatusOK}
	mayWrite   = permission{"rule:write", http.MethodPost, "/no.chain", http.StatusBadRequest}
	mayOperate = permission{"rule:operate", http.MethodPost, "/no.chain/operate/nothing", http.StatusBadRequest}
)

// user calls the server's routes for chains, in this process, with the credentials of one request.
type user struct {
	server  server
	request *http.Request
	// pool holds the user's running chains.
	pool types.RuleEnginePool
}

var errNoUser = reply.Refuse(http.StatusBadGateway, "RuleGo-Server did not say whose chains these are")

// readerOf returns the user of a request, if the server lets them read their chains.
func (s server) readerOf(r *http.Request) (user, error) {
	u := user{server: s, request: r}
	exchange, err := u.ask(mayRead)
	if err != nil {
		return user{}, err
	}
	u.pool = s.execute.GetRuleGo(exchange)
	if u.pool == nil || u.pool == types.RuleEnginePool(ruleengine.DefaultPool) { // which a route has if it does not go by the user
		return user{}, errNoUser
	}
	return u, nil
}

// ask fails unless the server grants the permission. It returns the exchange in which the server named the user.
func (u user) ask(p permission) (*endpointapi.Exchange, error) {
	got := u.call(p.method, p.path, nil)
	switch status := got.status; { // 0 if the route has panicked
	case status == http.StatusUnauthorized:
		return nil, reply.Refuse(status, "send a token or an API key of RuleGo-Server as Authorization: Bearer TOKEN")
	case status == http.StatusForbidden:
		return nil, reply.Refuse(status, "this needs RuleGo-Server's permission %s", p.name)
	case status != p.granted:
		return nil, reply.Refuse(http.StatusBadGateway, "RuleGo-Server answered %d when asked for the permission %s", status, p.name)
	case got.exchange == nil || got.exchange.In.GetMsg().Metadata.GetValue(usernameKey) == "":
		return nil, errNoUser
	}
	return got.exchange, nil
}

// call takes a path after rulesPath. Of the user's request it passes on only the Authorization header,
// since the server copies a query into the metadata in which it names the user.
func (u user) call(method, path string, body []byte) *answer {
	got := &answer{header: http.Header{}}
	ctx := context.WithValue(u.request.Context(), answerKey{}, got)
	r, err := http.NewRequestWithContext(ctx, method, u.server.base+rulesPath+path, bytes.NewReader(body))
	if err != nil {
		got.WriteHeader(http.StatusInternalServerError)
		return got
	}
	r.Header.Set("Content-Type", "application/json")
	r.Header.Set("Authorization", u.request.Header.Get("Authorization"))
	u.server.routes.ServeHTTP(got, r)
	return got
}

// answerKey is that of the [*answer] in the context of a request that [user.call] has made.
type answerKey struct{}

// noteExchange is an interceptor of all the server's routes.
func noteExchange(_ endpointapi.Router, exchange *endpointapi.Exchange) bool {
	in, ok := exchange.In.(*rest.RequestMessage)
	if !ok {
		return true
	}
	if got, isOurs := in.Request().Context().Value(answerKey{}).(*answer); isOurs {
		got.exchange = exchange
	}
	return true
}

// answer is a response that is kept in memory.
type answer struct {
	header   http.Header
	status   int
	body     bytes.Buffer
	exchange *endpointapi.Exchange
}

func (a *answer) Header() http.Header    { return a.header }
func (a *answer) WriteHeader(status int) { a.status = cmp.Or(a.status, status) }
func (a *answer) code() int              { return cmp.Or(a.status, http.StatusOK) }

func (a *answer) Write(p []byte) (int, error) {
	a.WriteHeader(http.StatusOK)
	return a.body.Write(p)
}

// refusal returns the server's error with its status, or nil after a 200.
func (a *answer) refusal() error {
	if a.code() == http.StatusOK {
		return nil
	}
	var failure struct{ Error string }
	_ = json.Unmarshal(a.body.Bytes(), &failure) // some refusals have no body
	return reply.Refuse(a.code(), "RuleGo-Server: %s", cmp.Or(failure.Error, http.StatusText(a.code())))
}
