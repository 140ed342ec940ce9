package source

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/rulego/rulego/api/types"
	endpointapi "github.com/rulego/rulego/api/types/endpoint"

	"github.com/weirsql/weir/internal/bundle"
	"github.com/weirsql/weir/internal/rulehost"
)

const (
	keyReason = "reason"
	// longestRetry is the longest wait before a message that was refused goes again.
	longestRetry = 2 * time.Second
)

// send delivers the first of the messages, and as many more as its node takes along with it.
// It returns how many the chain is done with, and false if it gave up on the next.
func (c *courier) send(l *lane, messages []*bundle.Message) (done int, ok bool) {
	first := &errand{route: l.route, msg: messages[0].RuleMsg(), ctx: context.Background()}
	if l.plain {
		first.more = messages[1:]
	} else if !c.process(first, messages[0]) {
		return 1, true
	}
	if !c.insist(first, first.run) {
		return 0, false
	}
	for done = 1; done < len(first.answers); done++ {
		if answer := first.answers[done]; answer != nil {
			next := &errand{route: l.route, msg: messages[done].RuleMsg(), ctx: context.Background(), answer: answer}
			if !c.insist(next, next.run) {
				return done, false
			}
		}
	}
	return done, true
}

// reject sends a message down the Failure relation of the route's first node.
func (c *courier) reject(r *route, e *entry) bool {
	if !r.toChain {
		return true
	}
	rejected := &errand{route: r, msg: e.RuleMsg()}
	rejected.msg.Metadata.PutValue(keyReason, string(e.rejected.Reason))
	return c.insist(rejected, func(t target) error {
		place := rulehost.Place{Config: t.chain.Config(), Chain: t.chain, ID: t.node.GetNodeId().Id}
		ended := make(chan struct{})
		place.Tell(context.Background(), rejected.msg, types.Failure, e.rejected.Err, func(error) {}, func() { close(ended) })
		<-ended
		return nil
	})
}

// insist makes attempts until one succeeds. It gives up at a stop, or if the errand's place is gone and there are new routers.
func (c *courier) insist(e *errand, attempt func(target) error) bool {
	waits := backoff{longest: longestRetry}
	defer func() {
		if waits.last > 0 {
			c.status.setRefusal(nil)
		}
	}()
	for c.lasting.Err() == nil {
		t, err := e.find()
		switch {
		case errors.Is(err, errReloading) || err != nil && c.orphaned.Load():
			pause(c.lasting, glance)
			continue
		case err == nil:
			err = attempt(t)
		case c.wiring.Load() != c.wired:
			return false
		}
		if err == nil {
			return true
		}
		if c.running.Err() != nil {
			break
		}
		c.status.setRefusal(fmt.Errorf("the chain does not take its messages: %w", err))
		c.host.Note("messages that the chain refused for now, and is sent again", err)
		if !pause(c.running, waits.next()) {
			break
		}
		c.status.retries.Add(1)
	}
	return false
}

// process runs the endpoint's and the router's processors, and reports whether the message is to go on to a chain.
func (c *courier) process(e *errand, m *bundle.Message) (goesOn bool) {
	defer func() {
		if cause := recover(); cause != nil {
			c.host.Note("messages on which a processor panicked", fmt.Errorf("%v", cause))
		}
	}()
	r, in := e.route, &parcel{from: m.Type, body: e.msg.GetBytes(), msg: &e.msg}
	if m.Topic != "" {
		in.Headers().Set(bundle.KeyTopic, m.Topic)
	}
	e.exchange, e.reply = &endpointapi.Exchange{In: in, Out: &parcel{from: m.Type, reply: c.reply}}, c.reply
	if derive := r.GetContextFunc(); derive != nil {
		if derived := derive(e.ctx, e.exchange); derived != nil {
			e.ctx, e.exchange.Context = derived, derived
		}
	}
	for _, step := range slices.Concat(c.wired.interceptors, r.GetFrom().GetProcessList()) {
		if !step(r.Router, e.exchange) {
			return false
		}
	}
	processed := e.exchange.In.GetMsg()
	if r.to == nil || processed == nil {
		return false
	}
	if !r.toChain {
		r.to.Execute(e.ctx, e.exchange)
		return false
	}
	if e.msg = *processed; e.msg.Metadata == nil {
		e.msg.Metadata = types.NewMetadata()
	}
	return true
}

func (c *courier) reply(p *parcel) {
	if replier, ok := c.conn.(Replier); ok {
		if err := replier.Reply(p.body, p.setting); err != nil {
			c.host.Note("replies that were not sent", err)
		}
	}
}
