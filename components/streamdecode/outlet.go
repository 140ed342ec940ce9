package streamdecode

import (
	"crypto/rand"
	"errors"
	"iter"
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
	// last is the position of the last kept message. The limiter's turn guards it.
	last stream.Position
}

// send returns a channel that is closed when the message's branch has ended. A message that a SQL
// node refuses for now is sent again, at the same position, until the node takes it or a flush wants it gone.
func (o *outlet) send(out outgoing, at stream.Position) <-chan struct{} {
	relation, cause := types.Success, error(nil)
	if out.rejected != nil {
		out.msg, relation, cause = out.rejected.onto(out.msg), types.Failure, out.rejected.cause
	}
	ended := make(chan struct{})
	pauses := stream.Backoff{Longest: time.Second}
	var attempt func()
	attempt = func() {
		o.place.Send(out.msg.Copy(), relation, cause, at, func(err error) {
			switch {
			case err == nil:
				close(ended)
			case o.flushes.Load() > 0 || errors.Is(err, stream.ErrStopped):
				o.note("kept messages that a node did not take", 1, err)
				close(ended)
			default:
				at.Run = stream.NewRun()
				time.AfterFunc(pauses.Next(), attempt)
			}
		})
	}
	attempt()
	return ended
}

// nextPosition returns that of the next kept message.
func (o *outlet) nextPosition() stream.Position {
	if !o.last.Known() {
		o.last = stream.Position{Origin: stream.OriginOf(rand.Text()), Run: stream.NewRun()}
	}
	o.last.Offset.Minor++
	return o.last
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

// sendInOrder waits for each branch. Once a flush has waited in vain, the rest go together.
func (o *outlet) sendInOrder(messages iter.Seq[outgoing]) {
	var overdue []<-chan struct{}
	for out := range messages {
		switch ended := o.send(out, o.nextPosition()); {
		case len(overdue) == 0 && o.await(ended):
		case len(overdue) > 0 || o.flushes.Load() > 0:
			overdue = append(overdue, ended)
		default:
			o.noteNoEnd()
		}
	}
	deadline := time.Now().Add(shortWait)
	for _, ended := range overdue {
		if !hasEnded(ended) && !endsWithin(time.Until(deadline), ended) {
			o.noteNoEnd()
		}
	}
}

func hasEnded(ended <-chan struct{}) bool {
	select {
	case <-ended:
		return true
	default:
		return false
	}
}

func (o *outlet) await(ended <-chan struct{}) bool {
	for waited := shortWait; !endsWithin(shortWait, ended); waited += shortWait {
		if waited >= longWait || o.flushes.Load() > 0 {
			return false
		}
	}
	return true
}

func (o *outlet) noteNoEnd() { o.note("messages that were sent but not seen to arrive", 1, errNoEnd) }

// sendRejectedRows waits for their branch, so that a stop finds it under way and a slow one holds the source back.
func (o *outlet) sendRejectedRows(r result, input types.RuleMsg, at stream.Position) {
	if r.rejected != nil && !endsWithin(shortWait, o.send(r.rejectedMessage(input), at.Via(rejectedRowsStep))) {
		o.noteNoEnd()
	}
}

func (r *result) rejectedMessage(input types.RuleMsg) outgoing {
	return outgoing{successor(input, types.JSON, r.rejectedRows), r.rejected}
}
