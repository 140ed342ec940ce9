// Package peeraddr reads the addresses of NNG and ZeroMQ, and dials them.
package peeraddr

import (
	"context"
	"errors"
	"fmt"
	"net"
	"strconv"
	"strings"
	"time"

	"github.com/rulego/rulego/api/types"

	"github.com/weirsql/weir/internal/hostpath"
)

// Patience bounds a dial, a handshake and a write.
const Patience = 10 * time.Second

// Address is where a peer listens.
type Address struct {
	hostPort string
	file     *hostpath.Path
}

// Parse reads the key server: tcp://host:port, host:port, or ipc://path where the host allows that path.
func Parse(server string, properties types.Properties) (a Address, err error) {
	scheme, rest, found := strings.Cut(strings.TrimSpace(server), "://")
	if !found {
		scheme, rest = "tcp", scheme
	}
	if strings.EqualFold(scheme, "ipc") && rest != "" {
		a.file, err = hostpath.New(rest, properties)
		if err == nil {
			_, err = a.file.Target()
		}
		if err != nil {
			return a, fmt.Errorf("server: %w", err)
		}
		return a, nil
	}
	host, port, _ := net.SplitHostPort(rest) // an error leaves no port
	switch number, err := strconv.ParseUint(port, 10, 16); {
	case !strings.EqualFold(scheme, "tcp") || err != nil || number == 0 || strings.Contains(host, "@"):
		return a, errors.New("server must be tcp://host:port or ipc://path")
	case host == "" || host == "*":
		return a, errors.New("server must name the peer's host, because Weir connects and does not listen")
	}
	return Address{hostPort: rest}, nil
}

// IsFile reports whether it is that of a Unix socket.
func (a Address) IsFile() bool { return a.file != nil }

// String is the same for the usual spellings of one address.
func (a Address) String() string {
	if a.IsFile() {
		path, _ := a.file.Target() // Dial reports the error
		return path
	}
	if port, isLocal := strings.CutPrefix(strings.ToLower(a.hostPort), "localhost:"); isLocal {
		return "127.0.0.1:" + port
	}
	return a.hostPort
}

// Dial connects.
func (a Address) Dial(ctx context.Context) (net.Conn, error) {
	// A peer that lost its power sends nothing, and neither protocol asks it to.
	probes := net.KeepAliveConfig{Enable: true, Idle: 10 * time.Second, Interval: 5 * time.Second, Count: 3}
	dialer := net.Dialer{Timeout: Patience, KeepAliveConfig: probes}
	if !a.IsFile() {
		return dialer.DialContext(ctx, "tcp", a.hostPort)
	}
	path, err := a.file.Target()
	if err != nil {
		return nil, err
	}
	return dialer.DialContext(ctx, "unix", path)
}
