package sqlnode

import (
	"fmt"
	"path/filepath"
	"strings"
	"time"

	"github.com/weirsql/weir/components/internal/naming"
	"github.com/weirsql/weir/components/internal/tables"
	"github.com/weirsql/weir/engine"
	"github.com/weirsql/weir/internal/hostpath"
	"github.com/weirsql/weir/internal/keys"
	"github.com/weirsql/weir/internal/statedir"
)

// setup is what one node instance asks its holder to run.
type setup struct {
	host            *host
	query           *engine.Query
	tables          *tables.Set
	streamField     string
	transforms      bool
	limits          engine.Limits
	queueSize       int
	deliveryTimeout time.Duration
	store           storeSettings
	// installed needs the holder's lock.
	installed bool
}

func newSetup(host *host, role *Role, c *config, query *engine.Query, declared *tables.Set) (s *setup, err error) {
	s = &setup{host: host, query: query, tables: declared, transforms: role.transforms(), limits: c.limits(), queueSize: c.QueueSize}
	s.streamField, _ = naming.Field(c.StreamKey)
	if s.deliveryTimeout, err = keys.Duration("deliveryTimeout", c.DeliveryTimeout, defaults().DeliveryTimeout); err != nil {
		return nil, err
	}
	// Doubled often enough, a longer one would overflow.
	s.deliveryTimeout = min(s.deliveryTimeout, 365*24*time.Hour)
	s.store, err = c.store(host, query)
	return s, err
}

func (c *config) store(host *host, query *engine.Query) (storeSettings, error) {
	interval, err := keys.Duration("checkpointInterval", c.CheckpointInterval, defaults().CheckpointInterval)
	switch {
	case err != nil:
		return storeSettings{}, err
	case c.StateDir == "":
		if usual := defaults(); c.Durability != usual.Durability || c.CheckpointInterval != usual.CheckpointInterval {
			host.warn("durability and checkpointInterval are ignored without stateDir, so a crash loses the node's state")
		}
		return storeSettings{}, nil
	case strings.Contains(c.StateDir, "${"): // RuleGo leaves a name that it does not know
		return storeSettings{}, fmt.Errorf("stateDir is %q, in which a variable has no value", c.StateDir)
	case strings.HasPrefix(c.StateDir, "~"):
		return storeSettings{}, fmt.Errorf("stateDir is %q, but only a shell expands ~: give the whole path", c.StateDir)
	case !query.Stateful():
		host.warn("stateDir is ignored, because the query keeps nothing between messages")
		return storeSettings{}, nil
	}
	if err := query.CheckSnapshot(); err != nil {
		return storeSettings{}, fmt.Errorf("stateDir: %w", err)
	}
	allowed, err := hostpath.New(filepath.Join(c.StateDir, statedir.Escape(host.chainID()), statedir.Escape(host.id)), host.config.Properties)
	if err != nil {
		return storeSettings{}, fmt.Errorf("stateDir: %w", err)
	}
	path, err := allowed.Target()
	return storeSettings{path, durability(c.Durability), interval}, err
}
