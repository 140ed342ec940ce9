package host

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/rulego/rulego"
	"github.com/rulego/rulego/api/types"

	"github.com/weirsql/weir"
)

// inputType is the message type of the rows that Send is given.
const inputType = "row"

// Host runs chains together, so that they can call each other.
type Host struct {
	pool    *rulego.RuleGo
	entry   types.RuleEngine
	started []types.RuleEngine
	tracker *tracker
}

// Start runs the chains, endpoints included. RuleGo logs to log, which like
// the callbacks of outcomes is used from many goroutines.
func Start(chains []*Chain, outcomes Outcomes, log io.Writer) (*Host, error) {
	config := rulego.NewConfig(types.WithLogger(types.NewStdLogger(log)))
	h := &Host{pool: rulego.NewRuleGo(), tracker: &tracker{outcomes: outcomes}}
	config.OnEnd = h.tracker.onEnd
	for _, chain := range calledFirst(chains) {
		running, err := h.pool.New(chain.id(), chain.source, rulego.WithConfig(config), types.WithAspects(h.tracker))
		if err != nil {
			h.Stop()
			// This is all that RuleGo says of an MQTT broker that it cannot join.
			if errors.Is(err, context.DeadlineExceeded) {
				err = fmt.Errorf("an endpoint could not connect; check that its server is up and accepts its credentials: %w", err)
			}
			return nil, fmt.Errorf("%s: %w", chain.Path, err)
		}
		h.started = append(h.started, running)
		if chain == chains[0] {
			h.entry = running
		}
	}
	return h, nil
}

// Send passes a row through the first chain, and waits for it. A Failure of
// the row carries id.
func (h *Host) Send(id string, row []byte) {
	message := types.NewMsg(0, inputType, types.JSON, types.NewMetadata(), string(row))
	message.Id = id
	h.entry.OnMsgAndWait(message)
}

// DropOpenWindows keeps what Stop flushes from the rest of the chains, for an
// input that was cut short. Results that were already due still go on.
func (h *Host) DropOpenWindows() { h.tracker.cutShort.Store(true) }

// Stop flushes and stops each chain before those that it calls, so that what
// it still holds finds them running.
func (h *Host) Stop() {
	for _, running := range slices.Backward(h.started) {
		weir.Flush(running)
		h.pool.Del(running.Id())
	}
	h.started = nil
}
