// Package console serves Weir's console: a page that manages chains through the HTTP API.
//
// Its sources are in the folder web, and dist holds what they build. See docs/console.md.
package console

import (
	"crypto/sha256"
	"embed"
	"fmt"
	"io"
	"net/http"
	"strings"
	"time"
)

//go:embed dist
var files embed.FS

// policy lets the page load its own files and call its own server, and nothing else.
// Trusted Types make the browser refuse any text that a script would turn into markup.
const policy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
	"base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'"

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
	name := strings.TrimPrefix(r.URL.Path, "/")
	if name == "" {
		name = "index.html"
	}
	file, err := files.Open("dist/" + name)
	if err != nil {
		http.NotFound(w, r)
		return
	}
	defer file.Close()
	content, isFile := file.(io.ReadSeeker)
	if !isFile {
		http.NotFound(w, r)
		return
	}

	// The tag lets a browser keep a file until Weir is upgraded.
	hash := sha256.New()
	if _, err := io.Copy(hash, content); err != nil {
		http.Error(w, err.Error(), http.StatusInternalServerError)
		return
	}
	header := w.Header()
	header.Set("ETag", fmt.Sprintf(`"%x"`, hash.Sum(nil)[:12]))
	header.Set("Cache-Control", "no-cache")
	header.Set("Content-Security-Policy", policy)
	header.Set("X-Frame-Options", "DENY")
	header.Set("X-Content-Type-Options", "nosniff")
	header.Set("Referrer-Policy", "no-referrer")
	http.ServeContent(w, r, name, time.Time{}, content)
}
