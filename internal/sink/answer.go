package sink

import (
	"errors"

	"github.com/rulego/rulego/api/types"

	"github.com/weirsql/weir/engine"
	"github.com/weirsql/weir/internal/rulehost"
	"github.com/weirsql/weir/internal/stream"
)

// Answerer is a Writer whose Success has something other than the input.
type Answerer interface {
	Writer
	// Answer changes a message that has been written. reply is its [Message.Reply], or nil if it had no rows.
	// It may be called during a Write.
	Answer(msg *types.RuleMsg, reply any)
}

// ReasonError is a Refusal with a reason other than malformed.
type ReasonError struct {
	Reason engine.Reason
	Err    error
}

func (e *ReasonError) Error() string { return e.Err.Error() }
func (e *ReasonError) Unwrap() error { return e.Err }

// SetupError is an outage that only a person can end, such as a wrong password.
// A backlog keeps the message. With none, it leaves by Failure at once.
type SetupError struct{ Err error }

func (e *SetupError) Error() string { return e.Err.Error() }
func (e *SetupError) Unwrap() error { return e.Err }

func isSetupError(err error) bool { return errors.As(err, new(*SetupError)) }

func reasonOf(refusal error) engine.Reason {
	var given *ReasonError
	if errors.As(refusal, &given) {
		return given.Reason
	}
	return engine.ReasonMalformed
}

// answer tells RuleGo what has become of a message.
func (n *node[C]) answer(ctx types.RuleContext, msg types.RuleMsg, done *outcome, err error) {
	switch {
	case err != nil && isSetupError(err):
		ctx.TellFailure(withReason(msg, stream.ReasonStorage), err)
	case err != nil:
		rulehost.Defer(ctx, withReason(msg, stream.ReasonOverloaded), err)
	case done.isPartial:
		n.answerInParts(ctx, msg, done)
	default:
		if answerer, ok := n.loop.writer.(Answerer); ok {
			msg = withMetadata(msg)
			answerer.Answer(&msg, done.reply)
		}
		ctx.TellSuccess(msg)
	}
}

// answerInParts sends the rows that were written by Success, and those that were refused by Failure, unless they are dead letters.
func (n *node[C]) answerInParts(ctx types.RuleContext, msg types.RuleMsg, done *outcome) {
	for _, r := range done.unkept {
		failed := withReason(msg, reasonOf(r.cause))
		failed.SetBytes(r.message.Data)
		if done.written == nil || !n.place.Leads(types.Success) {
			rulehost.PassOnChanges(ctx, &r.message)
			ctx.TellFailure(failed, r.cause)
			return
		}
		ended := make(chan error, 1)
		n.place.SendRefused(failed, &r.message, r.cause, func(err error) { ended <- err })
		if err := <-ended; err != nil {
			n.log.Note("refused rows that the next node has not taken", r.rows, err)
		}
	}
	if done.written == nil {
		ctx.TellNext(msg)
		return
	}
	msg = msg.Copy()
	msg.SetBytes(done.written)
	rulehost.PassOnChanges(ctx, &stream.Message{Data: done.written, ChangesOf: done.changesOf})
	ctx.TellSuccess(msg)
}

// withMetadata returns a copy that is sure to have some.
func withMetadata(msg types.RuleMsg) types.RuleMsg {
	msg = msg.Copy()
	if msg.Metadata == nil {
		msg.Metadata = types.NewMetadata()
	}
	return msg
}

func withReason(msg types.RuleMsg, reason engine.Reason) types.RuleMsg {
	msg = withMetadata(msg)
	msg.Metadata.PutValue(stream.KeyReason, string(reason))
	return msg
}
