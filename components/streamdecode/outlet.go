package streamdecode

import (
	"errors"
	"iter"
	"slices"
	"sync/atomic"
	"time"

	"github.com/rulego/rulego/api/types"

	"github.com/weirsql/weir/internal/stream"
)

const (
	// shortWait is how long a flush, or a message that is being answered, waits for a branch. A running node waits longWait.
	shortWait = 4 * time.Second
	longWait  = 8 * shortWait
)

// rejectedRowsStep tells the rejected rows of an array from the rest of it.
var rejectedRowsStep = stream.StepOf("rejected rows")

var errNoEnd = errors.New("a branch does not end, and is left running")

// outgoing is a message that has no input to ride on. It leaves by Failure if it is rejected.
type outgoing struct {
	msg      types.RuleMsg
	rejected *rejection
}

// outlet sends the node's own messages down the chain.
type outlet struct {
	*ledger
	// flushes counts the flushes under way.
	flushes atomic.Int32
	// run is that of the kept messages, or 0 if the next starts one. The limiter's turn guards it.
	run stream.Run
}

// delivery is a message on its way.
type delivery struct {
	// ended is closed when its branch has ended.
	ended chan struct{}
	// isRefused is set if its last attempt was, and isHeld reports whether a node keeps the one under way waiting.
	isRefused atomic.Bool
	isHeld    atomic.Pointer[func() bool]
}

// isBlocked reports whether a node has no room for the message, or its server is away.
func (d *delivery) isBlocked() bool { return d.isRefused.Load() || (*d.isHeld.Load())() }

// send sends a message that a node refuses for now again, at the same position, until the node takes it or a flush wants it gone.
func (o *outlet) send(out outgoing, at stream.Position) *delivery {
	relation, cause := types.Success, error(nil)
	if out.rejected != nil {
		out.msg, relation, cause = out.rejected.onto(out.msg), types.Failure, out.rejected.cause
	}
	d := &delivery{ended: make(chan struct{})}
	pauses := stream.Backoff{Longest: time.Second}
	var attempt func()
	attempt = func() {
		isHeld := o.place.Send(out.msg.Copy(), relation, cause, at, func(err error) {
			d.isRefused.Store(err != nil)
			switch {
			case err == nil:
				close(d.ended)
			case o.flushes.Load() > 0 || errors.Is(err, stream.ErrStopped):
				o.note("kept messages that a node did not take", 1, err)
				close(d.ended)
			default:
				at.Run = stream.NewRun()
				time.AfterFunc(pauses.Next(), attempt)
			}
		})
		d.isHeld.Store(&isHeld)
	}
	attempt()
	return d
}

func endsWithin(limit time.Duration, ended <-chan struct{}) bool {
	timer := time.NewTimer(limit)
	defer timer.Stop()
	select {
	case <-ended:
		return true
	case <-timer.C:
		return false
	}
}

// sendInOrder waits for each branch, and then tells arrived. Once a flush has waited in vain, the rest go together.
// If they are stored and one is blocked, it reports false instead: those from that one on must be sent again.
func (o *outlet) sendInOrder(messages iter.Seq2[outgoing, stream.Position], isStored bool, arrived func(stream.Position)) bool {
	if o.run == 0 {
		o.run = stream.NewRun()
	}
	var overdue []*delivery
	for out, at := range messages {
		at.Run = o.run
		d := o.send(out, at)
		isEnded := len(overdue) == 0 && o.await(d)
		switch {
		case isStored && len(overdue) == 0 && d.isBlocked():
			o.run = 0
			return false
		case isEnded:
			arrived(at)
		case len(overdue) > 0 || o.flushes.Load() > 0:
			overdue = append(overdue, d)
		default:
			o.noteNoEnd()
		}
	}
	deadline := time.Now().Add(shortWait)
	for _, d := range overdue {
		if !hasEnded(d.ended) && !endsWithin(time.Until(deadline), d.ended) {
			o.noteNoEnd()
		}
	}
	if isStored && slices.ContainsFunc(overdue, (*delivery).isBlocked) {
		o.run = 0
		return false
	}
	return true
}

func hasEnded(ended <-chan struct{}) bool {
	select {
	case <-ended:
		return true
	default:
		return false
	}
}

// await waits out an outage, unless a flush comes.
func (o *outlet) await(d *delivery) bool {
	for waited := shortWait; !endsWithin(shortWait, d.ended); waited += shortWait {
		if waited >= longWait && !d.isBlocked() || o.flushes.Load() > 0 {
			return false
		}
	}
	return true
}

func (o *outlet) noteNoEnd() { o.note("messages that were sent but not seen to arrive", 1, errNoEnd) }

// sendRejectedRows waits for their branch, so that a stop finds it under way and a slow one holds the source back.
func (o *outlet) sendRejectedRows(r result, input types.RuleMsg, at stream.Position) {
	if r.rejected != nil && !endsWithin(shortWait, o.send(r.rejectedMessage(input), at.Via(rejectedRowsStep)).ended) {
		o.noteNoEnd()
	}
}

func (r *result) rejectedMessage(input types.RuleMsg) outgoing {
	return outgoing{successor(input, types.JSON, r.rejectedRows), r.rejected}
}
