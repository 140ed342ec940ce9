package rulehost

import (
	"bytes"
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/rulego/rulego/api/types"

	"github.com/weirsql/weir/engine"
	"github.com/weirsql/weir/internal/rulehost/chain"
	"github.com/weirsql/weir/internal/stream"
)

// ClusterNode is a SQL node with the nodes around it, as a cluster runs them until the next load. It is safe for concurrent use.
type ClusterNode struct {
	ClusterPlan
	binding  *Binding
	query    Divisible
	split    *engine.Split
	branches []stream.Branch
}

// ClusterInlet is where one topic enters a chain.
type ClusterInlet struct {
	Topic string
	Inlet Inlet
}

// ClusterNodes returns those that the inlets lead to. A Kafka sink is in the transaction if it names one of the brokers.
func ClusterNodes(inlets []ClusterInlet, brokers []string) (nodes []*ClusterNode, _ error) {
	for len(inlets) > 0 {
		in := inlets[0].Inlet.chain
		var routes []ClusterRoute
		inlets = slices.DeleteFunc(slices.Clone(inlets), func(each ClusterInlet) bool {
			if each.Inlet.chain == in {
				routes = append(routes, ClusterRoute{each.Topic, each.Inlet.node.GetNodeId().Id})
			}
			return each.Inlet.chain == in
		})
		plans, err := PlanCluster(in.Definition(), routes, nil, func(id string) types.Node { return chain.Node(in, id) })
		if err != nil {
			return nil, err
		}
		// Of the nodes after one decoder, only the first passes on what that rejects.
		heard := map[string]bool{"": true}
		for _, plan := range plans {
			query, isLoaded := chain.Node(in, plan.Node).(Divisible)
			if !isLoaded {
				return nil, errReloading
			}
			n := &ClusterNode{ClusterPlan: plan, binding: query.Binding(), query: query}
			n.split, err = n.binding.config.Query.Split()
			if err != nil {
				return nil, err
			}
			n.findBranches(brokers, heard)
			nodes = append(nodes, n)
		}
	}
	return nodes, nil
}

// CheckReach refuses state that the inlet leads to in other chains, by a flow node or a topic.
func (in Inlet) CheckReach(nodes []*ClusterNode) error {
	reach := in.Reach()
	for _, b := range reach.Bindings() {
		isOwn := slices.ContainsFunc(nodes, func(n *ClusterNode) bool { return n.binding.Job == b.Job })
		if !isOwn && b.config.Query.Stateful() {
			return fmt.Errorf("a node cannot run in a cluster: node %s %w", b.Name(), errStateAfter)
		}
	}
	return nil
}

func (n *ClusterNode) findBranches(brokers []string, heard map[string]bool) {
	results := stream.Emitted
	if n.binding.transforms {
		results = stream.Transformed
	}
	ways := []stream.Branch{{Outlet: results}, {Outlet: stream.Rejected}}
	for _, decoder := range slices.Sorted(maps.Values(n.Decoders)) {
		if !heard[decoder] {
			heard[decoder], ways = true, append(ways, stream.Branch{Decoder: decoder, Outlet: stream.Rejected})
		}
	}
	for _, way := range ways {
		next := successors(n.binding.Chain, n.senderOf(way).ID, RelationOf(way.Outlet))
		if len(next) == 0 {
			n.branches = append(n.branches, way)
		}
		for _, node := range next {
			sink, _ := instanceOf(node).(Renderer)
			way.To = node.GetNodeId().Id
			way.InTransaction = sink != nil && slices.ContainsFunc(sink.Brokers(), func(broker string) bool { return slices.Contains(brokers, broker) })
			n.branches = append(n.branches, way)
		}
	}
}

// WarnOfOtherBrokers names the Kafka sinks that are not in the transaction.
func (n *ClusterNode) WarnOfOtherBrokers() {
	for _, branch := range n.branches {
		if sink, ok := chain.Node(n.binding.Chain, branch.To).(Renderer); ok && len(sink.Brokers()) > 0 && !branch.InTransaction {
			n.binding.Warnf("node %s names none of the endpoint's brokers, so it writes after each commit, and may repeat a result", branch.To)
		}
	}
}

func (n *ClusterNode) senderOf(branch stream.Branch) *Place {
	if b := n.binding; branch.Decoder != "" {
		return &Place{Config: b.Config, Chain: b.Chain, ID: branch.Decoder, Type: decoderType}
	}
	return n.binding.Place
}

// Job returns the node's, which outlasts a reload.
func (n *ClusterNode) Job() *stream.Job { return n.binding.Job }

// Version is empty unless the node has a stateVersion.
func (n *ClusterNode) Version() string { return strings.TrimPrefix(n.binding.version.suffix(), "@") }

// Topics returns the node's, sorted.
func (n *ClusterNode) Topics() []string { return slices.Sorted(maps.Keys(n.Decoders)) }

// SameAs reports whether no load has come between the two that matters.
func (n *ClusterNode) SameAs(other *ClusterNode) bool {
	return n.binding == other.binding && maps.Equal(n.Decoders, other.Decoders) && slices.Equal(n.branches, other.branches)
}

// Split returns that of the node's query.
func (n *ClusterNode) Split() *engine.Split { return n.split }

// Folder returns the node's, or "".
func (n *ClusterNode) Folder() string { return n.binding.config.Storage.Path }

// Branches returns those by which results and rejected rows leave.
func (n *ClusterNode) Branches() []stream.Branch { return n.branches }

// NewShare is [stream.Job.NewShare].
func (n *ClusterNode) NewShare() *stream.Share {
	return n.binding.Job.NewShare(n.binding.config, n.split)
}

// Inputs appends the messages of one topic, decoded and named. What a decoder rejects goes to the share's outputs.
func (n *ClusterNode) Inputs(inputs []stream.Input, messages []stream.Message, share *stream.Share) []stream.Input {
	if len(messages) == 0 {
		return inputs
	}
	sender := n.Decoders[messages[0].Topic]
	if sender != "" {
		decoder := chain.Node(n.binding.Chain, sender).(Decoder)
		decoded := make([]stream.Message, 0, len(messages))
		for _, m := range messages {
			decoded = decoder.Decode(decoded, m)
		}
		messages = decoded
	}
	for i := range messages {
		m := &messages[i]
		if m.Outlet == stream.Rejected {
			m.Data = bytes.Clone(m.Data)
			share.Add(stream.Output{Message: *m, Decoder: sender})
			continue
		}
		named := n.query.NameStream(m, sender)
		inputs = append(inputs, stream.Input{Message: m, Stream: named.Stream, Refusal: named.Refusal})
	}
	return inputs
}

func (n *ClusterNode) sender(branch stream.Branch, abandoned <-chan struct{}) Sender {
	return Sender{Node: cmp.Or(branch.Decoder, n.Node), Abandoned: abandoned, owner: n.binding, keeps: true}
}

// Render returns the records of a branch that is in the transaction.
func (n *ClusterNode) Render(to stream.Branch, messages []stream.Message) ([]stream.Record, error) {
	sink, isLoaded := chain.Node(n.binding.Chain, to.To).(Renderer)
	if !isLoaded {
		return nil, errReloading
	}
	return sink.Render(messages, n.sender(to, nil))
}

// Deliver gives a branch the first of the messages, at least one unless it fails. No backlog takes one that fails on the way.
func (n *ClusterNode) Deliver(to stream.Branch, messages []stream.Message, abandoned <-chan struct{}) (taken int, err error) {
	if !n.binding.destroyed.Load() {
		taken, err = n.deliver(to, messages, n.sender(to, abandoned))
	}
	if taken == 0 && n.binding.destroyed.Load() {
		return 0, &stream.NotNowError{Err: errReloading}
	}
	return taken, err
}

func (n *ClusterNode) deliver(to stream.Branch, messages []stream.Message, sender Sender) (taken int, err error) {
	b, first := n.binding, &messages[0]
	node, found := b.Chain.GetNodeById(nodeID(to.To))
	switch {
	case !found:
		err = n.senderOf(to).forwardOne(*first, &sender)
	case to.Outlet != stream.Rejected && stageAt(b.Chain, node) != nil:
		return takeBatch(stageAt(b.Chain, node), messages, sender)
	default:
		ended := make(chan error, 1)
		from, msg := sender.start(first, func(err error) { ended <- err }), RuleMsg(first)
		from.retry = &retry{b.config.DeliveryTimeout, func(error) {}}
		if first.Cause != nil {
			msg.Metadata.PutValue(types.KeyErrorMsg, first.Cause.Error())
		}
		go runNode(newContext(b.Chain, sender.Node, from, b.Config.Pool), b.Chain, node, msg, RelationOf(to.Outlet), from.attempt)
		err = <-ended
	}
	if err != nil {
		return 0, err
	}
	return 1, nil
}

// Bury keeps a message as one of the node's dead letters, on this member.
func (n *ClusterNode) Bury(to stream.Branch, message *stream.Message, cause error) error {
	return n.binding.Job.Backlogs.Bury(n.senderOf(to).letter(message, stream.Address{Node: to.To}), cause)
}
