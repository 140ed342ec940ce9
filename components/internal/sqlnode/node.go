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
	order   orderSettings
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
	if n.order, err = config.order(query); err != nil {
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

// FlushResults closes the open windows and joins, and waits for their delivery with the patience of a stop.
func (n *node) FlushResults() { inAHurry(n.peers(), n.holder.flush) }

// Destroy flushes the node and stops it.
func (n *node) Destroy() {
	if n.holder == nil {
		return
	}
	// When the whole chain goes, its nodes go in any order, so the first stops them all.
	stopping := n.peers()
	inAHurry(stopping, func() {
		for _, each := range stopping {
			each.holder.close()
		}
	})
}

// peers returns the SQL nodes of the chain, upstream first. A node that has been
// reloaded by itself is alone: its successor is already in place, and the others run on.
func (n *node) peers() []*node {
	if n.host.chain == nil || chain.Node(n.host.chain, n.host.id) != types.Node(n) {
		return []*node{n}
	}
	return chain.UpstreamFirst[*node](n.host.chain)
}

// inAHurry hurries all the nodes at once, because one's branch may be waiting for room in another's queue.
func inAHurry(nodes []*node, work func()) {
	for _, each := range nodes {
		each.holder.emitter.branches.hurry()
		defer each.holder.emitter.branches.relax()
	}
	work()
}
