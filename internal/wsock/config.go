// Package wsock is the WebSocket client and server that the endpoints and sinks of a process share.
package wsock

import (
	"errors"
	"fmt"
	"net/url"

	"github.com/weirsql/weir/internal/connect"
	"github.com/weirsql/weir/internal/hub"
	"github.com/weirsql/weir/internal/listen"
)

// Config is the keys of a WebSocket source or sink. The form in RuleGo's editor is built from the tags.
type Config struct {
	URL      string            `json:"url" label:"URL" desc:"To connect to a server: ws://host:port/path, or wss:// for TLS"`
	Headers  map[string]string `json:"headers" label:"Headers" desc:"Sent with each request, such as Authorization"`
	Greeting string            `json:"greeting" label:"First message" desc:"Sent to the server after each connect, such as a request to subscribe"`
	Path     string            `json:"path" label:"Path" desc:"In place of the URL, to serve clients: the path that they connect to" component:"{\"requiredUnless\":\"url\"}"`

	listen.Config `json:",squash"` //nolint:staticcheck // the option of RuleGo's decoder
	connect.Web   `json:",squash"` //nolint:staticcheck // likewise
}

// IsServer reports whether the peer of the spec is a [*Server]. Otherwise it is a [hub.Link] of a [*Client].
func (c *Config) IsServer() bool { return c.URL == "" }

// Spec checks the configuration, and opens nothing. Its errors quote neither the URL nor a header.
func (c *Config) Spec(resolve connect.Resolver) (hub.Spec, error) {
	switch {
	case (c.URL == "") == (c.Path == ""):
		return hub.Spec{}, errors.New("give either url, to connect to a server, or path, to serve clients")
	case c.IsServer():
		return c.serverSpec(resolve)
	}
	return c.clientSpec(resolve)
}

func (c *Config) serverSpec(resolve connect.Resolver) (hub.Spec, error) {
	if len(c.Headers) > 0 || c.Greeting != "" || c.CAFile != "" || c.TLSOptions != (connect.TLSOptions{}) {
		return hub.Spec{}, errors.New("headers, greeting, caFile, insecureSkipVerify and tlsMinVersion are for a client, which has a url in place of the path")
	}
	pattern, err := listen.ParsePath(c.Path)
	if err != nil {
		return hub.Spec{}, err
	}
	site, err := listen.NewSite(c.Config, c.TLSFiles, resolve)
	if err != nil {
		return hub.Spec{}, err
	}
	open := func(h *hub.Hub) (hub.Peer, error) { return serve(h, site, c.Path, pattern) }
	return hub.Spec{Key: hub.KeyOf("websocket server", site, c.Path), Open: open}, nil
}

func (c *Config) clientSpec(resolve connect.Resolver) (hub.Spec, error) {
	if c.Server != "" || len(c.AllowHosts) > 0 || c.Password != "" {
		return hub.Spec{}, errors.New("server, allowHosts and password are for a server, which has a path in place of the url")
	}
	address, err := url.Parse(c.URL)
	if err != nil || address.Hostname() == "" || address.Scheme != "ws" && address.Scheme != "wss" {
		return hub.Spec{}, errors.New("url must start with ws:// or wss://, and name a host")
	}
	if err := c.CheckHost(address.Hostname()); err != nil {
		return hub.Spec{}, fmt.Errorf("url: %w", err)
	}
	_, err = c.Transport(resolve)
	d := &dialer{config: *c, address: address, resolve: resolve}
	return hub.Dialled(hub.KeyOf("websocket client", c), d.dial), errors.Join(err, connect.CheckHeaders(c.Headers))
}
