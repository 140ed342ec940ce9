package host

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"sync"

	"github.com/rulego/rulego"
	"github.com/rulego/rulego/api/types"

	"github.com/weirsql/weir"
)

// inputType is the message type of the rows that Send is given.
const inputType = "row"

// Host runs chains together, so that they can call each other. Send and Pool
// may be used during a Reload, but Start, Reload and Stop only one at a time.
type Host struct {
	pool    *rulego.RuleGo
	config  types.Config
	tracker *tracker

	chains    []*Chain // as they now run, in the order given
	entry     types.RuleEngine
	endpoints []runningEndpoint
	started   int // endpoints, ever
}

// New returns a host with no chains. RuleGo logs to log, which like
// the callbacks of outcomes is used from many goroutines.
func New(outcomes Outcomes, log io.Writer) *Host {
	h := &Host{pool: rulego.NewRuleGo(), config: rulego.NewConfig(types.WithLogger(types.NewStdLogger(log))), tracker: &tracker{outcomes: outcomes}}
	h.config.OnEnd = h.tracker.onEnd
	return h
}

// Pool holds the running chains.
func (h *Host) Pool() types.RuleEnginePool { return h.pool }

// Start runs all the chains and then their endpoints, or leaves nothing running.
func (h *Host) Start(chains []*Chain) (err error) {
	h.chains = slices.Clone(chains)
	defer func() {
		if err != nil {
			h.Stop()
		}
	}()
	for _, chain := range calledFirst(chains) {
		if err := h.startEngine(chain.id(), chain.nodesSource()); err != nil {
			return fmt.Errorf("%s: %w", chain.Path, err)
		}
	}
	h.entry, _ = h.pool.Get(chains[0].id())
	for _, now := range []func(endpointPart) bool{subscribes, bringsInput} {
		for _, chain := range chains {
			if err := h.startEndpoints(only(chain.endpoints(), now)); err != nil {
				return fmt.Errorf("%s: %w", chain.Path, err)
			}
		}
	}
	h.awaitSources()
	return nil
}

func (h *Host) startEngine(id string, source []byte) error {
	_, err := h.pool.New(id, source, rulego.WithConfig(h.config), types.WithAspects(h.tracker))
	// This is all that RuleGo says of an MQTT broker that it cannot join.
	if errors.Is(err, context.DeadlineExceeded) {
		err = fmt.Errorf("an endpoint could not connect; check that its server is up and accepts its credentials: %w", err)
	}
	return err
}

// Send passes a row through the first chain, and waits for it until ctx ends.
// A Failure of the row carries id.
func (h *Host) Send(ctx context.Context, id string, row []byte) {
	message := types.NewMsg(0, inputType, types.JSON, types.NewMetadata(), string(row))
	message.Id = id
	ended := make(chan struct{})
	h.entry.OnMsg(message, types.WithOnAllNodeCompleted(sync.OnceFunc(func() { close(ended) })))
	select {
	case <-ended:
	case <-ctx.Done():
	}
}

// DropOpenWindows keeps what Stop flushes from the rest of the chains, for an
// input that was cut short. Results that were already due still go on.
func (h *Host) DropOpenWindows() { h.tracker.cutShort.Store(true) }

// Stop stops the chains. Nodes with a stateDir save their open windows, and the others are flushed.
func (h *Host) Stop() { h.stop(weir.Drain) }

// FlushAndStop is Stop after the end of all input, when every node is flushed.
func (h *Host) FlushAndStop() { h.stop(weir.Flush) }

// stop ends the input first, and then each chain before those that it calls or publishes to, so that what it still holds finds them running.
func (h *Host) stop(empty func(types.RuleEngine)) {
	h.stopEndpoints(bringsInput)
	defer h.stopEndpoints(subscribes)
	for _, chain := range slices.Backward(downstreamFirst(h.chains, h.subscribersOf)) {
		if running, ok := h.pool.Get(chain.id()); ok {
			empty(running)
			h.pool.Del(chain.id())
		}
	}
}
