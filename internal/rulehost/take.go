package rulehost

import (
	"context"
	"net/http"
	"slices"
	"sync"

	"github.com/rulego/rulego/api/types"

	"github.com/weirsql/weir/engine"
	"github.com/weirsql/weir/internal/stream"
)

// Naming is which of the query's streams a message belongs to, or why it belongs to none.
type Naming struct {
	Stream  string
	Refusal *engine.Rejection
}

// loneBatch is the room for a batch of one message.
type loneBatch struct {
	stream.Batch
	message  stream.Message
	inputs   [1]stream.Input
	outcomes [1]stream.Outcome
}

var loneBatches = sync.Pool{New: func() any { return new(loneBatch) }}

func newLoneBatch(msg *types.RuleMsg) *loneBatch {
	batch := loneBatches.Get().(*loneBatch)
	batch.message = MessageOf(msg)
	batch.inputs[0].Message = &batch.message
	batch.Inputs, batch.Outcomes = batch.inputs[:], batch.outcomes[:0]
	return batch
}

func (l *loneBatch) recycle() {
	*l = loneBatch{}
	loneBatches.Put(l)
}

// Take gives the job a message that has come through RuleGo, and answers it once.
func (b *Binding) Take(ctx types.RuleContext, msg types.RuleMsg, named Naming) {
	batch := newLoneBatch(&msg)
	defer batch.recycle()
	in := &batch.Inputs[0]
	in.Stream, in.Refusal = named.Stream, named.Refusal
	if b.transforms {
		batch.Keep = batch.Keep.With(stream.Transformed)
	}
	h := hopOf(ctx)
	if h != nil {
		b.describe(h, &batch.Batch)
		if h.caller != nil {
			defer Hold(ctx)()
		}
	}
	b.Job.Take(b.config, &batch.Batch)
	b.answer(ctx, msg, h, &batch.Outcomes[0])
}

// describe tells the job where a message comes from, and who waits for it.
func (b *Binding) describe(h *hop, batch *stream.Batch) {
	batch.Sender = h.sender(b.Job)
	batch.Callers = h.waitingCallers(b)
	batch.Inputs[0].Position = h.position.Visit(h.visit)
	switch {
	case !h.position.Known():
	case len(batch.Callers) > 0:
		batch.Keep = batch.Keep.With(stream.Taken).With(stream.Filtered)
	default:
		batch.Keep |= b.connected()
	}
}

func (h *hop) sender(to *stream.Job) stream.Sender {
	if h == nil {
		return stream.Sender{}
	}
	return stream.Sender{Resends: h.attempt.resends, Waiter: h.attempt.waiter, Upstream: h.upstream, Carries: h.attempt.carries(to)}
}

// Refuse answers a message for which the chain has no room.
func (b *Binding) Refuse(ctx types.RuleContext, msg types.RuleMsg, cause error) {
	batch := newLoneBatch(&msg)
	defer batch.recycle()
	b.Job.Refuse(b.config, &batch.Batch, cause)
	b.answer(ctx, msg, hopOf(ctx), &batch.Outcomes[0])
}

// byFalse saves an allocation for each filtered message.
var byFalse = []string{types.False}

func (b *Binding) answer(ctx types.RuleContext, msg types.RuleMsg, h *hop, outcome *stream.Outcome) {
	if outcome.Outlet == stream.NoOutlet {
		ctx.TellNext(msg)
		return
	}
	ForgetVerdict(&msg, b.transforms)
	outcome.Annotate(b.transforms, msg.Metadata.PutValue)
	if outcome.NotNow() {
		Defer(ctx, msg, outcome.Failure.Err)
		return
	}
	if outcome.ID.Epoch != "" {
		msg.Metadata.PutValue(stream.KeyResultID, outcome.ID.String())
	}
	if outcome.Outlet == stream.Rejected && h != nil {
		for c := h.caller; c != nil; c = c.caller {
			c.final.Store(true)
		}
	}
	b.setOut(ctx, h, outcome)
	switch outcome.Outlet {
	case stream.Rejected:
		ctx.TellFailure(msg, outcome.Failure.Err)
	case stream.Filtered:
		ctx.TellNext(msg, byFalse...)
	case stream.Transformed:
		msg.DataType, msg.Data = types.JSON, types.NewSharedDataFromBytesWithType(outcome.Output, types.JSON)
		ctx.TellSuccess(msg)
	default:
		ctx.TellSuccess(msg)
	}
}

// setOut makes the node the sender of its answer, if that is to be followed. h is the input's hop, or nil.
func (b *Binding) setOut(ctx types.RuleContext, h *hop, outcome *stream.Outcome) {
	if h == nil {
		isFollowed := outcome.Outlet == stream.Transformed && len(successors(b.Chain, b.ID, types.Success)) > 0
		if !isFollowed && !outcome.NeedsSettling() {
			return
		}
		h = follow(ctx)
	}
	answer := &hop{
		Context: baseContext(ctx), attempt: h.attempt, caller: h.caller, callers: h.callers,
		owner: h.owner, upstream: h.upstream, outlet: outcome.Outlet, position: outcome.Position,
	}
	if b.config.Query.Stateful() {
		answer.upstream = b.Job
	}
	owns := h.attempt.resends || outcome.Outlet == stream.Transformed && !b.leavesFailureTo(ctx)
	if owns && !h.callerHandlesFailure() {
		// A sender that goes away must not take the answer with it.
		answer.owner, answer.Context = b, context.WithoutCancel(answer.Context)
	}
	if outcome.NeedsSettling() {
		h.attempt.carry(b.Job, outcome)
	}
	for c := h.caller; c != nil; c = c.caller {
		c.returned.Store(answer)
	}
	ctx.SetContext(answer)
}

// leavesFailureTo reports whether the failure of a result is left to the message's sender: an HTTP client
// that waits for it, and can send the message again with the same effect because the query has no state.
func (b *Binding) leavesFailureTo(ctx types.RuleContext) bool {
	c := ctx.GetContext()
	return !b.config.Query.Stateful() && c != nil && c.Value(http.ServerContextKey) != nil
}

// Flush is the node's answer to a message that asks it to close what is open.
func (b *Binding) Flush(ctx types.RuleContext, msg types.RuleMsg) {
	h := hopOf(ctx)
	at := PositionOf(ctx)
	release := Hold(ctx)
	refusal := b.Job.Flush(b.config, at, h.sender(b.Job))
	release()
	ForgetVerdict(&msg, b.transforms)
	if refusal != nil {
		msg.Metadata.PutValue(stream.KeyReason, string(refusal.Reason))
		Defer(ctx, msg, refusal.Err)
		return
	}
	b.setOut(ctx, h, &stream.Outcome{Outlet: stream.Taken, Position: at})
	ctx.TellSuccess(msg)
}

// FlushFor is Flush for a message of a batch.
func (b *Binding) FlushFor(m stream.Message, sender Sender) error {
	m.Position = m.Position.Via(b.step)
	if refusal := b.Job.Flush(b.config, m.Position, sender.forJob(b.Job)); refusal != nil {
		return refusal.Err
	}
	if !b.connected().Has(stream.Taken) {
		return nil
	}
	m.Outlet, m.Cause = stream.Taken, nil
	_, err := b.Forward([]stream.Message{m}, b.after(sender))
	return err
}

func (s *Sender) forJob(job *stream.Job) stream.Sender {
	return stream.Sender{Resends: true, Waiter: s.waiter, Upstream: s.upstream, Carries: slices.Contains(s.through, job)}
}

// after returns the sender of the node's answers to a batch.
func (b *Binding) after(s Sender) Sender {
	s.owner, s.through = b, append(slices.Clip(s.through), b.Job)
	if b.config.Query.Stateful() {
		s.upstream = b.Job
	}
	return s
}

// wholeBatch is the room for a batch of many messages.
type wholeBatch struct {
	stream.Batch
	answers []stream.Message
	// inputOf has the index of each answer's input.
	inputOf []int
}

var wholeBatches = sync.Pool{New: func() any { return new(wholeBatch) }}

func (w *wholeBatch) recycle() {
	clear(w.Inputs)
	clear(w.Outcomes)
	clear(w.answers)
	*w = wholeBatch{Batch: stream.Batch{Inputs: w.Inputs[:0], Outcomes: w.Outcomes[:0]}, answers: w.answers[:0], inputOf: w.inputOf[:0]}
	wholeBatches.Put(w)
}

// TakeBatch is a SQL node's [Stage.TakeBatch]. name may be nil if the query need not be told its streams.
func (b *Binding) TakeBatch(messages []stream.Message, sender Sender, name func(*stream.Message) Naming) (taken int, err error) {
	batch := wholeBatches.Get().(*wholeBatch)
	defer batch.recycle()
	for i := range messages {
		m := &messages[i]
		batch.Inputs = append(batch.Inputs, stream.Input{Message: m, Position: m.Position.Via(b.step)})
		if name != nil {
			named := name(m)
			batch.Inputs[i].Stream, batch.Inputs[i].Refusal = named.Stream, named.Refusal
		}
	}
	batch.Sender, batch.Keep = sender.forJob(b.Job), b.connected()
	if b.transforms {
		batch.Keep = batch.Keep.With(stream.Transformed)
	}
	// Rejected rows are heard of even at the end of a chain. An input that was merely taken or filtered is not.
	heard := batch.Keep.With(stream.Rejected)
	b.Job.Take(b.config, &batch.Batch)
	outcomes := batch.Outcomes
	if last := &outcomes[len(outcomes)-1]; last.NotNow() {
		outcomes, err = outcomes[:len(outcomes)-1], last.Failure.Err
	}
	for i := range outcomes {
		if heard.Has(outcomes[i].Outlet) {
			batch.answers = append(batch.answers, outcomes[i].Answer(&messages[i], b.transforms))
			batch.inputOf = append(batch.inputOf, i)
		}
	}
	if len(batch.answers) == 0 {
		return len(outcomes), err
	}
	if carried, failure := b.carry(batch, outcomes, b.after(sender)); failure != nil {
		return carried, failure
	}
	return len(outcomes), err
}

// carry forwards a batch's answers, and settles each as it goes. With an error it returns how many inputs are done with.
func (b *Binding) carry(batch *wholeBatch, outcomes []stream.Outcome, sender Sender) (settled int, err error) {
	for at := 0; at < len(batch.answers); {
		count, err := b.Forward(batch.answers[at:], sender)
		if err != nil {
			b.Job.Settle(outcomes[settled:], err)
			return settled, err
		}
		at += count
		upTo := batch.inputOf[at-1] + 1
		b.Job.Settle(outcomes[settled:upTo], nil)
		settled = upTo
	}
	return settled, nil
}
