package rulehost

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/rulego/rulego/api/types"

	"github.com/weirsql/weir/internal/rulehost/chain"
	"github.com/weirsql/weir/internal/stream"
)

// Divisible is a SQL node, as a cluster sees it.
type Divisible interface {
	Bound
	// CheckCluster returns why the node cannot run in one, apart from its query.
	CheckCluster() error
	// NameStream tells which stream a message belongs to. sender is the node that it comes from, if any.
	NameStream(m *stream.Message, sender string) Naming
}

// Decoder is the one kind of node that may stand before a cluster's SQL node.
type Decoder interface {
	// CheckCluster returns why it has to see all the messages.
	CheckCluster() error
	// Decode appends what it makes of a message, each with its outlet.
	Decode(answers []stream.Message, m stream.Message) []stream.Message
}

// Renderer is a sink that may be able to give its records to a cluster's transaction.
type Renderer interface {
	// Brokers returns the addresses that it writes to, and none unless those are Kafka's.
	Brokers() []string
	// Render returns the records in place of writing them. The rows that it refuses go to the sender's dead letters.
	Render(messages []stream.Message, sender Sender) ([]stream.Record, error)
}

const (
	kafkaSourceType = "endpoint/streamKafka"
	decoderType     = "x/streamDecode"
	transformType   = "x/streamTransform"
)

var queryTypes = []string{transformType, "x/streamAggregator", "x/streamJoin"}

// ClusterRoute is a router of an endpoint with a cluster name. Node is empty for the chain's first.
type ClusterRoute struct{ Topic, Node string }

// ClusterPlan is a SQL node that a cluster runs.
type ClusterPlan struct {
	Node string
	// Decoders has, for each of its topics, the id of the decoder on the way, or "".
	Decoders map[string]string
}

// IsClustered reports whether an endpoint has a cluster name.
func IsClustered(e *types.EndpointDsl) bool {
	if e == nil || e.Type != kafkaSourceType {
		return false
	}
	for key, value := range e.Configuration {
		if strings.EqualFold(key, "cluster") && value != nil && value != "" {
			return true
		}
	}
	return false
}

// ErrIndirectRoute is the error of a cluster's router that does not send each record straight to one node.
var ErrIndirectRoute = errors.New("in a cluster, a router must lead straight to a node, with no processors and no variables in to.path")

// RoutesInto returns the routers of an endpoint that lead into a chain. ownID is that of the endpoint's own.
func RoutesInto(e *types.EndpointDsl, ownID, chainID string) (routes []ClusterRoute) {
	for _, router := range e.Routers {
		if router == nil {
			continue
		}
		to, node, _ := strings.Cut(strings.TrimPrefix(router.To.Path, "chain:"), ":")
		if cmp.Or(to, ownID) == chainID {
			routes = append(routes, ClusterRoute{router.From.Path, node})
		}
	}
	return routes
}

// clusterPlanner checks a chain against the routes of one endpoint.
type clusterPlanner struct {
	definition *types.RuleChain
	// nodeOf returns nil for a node that is not loaded, whose own settings then go unchecked.
	nodeOf func(id string) types.Node
	plans  []ClusterPlan
	// entries are the decoders and the SQL nodes of the plans.
	entries []string
}

// PlanCluster returns the SQL nodes that a cluster's routes lead to. It refuses whatever would change its meaning because each
// member sees only a share. others are the routes of other endpoints into the chain. nodeOf may return nil for a node that is not loaded.
func PlanCluster(definition *types.RuleChain, routes, others []ClusterRoute, nodeOf func(id string) types.Node) ([]ClusterPlan, error) {
	p := &clusterPlanner{definition: definition, nodeOf: nodeOf}
	for _, route := range routes {
		if err := p.addRoute(route.Topic, p.entryOf(route)); err != nil {
			return nil, err
		}
	}
	for _, route := range others {
		if id := p.entryOf(route); slices.Contains(p.entries, id) {
			return nil, fmt.Errorf("node %q runs in a cluster, and another endpoint leads to it too: send those rows through Kafka, and route all its topics from one endpoint", id)
		}
	}
	for _, c := range definition.Metadata.Connections {
		isPlanned := c.Type == types.Success && p.typeOf(c.FromId) == decoderType && slices.Contains(p.entries, c.FromId)
		if slices.Contains(p.entries, c.ToId) && !isPlanned {
			return nil, fmt.Errorf("node %q runs in a cluster, so it takes rows only from Kafka, and not from node %q: send those through a topic", c.ToId, c.FromId)
		}
	}
	for _, plan := range p.plans {
		if err := cmp.Or(p.checkQuery(plan.Node), p.checkAfter(plan.Node)); err != nil {
			return nil, fmt.Errorf("node %q cannot run in a cluster: %w", plan.Node, err)
		}
	}
	return p.plans, nil
}

func (p *clusterPlanner) entryOf(route ClusterRoute) string {
	metadata := p.definition.Metadata
	if first := metadata.FirstNodeIndex; route.Node == "" && 0 <= first && first < len(metadata.Nodes) {
		return metadata.Nodes[first].Id
	}
	return route.Node
}

func (p *clusterPlanner) typeOf(id string) string {
	if node, found := p.definition.GetNode(id); found {
		return node.Type
	}
	return ""
}

// after returns the nodes that a relation leads to, or any relation if that is "".
func (p *clusterPlanner) after(id, relation string) (ids []string) {
	for _, c := range p.definition.Metadata.Connections {
		if c.FromId == id && (relation == "" || c.Type == relation) {
			ids = append(ids, c.ToId)
		}
	}
	return ids
}

func (p *clusterPlanner) addRoute(topic, entry string) error {
	queries, decoder := []string{entry}, ""
	if p.typeOf(entry) == decoderType {
		queries, decoder = p.after(entry, types.Success), entry
		if node, isLoaded := p.nodeOf(entry).(Decoder); isLoaded && node.CheckCluster() != nil {
			return fmt.Errorf("node %q cannot run in a cluster: %w", entry, node.CheckCluster())
		}
	}
	if len(queries) == 0 {
		return fmt.Errorf("topic %s leads to no SQL node, which is what a cluster runs: use groupId in place of cluster", topic)
	}
	p.entries = append(append(p.entries, entry), queries...)
	for _, id := range queries {
		if !slices.Contains(queryTypes, p.typeOf(id)) {
			return fmt.Errorf("in a cluster, topic %s must lead to a SQL node, straight or through one %s, and it leads to %q: "+
				"do that node's work in the query, or in a chain before the topic", topic, decoderType, id)
		}
		at := slices.IndexFunc(p.plans, func(plan ClusterPlan) bool { return plan.Node == id })
		if at < 0 {
			at, p.plans = len(p.plans), append(p.plans, ClusterPlan{Node: id, Decoders: map[string]string{}})
		}
		if _, isRouted := p.plans[at].Decoders[topic]; isRouted {
			return fmt.Errorf("in a cluster, topic %s can lead to node %q in only one way", topic, id)
		}
		p.plans[at].Decoders[topic] = decoder
	}
	return nil
}

func (p *clusterPlanner) checkQuery(id string) error {
	passesInput := types.Success
	if p.typeOf(id) == transformType {
		passesInput = types.False
	}
	if len(p.after(id, passesInput)) > 0 {
		return fmt.Errorf("a cluster passes no input on, so nothing would take its %s relation: read the topic with another endpoint for that", passesInput)
	}
	node, isLoaded := p.nodeOf(id).(Divisible)
	if !isLoaded || node.Binding() == nil {
		return nil
	}
	if err := node.CheckCluster(); err != nil {
		return err
	}
	_, err := node.Binding().config.Query.Split()
	return err
}

// errStateAfter follows the name of a node that has state and comes after a cluster's.
var errStateAfter = errors.New("comes after it and has state, but would see only one member's share: " +
	"make the two one query, with a subquery, or write the results to a topic and read that")

func (p *clusterPlanner) checkAfter(id string) error {
	for _, next := range p.after(id, "") {
		if sink, isLoaded := p.nodeOf(next).(Renderer); isLoaded && len(sink.Brokers()) > 0 && len(p.after(next, "")) > 0 {
			return fmt.Errorf("node %q writes in its transaction, and so can have no connection after it", next)
		}
	}
	for seen, i := []string{id}, 0; i < len(seen); i++ {
		for _, next := range p.after(seen[i], "") {
			if slices.Contains(seen, next) {
				continue
			}
			seen = append(seen, next)
			if hasState(p.nodeOf(next)) {
				return fmt.Errorf("node %q %w", next, errStateAfter)
			}
		}
	}
	return nil
}

func hasState(node types.Node) bool {
	switch node := node.(type) {
	case Bound:
		return node.Binding() != nil && node.Binding().config.Query.Stateful()
	case Decoder:
		return node.CheckCluster() != nil
	}
	return false
}

// checkClusters plans those of the chain's own endpoints, with the nodes that have loaded so far. So the last to load sees all.
func (p *Place) checkClusters(definition *types.RuleChain, self types.Node) error {
	endpoints, id := definition.Metadata.Endpoints, definition.RuleChain.ID
	if !slices.ContainsFunc(endpoints, IsClustered) || aspectOf[*lifecycle](p.Chain) == nil {
		return nil
	}
	nodeOf := func(other string) types.Node {
		if other == p.ID {
			return self
		}
		return chain.Node(p.Chain, other)
	}
	for _, e := range endpoints {
		if !IsClustered(e) {
			continue
		}
		var others []ClusterRoute
		for _, other := range endpoints {
			if other != e && other != nil {
				others = append(others, RoutesInto(other, id, id)...)
			}
		}
		if _, err := PlanCluster(definition, RoutesInto(e, id, id), others, nodeOf); err != nil {
			return err
		}
	}
	return nil
}
