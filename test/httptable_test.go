package test

import (
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// served returns a table on a server of the test's own, with a secret wherever one can go.
func served(t *testing.T, serve http.HandlerFunc) keys {
	t.Helper()
	server := httptest.NewServer(serve)
	t.Cleanup(server.Close)
	address := strings.Replace(server.URL, "://", "://user:secret1@", 1) + "/m.csv?token=secret2"
	return keys{"source": "http", "path": address, "headers": keys{"X-Api-Key": "secret3"}}
}

func TestAnHTTPTable(t *testing.T) {
	h := start(t, []node{withTable(served(t, func(w http.ResponseWriter, r *http.Request) {
		_, password, _ := r.BasicAuth()
		assert.Equal(t, []string{"secret1", "secret2", "secret3"}, []string{password, r.FormValue("token"), r.Header.Get("X-Api-Key")})
		_, _ = io.WriteString(w, northCSV)
	}))})
	assert.Equal(t, north, h.siteOf("1"))
}

func TestAFailedFetchRefusesTheNodeAndTellsNoSecret(t *testing.T) {
	for want, serve := range map[string]http.HandlerFunc{
		"503 Service Unavailable": func(w http.ResponseWriter, _ *http.Request) { http.Error(w, northCSV, http.StatusServiceUnavailable) },
		"it is empty":             func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusNoContent) },
		"timeout of 1ms":          func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() },
		"10 redirects":            func(w http.ResponseWriter, r *http.Request) { http.Redirect(w, r, r.RequestURI, http.StatusFound) },
		"unexpected EOF": func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Length", "1000")
			_, _ = io.WriteString(w, northCSV)
		},
	} {
		table := served(t, serve)
		if timeout, ok := strings.CutPrefix(want, "timeout of "); ok {
			table["timeout"] = timeout
		}
		_, err := load(t, dsl(t, []node{withTable(table)}))
		require.ErrorContains(t, err, want)
		require.ErrorContains(t, err, "/m.csv")
		assert.NotContains(t, err.Error(), "secret")
	}
}

func TestARedirectTakesNoSecretToAnotherServer(t *testing.T) {
	other := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		assert.Empty(t, r.Header.Get("X-Api-Key")+r.Header.Get("Authorization")+r.Referer())
		_, _ = io.WriteString(w, northCSV)
	}))
	defer other.Close()
	h := start(t, []node{withTable(served(t, http.RedirectHandler(other.URL, http.StatusFound).ServeHTTP))})
	assert.Equal(t, north, h.siteOf("1"))
}

func TestASlowRefreshHoldsUpNeitherInputNorStop(t *testing.T) {
	var requests atomic.Int64
	refreshing, abandoned := make(chan struct{}), make(chan struct{})
	table := served(t, func(w http.ResponseWriter, r *http.Request) {
		if requests.Add(1) == 1 {
			_, _ = io.WriteString(w, northCSV)
			return
		}
		close(refreshing)
		<-r.Context().Done()
		close(abandoned)
	})
	table["refresh"], table["timeout"] = "1ns", "1h"
	h := start(t, []node{withTable(table)})
	h.siteOf("1")
	<-refreshing
	assert.Equal(t, north, h.siteOf("1"))
	h.stop()
	<-abandoned
	assert.Empty(t, h.log())
}
