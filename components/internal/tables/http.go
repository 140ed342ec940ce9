package tables

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"time"

	"github.com/weirsql/weir/internal/keys"
)

const mostRedirects = 10

// endpoint is a table's origin on a web server. Its errors hold no credentials, query string or header value.
type endpoint struct {
	address *url.URL
	headers http.Header
	timeout time.Duration
}

func newEndpoint(c *config) (*endpoint, error) {
	address, err := url.Parse(c.Path)
	if err != nil || address.Host == "" || address.Scheme != "http" && address.Scheme != "https" {
		return nil, errors.New("path must be an http:// or https:// URL")
	}
	e := &endpoint{address: address, headers: http.Header{}}
	for name, value := range c.Headers {
		text, ok := value.(string)
		if !ok {
			return nil, errors.New("the values of headers must be text")
		}
		e.headers.Set(name, text)
	}
	e.timeout, err = keys.Duration("timeout", c.Timeout, "10s")
	return e, err
}

func (e *endpoint) String() string {
	return e.address.Scheme + "://" + e.address.Host + e.address.EscapedPath()
}

func (e *endpoint) read(ctx context.Context, consume func(io.Reader) error) error {
	ctx, cancel := context.WithTimeoutCause(ctx, e.timeout, fmt.Errorf("no whole answer came within the timeout of %s", e.timeout))
	defer cancel()
	// Close leaves no idle connection behind a node that fails to load.
	request := &http.Request{Method: http.MethodGet, URL: e.address, Header: e.headers.Clone(), Host: e.headers.Get("Host"), Close: true}
	response, err := (&http.Client{CheckRedirect: e.redirect}).Do(request.WithContext(ctx))
	if withURL := new(url.Error); errors.As(err, &withURL) {
		err = withURL.Err
	}
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if status := response.StatusCode; status/100 != 2 || status == http.StatusPartialContent {
		return fmt.Errorf("the server answered %d %s", status, http.StatusText(status))
	}
	return consume(response.Body)
}

// redirect keeps secrets from other servers: net/http would pass on an API key, and the query string as Referer.
func (e *endpoint) redirect(next *http.Request, via []*http.Request) error {
	if len(via) >= mostRedirects {
		return fmt.Errorf("stopped after %d redirects", mostRedirects)
	}
	next.Close = true
	if next.URL.Scheme != e.address.Scheme || next.URL.Host != e.address.Host {
		clear(next.Header)
	}
	return nil
}
