package socket

import (
	"errors"
	"fmt"
	"net"
	"strconv"
	"strings"

	"github.com/rulego/rulego/api/types"

	"github.com/weirsql/weir/internal/hostpath"
)

// Address is where a peer listens.
type Address struct {
	hostPort string
	file     *hostpath.Path
}

// ParseAddress reads the key server: tcp://host:port, host:port, or ipc://path where the host allows that path.
func ParseAddress(server string, properties types.Properties) (a Address, err error) {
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
		return a, errors.New("server must name the peer's host, because the endpoint connects and does not listen")
	}
	return Address{hostPort: rest}, nil
}

// IsFile reports whether it is that of a Unix socket.
func (a Address) IsFile() bool { return a.file != nil }

func (a Address) resolve() (network, address string, err error) {
	if a.IsFile() {
		address, err = a.file.Target()
		return "unix", address, err
	}
	return "tcp", a.hostPort, nil
}
