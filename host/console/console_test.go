package console_test

import (
	"net/http"
	"net/http/httptest"
	"regexp"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weirsql/weir/host/console"
)

func request(t *testing.T, method, path, tag string) *httptest.ResponseRecorder {
	t.Helper()
	r := httptest.NewRequestWithContext(t.Context(), method, path, nil)
	r.Header.Set("If-None-Match", tag)
	w := httptest.NewRecorder()
	http.StripPrefix("/weir", console.Handler()).ServeHTTP(w, r)
	return w
}

func TestThePageIsLockedDown(t *testing.T) {
	page := request(t, http.MethodGet, "/weir/", "")
	require.Equal(t, http.StatusOK, page.Code)
	policy := page.Header().Get("Content-Security-Policy")
	assert.Contains(t, policy, "default-src 'none'")
	assert.Contains(t, policy, "frame-ancestors 'none'")
	assert.NotContains(t, policy, "unsafe")

	nonce := regexp.MustCompile(`'nonce-(\w+)'`).FindStringSubmatch(policy)
	require.Len(t, nonce, 2)
	assert.Contains(t, page.Body.String(), `nonce="`+nonce[1]+`"`)
	again := request(t, http.MethodGet, "/weir/", page.Header().Get("ETag"))
	assert.Equal(t, http.StatusOK, again.Code, "a page from the cache would have the old nonce")
	assert.NotContains(t, again.Body.String(), nonce[1])
}

func TestABrowserKeepsTheScript(t *testing.T) {
	script := request(t, http.MethodGet, "/weir/console.js", "")
	require.Equal(t, http.StatusOK, script.Code)
	assert.Contains(t, script.Header().Get("Content-Type"), "javascript")
	assert.Equal(t, http.StatusNotModified, request(t, http.MethodGet, "/weir/console.js", script.Header().Get("ETag")).Code)
}

func TestOnlyTheBuiltFilesAreServed(t *testing.T) {
	for _, path := range []string{"/weir/absent.js", "/weir/../console.go", "/weir/web/package.json", "/weir/."} {
		assert.Equal(t, http.StatusNotFound, request(t, http.MethodGet, path, "").Code, path)
	}
	assert.Equal(t, http.StatusMethodNotAllowed, request(t, http.MethodPost, "/weir/", "").Code)
}
