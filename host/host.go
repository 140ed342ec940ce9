package host

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/rulego/rulego"
	"github.com/rulego/rulego/api/types"

	"github.com/weirsql/weir/internal/hub"
	"github.com/weirsql/weir/internal/statedir"
)

// Host runs chains together, so that they can call each other. Send and Pool
// may be used during a Reload, but Start, Reload and Stop only one at a time.
type Host struct {
	pool    *rulego.RuleGo
	config  types.Config
	tracker *tracker
	// data is the place for data, or empty. Each file has a folder there, unless the chains' ids are known to differ.
	data     string
	keysByID bool

	chains    []*Chain // as they now run, in the order given
	entry     types.RuleEngine
	endpoints []runningEndpoint
	started   int // endpoints, ever
	// loaded has the text that each chain's nodes run from, by its id.
	loaded     map[string][]byte
	placements map[string]placement
	// inlets has an *inlet for each running chain, by its id.
	inlets sync.Map

	deadLettered atomic.Int64
	// stoppedSinks has the last figures of the sinks, by the id of their chain.
	stoppedSinks sync.Map
}

// New returns a host with no chains. RuleGo logs to log, which like
// the callbacks of outcomes is used from many goroutines. data is the place for data, or empty for none.
func New(outcomes Outcomes, log io.Writer, data string) *Host {
	h := &Host{pool: rulego.NewRuleGo(), config: rulego.NewConfig(types.WithLogger(types.NewStdLogger(log))), tracker: &tracker{outcomes: outcomes}}
	h.data, h.loaded, h.placements = data, map[string][]byte{}, map[string]placement{}
	h.config.AllowCycle = true // Inspect refuses those with no delay
	h.config.OnEnd = h.tracker.onEnd
	h.config.OnDebug = newDebugLog(log).print
	return h
}

// Pool holds the running chains.
func (h *Host) Pool() types.RuleEnginePool { return h.pool }

// Start runs all the chains and then their endpoints, or leaves nothing running.
func (h *Host) Start(chains []*Chain) (err error) {
	h.chains = slices.Clone(chains)
	defer func() {
		if err != nil {
			_ = h.Stop() // which logs its errors
		}
	}()
	defer hub.BeginChange(nil)()
	replays := replaysAmong(chains)
	for _, chain := range calledFirst(chains) {
		if _, err := h.loadNodes(chain.placed(replays)); err != nil {
			return fmt.Errorf("%s: %w", chain.Path, err)
		}
	}
	h.entry, _ = h.pool.Get(chains[0].id())
	for _, now := range []func(endpointPart) bool{subscribes, bringsInput} {
		for _, chain := range chains {
			if err := h.startEndpoints(only(chain.placed(replays).endpoints(), now)); err != nil {
				return fmt.Errorf("%s: %w", chain.Path, err)
			}
		}
	}
	h.awaitSources(0)
	return nil
}

// loadNodes starts a chain's nodes, or reloads them if they have changed.
func (h *Host) loadNodes(chain *Chain) (changed bool, err error) {
	id, source := chain.id(), chain.nodesSource()
	switch running, isRunning := h.pool.Get(id); {
	case !isRunning:
		err = h.startEngine(id, source, h.configFor(chain))
		if err == nil {
			h.inlets.Store(id, newInlet())
		}
	case bytes.Equal(source, h.loaded[id]):
		return false, nil
	default:
		err = running.ReloadSelf(source)
	}
	if err == nil {
		h.loaded[id] = source
	}
	return err == nil, err
}

func (h *Host) hasNodesOf(chain *Chain) bool {
	return bytes.Equal(chain.nodesSource(), h.loaded[chain.id()])
}

func (h *Host) startEngine(id string, source []byte, config types.Config) error {
	_, err := h.pool.New(id, source, rulego.WithConfig(config), types.WithAspects(h.tracker))
	// This is all that RuleGo says of an MQTT broker that it cannot join.
	if errors.Is(err, context.DeadlineExceeded) {
		err = fmt.Errorf("an endpoint could not connect; check that its server is up and accepts its credentials: %w", err)
	}
	// RuleGo keeps only the text of a node's error.
	if err != nil && h.data != "" && strings.Contains(err.Error(), statedir.ErrLocked.Error()) {
		err = fmt.Errorf("%w; to run one file twice, give each run its own --data", err)
	}
	return err
}

// Send passes a row through the first chain, and waits for it until ctx ends.
func (h *Host) Send(ctx context.Context, input Input) {
	message := input.Message()
	ended := make(chan struct{})
	h.entry.OnMsg(message, types.WithOnAllNodeCompleted(sync.OnceFunc(func() { close(ended) })))
	select {
	case <-ended:
	case <-ctx.Done():
	}
}
