package cluster

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/weirsql/weir/internal/stream"
)

const (
	// mostUndelivered is the size at which a task stops reading. Kafka is then the backlog.
	mostUndelivered = 8 << 20
	// outputOverhead stands for all that an output holds beside its data.
	outputOverhead = 256
	// mostDelivered is how many messages a branch is offered at once.
	mostDelivered = 1000
	// mostAttempts is how often a message is sent that fails for no outage.
	mostAttempts = 3
)

// outbox holds a task's committed outputs until each branch outside the transaction has taken them, each at its own pace.
type outbox struct {
	node Node
	// epoch begins each resultId, and origin is that of the outputs' positions. Both are the same on any member.
	epoch    string
	origin   stream.Origin
	couriers []*courier
	// delivering ends the couriers.
	delivering context.Context
	halt       context.CancelFunc
	// progressed is signalled whenever a courier has moved on.
	progressed chan struct{}

	mu      sync.Mutex
	outputs []stream.Output
	bytes   int
	settled int64
	// moved is set if a cursor has since it was last described.
	moved bool
}

// courier delivers to one branch.
type courier struct {
	branch stream.Branch
	wake   chan struct{}
	// These need the outbox's lock.
	delivered int64
	fault     error
}

func (w *worker) newOutbox(last *header) *outbox {
	o := &outbox{node: w.node, epoch: fmt.Sprintf("%s.%d", w.session.defined.ID, w.number), settled: last.settled, progressed: make(chan struct{}, 1)}
	o.origin = stream.OriginOf(o.epoch)
	o.delivering, o.halt = context.WithCancel(w.ctx)
	for _, branch := range w.node.Branches() {
		if branch.InTransaction {
			continue
		}
		c := &courier{branch: branch, wake: make(chan struct{}, 1)}
		if at := slices.IndexFunc(last.cursors, func(at cursor) bool { return at.branch == branch.String() }); at >= 0 {
			c.delivered = last.cursors[at].delivered
		}
		o.couriers = append(o.couriers, c)
	}
	for i := range last.outputs {
		output := &last.outputs[i]
		output.Data = bytes.Clone(output.Data) // or it would keep the whole generation in memory
		o.number(output, output.Sequence)
		if !o.keeps(output) {
			w.config.Note("undelivered messages that were dropped", errors.New("an edit has removed the nodes that they were for"))
		}
	}
	o.add(last.outputs)
	for _, c := range o.couriers {
		go o.deliver(c)
	}
	return o
}

// number gives an output its place among those of the key group.
func (o *outbox) number(output *stream.Output, sequence int64) {
	output.Sequence = sequence
	output.Position = stream.Position{Origin: o.origin, Offset: stream.Offset{Minor: uint64(sequence)}}
	if output.Outlet != stream.Rejected {
		output.ID = stream.ResultID{Epoch: o.epoch, Sequence: sequence}
	}
}

// keeps reports whether an output has a branch outside the transaction.
func (o *outbox) keeps(output *stream.Output) bool {
	return slices.ContainsFunc(o.couriers, func(c *courier) bool { return c.branch.Takes(output) })
}

// add takes outputs that have been committed.
func (o *outbox) add(outputs []stream.Output) {
	o.mu.Lock()
	defer o.mu.Unlock()
	for i := range outputs {
		o.bytes += len(outputs[i].Data) + outputOverhead
	}
	o.outputs = append(o.outputs, outputs...)
	o.trim()
	for _, c := range o.couriers {
		signal(c.wake)
	}
}

// trim needs the lock.
func (o *outbox) trim() {
	for len(o.outputs) > 0 {
		first := &o.outputs[0]
		if slices.ContainsFunc(o.couriers, func(c *courier) bool { return c.delivered < first.Sequence && c.branch.Takes(first) }) {
			return
		}
		o.settled = first.Sequence
		o.bytes -= len(first.Data) + outputOverhead
		*first, o.outputs = stream.Output{}, o.outputs[1:]
	}
}

// describe fills in how far the branches have come and, for a checkpoint, what they have yet to get.
func (o *outbox) describe(h *header, isCheckpoint bool) {
	o.mu.Lock()
	defer o.mu.Unlock()
	h.settled, o.moved = o.settled, false
	for _, c := range o.couriers {
		h.cursors = append(h.cursors, cursor{c.branch.String(), c.delivered})
	}
	if isCheckpoint {
		h.outputs = slices.Clone(o.outputs)
	}
}

func (o *outbox) hasMoved() bool {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.moved
}

func (o *outbox) size() int {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.bytes
}

func (o *outbox) isFull() bool { return o.size() >= mostUndelivered }

func (o *outbox) fault() error {
	o.mu.Lock()
	defer o.mu.Unlock()
	for _, c := range o.couriers {
		if c.fault != nil {
			return fmt.Errorf("results wait for node %s: %w", c.branch.To, c.fault)
		}
	}
	return nil
}

// isDelivering reports whether a branch that is not failing has yet to take something.
func (o *outbox) isDelivering() bool {
	o.mu.Lock()
	defer o.mu.Unlock()
	return slices.ContainsFunc(o.couriers, func(c *courier) bool {
		for i := len(o.outputs) - 1; c.fault == nil && i >= 0 && o.outputs[i].Sequence > c.delivered; i-- {
			if c.branch.Takes(&o.outputs[i]) {
				return true
			}
		}
		return false
	})
}

// drain gives the branches that are not failing so long to take what there is, and then ends the deliveries.
func (o *outbox) drain(limit time.Duration) {
	defer o.halt()
	for deadline := time.After(limit); o.isDelivering(); {
		select {
		case <-o.progressed:
		case <-deadline:
			return
		case <-o.delivering.Done():
			return
		}
	}
}

// next returns the messages that a branch is to get, in a run of the sender's.
func (o *outbox) next(c *courier, run stream.Run) (messages []stream.Message) {
	o.mu.Lock()
	defer o.mu.Unlock()
	first, _ := slices.BinarySearchFunc(o.outputs, c.delivered+1, func(output stream.Output, sequence int64) int { return cmp.Compare(output.Sequence, sequence) })
	for i := first; i < len(o.outputs) && len(messages) < mostDelivered; i++ {
		if c.branch.Takes(&o.outputs[i]) {
			messages = append(messages, o.outputs[i].Message)
			messages[len(messages)-1].Position.Run = run
		}
	}
	return messages
}

// note takes the messages that a branch is done with, and why it does not take the next.
func (o *outbox) note(c *courier, done []stream.Message, fault error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	c.fault = fault
	if len(done) > 0 {
		c.delivered, o.moved = int64(done[len(done)-1].Position.Offset.Minor), true
		o.trim()
	}
	signal(o.progressed)
}

func (o *outbox) deliver(c *courier) {
	waits, run, failures := stream.Backoff{Longest: 2 * time.Second}, stream.NewRun(), 0
	var messages []stream.Message
	for o.delivering.Err() == nil {
		if len(messages) == 0 {
			messages = o.next(c, run)
		}
		if len(messages) == 0 {
			select {
			case <-c.wake:
			case <-o.delivering.Done():
			}
			continue
		}
		taken, err := o.node.Deliver(c.branch, messages, o.delivering.Done())
		if taken > 0 {
			failures = 0
			waits.Reset()
		}
		if err != nil && !stream.IsNotNow(err) && o.delivering.Err() == nil {
			failures++
		}
		if failures >= mostAttempts && err != nil && !stream.IsNotNow(err) {
			taken, err = o.giveUp(c.branch, messages, err)
		}
		o.note(c, messages[:taken], err)
		messages = messages[taken:]
		if taken > 0 && err == nil {
			failures = 0
		}
		if err != nil {
			messages, run = nil, stream.NewRun()
			pause(o.delivering, waits.Next())
		}
	}
}

// giveUp makes a dead letter of the first message. If its failure may be an outage's, it does so only once the next has got through.
func (o *outbox) giveUp(branch stream.Branch, messages []stream.Message, cause error) (taken int, _ error) {
	if errors.As(cause, new(*stream.SuspectError)) {
		if len(messages) == 1 {
			return 0, cause
		}
		taken, _ = o.node.Deliver(branch, messages[1:2], o.delivering.Done())
		if taken == 0 {
			return 0, cause
		}
	}
	if err := o.node.Bury(branch, &messages[0], cause); err != nil {
		return 0, fmt.Errorf("%w; and it cannot be kept as a dead letter: %w", cause, err)
	}
	return taken + 1, nil
}
