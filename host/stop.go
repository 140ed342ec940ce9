package host

import (
	"context"
	"errors"
	"slices"
	"sync"

	"github.com/rulego/rulego/api/types"

	"github.com/weirsql/weir"
	"github.com/weirsql/weir/components/metrics"
	"github.com/weirsql/weir/internal/hub"
	"github.com/weirsql/weir/internal/rulehost"
)

// mostFlushes is how often the end of input is tried while a sink is away. Each waits a few seconds.
const mostFlushes = 3

// DropOpenWindows keeps what Stop flushes from the rest of the chains, for an
// input that was cut short. Results that were already due still go on.
func (h *Host) DropOpenWindows() { h.tracker.cutShort.Store(true) }

// Stop stops the chains. Nodes that keep their state save their open windows, and the others give partial results.
// Its error says what could not be saved or delivered.
func (h *Host) Stop() error { return h.stop(weir.Drain) }

// FlushAndStop is Stop after the end of all input, when every node is flushed. ctx cuts short the wait for a sink that is away.
func (h *Host) FlushAndStop(ctx context.Context) error {
	return h.stop(func(running types.RuleEngine) {
		for range mostFlushes {
			weir.Flush(running)
			if ctx.Err() != nil || !slices.ContainsFunc(weir.Metrics(running), func(n metrics.Node) bool { return n.QueueDepth > 0 }) {
				return
			}
		}
	})
}

// stop ends the input first, and then each chain before those that it calls or publishes to, so
// that what it still holds finds them running. Chains that have nothing to do with each other stop together.
func (h *Host) stop(empty func(types.RuleEngine)) error {
	endStop := hub.BeginStop()
	h.stopEndpoints(bringsInput)
	endStop()
	defer h.stopEndpoints(subscribes)
	ordered := downstreamFirst(h.chains, h.subscribersOf)
	slices.Reverse(ordered)
	feeds := make([][]call, len(ordered))
	for i, chain := range ordered {
		feeds[i] = chain.nodeCalls()
		for _, id := range h.subscribersOf(chain) {
			feeds[i] = append(feeds[i], call{chain: id})
		}
	}
	stopped, errs := make([]sync.WaitGroup, len(ordered)), make([]error, len(ordered))
	for i, chain := range ordered {
		stopped[i].Go(func() {
			for earlier := range i {
				if slices.ContainsFunc(feeds[earlier], chain.mayBeCalledBy) {
					stopped[earlier].Wait()
				}
			}
			errs[i] = h.stopChain(chain.id(), empty)
		})
	}
	for i := range stopped {
		stopped[i].Wait()
	}
	return errors.Join(errs...)
}

func (h *Host) stopChain(id string, empty func(types.RuleEngine)) (err error) {
	running, ok := h.pool.Get(id)
	if !ok {
		return nil
	}
	if stored, hasInlet := h.inlets.LoadAndDelete(id); hasInlet {
		in := stored.(*inlet)
		in.shut()
		defer func() { err = errors.Join(err, in.abandon()) }()
	}
	defer h.pool.Del(id)
	empty(running)
	err = errors.Join(h.reportDeadLetters(running), rulehost.Close(running))
	h.stoppedSinks.Store(id, weir.Sinks(running))
	return err
}

// reportDeadLetters gives out as failures those that are about to be lost, since their node has no disk.
func (h *Host) reportDeadLetters(running types.RuleEngine) (err error) {
	for _, b := range rulehost.BindingsIn(rulehost.RootOf(running)) {
		if folder, _ := b.Folder(); folder != "" {
			h.deadLettered.Add(b.Metrics().DeadLettered)
			continue
		}
		letters, failure := weir.DeadLetters(running, b.ID)
		err = errors.Join(err, failure)
		for _, l := range letters {
			h.tracker.outcomes.Failure(Failure{MessageID: l.Message.Id, Node: l.Sink, Error: l.Error, Data: l.Message.GetData()})
		}
	}
	return err
}

// StoppedSinks yields, after a stop, the figures of each sink with the id of its chain.
func (h *Host) StoppedSinks(yield func(chain string, sink metrics.Sink) bool) {
	for _, chain := range h.chains {
		stored, _ := h.stoppedSinks.Load(chain.id())
		sinks, _ := stored.([]metrics.Sink)
		for _, sink := range sinks {
			if !yield(chain.id(), sink) {
				return
			}
		}
	}
}

// DeadLettered counts, after a stop, the messages that this run has put among the dead letters on disk.
func (h *Host) DeadLettered() int64 { return h.deadLettered.Load() }
