package sqlnode

import (
	"errors"
	"fmt"
	"slices"
	"sync/atomic"

	"github.com/rulego/rulego/api/types"

	"github.com/weirsql/weir/components/internal/naming"
	"github.com/weirsql/weir/components/internal/tables"
	"github.com/weirsql/weir/engine"
	"github.com/weirsql/weir/internal/rulehost"
	"github.com/weirsql/weir/internal/statedir"
)

// Register adds a node to RuleGo's registry, in place of any other of its type.
func Register(node types.Node) { rulehost.Register(node) }

// New returns a SQL node that is not yet configured.
func New(role *Role) types.Node { return &node{role: role} }

type node struct {
	role      *Role
	host      *host
	namer     *naming.Namer
	holder    lease
	destroyed atomic.Bool
	order     orderSettings
	flushOn   string
	columns   bool
	metaKeys  []string
	// alwaysArray is set for a query that gives any number of rows even for one.
	alwaysArray bool
	// takesBundles is false for a batch query, whose every message has a pipeline of its own.
	takesBundles bool
}

func (n *node) New() types.Node          { return New(n.role) }
func (n *node) Type() string             { return n.role.Type }
func (n *node) Def() types.ComponentForm { return n.role.form() }

// Init compiles the query and loads its tables. It acquires nothing, because
// RuleGo never destroys the nodes of a chain that fails to load.
func (n *node) Init(ruleConfig types.Config, configuration types.Configuration) error {
	n.host = newHost(n.Type(), ruleConfig, configuration)
	err := n.configure(configuration)
	if err != nil {
		n.host.roster.loadFailed()
	}
	return err
}

func (n *node) configure(configuration types.Configuration) error {
	for _, warning := range unknownKeys(configuration, n.role) {
		n.host.warn(warning)
	}
	config := defaults()
	if err := config.decode(configuration); err != nil {
		return err
	}
	declared, err := tables.Declare(config.Tables, n.host.config.Properties, n.host.warn)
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
	wanted, err := newSetup(n.host, n.role, &config, query, declared)
	if err != nil {
		return err
	}
	n.flushOn, n.columns = config.FlushOn, config.InputFormat == formatColumns
	n.metaKeys = query.MetaKeys()
	n.alwaysArray = query.Unnests() || query.Kind() == engine.KindBatch
	n.takesBundles = query.Kind() != engine.KindBatch
	n.holder, err = n.lease(wanted)
	return err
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

// lease finds the node's holder, and makes sure, while the load can still fail, that its state can be opened.
func (n *node) lease(s *setup) (lease, error) {
	l := lease{n.host.roster.holderOf(n.host.id), s}
	if n.host.roster == nil || s.store.path == "" || l.has(s.store.path) {
		return l, nil
	}
	dir, err := statedir.Open(s.store.path)
	if err != nil {
		return lease{}, fmt.Errorf("stateDir: %w", err)
	}
	return l, dir.Close()
}
