package connect

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"os"
)

// Resolver returns the file that a configured path leads to, if the host allows it.
type Resolver func(path string) (string, error)

// TLSFiles are the PEM files of a connection, under the keys that RuleGo's MQTT nodes use.
type TLSFiles struct{ CAFile, CertFile, CertKeyFile string }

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

func read(path string, resolve Resolver) ([]byte, error) {
	if path == "" {
		return nil, nil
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
