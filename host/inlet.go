package host

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/rulego/rulego/api/types"
)

const (
	// mostUnderWay bounds the messages from [Folder.Send] that one chain has not finished. A sender of one more waits.
	mostUnderWay = 256
	// inletPatience is how long a stop waits for the next of those messages to end.
	inletPatience = 3 * time.Second
)

var (
	// ErrNotRunning refuses a message for a chain that is disabled, has failed or is stopping.
	ErrNotRunning = errors.New("is not running")
	// ErrCutOff is the cause of a message's end if its chain has stopped first.
	ErrCutOff = errors.New("the chain stopped before the message had passed through it")
)

// inlet lets messages into one running chain, so that a stop can turn new ones away and wait for the others.
type inlet struct {
	// underWay has a place for each message that has not ended.
	underWay chan struct{}
	isShut   chan struct{}
	// taken counts the places that the stop has filled, as their messages ended.
	taken int
	// life ends when the chain has stopped.
	life context.Context
	end  context.CancelCauseFunc
}

func newInlet() *inlet {
	in := &inlet{underWay: make(chan struct{}, mostUnderWay), isShut: make(chan struct{})}
	in.life, in.end = context.WithCancelCause(context.Background())
	return in
}

// Send waits for room in a chain, and only then calls read for the message. When it returns, the message has its place in the chain's order.
// The context that it returns is done once all of the message's branches have ended, or with the cause [ErrCutOff].
func (f *Folder) Send(ctx context.Context, id string, read func() (types.RuleMsg, error), options ...types.RuleContextOption) (context.Context, error) {
	notRunning := fmt.Errorf("the chain %q %w", id, ErrNotRunning)
	stored, hasInlet := f.host.inlets.Load(id)
	running, isRunning := f.Pool().Get(id)
	if !hasInlet || !isRunning {
		return nil, notRunning
	}
	in := stored.(*inlet)
	select {
	case in.underWay <- struct{}{}:
	case <-in.isShut:
		return nil, notRunning
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	message, err := read()
	select {
	case <-in.isShut:
		err = notRunning
	default:
	}
	if err != nil {
		<-in.underWay
		return nil, err
	}
	passage, ended := context.WithCancel(in.life)
	running.OnMsg(message, append(options, types.WithOnAllNodeCompleted(sync.OnceFunc(func() {
		ended()
		<-in.underWay
	})))...)
	return passage, nil
}

// shut turns new messages away, and waits for those under way for as long as they keep ending.
func (in *inlet) shut() {
	close(in.isShut)
	patience := time.NewTimer(inletPatience)
	defer patience.Stop()
	for ; in.taken < mostUnderWay; in.taken++ {
		select {
		case in.underWay <- struct{}{}:
			patience.Reset(inletPatience)
		case <-patience.C:
			return
		}
	}
}

// abandon follows the chain's stop. It releases those who wait for a message, and returns an error if any has not ended.
func (in *inlet) abandon() error {
	in.end(ErrCutOff)
	if left := len(in.underWay) - in.taken; left > 0 {
		return fmt.Errorf("messages that were sent to the chain and had not passed through it: %d", left)
	}
	return nil
}
