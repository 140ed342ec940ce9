package connect

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"os"
	"strings"
)

// Resolver returns the file that a configured path leads to, if the host allows it.
type Resolver func(path string) (string, error)

// TLSFiles are the PEM files of a connection, under the keys that RuleGo's MQTT nodes use. Each is a path, or the PEM text itself.
// The form in RuleGo's editor is built from the tags.
type TLSFiles struct {
	CAFile      string `json:"caFile" label:"CA file" desc:"The authority that signed the server's certificate, if the system does not know it"`
	CertFile    string `json:"certFile" label:"Certificate file" desc:"For a server that demands a certificate of its clients"`
	CertKeyFile string `json:"certKeyFile" label:"Key file" desc:"That certificate's private key"`
}

// Apply adds the files to config, which is nil for a connection without TLS.
func (f TLSFiles) Apply(config *tls.Config, resolve Resolver) error {
	switch {
	case f == TLSFiles{}:
		return nil
	case config == nil:
		return errors.New("caFile, certFile and certKeyFile need a connection with TLS")
	case (f.CertFile == "") != (f.CertKeyFile == ""):
		return errors.New("certFile and certKeyFile go together")
	}
	var contents [3][]byte
	for i, path := range []string{f.CAFile, f.CertFile, f.CertKeyFile} {
		var err error
		contents[i], err = read(path, resolve)
		if err != nil {
			return fmt.Errorf("%s: %w", []string{"caFile", "certFile", "certKeyFile"}[i], err)
		}
	}
	if f.CAFile != "" {
		config.RootCAs = x509.NewCertPool()
		if !config.RootCAs.AppendCertsFromPEM(contents[0]) {
			return errors.New("caFile holds no PEM certificate")
		}
	}
	if f.CertFile != "" {
		pair, err := tls.X509KeyPair(contents[1], contents[2])
		if err != nil {
			return fmt.Errorf("certFile and certKeyFile: %w", err)
		}
		config.Certificates = []tls.Certificate{pair}
	}
	return nil
}

// TLSOptions are the further keys of a connection with TLS. The form in RuleGo's editor is built from the tags.
type TLSOptions struct {
	InsecureSkipVerify bool   `json:"insecureSkipVerify" label:"Trust any certificate" desc:"With TLS: does not check who the server is, so anyone on the way can pose as it"`
	TLSMinVersion      string `json:"tlsMinVersion" label:"Oldest TLS version" desc:"1.2, which is the default, or 1.3"`
}

// Apply sets the options in config. They mean nothing to a connection without TLS, whose config is nil.
func (o TLSOptions) Apply(config *tls.Config) error {
	version, isKnown := map[string]uint16{"": tls.VersionTLS12, "1.2": tls.VersionTLS12, "1.3": tls.VersionTLS13}[o.TLSMinVersion]
	if !isKnown {
		return fmt.Errorf("tlsMinVersion is %.20q, and must be 1.2 or 1.3", o.TLSMinVersion)
	}
	if config != nil {
		config.MinVersion = version
		config.InsecureSkipVerify = config.InsecureSkipVerify || o.InsecureSkipVerify
	}
	return nil
}

func read(path string, resolve Resolver) ([]byte, error) {
	if path == "" {
		return nil, nil
	}
	if strings.HasPrefix(path, "-----BEGIN ") { // the PEM text itself
		return []byte(path), nil
	}
	target, err := resolve(path)
	if err != nil {
		return nil, err
	}
	// Opening a pipe could wait for ever.
	if info, err := os.Stat(target); err == nil && !info.Mode().IsRegular() {
		return nil, errors.New("it is not a regular file")
	}
	return os.ReadFile(target)
}
