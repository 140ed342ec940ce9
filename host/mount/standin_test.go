package mount

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"

	"github.com/rulego/rulego"
	"github.com/rulego/rulego/api/types"
	endpointapi "github.com/rulego/rulego/api/types/endpoint"
	"github.com/rulego/rulego/endpoint"
	"github.com/rulego/rulego/endpoint/rest"
	"github.com/stretchr/testify/require"
)

// account is a user of the stand-in. Its name is its token.
type account struct {
	permissions []string
	pool        *rulego.RuleGo
	stored      map[string]json.RawMessage
}

// standIn has those routes of RuleGo-Server that the package calls, on an endpoint from the registry. It takes one request at a time.
type standIn struct {
	t        *testing.T
	listener *rest.Rest
	dataDir  string
	accounts map[string]*account
	variant
}

// variant is how a stand-in differs from the usual server.
type variant struct {
	base string
	// anonymous is the user of a request with no token.
	anonymous string
	// These are what another version or build of the server might do.
	namesNoUser, hasOnePool, hasNoExecute, panics bool
}

// quiet drops what an endpoint prints.
type quiet struct{ types.Logger }

func (quiet) Printf(string, ...any) {}

func newStandIn(t *testing.T, v variant) *standIn {
	t.Helper()
	all := []string{"read", "write", "operate"}
	s := &standIn{t: t, dataDir: t.TempDir(), accounts: map[string]*account{}, variant: v}
	for _, name := range []string{"ann", "bob"} {
		s.accounts[name] = &account{permissions: all, pool: rulego.NewRuleGo(), stored: map[string]json.RawMessage{}}
		t.Cleanup(s.accounts[name].pool.Stop)
	}
	made, err := endpoint.Registry.New(rest.Type, rulego.NewConfig(types.WithLogger(quiet{})), rest.Config{Server: "127.0.0.1:0", AllowCors: true})
	require.NoError(t, err)
	s.listener = made.(*rest.Rest)

	rules := v.base + rulesPath
	s.listener.POST(endpoint.NewRouter().From(v.base + "/api/v1/login").End())
	s.listener.GET(s.route(rules, "read", s.list), s.route(rules+"/:id", "read", s.get))
	s.listener.POST(s.route(rules+"/:id", "write", s.save))
	s.listener.POST(s.route(rules+"/:id/operate/:type", "operate", func(*account, string, []byte) (int, any) { return http.StatusBadRequest, nil }))
	var options []endpointapi.RouterOption
	if !v.hasOnePool {
		options = append(options, endpointapi.RouterOptions.WithRuleGoFunc(func(exchange *endpointapi.Exchange) types.RuleEnginePool {
			return s.accounts[exchange.In.GetMsg().Metadata.GetValue(usernameKey)].pool
		}))
	}
	if !v.hasNoExecute {
		s.listener.POST(endpoint.NewRouter(options...).From(rules + "/:id/execute/:msgType").End())
	}
	require.NoError(t, s.listener.Start())
	t.Cleanup(func() { _ = s.listener.GetServer().Close() })
	return s
}

func (s *standIn) route(path, needed string, act func(_ *account, id string, body []byte) (int, any)) endpointapi.Router {
	return endpoint.NewRouter().From(path).Process(func(_ endpointapi.Router, exchange *endpointapi.Exchange) bool {
		name := strings.TrimPrefix(exchange.In.Headers().Get("Authorization"), "Bearer ")
		if name == "" {
			name = s.anonymous
		}
		metadata := exchange.In.GetMsg().Metadata
		if !s.namesNoUser {
			metadata.PutValue(usernameKey, name)
		}
		if s.panics {
			panic("the authorizer is broken")
		}
		var status int
		var body any
		switch who := s.accounts[name]; {
		case who == nil:
			status = http.StatusUnauthorized
		case !slices.Contains(who.permissions, needed):
			status = http.StatusForbidden
		case strings.Contains(metadata.GetValue("id"), "."):
			status = http.StatusBadRequest
		default:
			status, body = act(who, metadata.GetValue("id"), exchange.In.Body())
		}
		text, _ := json.Marshal(body)
		exchange.Out.SetStatusCode(status)
		exchange.Out.SetBody(text)
		return true
	}).End()
}

func (s *standIn) list(who *account, _ string, _ []byte) (int, any) {
	var items []json.RawMessage
	for _, definition := range who.stored {
		items = append(items, definition)
	}
	return http.StatusOK, map[string]any{"items": items}
}

func (s *standIn) get(who *account, id string, _ []byte) (int, any) {
	if who.stored[id] == nil {
		return http.StatusNotFound, nil
	}
	return http.StatusOK, who.stored[id]
}

// save stores even a chain that does not load, with its error.
func (s *standIn) save(who *account, id string, definition []byte) (int, any) {
	var err error
	if running, ok := who.pool.Get(id); ok {
		err = running.ReloadSelf(definition)
	} else {
		config := rulego.NewConfig()
		config.Properties.PutValue(allowListKey, s.dataDir)
		config.Properties.PutValue("broker_password", "global-sesame")
		_, err = who.pool.New(id, definition, rulego.WithConfig(config))
	}
	who.stored[id] = definition
	if err == nil {
		return http.StatusOK, nil
	}
	var chain types.RuleChain
	require.NoError(s.t, json.Unmarshal(definition, &chain))
	chain.RuleChain.AdditionalInfo = map[string]any{messageKey: err.Error()}
	who.stored[id], _ = json.Marshal(chain)
	return http.StatusBadRequest, map[string]string{"error": err.Error()}
}

// send makes a request, such as "GET /metrics", with the headers that are given as names and values.
func (s *standIn) send(token, request, body string, headers ...string) (int, string) {
	s.t.Helper()
	return send(s.t, s.listener, token, request, body, headers...)
}

func send(t *testing.T, listener *rest.Rest, token, request, body string, headers ...string) (int, string) {
	t.Helper()
	method, path, _ := strings.Cut(request, " ")
	r := httptest.NewRequestWithContext(t.Context(), method, "http://127.0.0.1:9090"+path, strings.NewReader(body))
	if token != "" {
		r.Header.Set("Authorization", "Bearer "+token)
	}
	for pair := range slices.Chunk(headers, 2) {
		r.Header.Set(pair[0], pair[1])
	}
	w := httptest.NewRecorder()
	listener.GetServer().Handler.ServeHTTP(w, r)
	return w.Code, w.Body.String()
}

// must returns the answer to a request that has to succeed.
func (s *standIn) must(token, request, body string) string {
	s.t.Helper()
	status, text := s.send(token, request, body)
	require.Less(s.t, status, http.StatusMultipleChoices, "%s: %s", request, text)
	return text
}

func (s *standIn) status(token, request string, headers ...string) int {
	s.t.Helper()
	status, _ := s.send(token, request, "{}", headers...)
	return status
}
