package testserver

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"math/big"
	"net"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

// Certificate is the files of one for 127.0.0.1. It is its own authority, and serves clients too.
type Certificate struct{ File, KeyFile string }

// NewCertificate is for a server that runs in the test's own process.
func NewCertificate(tb testing.TB) Certificate {
	tb.Helper()
	return newCertificate(tb, tb.TempDir())
}

func newCertificate(tb testing.TB, folder string) Certificate {
	tb.Helper()
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	require.NoError(tb, err)
	template := &x509.Certificate{
		SerialNumber: big.NewInt(1), Subject: pkix.Name{CommonName: "test server"}, IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)},
		NotBefore: time.Now().Add(-time.Hour), NotAfter: time.Now().Add(24 * time.Hour),
		IsCA: true, BasicConstraintsValid: true, KeyUsage: x509.KeyUsageCertSign | x509.KeyUsageDigitalSignature,
	}
	certificate, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	require.NoError(tb, err)
	private, err := x509.MarshalPKCS8PrivateKey(key)
	require.NoError(tb, err)
	return Certificate{
		File:    writeFile(tb, folder, "certificate.pem", string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate}))),
		KeyFile: writeFile(tb, folder, "key.pem", string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: private}))),
	}
}

// ClientTLS returns what a test's own client needs for a server with this certificate, and nil for none.
func (c Certificate) ClientTLS(tb testing.TB) *tls.Config {
	tb.Helper()
	if c.File == "" {
		return nil
	}
	pair, err := tls.LoadX509KeyPair(c.File, c.KeyFile)
	require.NoError(tb, err)
	config := &tls.Config{Certificates: []tls.Certificate{pair}, RootCAs: x509.NewCertPool()}
	config.RootCAs.AddCert(pair.Leaf)
	return config
}
