package host

import (
	"context"
	"fmt"
	"net"
	"slices"

	"github.com/rulego/rulego/endpoint"
	"github.com/rulego/rulego/endpoint/rest"
	"github.com/rulego/rulego/endpoint/websocket"
)

// webAddresses returns those at which the chain's HTTP and WebSocket endpoints listen. The chain may be nil.
func (c *Chain) webAddresses() (addresses []string) {
	if c == nil {
		return nil
	}
	known := endpoint.Registry.GetComponents()
	for _, e := range c.definition.Metadata.Endpoints {
		if component := known[e.Type]; component != nil && (component.Type() == rest.Type || component.Type() == websocket.Type) {
			addresses = append(addresses, c.expand(setting(e.Configuration, "server")))
		}
	}
	return addresses
}

// tryPorts finds a port that is taken before the chain's nodes are touched. It leaves out those of the chain that it replaces.
func (c *Chain) tryPorts(former *Chain) error {
	for _, address := range c.webAddresses() {
		_, port, err := net.SplitHostPort(address)
		hasPort := func(held string) bool {
			_, heldPort, _ := net.SplitHostPort(held)
			return heldPort == port
		}
		if err != nil || slices.ContainsFunc(former.webAddresses(), hasPort) {
			continue
		}
		listener, err := new(net.ListenConfig).Listen(context.Background(), "tcp", address)
		if err != nil {
			return fmt.Errorf("an endpoint cannot start: %w", err)
		}
		_ = listener.Close() // it has accepted nothing
	}
	return nil
}
