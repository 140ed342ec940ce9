package sqlnode

import (
	"fmt"

	"github.com/rulego/rulego"
	"github.com/rulego/rulego/api/types"

	"github.com/weirsql/weir/engine"
	"github.com/weirsql/weir/internal/chain"
)

// The types of the SQL nodes.
const (
	TransformType  = "x/streamTransform"
	AggregatorType = "x/streamAggregator"
	JoinType       = "x/streamJoin"
)

// Category is where RuleGo's editor lists the nodes.
const Category = "stream"

var nodeForKind = map[engine.Kind]string{engine.KindRow: TransformType, engine.KindWindow: AggregatorType}

// Register adds a node to RuleGo's registry, in place of any other of its type.
func Register(node types.Node) {
	_ = rulego.Registry.Unregister(node.Type()) // an error means that there was none
	if err := rulego.Registry.Register(node); err != nil {
		panic(err)
	}
}

// Base is the part of a node that does not depend on its kind.
type Base struct {
	query *engine.Query
	host  *host
	self  types.Node
	// holder has all that runs, apart from the node instance, which RuleGo replaces at will.
	holder  *holder
	flushOn string
	columns bool
}

// Init configures self and compiles its query. It acquires nothing, because
// RuleGo never destroys the nodes of a chain that fails to load.
func (b *Base) Init(self types.Node, config *Config, ruleConfig types.Config, configuration types.Configuration) (err error) {
	b.self, b.host = self, newHost(self.Type(), ruleConfig, configuration)
	for _, warning := range unknownKeys(configuration) {
		b.host.warnf("%s", warning)
	}
	if err := config.decode(configuration); err != nil {
		return err
	}
	if b.query, err = engine.Compile(config.SQL, engine.WithWindowColumns()); err != nil {
		return err
	}
	if right := nodeForKind[b.query.Kind()]; right != self.Type() {
		return fmt.Errorf("this is a %s query, which %s does not run: use %s", b.query.Kind(), self.Type(), right)
	}
	b.holder, b.flushOn, b.columns = newHolder(b.query, config, b.host), config.FlushOn, config.InputFormat == formatColumns
	return nil
}

// Query returns the compiled query.
func (b *Base) Query() *engine.Query { return b.query }

// Take gives a message's rows to the query. If done, it has answered the
// message too: that was a flush, or none of its rows was taken. Otherwise the
// caller answers it. annotate, which may be nil, adds metadata to any answer but a flush's.
func (b *Base) Take(ctx types.RuleContext, msg *types.RuleMsg, annotate func(*types.Metadata, Outcome)) (outcome Outcome, done bool) {
	if b.flushOn != "" && msg.Type == b.flushOn {
		b.FlushResults()
		ctx.TellSuccess(*msg)
		return outcome, true
	}
	if msg.Metadata == nil {
		msg.Metadata = types.NewMetadata()
	}
	outcome = b.holder.take(msg, b.columns)
	if annotate != nil {
		annotate(msg.Metadata, outcome)
	}
	if outcome.IsArray && outcome.Rejected > 0 {
		putCount(msg.Metadata, keyRejectedCount, outcome.Rejected)
	}
	if outcome.failure != nil {
		msg.Metadata.PutValue(keyReason, string(outcome.failure.Reason))
		ctx.TellFailure(*msg, outcome.failure.Err)
	}
	return outcome, outcome.failure != nil
}

// FlushResults closes the open windows, and returns once all that the node has to send is delivered.
func (b *Base) FlushResults() { b.holder.flush() }

// Destroy flushes the node and stops it.
func (b *Base) Destroy() {
	if b.holder == nil {
		return
	}
	// When the whole chain goes, its nodes go in any order, so the first stops them all.
	// When this node alone is reloaded, its successor is already in place, and the others run on.
	stopping := []holding{b}
	if b.host.chain != nil && chain.Node(b.host.chain, b.host.id) == b.self {
		stopping = chain.UpstreamFirst[holding](b.host.chain)
	}
	for _, node := range stopping {
		node.held().emitter.hurry()
	}
	for _, node := range stopping {
		node.held().close()
	}
}

type holding interface{ held() *holder }

func (b *Base) held() *holder { return b.holder }
