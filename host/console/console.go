// Package console serves Weir's console: a page that manages chains through the HTTP API.
//
// Its sources are in the folder web, and dist holds what they build. See docs/console.md.
package console

import (
	"bytes"
	"cmp"
	"crypto/rand"
	"crypto/sha256"
	"embed"
	"fmt"
	"net/http"
	"strings"
	"time"
)

//go:embed dist
var files embed.FS

// policy lets the page load its own files and call its own server, and nothing else.
// The SQL editor adds a style sheet, for which the page gets a nonce.
// Trusted Types make the browser refuse any text that a script would turn into markup.
const policy = "default-src 'none'; script-src 'self'; style-src 'self' 'nonce-%s'; img-src 'self'; connect-src 'self'; " +
	"base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'"

const page = "index.html"

// Handler serves the console's files. They hold no data, so they need no token.
//
// Mount it at a path that ends in a slash, with [http.StripPrefix] unless that is the root.
// Wherever it is, the page calls the API at /api/v1 on the same server.
func Handler() http.Handler {
	return http.HandlerFunc(serve)
}

func serve(w http.ResponseWriter, r *http.Request) {
	if r.Method != http.MethodGet && r.Method != http.MethodHead {
		w.Header().Set("Allow", "GET, HEAD")
		http.Error(w, "method not allowed", http.StatusMethodNotAllowed)
		return
	}
	name := cmp.Or(strings.TrimPrefix(r.URL.Path, "/"), page)
	content, err := files.ReadFile("dist/" + name)
	if err != nil {
		http.NotFound(w, r)
		return
	}
	nonce := rand.Text()
	if name == page {
		content = bytes.Replace(content, []byte("{{nonce}}"), []byte(nonce), 1)
	}

	header := w.Header()
	// The tag lets a browser keep a file until Weir is upgraded. The page's own changes with its nonce.
	header.Set("ETag", fmt.Sprintf(`"%x"`, sha256.Sum256(content)))
	header.Set("Cache-Control", "no-cache")
	header.Set("Content-Security-Policy", fmt.Sprintf(policy, nonce))
	header.Set("X-Frame-Options", "DENY")
	header.Set("X-Content-Type-Options", "nosniff")
	header.Set("Referrer-Policy", "no-referrer")
	http.ServeContent(w, r, name, time.Time{}, bytes.NewReader(content))
}
