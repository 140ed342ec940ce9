package sink

import (
	"context"
	"crypto/rand"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"github.com/rulego/rulego/api/types"

	"github.com/weirsql/weir/internal/rulehost"
	"github.com/weirsql/weir/internal/rulehost/order"
	"github.com/weirsql/weir/internal/stream"
)

// lastWords is how long a write may go on once its node has been destroyed.
const lastWords = 3 * time.Second

// node takes messages from RuleGo and batches from Weir's stages, and gives them to its loop.
type node[C any] struct {
	kind     *Kind[C]
	place    *rulehost.Place
	log      *stream.Log
	settings settings
	loop     *loop
	tally    *tally
	series   series

	// outage is the text of its cause, while there is one.
	outage      atomic.Pointer[string]
	abandonment atomic.Pointer[abandonment]
	// cannotLinger warns once that linger has no effect.
	cannotLinger sync.Once

	// stopping is closed by StopRetrying.
	stopping     chan struct{}
	stopRetrying func()
	// life ends with Destroy, and writes a little later.
	life, writes   context.Context
	end, endWrites context.CancelFunc
}

func (n *node[C]) New() types.Node          { return n.kind.New() }
func (n *node[C]) Type() string             { return n.kind.Type }
func (n *node[C]) Def() types.ComponentForm { return n.kind.form() }

func (n *node[C]) Init(ruleConfig types.Config, configuration types.Configuration) error {
	n.place = rulehost.NewPlace(n.kind.Type, ruleConfig, configuration)
	n.log, n.tally = n.place.NewLog(), new(tally)
	if former, ok := rulehost.Predecessor(n.place).(*node[C]); ok {
		n.tally = former.tally
	}
	writer, s, err := n.kind.configure(configuration, n.place, n.log)
	if err != nil {
		return err
	}
	keeper, _ := writer.(Keeper)
	n.loop = &loop{
		writer: writer, shaper: s.shaper, batchSize: s.batchSize, countsMessages: s.countsMessages,
		timeout: s.timeout, mostDoublings: n.kind.MostDoublings, buried: map[Digest]int{},
		step:     stream.StepOf(n.place.ChainID() + "/" + n.place.ID),
		receipts: receipts{keeper: keeper, byOrigin: map[stream.Origin]*progress{}},
	}
	follower, _ := writer.(Follower)
	n.loop.changes = changeReader{following: s.following, follower: follower, noteIgnored: sync.OnceFunc(n.warnOfIgnoredOp)}
	n.settings, n.series.last.Series = s, rand.Text()
	n.stopping = make(chan struct{})
	n.stopRetrying = sync.OnceFunc(func() { close(n.stopping) })
	n.life, n.end = context.WithCancel(context.Background())
	n.writes, n.endWrites = context.WithCancel(context.Background())
	return n.place.CheckConnections(n)
}

// CheckTable implements [rulehost.Follower].
func (n *node[C]) CheckTable(table *stream.LiveTable) error {
	_, err := n.loop.changes.follows(table)
	return err
}

func (n *node[C]) warnOfIgnoredOp() {
	n.log.Warnf("_op is taken for an ordinary column in rows that do not come unchanged from a query that ends in EMIT CHANGES; " +
		"set followChanges to always to obey it, or to never if this is meant")
}

// Destroy ends the waiting. What a stop flushes afterwards is still written if the other system is up.
func (n *node[C]) Destroy() {
	if n.loop == nil {
		return
	}
	n.end()
	defer time.AfterFunc(lastWords, n.endWrites).Stop()
	n.loop.close()
	n.log.WriteHeldBack()
}

// write makes one attempt.
func (n *node[C]) write(r *request) (outcome, error) {
	ctx := n.writes
	if n.life.Err() != nil {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(context.Background(), lastWords)
		defer cancel()
	}
	began := time.Now()
	done, err := n.loop.write(ctx, r)
	n.tally.latest.Store(int64(time.Since(began)))
	n.tally.note(done.rows, err)
	if err == nil || stream.IsNotNow(err) { // any other failure may be the message's own
		n.setOutage(err)
	}
	for _, refusal := range done.unkept {
		n.log.Note("rows that cannot be written", refusal.rows, refusal.cause)
	}
	return done, err
}

// TakesBatches implements [rulehost.Stage].
func (n *node[C]) TakesBatches() bool {
	return !n.place.Leads(types.Success) && !n.place.Leads(types.Failure)
}

// Batching implements [rulehost.Sink].
func (n *node[C]) Batching() stream.Batching {
	if n.kind.OneMessage && n.settings.linger == 0 {
		return stream.Batching{}
	}
	return stream.Batching{Rows: n.settings.batchSize, CountsMessages: n.settings.countsMessages, Linger: n.settings.linger, Repeatable: n.kind.OneMessage}
}

// noteNoLinger follows a message that has come straight from its sender.
func (n *node[C]) noteNoLinger() {
	if n.settings.linger > 0 {
		n.cannotLinger.Do(func() {
			n.log.Warnf("some messages are written without linger, which needs a SQL node before the sink, no connection after it, and no caller that waits")
		})
	}
}

// TakeBatch implements [rulehost.Stage].
func (n *node[C]) TakeBatch(messages []stream.Message, sender rulehost.Sender) (taken int, _ error) {
	if !sender.IsBacklog() {
		n.noteNoLinger()
	}
	// Only a backlog can send the same batch again.
	if n.kind.OneMessage && (!sender.IsBacklog() || n.settings.linger == 0) {
		messages = messages[:1]
	}
	done, err := n.deliver(&request{
		messages: messages, via: stream.StepOf(n.place.ID),
		bury: func(r *refused) (bool, error) { return sender.Bury(n.place, r.index, &r.message, r.cause) },
	}, true, sender.Abandoned)
	for _, r := range done.unkept {
		r.message.Outlet, r.message.Cause = stream.Rejected, r.cause
		r.message.Metadata = r.message.AllMetadata()
		r.message.Metadata[stream.KeyReason] = string(reasonOf(r.cause))
		_, _ = n.place.Forward([]stream.Message{r.message}, sender) // only the host hears of it, since nothing is connected
	}
	return done.taken, err
}

func (n *node[C]) OnMsg(ctx types.RuleContext, msg types.RuleMsg) { order.Deliver(n, ctx, msg) }

func (n *node[C]) Ordered() (time.Duration, bool) { return n.settings.orderTimeout, n.settings.ordered }

func (n *node[C]) OrderTimedOut() {
	n.log.Note("messages that stopped waiting for an earlier one", 1, errors.New("a branch before this node took longer than orderTimeout"))
}

func (n *node[C]) OnMsgRefused(ctx types.RuleContext, msg types.RuleMsg) {
	rulehost.Defer(ctx, withReason(msg, stream.ReasonOverloaded), &stream.NotNowError{Err: errors.New("the chain has too many messages under way")})
}

func (n *node[C]) OnMsgInTurn(ctx types.RuleContext, msg types.RuleMsg) {
	if rulehost.Linger(ctx, msg) {
		return
	}
	if !rulehost.IsFromBacklog(ctx) {
		n.noteNoLinger()
	}
	done, err := n.take(ctx, rulehost.MessageOf(&msg))
	n.answer(ctx, msg, &done, err)
}

func (n *node[C]) take(ctx types.RuleContext, m stream.Message) (outcome, error) {
	defer rulehost.Hold(ctx)() // the write has a timeout of its own
	var abandoned <-chan struct{}
	if sender := ctx.GetContext(); sender != nil {
		abandoned = sender.Done()
	}
	m.Position, m.ChangesOf = rulehost.PositionOf(ctx), rulehost.ChangesOf(ctx, m.Data)
	bury := func(r *refused) (bool, error) { return rulehost.Bury(ctx, &r.message, r.cause) }
	return n.deliver(&request{messages: []stream.Message{m}, bury: bury}, rulehost.HasBacklog(ctx), abandoned)
}
