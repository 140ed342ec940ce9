package rulehost

import (
	"cmp"
	"context"
	"fmt"

	"github.com/rulego/rulego"
	"github.com/rulego/rulego/api/types"
	"github.com/rulego/rulego/components/base"
	ruleengine "github.com/rulego/rulego/engine"

	"github.com/weirsql/weir/internal/stream"
)

// Register adds a node to RuleGo's registry, in place of any other of its type.
func Register(node types.Node) {
	_ = rulego.Registry.Unregister(node.Type()) // an error means that there was none
	if err := rulego.Registry.Register(node); err != nil {
		panic(err)
	}
}

// Place is where a node runs.
type Place struct {
	Config   types.Config
	Chain    *ruleengine.RuleChainCtx // nil for a node that runs outside any chain
	ID, Type string

	version StateVersion
	// transforms is set for a SQL node whose results are the answers to its inputs.
	transforms bool
}

// NewPlace reads a node's place from what its Init is given.
func NewPlace(nodeType string, config types.Config, configuration types.Configuration) *Place {
	chain, _ := base.NodeUtils.GetChainCtx(configuration).(*ruleengine.RuleChainCtx)
	return &Place{Config: config, Chain: chain, ID: base.NodeUtils.GetSelfDefinition(configuration).Id, Type: nodeType}
}

// definition returns the chain's, or nil if there is no chain.
func (p *Place) definition() *types.RuleChain {
	if p.Chain == nil {
		return nil
	}
	return p.Chain.Definition()
}

// Warn logs a line that names the node.
func (p *Place) Warn(line string) {
	if p.Config.Logger == nil {
		return
	}
	name := p.ID
	if p.Chain != nil {
		name = chainID(p.Chain) + "/" + p.ID
	}
	p.Config.Logger.Warnf("%s %s: %s", p.Type, name, line)
}

// Warnf is Warn with a format.
func (p *Place) Warnf(format string, args ...any) { p.Warn(fmt.Sprintf(format, args...)) }

// NewLog returns a log whose lines name the node.
func (p *Place) NewLog() *stream.Log {
	log := new(stream.Log)
	log.WriteTo(p.Warn)
	return log
}

// chainID prefers the id in the chain's text, which a timer may read while RuleGo still sets the other.
func chainID(chain *ruleengine.RuleChainCtx) string {
	if id := chain.Definition().RuleChain.ID; id != "" {
		return id
	}
	return chain.GetNodeId().Id
}

func nodeID(id string) types.RuleNodeId { return types.RuleNodeId{Id: id, Type: types.NODE} }

// successors returns the nodes that a relation leads to from a node.
func successors(chain *ruleengine.RuleChainCtx, id, relation string) []types.NodeCtx {
	if chain == nil {
		return nil
	}
	next, _ := chain.GetNextNodes(nodeID(id), relation)
	return next
}

// instanceOf returns the node that runs in a context now, or nil.
func instanceOf(node types.NodeCtx) types.Node {
	holder, ok := node.(*ruleengine.RuleNodeCtx)
	if !ok || holder == nil {
		return nil
	}
	holder.RLock()
	defer holder.RUnlock()
	return holder.Node
}

// StreamEvent is the relation of results that belong to no input.
const StreamEvent = stream.StreamEvent

// relationOf is RelationOf for this node. If it is a transform in the place of an aggregator
// or a join, what that one has left follows its own results, unless stream_event is still connected.
func (p *Place) relationOf(outlet stream.Outlet) string {
	if outlet == stream.Emitted && p.transforms && !p.Leads(StreamEvent) && p.Leads(types.Success) {
		return types.Success
	}
	return RelationOf(outlet)
}

// RelationOf returns RuleGo's name for an outlet.
func RelationOf(outlet stream.Outlet) string {
	switch outlet {
	case stream.Emitted:
		return StreamEvent
	case stream.Filtered:
		return types.False
	case stream.Rejected:
		return types.Failure
	default:
		return types.Success
	}
}

// RuleMsg returns the message as RuleGo has them. It shares m's bytes.
func RuleMsg(m *stream.Message) types.RuleMsg {
	metadata := types.BuildMetadata(m.Metadata)
	if m.Topic != "" {
		metadata.PutValue(stream.KeyTopic, m.Topic)
	}
	if m.ID.Epoch != "" {
		metadata.PutValue(stream.KeyResultID, m.ID.String())
	}
	return types.NewMsgFromBytes(0, m.Type, cmp.Or(types.DataType(m.DataType), types.JSON), metadata, m.Data)
}

// MessageOf is the inverse of RuleMsg. It shares msg's bytes and metadata.
func MessageOf(msg *types.RuleMsg) stream.Message {
	m := stream.Message{Type: msg.Type, Data: msg.GetBytes()}
	if msg.DataType != types.JSON {
		m.DataType = string(msg.DataType)
	}
	if msg.Metadata != nil {
		m.Metadata = msg.Metadata.GetReadOnlyValues()
	}
	return m
}

// ForgetVerdict removes what an earlier stage wrote under the keys that this one writes. It gives a message with no metadata some.
func ForgetVerdict(msg *types.RuleMsg, transforms bool) {
	if msg.Metadata == nil {
		msg.Metadata = types.NewMetadata()
	}
	if msg.Metadata.Len() == 0 {
		return
	}
	for _, key := range stream.VerdictKeys(transforms) {
		if msg.Metadata.Has(key) { // Delete copies shared metadata even for a key that it lacks
			msg.Metadata.Delete(key)
		}
	}
}

// Scope returns a context in which RuleGo's templates can be evaluated for a message that has none.
func (p *Place) Scope() types.RuleContext {
	return ruleengine.NewRuleContext(context.Background(), p.Config, nil, nil, nil, nil, nil, nil)
}

// From returns the id of the node that sent a message. At a chain's entry there is none, and RuleGo names the node itself.
func From(ctx types.RuleContext) string {
	if from := ctx.From(); from != nil {
		if id := from.GetNodeId().Id; id != ctx.GetSelfId() {
			return id
		}
	}
	return ""
}

// ChainID returns the id of the node's chain, or "" if it is in none.
func (p *Place) ChainID() string {
	if p.Chain == nil {
		return ""
	}
	return chainID(p.Chain)
}

// SeePool comes before a timer that was set while the chain loaded sends anything. RuleGo writes a new
// chain's id without a lock, and then pools it. A look at the pool puts that write before the timer's reads.
func (p *Place) SeePool() {
	if p.Chain != nil {
		p.Chain.GetRuleEnginePool().Range(func(_, _ any) bool { return true })
	}
}

// Leads reports whether one of the node's relations is connected.
func (p *Place) Leads(relation string) bool { return len(successors(p.Chain, p.ID, relation)) > 0 }

// Occupant returns the node that has the place now, which a reload may have changed, or nil.
func (p *Place) Occupant() types.Node {
	if p.Chain == nil {
		return nil
	}
	node, _ := p.Chain.GetNodeById(nodeID(p.ID))
	return instanceOf(node)
}
