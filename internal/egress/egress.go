// Package egress keeps outgoing connections from link-local addresses, where clouds serve a machine's credentials.
// Loopback and private addresses are allowed, since a gateway's peers are there.
package egress

import (
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"syscall"
	"time"
)

// ErrLinkLocal is wrapped by the error for an address that is refused.
var ErrLinkLocal = errors.New("link-local addresses are refused")

// carriers are the IPv6 ranges whose last four bytes are an IPv4 address: mapped, compatible, and NAT64's.
var carriers = []netip.Prefix{
	netip.MustParsePrefix("::ffff:0:0/96"),
	netip.MustParsePrefix("::/96"),
	netip.MustParsePrefix("64:ff9b::/96"),
}

// Check refuses a link-local address, also an IPv4 one that is written as IPv6.
func Check(address netip.Addr) error {
	target := address.WithZone("")
	for _, carrier := range carriers {
		if carrier.Contains(target) {
			bytes := target.As16()
			target = netip.AddrFrom4([4]byte(bytes[12:]))
		}
	}
	if target.IsLinkLocalUnicast() || target.IsLinkLocalMulticast() {
		return fmt.Errorf("%s: %w", address, ErrLinkLocal)
	}
	return nil
}

// CheckHost refuses a host that is itself a link-local address, so that a configuration can fail at load.
// A name passes: [Control] judges what it resolves to.
func CheckHost(host string) error {
	if address, err := netip.ParseAddr(host); err == nil {
		return Check(address)
	}
	return nil
}

// Control is for [net.Dialer.Control], which sees each resolved address just before it is connected to.
func Control(_, address string, _ syscall.RawConn) error {
	resolved, err := netip.ParseAddrPort(address)
	if err != nil {
		return err
	}
	return Check(resolved.Addr())
}

// Dialer returns a dialer of TCP and UDP that is guarded by [Control].
func Dialer() *net.Dialer {
	return &net.Dialer{Timeout: 30 * time.Second, Control: Control}
}

// Proxy is [http.ProxyFromEnvironment], but refuses a link-local target, which the dialer does not see behind a proxy.
func Proxy(r *http.Request) (*url.URL, error) {
	if err := CheckHost(r.URL.Hostname()); err != nil {
		return nil, err
	}
	return http.ProxyFromEnvironment(r)
}

// Guard makes a transport refuse link-local addresses, after redirects too.
func Guard(transport *http.Transport) {
	transport.DialContext = Dialer().DialContext
	if transport.Proxy != nil {
		transport.Proxy = Proxy
	}
}
