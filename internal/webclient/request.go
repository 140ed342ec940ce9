package webclient

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"html"
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"sync"

	"github.com/weirsql/weir/internal/connect"
	"github.com/weirsql/weir/internal/gotemplate"
)

// request makes HTTP requests from Go templates. Its errors quote no value of theirs.
type request struct {
	method string
	// origin is the scheme and the host, which no template can choose.
	origin *url.URL
	// fixedBody comes before what the template of the body gives.
	fixedBody string

	// mu guards the templates.
	mu        sync.Mutex
	url, body *gotemplate.Template
	headers   map[string]*gotemplate.Template
}

// hostEnded matches the start of a URL that goes on past its host.
var hostEnded = regexp.MustCompile(`^[^/]*//[^/?#]*[/?]`)

func newRequest(method, address, body string, headers map[string]string, web connect.Web) (_ *request, err error) {
	r := &request{method: method, headers: map[string]*gotemplate.Template{}}
	r.url, err = gotemplate.Parse("url", address, nil)
	if err != nil {
		return nil, err
	}
	start, _, hasAction := r.url.Ends()
	if hasAction {
		start = hostEnded.FindString(start)
	}
	r.origin, err = url.Parse(start)
	if err != nil || r.origin.Hostname() == "" || r.origin.Scheme != "http" && r.origin.Scheme != "https" {
		return nil, errors.New("url must start with http:// or https:// and a host, which a template cannot choose")
	}
	if err := web.CheckHost(r.origin.Hostname()); err != nil {
		return nil, fmt.Errorf("url: %w", err)
	}
	r.body, err = gotemplate.Parse("body", body, nil)
	if err != nil {
		return nil, err
	}
	for name, value := range headers {
		r.headers[name], err = gotemplate.Parse("headers", value, nil)
		if err != nil {
			return nil, err
		}
	}
	return r, connect.CheckHeaders(headers)
}

func (r *request) build(ctx context.Context, values map[string]any) (*http.Request, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	header := http.Header{}
	for name, template := range r.headers {
		value, err := fill("the header "+name, template, values, nil)
		if err != nil {
			return nil, err
		}
		header.Set(name, string(value))
	}
	address, err := fill("url", r.url, values, inURL)
	if err != nil {
		return nil, err
	}
	body, err := fill("body", r.body, values, escaperOf(header.Get("Content-Type")))
	if err != nil {
		return nil, err
	}
	body = append([]byte(r.fixedBody), body...)
	if len(body) > 0 && header.Get("Content-Type") == "" {
		header.Set("Content-Type", "application/json")
	}
	built, err := http.NewRequestWithContext(ctx, r.method, string(address), bytes.NewReader(body))
	if err != nil {
		return nil, errors.New("url is not a valid one once it is filled in")
	}
	built.Header, built.Host = header, header.Get("Host")
	return built, nil
}

// fill fails where a Go template would print that it has no value. escape may be nil.
func fill(name string, template *gotemplate.Template, values map[string]any, escape gotemplate.Escaper) ([]byte, error) {
	isMissing := false
	text, err := template.Append(nil, values, func(before []byte, text string) string {
		isMissing = isMissing || text == "<no value>"
		if escape == nil {
			return text
		}
		return escape(before, text)
	})
	if err == nil && isMissing {
		err = fmt.Errorf("%s names a value that is not there", name)
	}
	return text, err
}

// escapedTwice matches what escaping has made of a %XX.
var escapedTwice = regexp.MustCompile(`%25([0-9A-Fa-f]{2})`)

// inURL keeps a value within its segment or its parameter. A %XX in it stays, since servers give cursors that are ready for use.
func inURL(before []byte, text string) string {
	switch {
	case bytes.ContainsRune(before, '?'):
		text = url.QueryEscape(text)
	case strings.Trim(text, ".") == "":
		text = strings.Repeat("%2E", len(text))
	default:
		text = url.PathEscape(text)
	}
	return escapedTwice.ReplaceAllString(text, "%$1")
}

func escaperOf(contentType string) gotemplate.Escaper {
	contentType = strings.ToLower(contentType)
	switch {
	case contentType == "" || strings.Contains(contentType, "json"):
		return gotemplate.InJSON
	case strings.Contains(contentType, "x-www-form-urlencoded"):
		return func(_ []byte, text string) string { return url.QueryEscape(text) }
	case strings.Contains(contentType, "xml") || strings.Contains(contentType, "html"):
		return func(_ []byte, text string) string { return html.EscapeString(text) }
	}
	return nil
}
