package server_test

import (
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weirsql/weir/host/server"
)

func TestEveryRouteNeedsTheToken(t *testing.T) {
	s := serve(t, t.TempDir())
	for _, pattern := range append(server.Patterns(), "GET /metrics") {
		call := regexp.MustCompile(`\{\w+\}`).ReplaceAllString(pattern, "x")
		for _, given := range []string{"", "Bearer ", "Bearer " + token + "x", "Basic " + token, token} {
			status, _ := s.ask(call+"?token="+token, "{}", "Authorization", given)
			require.Equal(t, http.StatusUnauthorized, status, "%s with %q", call, given)
		}
	}
	assert.Contains(t, s.must("GET /metrics", ""), "go_goroutines")
	_, err := server.New(s.Folder, server.Options{})
	require.ErrorContains(t, err, "needs a token")
}

func TestForeignOriginsAndHostsAreRefused(t *testing.T) {
	s := serve(t, t.TempDir())
	own, err := url.Parse(s.web.URL)
	require.NoError(t, err)
	for headers, want := range map[string]int{
		"Origin " + s.web.URL:                        http.StatusOK,
		"Origin https://weir.example":                http.StatusOK,
		"Host localhost:" + own.Port():               http.StatusOK,
		"Host [::1]:1":                               http.StatusOK,
		"Host GATEWAY:1 Origin http://gateway:1":     http.StatusOK,
		"Host weir.example":                          http.StatusOK,
		"Origin null":                                http.StatusForbidden,
		"Origin http://other.example":                http.StatusForbidden,
		"Origin http://127.0.0.1:1":                  http.StatusForbidden,
		"Host gateway:1 Origin http://gateway":       http.StatusForbidden,
		"Host other.example":                         http.StatusForbidden,
		"Host localhost.example":                     http.StatusForbidden,
		"Host 192.0.2.1":                             http.StatusForbidden,
		"Host a.example:1 Origin http://a.example:1": http.StatusForbidden,
	} {
		for _, call := range []string{"GET /api/v1/rules", "GET /", "GET /healthz"} {
			status, _ := s.ask(call, "", strings.Fields(headers)...)
			assert.Equal(t, want, status, "%s with %s", call, headers)
		}
	}
}

func TestHealthNamesFaultsOnlyWithTheToken(t *testing.T) {
	s := serve(t, t.TempDir())
	s.write("broken.json", "{")
	s.reload()
	status, answer := s.ask("GET /healthz", "")
	assert.Equal(t, http.StatusServiceUnavailable, status)
	assert.Contains(t, answer, "broken.json: line 1")
	status, answer = s.ask("GET /healthz", "", "Authorization", "")
	assert.Equal(t, http.StatusServiceUnavailable, status)
	assert.NotContains(t, answer, "broken")
}
