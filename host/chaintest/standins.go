package chaintest

import (
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/rulego/rulego/api/types"
)

const delayType = "delay"

var (
	sqlTypes = []string{"x/streamTransform", "x/streamAggregator", "x/streamJoin"}
	// localTypes are the nodes that run as they are. A type that is not listed, here or below, is refused.
	localTypes = append([]string{
		"x/streamDecode", "x/streamPublish",
		"break", "cacheDelete", "cacheGet", "cacheSet", "comment", delayType, "end", "exprFilter", "exprTransform",
		"fetchNodeOutput", "fieldFilter", "flow", "for", "fork", "functions", "groupAction", "groupFilter", "inclusive",
		"iterator", "join", "jsFilter", "jsSwitch", "jsTransform", "log", "metadataTransform", "msgTypeSwitch", "ref",
		"switch", "text/template", "while",
	}, sqlTypes...)
	// outsideTypes are the nodes, beside those named x/streamTo…, that reach a server or run a program.
	outsideTypes = []string{"x/streamInto", "dbClient", "exec", "mqttClient", "net", "restApiCall", "sendEmail", "ssh", "ws"}
)

func hasStandIn(nodeType string) bool {
	return strings.HasPrefix(nodeType, "x/streamTo") || slices.Contains(outsideTypes, nodeType)
}

// standIns is the registry from which the chains take their nodes.
type standIns struct {
	types.ComponentRegistry
	recorder  *recorder
	scheduler *scheduler
	// replies has the *payload that a stand-in answers with, by its address.
	replies sync.Map
}

func (s *standIns) NewNode(nodeType string) (types.Node, error) {
	if hasStandIn(nodeType) {
		return &standIn{s, nodeType}, nil
	}
	node, err := s.ComponentRegistry.NewNode(nodeType)
	if err == nil && nodeType == delayType {
		node = &orderedDelay{node, s.scheduler}
	}
	return node, err
}

// standIn records what it gets, and passes on its reply or else its input.
type standIn struct {
	registry *standIns
	nodeType string
}

func (n *standIn) New() types.Node                            { return n }
func (n *standIn) Type() string                               { return n.nodeType }
func (*standIn) Init(types.Config, types.Configuration) error { return nil }
func (*standIn) Destroy()                                     {}

func (n *standIn) OnMsg(ctx types.RuleContext, message types.RuleMsg) {
	n.registry.recorder.output(ctx, message)
	if stored, found := n.registry.replies.Load(addressOf(ctx)); found {
		reply := stored.(*payload)
		message = message.Copy()
		message.SetData(string(reply.bytes))
		message.DataType = reply.kind
	}
	ctx.TellSuccess(message)
}

// orderedDelay is RuleGo's delay node, but messages that are due together leave it in the order in which they came.
type orderedDelay struct {
	types.Node
	scheduler *scheduler
}

func (d *orderedDelay) OnMsg(ctx types.RuleContext, message types.RuleMsg) {
	d.Node.OnMsg(delayContext{ctx, d}, message)
}

type delayContext struct {
	types.RuleContext
	node *orderedDelay
}

func (c delayContext) TellSelf(message types.RuleMsg, milliseconds int64) {
	c.node.scheduler.submitAfter(time.Duration(milliseconds)*time.Millisecond, func() { c.node.OnMsg(c.RuleContext, message) })
}
