package streaminto

import (
	"context"
	"errors"
	"fmt"
	"os"
	"regexp"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/rulego/rulego/api/types"
	ruleengine "github.com/rulego/rulego/engine"

	"github.com/weirsql/weir/engine"
	"github.com/weirsql/weir/internal/rulehost"
	"github.com/weirsql/weir/internal/stream"
)

const (
	firstPause, longestPause = 20 * time.Millisecond, time.Second
	// mostDoublings of the timeout let a large message through a slow link.
	mostDoublings = 4
)

// writer is what the node remembers from one write to the next.
type writer struct {
	// id and written mark the messages that have no resultId. They are written in turn, so one mark serves them all.
	id      string
	written int64
	// doublings of the timeout follow attempts that ran out of time.
	doublings int
	// abandonedAt is when a message was last given up, for fault.
	abandonedAt time.Time
	fault       error
}

// deliver returns once Redis has the entries, has refused them, or the chain has stopped.
func (n *node) deliver(ctx types.RuleContext, w *write) (receipt, *engine.Rejection) {
	// A backlog can do the waiting if the next attempt will have the same mark.
	leavesWaiting := w.mark.name != "" && rulehost.WillRetry(ctx)
	defer rulehost.Hold(ctx)()
	n.turn <- struct{}{}
	defer func() { <-n.turn }()
	if w.mark.name == "" {
		n.writer.written++
		w.mark = mark{n.writer.id, n.writer.written}
	}
	message := ctx.GetContext()
	if message == nil {
		message = context.Background()
	}
	target := n.current(ctx)
	ended := func() bool { return target.life.Err() != nil || message.Err() != nil }
	if ended() && time.Since(n.writer.abandonedAt) < longestPause { // or a stop would wait for each message in line
		return receipt{}, abandoned(n.writer.fault)
	}
	for pause := firstPause; ; pause = min(2*pause, longestPause) {
		done, err := target.attempt(w, target.timeout<<n.writer.doublings)
		if err == nil {
			n.writer.doublings = 0
			return done, nil
		}
		if rejection := refusal(err); rejection != nil {
			return receipt{}, rejection
		}
		if errors.Is(err, os.ErrDeadlineExceeded) || errors.Is(err, context.DeadlineExceeded) {
			n.writer.doublings = min(n.writer.doublings+1, mostDoublings)
		}
		if leavesWaiting {
			return receipt{}, &engine.Rejection{Reason: stream.ReasonOverloaded, Err: &stream.NotNowError{Err: fmt.Errorf("Redis is away: %w", err)}} //nolint:staticcheck // a name
		}
		n.log.Note("writes that failed, and are tried again", 1, err)
		select {
		case <-time.After(pause):
		case <-target.life.Done():
			time.Sleep(reloadGap)
		case <-message.Done():
		}
		target = n.current(ctx)
		if ended() {
			n.writer.abandonedAt, n.writer.fault = time.Now(), err
			return receipt{}, abandoned(err)
		}
	}
}

// reloadGap covers the time from a node's Destroy until RuleGo has put its successor in place.
const reloadGap = 500 * time.Millisecond

// current returns the node that a reload has put in this one's place, so that a waiting message goes to the server that is now configured.
func (n *node) current(ctx types.RuleContext) *node {
	chain, _ := ctx.RuleChain().(*ruleengine.RuleChainCtx)
	if n.life.Err() == nil || chain == nil {
		return n
	}
	found, _ := chain.GetNodeById(types.RuleNodeId{Id: n.place.ID, Type: types.NODE})
	if holder, ok := found.(*ruleengine.RuleNodeCtx); ok && holder != nil {
		holder.RLock()
		defer holder.RUnlock()
		if successor, ok := holder.Node.(*node); ok {
			return successor
		}
	}
	return n
}

func abandoned(fault error) *engine.Rejection {
	return &engine.Rejection{Reason: stream.ReasonOverloaded, Err: &stream.NotNowError{Err: fmt.Errorf("the node stopped waiting for Redis: %w", fault)}}
}

// Redis tells its errors apart only by a word, which before version 7 follows the script's name.
var (
	passing       = regexp.MustCompile(`\b(LOADING|BUSY|OOM|MISCONF|READONLY|MASTERDOWN|NOREPLICAS|CLUSTERDOWN|TRYAGAIN|NOSCRIPT|ASK|MOVED|max number of clients)\b`)
	misconfigured = regexp.MustCompile(`\b(WRONGPASS|NOAUTH|AUTH|DENIED|invalid password|DB index|cluster support disabled|cluster mode|give it in urls)\b`)
)

// refusal returns nil for an error that waiting can cure.
func refusal(err error) *engine.Rejection {
	switch {
	case !errors.As(err, new(redis.Error)):
		return nil
	case misconfigured.MatchString(err.Error()): // no message can be written, so a result is better kept
		return &engine.Rejection{Reason: stream.ReasonStorage, Err: &stream.NotNowError{Err: err}}
	case passing.MatchString(err.Error()):
		return nil
	}
	return &engine.Rejection{Reason: stream.ReasonStorage, Err: err}
}
