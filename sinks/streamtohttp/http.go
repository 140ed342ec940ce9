// Package streamtohttp registers x/streamToHttp, the RuleGo node that sends rows to an HTTP server:
//
//	import _ "github.com/weirsql/weir/sinks/streamtohttp"
package streamtohttp

import (
	"cmp"
	"crypto/tls"
	"fmt"
	"net/http"
	"net/url"
	"strings"

	"github.com/rulego/rulego/api/types"

	"github.com/weirsql/weir/internal/connect"
	"github.com/weirsql/weir/internal/egress"
	"github.com/weirsql/weir/internal/hostpath"
	"github.com/weirsql/weir/internal/rulehost"
	"github.com/weirsql/weir/internal/sink"
	"github.com/weirsql/weir/internal/webclient"
	"github.com/weirsql/weir/sinks/internal/body"
)

// Type is the node's type in a chain.
const Type = "x/streamToHttp"

type config struct {
	URL                string            `json:"url" template:"true" label:"URL" required:"true" desc:"Its path and its query may hold ${msg.field}"`
	Method             string            `json:"method" label:"Method" component:"{\"type\":\"select\",\"options\":[{\"label\":\"POST\",\"value\":\"POST\"},{\"label\":\"PUT\",\"value\":\"PUT\"},{\"label\":\"PATCH\",\"value\":\"PATCH\"},{\"label\":\"GET\",\"value\":\"GET\"},{\"label\":\"DELETE\",\"value\":\"DELETE\"},{\"label\":\"HEAD\",\"value\":\"HEAD\"}]}"`
	Headers            map[string]string `json:"headers" template:"true" label:"Headers" desc:"Sent with each request, such as Authorization"`
	Gzip               bool              `json:"gzip" label:"Gzip" desc:"Compresses each body"`
	body.Config        `json:",squash"`  //nolint:staticcheck // the option of RuleGo's decoder
	OAuth              webclient.OAuth   `json:"oauth" label:"OAuth"`
	NoBody             bool              `json:"noBody" label:"No body" desc:"Sends only the URL and the headers"`
	FileField          string            `json:"fileField" label:"File field" desc:"Sends the body as a file in this field of a multipart form"`
	FormData           map[string]string `json:"formData" template:"true" label:"Form data" desc:"That form's other fields, each with text that may hold ${msg.field}"`
	StatusField        string            `json:"statusField" label:"Status field" desc:"For a server that answers 200 with the real status in this field of its JSON"`
	LogAnswers         bool              `json:"logAnswers" label:"Log answers"`
	RefuseLinkLocal    bool              `json:"refuseLinkLocal" label:"Refuse link-local addresses" desc:"Never connects to one, whatever the URL's name leads to"`
	connect.TLSFiles   `json:",squash"`  //nolint:staticcheck // the option of RuleGo's decoder
	connect.TLSOptions `json:",squash"`  //nolint:staticcheck // the option of RuleGo's decoder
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
	w := &writer{mostRows: host.BatchSize, statusField: c.StatusField}
	if c.LogAnswers {
		w.answersLog = host.Log
	}
	if c.Gzip {
		c.Compression = cmp.Or(c.Compression, "gzip")
	}
	w.encoder, err = body.NewFor(c.Config, host)
	if err != nil {
		return nil, err
	}
	w.encoder.SpansMessages = host.Linger > 0
	var server *url.URL
	w.layout, server, err = newLayout(&c, w.encoder, host.Syntax)
	if err != nil {
		return nil, err
	}
	w.login, err = webclient.NewLogin(c.OAuth, connect.Web{AllowLinkLocal: !c.RefuseLinkLocal})
	if err != nil {
		return nil, err
	}
	transport, err := newTransport(&c, server, host)
	w.client = &http.Client{Transport: transport, CheckRedirect: followsWithBody}
	return w, err
}

func newTransport(c *config, server *url.URL, host sink.Host) (*http.Transport, error) {
	transport := http.DefaultTransport.(*http.Transport).Clone()
	transport.TLSClientConfig = nil
	if server.Scheme == "https" || strings.HasPrefix(c.OAuth.Access.URL, "https:") {
		transport.TLSClientConfig = &tls.Config{MinVersion: tls.VersionTLS12}
	}
	if c.RefuseLinkLocal {
		if err := egress.CheckHost(server.Hostname()); err != nil {
			return nil, fmt.Errorf("url: %w", err)
		}
		egress.Guard(transport)
	}
	return transport, cmp.Or(c.TLSFiles.Apply(transport.TLSClientConfig, hostpath.Resolver(host.Config.Properties)), c.TLSOptions.Apply(transport.TLSClientConfig))
}

// followsWithBody follows a redirect only if it keeps the body, and stays on the server that the headers are meant for.
func followsWithBody(next *http.Request, earlier []*http.Request) error {
	const mostRedirects = 5
	status, first := next.Response.StatusCode, earlier[0].URL
	keepsBody := status == http.StatusTemporaryRedirect || status == http.StatusPermanentRedirect ||
		earlier[0].ContentLength == 0 && next.Method == earlier[0].Method && status != http.StatusSeeOther
	if !keepsBody || next.URL.Host != first.Host || next.URL.Scheme != first.Scheme || len(earlier) > mostRedirects {
		return http.ErrUseLastResponse
	}
	return nil
}
