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
	CAFile         string           `json:"caFile" label:"CA file" desc:"The authority that signed the server's certificate, if the system does not know it"`
	CertFile       string           `json:"certFile" label:"Certificate file" desc:"For a server that demands a certificate of its clients"`
	CertKeyFile    string           `json:"certKeyFile" label:"Key file" desc:"That certificate's private key"`
	TLSOptions     `json:",squash"` //nolint:staticcheck // the option of RuleGo's decoder
	AllowLinkLocal bool             `json:"allowLinkLocal" label:"Allow link-local" desc:"Lets it reach 169.254.0.0/16 and fe80::/10, where clouds serve a machine's credentials"`
}

// Files returns the PEM files among the keys.
func (w Web) Files() TLSFiles {
	return TLSFiles{CAFile: w.CAFile, CertFile: w.CertFile, CertKeyFile: w.CertKeyFile}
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
	return transport, errors.Join(w.Files().Apply(transport.TLSClientConfig, resolve), w.Apply(transport.TLSClientConfig))
}

// CheckHeaders refuses what HTTP does not allow. Its error has no value, which may be a secret.
func CheckHeaders(headers map[string]string) error {
	for name, value := range headers {
		if !httpguts.ValidHeaderFieldName(name) || !httpguts.ValidHeaderFieldValue(value) {
			return fmt.Errorf("the header %.40q has a character that HTTP does not allow", name)
		}
	}
	return nil
}
