// Package streamhttppush registers endpoint/streamHttpPush, which takes the bodies of HTTP requests.
//
//	import _ "github.com/weirsql/weir/sources/streamhttppush"
package streamhttppush

import (
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/weirsql/weir/internal/connect"
	"github.com/weirsql/weir/internal/hostpath"
	"github.com/weirsql/weir/internal/hub"
	"github.com/weirsql/weir/internal/listen"
	"github.com/weirsql/weir/sources/internal/inbox"
	"github.com/weirsql/weir/sources/internal/source"
)

// Type is the endpoint's in a chain's DSL.
const Type = "endpoint/streamHttpPush"

func init() {
	source.Register(source.Kind[config]{
		Type: Type, Label: "HTTP push source",
		Desc:      "Takes the body of each HTTP request, and answers once the chain has it.",
		Defaults:  func() config { return config{Method: http.MethodPost, MaxBytes: source.MaxMessageBytes} },
		PathLabel: "Path", PathDesc: "Such as /readings, or /sites/{site} with a parameter",
		CheckPath: listen.CheckPath, Prepare: prepare, Drains: true,
	})
}

// config is the endpoint's configuration. The form in RuleGo's editor is built from the tags.
type config struct {
	listen.Config `json:",squash"` //nolint:staticcheck // the option of RuleGo's decoder
	Method        string           `json:"method" label:"Method" component:"{\"type\":\"select\",\"options\":[{\"label\":\"POST\",\"value\":\"POST\"},{\"label\":\"PUT\",\"value\":\"PUT\"},{\"label\":\"PATCH\",\"value\":\"PATCH\"}]}"`
	MaxBytes      int64            `json:"maxBytes" label:"Most bytes" desc:"A larger body is refused. At most 16 MiB"`
	CertFile      string           `json:"certFile" label:"Certificate file" desc:"The server's own, which turns on TLS"`
	CertKeyFile   string           `json:"certKeyFile" label:"Key file" desc:"That certificate's private key"`
}

func prepare(c config, host *source.Host) (source.Source, error) {
	method := strings.ToUpper(c.Method)
	if !slices.Contains([]string{http.MethodPost, http.MethodPut, http.MethodPatch}, method) {
		return nil, fmt.Errorf("method is %.20q, and must be POST, PUT or PATCH", c.Method)
	}
	if c.MaxBytes < 1 || c.MaxBytes > source.MaxMessageBytes {
		return nil, fmt.Errorf("maxBytes is %d, and must be from 1 to %d", c.MaxBytes, source.MaxMessageBytes)
	}
	site, err := listen.NewSite(c.Config, connect.TLSFiles{CertFile: c.CertFile, CertKeyFile: c.CertKeyFile}, hostpath.Resolver(host.Properties))
	if err != nil {
		return nil, err
	}
	specs := func(paths []string) (specs []hub.Spec, _ error) {
		for _, path := range paths {
			pattern, err := listen.ParsePath(path)
			if err != nil {
				return nil, err
			}
			specs = append(specs, hub.Spec{
				Key: hub.KeyOf(Type, site, method, path, c.MaxBytes),
				Open: func(h *hub.Hub) (hub.Peer, error) {
					return site.Serve(method, path, &handler{hub: h, path: path, pattern: pattern, maxBytes: c.MaxBytes})
				},
			})
		}
		return specs, nil
	}
	return &inbox.Source{Host: host, Specs: specs}, nil
}
