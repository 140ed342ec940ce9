package host

import (
	"bytes"
	"fmt"
	"slices"

	"github.com/rulego/rulego/api/types"
	"github.com/rulego/rulego/endpoint"
	"github.com/rulego/rulego/endpoint/net"
	"github.com/rulego/rulego/endpoint/rest"
	"github.com/rulego/rulego/endpoint/schedule"
	"github.com/rulego/rulego/endpoint/websocket"

	"github.com/weirsql/weir/sources/streamfile"
	"github.com/weirsql/weir/sources/streamsimulator"
)

var (
	listenerTypes = []string{rest.Type, websocket.Type, net.Type}
	// localTypes are the endpoints that connect to no server.
	localTypes = append([]string{subscriberType, streamfile.Type, streamsimulator.Type, schedule.Type}, listenerTypes...)
)

// Isolate takes out the endpoints that reach a server, where they would take a running service's messages, and names them.
// A reload takes them out again.
func (c *Chain) Isolate() (left []string, err error) {
	c.isolated = true
	nodes, known := encode(c.definition.Metadata.Nodes), endpoint.Registry.GetComponents()
	var local []*types.EndpointDsl
	for i, given := range c.definition.Metadata.Endpoints {
		e := *given
		e.Id = c.endpointID(i)
		switch component := known[e.Type]; {
		case component == nil || slices.Contains(localTypes, component.Type()):
			local = append(local, &e)
		case bytes.Contains(nodes, encode(types.NodeConfigurationPrefixInstanceId+e.Id)):
			return nil, fmt.Errorf("%s: a node uses the connection of %s, and --input starts no endpoint that reaches a server; give the node a server of its own", c.Path, describeEndpoint(given))
		default:
			left = append(left, describeEndpoint(given))
		}
	}
	c.definition.Metadata.Endpoints = local
	return left, nil
}
