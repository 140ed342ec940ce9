// Package bundle is how a source gives many messages to a SQL node in one trip through RuleGo.
//
// The first travels as an ordinary message, and the rest ride in its context. The node takes
// them at once and leaves an answer for each. Only a message whose answer leads somewhere then makes
// a trip of its own, on which the node repeats that answer. So no other node ever sees a bundle.
package bundle

import (
	"bytes"
	"cmp"
	"context"
	"sync/atomic"

	"github.com/rulego/rulego/api/types"
)

// Message is what a source has read.
type Message struct {
	// Type is the message's in the chain.
	Type string
	// Topic, unless empty, goes in the metadata as topic.
	Topic string
	// Data is borrowed until the source reads again.
	Data []byte
	// DataType is JSON if it is empty.
	DataType types.DataType
	// Metadata is only read, so messages can share one.
	Metadata map[string]string
}

// KeyTopic is the metadata key of a message's topic.
const KeyTopic = "topic"

// Meta returns one value of the message's metadata.
func (m *Message) Meta(key string) (value string, ok bool) {
	if key == KeyTopic && m.Topic != "" {
		return m.Topic, true
	}
	value, ok = m.Metadata[key]
	return value, ok
}

// NewMetadata returns all of it.
func (m *Message) NewMetadata() *types.Metadata {
	metadata := types.BuildMetadata(m.Metadata)
	if m.Topic != "" {
		metadata.PutValue(KeyTopic, m.Topic)
	}
	return metadata
}

// RuleMsg returns a message that owns its bytes, since nodes may keep them.
func (m *Message) RuleMsg() types.RuleMsg {
	return types.NewMsgFromBytes(0, m.Type, cmp.Or(m.DataType, types.JSON), m.NewMetadata(), bytes.Clone(m.Data))
}

// Taker is a node that takes bundles.
type Taker interface {
	types.Node
	// PassesInputOn reports whether anything comes of a taken message, other than by the node's emitter.
	PassesInputOn() bool
}

// Answer tells the next relation of a message that a node has already dealt with.
type Answer func(ctx types.RuleContext, msg types.RuleMsg)

// Trip is the context of one message from a source.
type Trip struct {
	context.Context
	// Node is the one at which the trip starts. No other reads More or Answer.
	Node Taker
	// More are the messages that follow this one.
	More []*Message
	// Answer, if set, stands in for taking the message.
	Answer Answer
	// Answers are left by the node, for this message and then for as many of More as it took.
	// One of More has nil if nothing comes of it. A message that may be sent again was not taken.
	Answers []Answer

	arrived       atomic.Bool
	again         atomic.Pointer[error]
	lookupIsFinal atomic.Bool
}

type tripKey struct{}

// Value finds the trip among the contexts that RuleGo and the aspects derive from it.
func (t *Trip) Value(key any) any {
	if key == (tripKey{}) {
		return t
	}
	return t.Context.Value(key)
}

func tripOf(ctx context.Context) *Trip {
	if ctx == nil {
		return nil
	}
	t, _ := ctx.Value(tripKey{}).(*Trip)
	return t
}

// Arrive returns the trip that starts at the node, once, and otherwise nil.
func Arrive(ctx context.Context, node Taker) *Trip {
	if t := tripOf(ctx); t != nil && t.Node == node && !t.arrived.Swap(true) {
		return t
	}
	return nil
}

// AskAgain tells a message's source, if it has one, to send it again, whatever the Failure branch makes of it.
func AskAgain(ctx context.Context, cause error) {
	if t := tripOf(ctx); t != nil {
		t.again.CompareAndSwap(nil, &cause)
	}
}

// Again returns the first cause that AskAgain was given, or nil.
func (t *Trip) Again() error {
	if cause := t.again.Load(); cause != nil {
		return *cause
	}
	return nil
}

// Passes reports whether the reason for a rejection is one that sending again can cure.
func Passes(reason string) bool {
	return reason == "overloaded" || reason == "storage" || reason == "lookup"
}

// Passes is the function of that name, but for what [MarkLookupFinal] has said.
func (t *Trip) Passes(reason string) bool {
	return Passes(reason) && (reason != "lookup" || !t.lookupIsFinal.Load())
}

// MarkLookupFinal tells a message's source that its lookup failed on the data, and would fail again.
func MarkLookupFinal(ctx context.Context) {
	if t := tripOf(ctx); t != nil {
		t.lookupIsFinal.Store(true)
	}
}

// HasSource reports whether [AskAgain] would be heard.
func HasSource(ctx context.Context) bool { return tripOf(ctx) != nil }
