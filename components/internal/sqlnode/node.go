package sqlnode

import (
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/rulego/rulego/api/types"

	"github.com/weirsql/weir/components/internal/naming"
	"github.com/weirsql/weir/components/internal/tables"
	"github.com/weirsql/weir/engine"
	"github.com/weirsql/weir/internal/rulehost"
	"github.com/weirsql/weir/internal/rulehost/order"
	"github.com/weirsql/weir/internal/stream"
)

// StreamEvent is the type of a result message, and the relation that it takes.
const StreamEvent = stream.StreamEvent

// Register adds a node to RuleGo's registry, in place of any other of its type.
func Register(node types.Node) { rulehost.Register(node) }

// New returns a SQL node that is not yet configured.
func New(role *Role) types.Node { return &node{role: role} }

type node struct {
	role    *Role
	binding *rulehost.Binding
	namer   *naming.Namer
	order   orderSettings
	flushOn string
	// isBatchQuery is set if every message has a pipeline of its own.
	isBatchQuery bool
	// feedsTables is set if messages can upsert a table.
	feedsTables bool
	// scope gives the context of a message that has come without RuleGo.
	scope func() types.RuleContext
}

var (
	_ order.Node         = (*node)(nil)
	_ rulehost.Bound     = (*node)(nil)
	_ rulehost.Stage     = (*node)(nil)
	_ rulehost.Divisible = (*node)(nil)
)

func (n *node) New() types.Node            { return New(n.role) }
func (n *node) Type() string               { return n.role.Type }
func (n *node) Def() types.ComponentForm   { return n.role.form() }
func (n *node) Binding() *rulehost.Binding { return n.binding }

// Init compiles the query and loads its tables. It acquires nothing, because
// RuleGo never destroys the nodes of a chain that fails to load.
func (n *node) Init(ruleConfig types.Config, configuration types.Configuration) error {
	place := rulehost.NewPlace(n.Type(), ruleConfig, configuration)
	err := n.configure(place, configuration)
	if err != nil {
		rulehost.LoadFailed(place)
	}
	return err
}

func (n *node) configure(place *rulehost.Place, configuration types.Configuration) error {
	for _, warning := range unknownKeys(configuration, n.role) {
		place.Warn(warning)
	}
	if err := place.ReadStateVersion(configuration); err != nil {
		return err
	}
	config := defaults()
	if err := config.decode(configuration); err != nil {
		return err
	}
	declared, err := tables.Declare(config.Tables, place.Config.Properties, place.Warn)
	if err != nil {
		return err
	}
	program, err := config.compile(n.role, declared)
	if err != nil {
		return err
	}
	query := program.Query
	for _, warning := range query.Warnings() {
		place.Warn(warning)
	}
	if query.IgnoresDisorder() {
		place.Warn("its analytic calls take rows as they arrive, whatever MAXOUTOFORDERNESS says; " + AggregatorType + " sorts them by time")
	}
	n.order, err = config.order(query)
	if err != nil {
		return err
	}
	n.namer, err = naming.New(naming.Config{StreamKey: config.StreamKey, Rules: config.Streams, Streams: query.Streams(), Tables: declared.Streams}, place.Warn)
	if err != nil {
		return err
	}
	if err := declared.Load(query); err != nil {
		return err
	}
	job, err := config.job(place, program)
	if err != nil {
		return err
	}
	n.flushOn, n.isBatchQuery, n.scope = config.FlushOn, query.Kind() == engine.KindBatch, sync.OnceValue(place.Scope)
	n.feedsTables = len(declared.Streams) > 0
	n.binding, err = rulehost.Bind(place, job)
	if err != nil {
		return err
	}
	return place.CheckConnections(n)
}

func (n *node) Destroy() {
	if n.binding != nil {
		n.binding.Destroy()
	}
}

// OnMsg takes a message, after those that entered the chain before it if the query has state.
func (n *node) OnMsg(ctx types.RuleContext, msg types.RuleMsg) { order.Deliver(n, ctx, msg) }

func (n *node) Ordered() (time.Duration, bool) { return n.order.timeout, n.order.on }
func (n *node) OrderTimedOut()                 { n.binding.Job.NoteOrderTimeout() }

func (n *node) OnMsgRefused(ctx types.RuleContext, msg types.RuleMsg) {
	n.binding.Refuse(ctx, msg, errors.New("the chain has too many messages under way"))
}

func (n *node) OnMsgInTurn(ctx types.RuleContext, msg types.RuleMsg) {
	if n.asksForFlush(msg.Type) {
		n.binding.Flush(ctx, msg)
		return
	}
	var named rulehost.Naming
	if n.namer.Chooses() {
		m := rulehost.MessageOf(&msg)
		named = n.name(&m, rulehost.From(ctx), func() types.RuleContext { return ctx })
	}
	n.binding.Take(ctx, msg, named)
}

func (n *node) asksForFlush(msgType string) bool { return n.flushOn != "" && msgType == n.flushOn }

func (n *node) name(m *stream.Message, sender string, scope func() types.RuleContext) rulehost.Naming {
	name, err := n.namer.Name(m, sender, scope)
	if err != nil {
		return rulehost.Naming{Refusal: &engine.Rejection{Reason: engine.ReasonUnknownStream, Err: err}}
	}
	return rulehost.Naming{Stream: name}
}

// CheckCluster implements [rulehost.Divisible].
func (n *node) CheckCluster() error {
	if n.flushOn != "" {
		return errors.New("a message of the type flushOn would reach only one member: remove that key")
	}
	if n.feedsTables {
		return errors.New("each member would hold only a part of a table whose source is stream: join a live table, or look the rows up")
	}
	return nil
}

// NameStream implements [rulehost.Divisible].
func (n *node) NameStream(m *stream.Message, sender string) rulehost.Naming {
	return n.name(m, sender, n.scope)
}

func (n *node) TakesBatches() bool { return !n.isBatchQuery }

func (n *node) TakeBatch(messages []stream.Message, sender rulehost.Sender) (taken int, err error) {
	if n.flushOn != "" {
		switch at := slices.IndexFunc(messages, func(m stream.Message) bool { return m.Type == n.flushOn }); {
		case at > 0:
			messages = messages[:at]
		case at == 0:
			return n.flushFor(messages[0], sender)
		}
	}
	if !n.namer.Chooses() {
		return n.binding.TakeBatch(messages, sender, nil)
	}
	return n.binding.TakeBatch(messages, sender, func(m *stream.Message) rulehost.Naming { return n.name(m, sender.Node, n.scope) })
}

func (n *node) flushFor(m stream.Message, sender rulehost.Sender) (taken int, err error) {
	if err := n.binding.FlushFor(m, sender); err != nil {
		return 0, err
	}
	return 1, nil
}
