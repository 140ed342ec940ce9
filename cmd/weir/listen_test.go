package main

import (
	"io"
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/weirsql/weir/host"
	shared "github.com/weirsql/weir/internal/listen"
)

func TestAnAddressWithNoHostIsOnLoopback(t *testing.T) {
	for address, want := range map[string]string{
		":9100": "127.0.0.1:9100", "9100": "127.0.0.1:9100", "0.0.0.0:1": "0.0.0.0:1", "[::1]:1": "[::1]:1", "": "", ":": "", "gateway": "",
	} {
		got, err := shared.Address(address)
		assert.Equal(t, want, got, address)
		assert.Equal(t, want == "", err != nil, address)
	}
}

func TestHealthFollowsTheChains(t *testing.T) {
	m := monitor{host: host.New(host.Outcomes{}, io.Discard, "")}
	assert.HTTPStatusCode(t, m.health, http.MethodGet, "/healthz", nil, http.StatusServiceUnavailable)
	m.setRunning(true)
	assert.HTTPSuccess(t, m.health, http.MethodGet, "/healthz", nil)
}
