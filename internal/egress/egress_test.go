package egress_test

import (
	"net"
	"net/http"
	"net/http/httptest"
	"net/url"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weirsql/weir/internal/egress"
)

// These addresses are only judged. Nothing connects to them.
func TestOnlyLinkLocalAddressesAreRefused(t *testing.T) {
	for host, refused := range map[string]bool{
		"127.0.0.1": false, "::1": false, "10.1.2.3": false, "192.168.0.9": false, "fd12::1": false, "203.0.113.7": false,
		"169.253.255.255": false, "169.255.0.0": false, "::ffff:10.0.0.1": false, "64:ff9b::203.0.113.7": false,
		"169.254.0.1": true, "169.254.255.255": true, "fe80::1": true, "fe80::1%eth0": true, "febf::1": true, "224.0.0.251": true, "ff02::1": true,
		"::ffff:169.254.0.1": true, "::ffff:a9fe:1": true, "::169.254.0.1": true, "64:ff9b::169.254.0.1": true,
	} {
		address := net.JoinHostPort(host, "80")
		_, proxied := egress.Proxy(&http.Request{URL: &url.URL{Scheme: "http", Host: address}})
		for _, err := range []error{egress.CheckHost(host), egress.Control("tcp", address, nil), proxied} {
			if refused {
				require.ErrorIs(t, err, egress.ErrLinkLocal, host)
			} else {
				require.NoError(t, err, host)
			}
		}
	}
	require.NoError(t, egress.CheckHost("plc.example"))
	assert.Error(t, egress.Control("tcp", "plc.example:80", nil), "an address that is not resolved cannot be judged")
}

func TestAGuardedTransportReachesLoopback(t *testing.T) {
	server := httptest.NewServer(http.NotFoundHandler())
	defer server.Close()
	transport := new(http.Transport)
	egress.Guard(transport)
	answer, err := (&http.Client{Transport: transport}).Get(server.URL)
	require.NoError(t, err)
	defer answer.Body.Close()
	assert.Equal(t, http.StatusNotFound, answer.StatusCode)
}
