package source

import (
	"bytes"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/rulego/rulego/api/types"
	endpointapi "github.com/rulego/rulego/api/types/endpoint"

	"github.com/weirsql/weir/internal/rulehost"
	"github.com/weirsql/weir/internal/stream"
)

// longestRetry is the longest wait before a message that was refused goes again.
const longestRetry = 2 * time.Second

// request is the first of some messages on its way to a chain, through however many attempts.
type request struct {
	route    *route
	messages []stream.Message
	// The rest is for a route with processors, which make msg of the first message.
	ctx      context.Context
	msg      *types.RuleMsg
	exchange *endpointapi.Exchange
}

func (r *request) findInlet() (rulehost.Inlet, error) {
	pool, path := r.route.pool(), r.route.to.ToString()
	if r.exchange != nil {
		pool = r.route.GetRuleGo(r.exchange)
	}
	if r.route.varies {
		path = r.route.to.ToStringByDict(r.ruleMsg().Metadata.GetReadOnlyValues())
	}
	return rulehost.FindInlet(pool, path)
}

// ruleMsg returns a message that owns its bytes, since nodes may keep them.
func (r *request) ruleMsg() *types.RuleMsg {
	if r.msg == nil {
		first := r.messages[0]
		first.Data = bytes.Clone(first.Data)
		msg := rulehost.RuleMsg(&first)
		r.msg = &msg
	}
	return r.msg
}

// send delivers the first of the messages, and as many more as its node takes along with it.
// It returns how many the chain is done with, and false if it gave up on the next.
func (d *dispatcher) send(l *lane, messages []stream.Message) (done int, ok bool) {
	r := &request{route: l.route, messages: messages, ctx: context.Background()}
	if !l.plain && !d.process(r) {
		return 1, true
	}
	ok = d.insist(r, func(inlet rulehost.Inlet) (err error) {
		if !l.plain || !inlet.TakesBatches() {
			done = 1
			return inlet.Send(rulehost.Request{Context: r.ctx, Msg: *r.ruleMsg(), Read: &messages[0], Options: r.route.to.GetOpts(), OnEnd: d.responder(r)})
		}
		done, err = inlet.SendBatch(messages, rulehost.Sender{
			Retry: func(cause error) bool { return !inlet.Unsettled() && d.pauseAfter(cause) }, Abandoned: d.lasting.Done(),
		})
		if done > 0 && err != nil {
			d.startRun(messages[done:])
			return nil // the next attempt meets the refusal, if that lasts
		}
		return err
	})
	if !ok {
		return 0, false
	}
	return done, true
}

// reject sends a message down the Failure relation of the route's first node.
func (d *dispatcher) reject(to *route, e *entry) bool {
	if !to.toChain {
		return true
	}
	r := &request{route: to, messages: []stream.Message{to.deliveryOf(e)}}
	r.ruleMsg().Metadata.PutValue(stream.KeyReason, string(e.rejected.Reason))
	return d.insist(r, func(inlet rulehost.Inlet) error {
		return inlet.Reject(r.msg.Copy(), e.rejected.Err, r.messages[0].Position)
	})
}

// insist makes attempts until one succeeds. It gives up at a stop, or if the request's inlet is gone and there are new routers.
func (d *dispatcher) insist(r *request, attempt func(rulehost.Inlet) error) bool {
	defer d.endRefusal()
	for d.lasting.Err() == nil {
		inlet, err := r.findInlet()
		found := err == nil
		if found {
			err = attempt(inlet)
			if err == nil {
				return true
			}
			d.startRun(r.messages)
		}
		switch {
		case rulehost.IsReloading(err) || !found && d.orphaned.Load():
			pause(d.lasting, rulehost.PollInterval)
		case !found && d.wiring.Load() != d.wired, !d.pauseAfter(err):
			return false
		}
	}
	return false
}

// startRun tells the SQL nodes that they may have had some of these messages.
func (d *dispatcher) startRun(messages []stream.Message) {
	d.run = stream.NewRun()
	for i := range messages {
		messages[i].Position.Run = d.run
	}
}

// pauseAfter waits after a refusal, and reports whether to try again.
func (d *dispatcher) pauseAfter(cause error) bool {
	if d.running.Err() != nil {
		return false
	}
	d.refused = true
	d.status.setRefusal(fmt.Errorf("the chain does not take its messages: %w", cause))
	d.host.Note("messages that the chain refused for now, and is sent again", cause)
	if !pause(d.running, d.pauses.Next()) {
		return false
	}
	d.status.retries.Add(1)
	return true
}

func (d *dispatcher) endRefusal() {
	if d.refused {
		d.refused = false
		d.pauses.Reset()
		d.status.setRefusal(nil)
	}
}

// process runs the endpoint's and the router's processors, and reports whether the message is to go on to a chain.
func (d *dispatcher) process(r *request) (goesOn bool) {
	defer func() {
		if cause := recover(); cause != nil {
			d.host.Note("messages on which a processor panicked", fmt.Errorf("%v", cause))
		}
	}()
	m, router := &r.messages[0], r.route
	in := &side{from: m.Type, body: r.ruleMsg().GetBytes(), msg: r.msg}
	if m.Topic != "" {
		in.Headers().Set(stream.KeyTopic, m.Topic)
	}
	r.exchange = &endpointapi.Exchange{In: in, Out: &side{from: m.Type, reply: d.reply}}
	if derive := router.GetContextFunc(); derive != nil {
		if derived := derive(r.ctx, r.exchange); derived != nil {
			r.ctx, r.exchange.Context = derived, derived
		}
	}
	for _, step := range slices.Concat(d.wired.interceptors, router.GetFrom().GetProcessList()) {
		if !step(router.Router, r.exchange) {
			return false
		}
	}
	r.msg = r.exchange.In.GetMsg()
	if router.to == nil || r.msg == nil {
		return false
	}
	if !router.toChain {
		router.to.Execute(r.ctx, r.exchange)
		return false
	}
	if r.msg.Metadata == nil {
		r.msg.Metadata = types.NewMetadata()
	}
	return true
}

// responder returns what runs the router's to.processors at each end of a branch, or nil.
func (d *dispatcher) responder(r *request) func(end types.RuleMsg, err error) {
	if r.exchange == nil {
		return nil
	}
	return func(end types.RuleMsg, err error) {
		out := &side{from: r.exchange.In.From(), msg: &end, err: err, reply: d.reply}
		exchange := &endpointapi.Exchange{In: r.exchange.In, Out: out, Context: r.exchange.Context}
		for _, step := range r.route.to.GetProcessList() {
			if !step(r.route.Router, exchange) {
				return
			}
		}
	}
}

func (d *dispatcher) reply(p *side) {
	if replier, ok := d.conn.(Replier); ok {
		if err := replier.Reply(p.body, p.setting); err != nil {
			d.host.Note("replies that were not sent", err)
		}
	}
}
