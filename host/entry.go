package host

import (
	"cmp"
	"errors"
	"strings"
	"time"

	"github.com/rulego/rulego/api/types"

	"github.com/weirsql/weir"
	"github.com/weirsql/weir/components/metrics"
	"github.com/weirsql/weir/components/streampublish"
)

// ErrNoChain is the error of asking for an id that no chain has.
var ErrNoChain = errors.New("there is no such chain")

// Entry is a chain as it is stored, whether it runs or not.
type Entry struct {
	ID string
	// Definition is its JSON, with variables as they are written. It may hold secrets, and may not be valid if Err is set.
	Definition []byte
	Changed    time.Time
	// Err says why the chain does not run, or why it runs as it was before its file changed.
	Err error
}

// Outline is what a drawing of a chain shows.
type Outline struct {
	Name     string
	Disabled bool
	// Parts has the endpoints, and then the nodes.
	Parts []Part
	Links []Link
}

// Part is a node or an endpoint.
type Part struct {
	ID, Type, Name     string
	IsEndpoint, IsSink bool
	// SQL is empty unless it is one of Weir's SQL nodes.
	SQL string
	// Dialect is that of the SQL, and empty if the node names none.
	Dialect string
}

// Link is a connection, or an endpoint's route, which has no relation.
type Link struct {
	From, To, Relation string
	// Chain is that of To, if it is another. An empty To is then its first node.
	Chain string
}

// Outline fails if the definition is not JSON of a chain.
func (e Entry) Outline() (Outline, error) {
	c, err := Parse(e.ID, e.Definition)
	if err != nil {
		return Outline{}, err
	}
	c.definition.RuleChain.ID = e.ID
	metadata := c.definition.Metadata
	o := Outline{Name: c.definition.RuleChain.Name, Disabled: c.definition.RuleChain.Disabled}
	for i, endpoint := range metadata.Endpoints {
		id := c.endpointID(i)
		o.Parts = append(o.Parts, Part{ID: id, Type: endpoint.Type, Name: endpoint.Name, IsEndpoint: true})
		for _, route := range c.routes(endpoint) {
			o.Links = append(o.Links, c.linkOf(id, route))
		}
	}
	for _, node := range metadata.Nodes {
		query := queryOf(node)
		o.Parts = append(o.Parts, Part{
			ID: node.Id, Type: node.Type, Name: node.Name, IsSink: isSink(node.Type) || node.Type == streampublish.Type,
			SQL: query.SQL, Dialect: strings.ToLower(query.Dialect),
		})
	}
	for _, connection := range metadata.Connections {
		o.Links = append(o.Links, Link{From: connection.FromId, To: connection.ToId, Relation: connection.Type})
	}
	return o, nil
}

func (c *Chain) linkOf(from string, route call) Link {
	if route.chain != c.id() {
		return Link{From: from, To: route.node, Chain: route.chain}
	}
	ids, first := c.nodeIDs(), c.definition.Metadata.FirstNodeIndex
	if first < 0 || first >= len(ids) {
		return Link{From: from, To: route.node}
	}
	return Link{From: from, To: cmp.Or(route.node, ids[first])}
}

// SourcesOf returns the figures of a chain's sources, also where a [Host] runs each in a rule engine of its own.
func SourcesOf(pool types.RuleEnginePool, id string) (sources []metrics.Source) {
	pool.Range(func(key, value any) bool {
		if name, _ := key.(string); name == id || strings.HasPrefix(name, id+endpointMark) {
			sources = append(sources, weir.Sources(value.(types.RuleEngine))...)
		}
		return true
	})
	return sources
}
