package sqlnode

import (
	"errors"
	"slices"

	"github.com/rulego/rulego"
	"github.com/rulego/rulego/api/types"

	"github.com/weirsql/weir/components/internal/naming"
	"github.com/weirsql/weir/components/internal/tables"
	"github.com/weirsql/weir/engine"
	"github.com/weirsql/weir/internal/chain"
)

// Register adds a node to RuleGo's registry, in place of any other of its type.
func Register(node types.Node) {
	_ = rulego.Registry.Unregister(node.Type()) // an error means that there was none
	if err := rulego.Registry.Register(node); err != nil {
		panic(err)
	}
}

// New returns a SQL node that is not yet configured.
func New(role *Role) types.Node { return &node{role: role} }

type node struct {
	role  *Role
	host  *host
	namer *naming.Namer
	// holder has all that runs, apart from the node instance, which RuleGo replaces at will.
	holder  *holder
	flushOn string
	columns bool
	// alwaysArray is set for a query that gives any number of rows even for one.
	alwaysArray bool
}

func (n *node) New() types.Node          { return New(n.role) }
func (n *node) Type() string             { return n.role.Type }
func (n *node) Def() types.ComponentForm { return n.role.form() }

// Init compiles the query and loads its tables. It acquires nothing, because
// RuleGo never destroys the nodes of a chain that fails to load.
func (n *node) Init(ruleConfig types.Config, configuration types.Configuration) error {
	n.host = newHost(n.Type(), ruleConfig, configuration)
	for _, warning := range unknownKeys(configuration, n.role) {
		n.host.warn(warning)
	}
	config := defaults()
	if err := config.decode(configuration); err != nil {
		return err
	}
	declared, err := tables.Declare(config.Tables, ruleConfig.Properties, n.host.warn)
	if err != nil {
		return err
	}
	query, err := n.compile(&config, declared)
	if err != nil {
		return err
	}
	names := naming.Config{StreamKey: config.StreamKey, Rules: config.Streams, Streams: query.Streams(), Tables: declared.Streams}
	if n.namer, err = naming.New(names, n.host.warn); err != nil {
		return err
	}
	if err := declared.Load(query); err != nil {
		return err
	}
	n.holder = newHolder(query, declared, &config, n.host)
	n.flushOn, n.columns = config.FlushOn, config.InputFormat == formatColumns
	n.alwaysArray = query.Unnests() || query.Kind() == engine.KindBatch
	return nil
}

func (n *node) compile(config *config, declared *tables.Set) (*engine.Query, error) {
	options := slices.Concat(n.role.Options, declared.Options)
	if path, ok := naming.Field(config.StreamKey); ok {
		options = append(options, engine.WithStreamField(path))
	}
	if config.Mode == modeBatch {
		if err := n.role.accept(engine.KindBatch); err != nil {
			return nil, err
		}
		if len(declared.Streams) > 0 {
			return nil, errors.New("a batch query keeps nothing between messages, so it cannot have a table whose source is stream")
		}
		options = append(options, engine.WithBatch())
	}
	query, err := engine.Compile(config.SQL, options...)
	if err != nil {
		return nil, err
	}
	return query, n.role.accept(query.Kind())
}

// OnMsg gives a message's rows to the query, and answers it once.
func (n *node) OnMsg(ctx types.RuleContext, msg types.RuleMsg) {
	if n.flushOn != "" && msg.Type == n.flushOn {
		n.FlushResults()
		ctx.TellSuccess(msg)
		return
	}
	if msg.Metadata == nil {
		msg.Metadata = types.NewMetadata()
	}
	in := readInput(&msg, n.columns)
	var unknown error
	if in.stream, unknown = n.namer.Name(ctx, msg); unknown != nil {
		in.refusal = &engine.Rejection{Reason: engine.ReasonUnknownStream, Err: unknown}
	}
	outcome := n.holder.take(in)
	if outcome.Results == 1 && !outcome.IsArray && !n.alwaysArray {
		outcome.Output = outcome.Output[1 : len(outcome.Output)-1]
	}
	n.answer(ctx, msg, outcome)
}

func (n *node) answer(ctx types.RuleContext, msg types.RuleMsg, outcome Outcome) {
	if n.role.Annotate != nil {
		n.role.Annotate(msg.Metadata, outcome)
	}
	if outcome.IsArray && outcome.Rejected > 0 {
		putCount(msg.Metadata, keyRejectedCount, outcome.Rejected)
	}
	switch {
	case outcome.failure != nil:
		msg.Metadata.PutValue(keyReason, string(outcome.failure.Reason))
		ctx.TellFailure(msg, outcome.failure.Err)
	case n.role.Answer != nil:
		n.role.Answer(ctx, msg, outcome)
	default:
		ctx.TellSuccess(msg)
	}
}

// FlushResults closes the open windows and joins, and returns once all that the node has to send is delivered.
func (n *node) FlushResults() { n.holder.flush() }

// Destroy flushes the node and stops it.
func (n *node) Destroy() {
	if n.holder == nil {
		return
	}
	// When the whole chain goes, its nodes go in any order, so the first stops them all.
	// When this node alone is reloaded, its successor is already in place, and the others run on.
	stopping := []*node{n}
	if n.host.chain != nil && chain.Node(n.host.chain, n.host.id) == types.Node(n) {
		stopping = chain.UpstreamFirst[*node](n.host.chain)
	}
	for _, each := range stopping {
		each.holder.emitter.hurry()
	}
	for _, each := range stopping {
		each.holder.close()
	}
}
