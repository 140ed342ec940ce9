// Package streamtohttp registers x/streamToHttp, the RuleGo node that sends rows to an HTTP server:
//
//	import _ "github.com/weirsql/weir/sinks/streamtohttp"
package streamtohttp

import (
	"crypto/tls"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/rulego/rulego/api/types"
	"golang.org/x/net/http/httpguts"

	"github.com/weirsql/weir/internal/connect"
	"github.com/weirsql/weir/internal/hostpath"
	"github.com/weirsql/weir/internal/rulehost"
	"github.com/weirsql/weir/internal/sink"
	"github.com/weirsql/weir/sinks/internal/body"
)

// Type is the node's type in a chain.
const Type = "x/streamToHttp"

type config struct {
	URL         string            `json:"url" label:"URL" required:"true" desc:"Its path and its query may hold ${msg.field}"`
	Method      string            `json:"method" label:"Method" component:"{\"type\":\"select\",\"options\":[{\"label\":\"POST\",\"value\":\"POST\"},{\"label\":\"PUT\",\"value\":\"PUT\"},{\"label\":\"PATCH\",\"value\":\"PATCH\"}]}"`
	Headers     map[string]string `json:"headers" label:"Headers" desc:"Sent with each request, such as Authorization"`
	Gzip        bool              `json:"gzip" label:"Gzip" desc:"Compresses each body"`
	body.Config `json:",squash"`  //nolint:staticcheck // the option of RuleGo's decoder
	CAFile      string            `json:"caFile" label:"CA file" desc:"The authority that signed the server's certificate, if the system does not know it"`
	CertFile    string            `json:"certFile" label:"Certificate file" desc:"For a server that demands a certificate of its clients"`
	CertKeyFile string            `json:"certKeyFile" label:"Key file" desc:"That certificate's private key"`
}

var kind = sink.Kind[config]{
	Type: Type, Label: "Stream to HTTP", Description: "Sends rows to an HTTP server.",
	Defaults: config{Method: http.MethodPost, Config: body.Config{Each: "result"}}, Prepare: prepare,
	// A request keeps its Idempotency-Key only if it is sent again with the same messages.
	OneMessage: true,
}

func init() { rulehost.Register(New()) }

// New returns the node, for a component registry other than RuleGo's default one.
func New() types.Node { return kind.New() }

func prepare(c config, host sink.Host) (_ sink.Writer, err error) {
	w := &writer{method: strings.ToUpper(c.Method), headers: http.Header{}, gzip: c.Gzip, mostRows: host.BatchSize}
	if !slices.Contains([]string{http.MethodPost, http.MethodPut, http.MethodPatch}, w.method) {
		return nil, fmt.Errorf("method is %q, and must be POST, PUT or PATCH", c.Method)
	}
	w.encoder, err = body.New(c.Config)
	if err != nil {
		return nil, err
	}
	w.encoder.SpansMessages = host.Linger > 0
	w.headers.Set("Content-Type", w.encoder.ContentType)
	for name, value := range c.Headers {
		if !httpguts.ValidHeaderFieldName(name) || !httpguts.ValidHeaderFieldValue(value) {
			return nil, fmt.Errorf("the header %q has a character that HTTP does not allow", name)
		}
		if strings.Contains(value, "${") {
			return nil, fmt.Errorf("the header %q has a ${…} with no value; a header cannot read the row", name)
		}
		w.headers.Set(name, value)
	}
	server, err := w.parseURL(c.URL)
	if err != nil {
		return nil, err
	}
	transport := http.DefaultTransport.(*http.Transport).Clone()
	transport.TLSClientConfig = nil
	if server.Scheme == "https" {
		transport.TLSClientConfig = &tls.Config{MinVersion: tls.VersionTLS12}
	}
	files := connect.TLSFiles{CAFile: c.CAFile, CertFile: c.CertFile, CertKeyFile: c.CertKeyFile}
	if err := files.Apply(transport.TLSClientConfig, hostpath.Resolver(host.Config.Properties)); err != nil {
		return nil, err
	}
	w.client = &http.Client{Transport: transport, CheckRedirect: followsWithBody}
	return w, nil
}

// parseURL returns what comes before the first field. Its errors do not quote the URL, which may hold a secret.
func (w *writer) parseURL(text string) (_ *url.URL, err error) {
	w.url, err = sink.ParseTemplate("url", text)
	if err != nil {
		return nil, err
	}
	start := w.url.Literals[0]
	server, err := url.Parse(start)
	_, afterScheme, _ := strings.Cut(start, "://")
	if len(w.url.Fields) > 0 && !strings.ContainsAny(afterScheme, "/?") {
		return nil, errors.New("url can have ${…} only in its path and its query, so that a row cannot choose the server")
	}
	_, wholeErr := url.Parse(strings.Join(w.url.Literals, "x"))
	if err != nil || wholeErr != nil || server.Host == "" || server.Scheme != "http" && server.Scheme != "https" {
		return nil, errors.New("url must be one such as https://example.com/readings")
	}
	w.queryFrom = slices.IndexFunc(w.url.Literals, func(literal string) bool { return strings.Contains(literal, "?") })
	return server, nil
}

// followsWithBody follows a redirect only if it keeps the body, and stays on the server that the headers are meant for.
func followsWithBody(next *http.Request, earlier []*http.Request) error {
	const mostRedirects = 5
	status, first := next.Response.StatusCode, earlier[0].URL
	keepsBody := status == http.StatusTemporaryRedirect || status == http.StatusPermanentRedirect
	if !keepsBody || next.URL.Host != first.Host || next.URL.Scheme != first.Scheme || len(earlier) > mostRedirects {
		return http.ErrUseLastResponse
	}
	return nil
}
