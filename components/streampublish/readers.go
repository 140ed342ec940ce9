package streampublish

import (
	"context"
	"fmt"
	"strings"
	"sync/atomic"
	"time"

	"github.com/weirsql/weir/internal/bus"
	"github.com/weirsql/weir/internal/rulehost"
)

// longestLoad is how long after a node's load its readers may take to subscribe.
const longestLoad = 30 * time.Second

// readers are the chains that must have subscribed before a node first publishes.
type readers struct {
	chains   []string
	deadline time.Time
	// isOver is set once they have, or the deadline has passed.
	isOver atomic.Bool
}

// awaitReaders fails if some are still to come after the node's timeout.
func (n *node) awaitReaders(ctx context.Context) error {
	for began := time.Now(); len(n.readers.chains) > 0 && !n.readers.isOver.Load(); time.Sleep(rulehost.PollInterval) {
		absent := bus.Absent(n.pool(), n.readers.chains)
		switch {
		case len(absent) == 0:
			n.readers.isOver.Store(true)
			return nil
		case time.Now().After(n.readers.deadline):
			n.readers.isOver.Store(true)
			n.place.Warnf("it publishes without %s of waitFor, which did not subscribe within %s", strings.Join(absent, ", "), longestLoad)
		case ctx.Err() != nil || time.Since(began) >= n.timeout:
			return fmt.Errorf("it waits for %s to subscribe", strings.Join(absent, ", "))
		}
	}
	return nil
}
