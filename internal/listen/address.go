package listen

import (
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strconv"
	"strings"
)

// DefaultAddress is where endpoints and sinks listen unless they are told otherwise.
const DefaultAddress = "127.0.0.1:10081"

// Address checks an address to listen on, and gives the loopback host to one that has none, such as :9100 or 9100.
func Address(text string) (string, error) {
	address := text
	if address != "" && strings.Trim(address, "0123456789") == "" {
		address = ":" + address
	}
	host, port, err := net.SplitHostPort(address)
	if err == nil {
		_, err = strconv.ParseUint(port, 10, 16)
	}
	if err != nil {
		return "", fmt.Errorf("%q is no address; give a port, as in :9100 or 0.0.0.0:9100", text)
	}
	if host == "" || strings.EqualFold(host, "localhost") {
		host = "127.0.0.1"
	}
	return net.JoinHostPort(host, port), nil
}

// ForeignOrigin returns the Origin of a request that a page of another site, or of another port, has made.
// names are the hosts, with any port, whose pages are allowed besides.
func ForeignOrigin(r *http.Request, names []string) (origin string, isForeign bool) {
	for _, origin := range r.Header.Values("Origin") {
		page, err := url.Parse(origin)
		isWeb := err == nil && (page.Scheme == "https" || page.Scheme == "http" && r.TLS == nil)
		if !isWeb || !strings.EqualFold(page.Host, r.Host) && !hasName(names, page.Host) {
			return origin, true
		}
	}
	return "", false
}

// ForeignHost returns the name in a Host header that is neither loopback, nor the address that the request came to, nor one of names.
// A page whose own name has been pointed at this machine would otherwise pass for one of the server's.
func ForeignHost(r *http.Request, names []string) (name string, isForeign bool) {
	name = (&url.URL{Host: r.Host}).Hostname()
	isKnown := isOwnAddress(r, name) || strings.EqualFold(name, "localhost") || hasName(names, name) || hasName(names, r.Host)
	return name, !isKnown
}

func hasName(names []string, name string) bool {
	return slices.ContainsFunc(names, func(known string) bool { return strings.EqualFold(known, name) })
}

func isOwnAddress(r *http.Request, name string) bool {
	address, err := netip.ParseAddr(name)
	if err != nil {
		return false
	}
	local, ok := r.Context().Value(http.LocalAddrContextKey).(*net.TCPAddr)
	return address.IsLoopback() || ok && local.AddrPort().Addr().Unmap().WithZone("") == address.Unmap().WithZone("")
}
