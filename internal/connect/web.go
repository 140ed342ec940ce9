package connect

import (
	"crypto/tls"
	"errors"
	"fmt"
	"net/http"

	"golang.org/x/net/http/httpguts"

	"github.com/weirsql/weir/internal/egress"
)

// Web is the keys by which a client of HTTP or WebSocket reaches its server. The form in RuleGo's editor is built from the tags.
type Web struct {
	TLSFiles       `json:",squash"` //nolint:staticcheck // the option of RuleGo's decoder
	TLSOptions     `json:",squash"` //nolint:staticcheck // the option of RuleGo's decoder
	AllowLinkLocal bool             `json:"allowLinkLocal" label:"Allow link-local" desc:"Lets it reach 169.254.0.0/16 and fe80::/10, where clouds serve a machine's credentials"`
}

// CheckHost refuses a host that the transport would, if that shows without resolving it.
func (w Web) CheckHost(host string) error {
	if w.AllowLinkLocal {
		return nil
	}
	return egress.CheckHost(host)
}

// Transport reads the files, and returns a transport that has no connection yet.
func (w Web) Transport(resolve Resolver) (*http.Transport, error) {
	transport := http.DefaultTransport.(*http.Transport).Clone()
	transport.TLSClientConfig = new(tls.Config)
	if !w.AllowLinkLocal {
		egress.Guard(transport)
	}
	return transport, errors.Join(w.TLSFiles.Apply(transport.TLSClientConfig, resolve), w.TLSOptions.Apply(transport.TLSClientConfig))
}

// CheckHeader refuses what HTTP does not allow. Its error leaves out the value, which may be a secret.
func CheckHeader(name, value string) error {
	if !httpguts.ValidHeaderFieldName(name) || !httpguts.ValidHeaderFieldValue(value) {
		return fmt.Errorf("the header %.40q has a character that HTTP does not allow", name)
	}
	return nil
}

// CheckHeaders is CheckHeader for each.
func CheckHeaders(headers map[string]string) error {
	for name, value := range headers {
		if err := CheckHeader(name, value); err != nil {
			return err
		}
	}
	return nil
}
