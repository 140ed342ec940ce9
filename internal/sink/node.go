package sink

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/rulego/rulego/api/types"
	rulereflect "github.com/rulego/rulego/utils/reflect"

	"github.com/weirsql/weir/engine"
	"github.com/weirsql/weir/internal/keys"
	"github.com/weirsql/weir/internal/rulehost"
	"github.com/weirsql/weir/internal/rulehost/order"
	"github.com/weirsql/weir/internal/stream"
)

// Kind describes one type of sink. C is the struct of its own keys, whose tags give the editor's form.
type Kind[C any] struct {
	Type, Label, Description string
	Defaults                 C
	// OneMessage keeps each message in a batch of its own, unless linger is set. A batch then comes again with the same messages.
	OneMessage bool
	// Prepare checks a configuration. It reaches no server and makes no file, so a chain can start before its server.
	Prepare func(C, Host) (Writer, error)
}

// Host is what a Writer may know of its node.
type Host struct {
	*rulehost.Place
	Log       *stream.Log
	BatchSize int
	Timeout   time.Duration
	// Linger is 0 unless the user has asked for messages to be gathered.
	Linger time.Duration
}

// common are the keys of every sink.
type common struct {
	BatchSize    int    `json:"batchSize" label:"Batch size" desc:"About how many rows are written at once, if so many are waiting"`
	Linger       string `json:"linger" label:"Linger" desc:"How long rows wait for a batch to fill, such as 1s. By default they do not"`
	Timeout      string `json:"timeout" label:"Timeout" desc:"How long one batch may take before it is tried again"`
	Ordered      bool   `json:"ordered" label:"Ordered" desc:"Writes messages in the order in which they entered the chain"`
	OrderTimeout string `json:"orderTimeout" label:"Order timeout" desc:"How long a message waits for an earlier one, such as 1s"`
}

var commonDefaults = common{BatchSize: 1000, Timeout: "25s", Ordered: true, OrderTimeout: "1s"}

const (
	// longestPause is that between the attempts of a message that no backlog holds.
	longestPause = time.Second
	// lastWords is how long a write may go on once its node has been destroyed.
	lastWords = 3 * time.Second
	// reloadGap covers the time from a node's Destroy until RuleGo has put its successor in place.
	reloadGap = 500 * time.Millisecond
)

// New returns a node of this kind.
func (k *Kind[C]) New() types.Node { return &node[C]{kind: k} }

type node[C any] struct {
	kind         *Kind[C]
	place        *rulehost.Place
	log          *stream.Log
	loop         *loop
	tally        *tally
	batching     stream.Batching
	ordered      bool
	orderTimeout time.Duration
	// outage is the text of its cause, while there is one.
	outage atomic.Pointer[string]
	// cannotLinger warns once that linger has no effect.
	cannotLinger sync.Once

	// life ends with Destroy, and writes a little later.
	life, writes   context.Context
	end, endWrites context.CancelFunc
}

func (n *node[C]) New() types.Node { return n.kind.New() }
func (n *node[C]) Type() string    { return n.kind.Type }

func (n *node[C]) Def() types.ComponentForm {
	return types.ComponentForm{
		Label: n.kind.Label, Category: "stream", RelationTypes: &[]string{types.Success, types.Failure},
		Desc:   n.kind.Description + " It waits out an outage. Success has the input, and Failure the rows that cannot be written.",
		Fields: slices.Concat(fieldsOf(n.kind.Defaults), fieldsOf(commonDefaults)),
	}
}

func fieldsOf[T any](defaults T) []types.ComponentFormField {
	return rulereflect.GetFields(reflect.StructField{Type: reflect.TypeFor[T]()}, reflect.ValueOf(defaults))
}

func (n *node[C]) Init(ruleConfig types.Config, configuration types.Configuration) error {
	n.place = rulehost.NewPlace(n.kind.Type, ruleConfig, configuration)
	n.log, n.tally = n.place.NewLog(), new(tally)
	if former, ok := rulehost.Predecessor(n.place).(*node[C]); ok {
		n.tally = former.tally
	}
	for _, warning := range keys.UnknownToNode(configuration, slices.Concat(keys.Of[C](), keys.Of[common]())) {
		n.place.Warnf("%s", warning)
	}
	own, shared := n.kind.Defaults, commonDefaults
	if err := errors.Join(keys.Decode(configuration, &own), keys.Decode(configuration, &shared)); err != nil {
		return err
	}
	timeout, timeoutErr := keys.Duration("timeout", shared.Timeout, commonDefaults.Timeout)
	orderTimeout, orderErr := keys.Duration("orderTimeout", shared.OrderTimeout, commonDefaults.OrderTimeout)
	linger, lingerErr := parseLinger(shared.Linger)
	if err := errors.Join(timeoutErr, orderErr, lingerErr); err != nil {
		return err
	}
	if shared.BatchSize < 1 {
		return fmt.Errorf("batchSize is %d, and must be at least 1", shared.BatchSize)
	}
	writer, err := n.kind.Prepare(own, Host{Place: n.place, Log: n.log, BatchSize: shared.BatchSize, Timeout: timeout, Linger: linger})
	if err != nil {
		return err
	}
	keeper, _ := writer.(Keeper)
	n.loop = &loop{
		writer: writer, batchSize: shared.BatchSize, timeout: timeout, buried: map[Digest]int{},
		step:     stream.StepOf(n.place.ChainID() + "/" + n.place.ID),
		receipts: receipts{keeper: keeper, byOrigin: map[stream.Origin]*progress{}},
	}
	if !n.kind.OneMessage || linger > 0 {
		n.batching = stream.Batching{Rows: shared.BatchSize, Linger: linger, Repeatable: n.kind.OneMessage}
	}
	n.ordered, n.orderTimeout = shared.Ordered, orderTimeout
	n.life, n.end = context.WithCancel(context.Background())
	n.writes, n.endWrites = context.WithCancel(context.Background())
	return nil
}

func parseLinger(text string) (time.Duration, error) {
	linger, err := time.ParseDuration(cmp.Or(text, "0"))
	if err != nil || linger < 0 {
		return 0, fmt.Errorf("linger is %q, and must be a duration such as 1s", text)
	}
	return linger, nil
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

func (n *node[C]) write(messages []stream.Message, position func(*stream.Message) stream.Position, bury burier) (outcome, error) {
	ctx := n.writes
	if n.life.Err() != nil {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(context.Background(), lastWords)
		defer cancel()
	}
	done, err := n.loop.write(ctx, messages, position, bury)
	n.tally.note(done.rows, err)
	if err == nil || stream.IsNotNow(err) { // any other failure may be the message's own
		n.setOutage(err)
	}
	for _, r := range done.unkept {
		n.log.Note("rows that cannot be written", r.rows, r.cause)
	}
	return done, err
}

// TakesBatches implements [rulehost.Stage].
func (n *node[C]) TakesBatches() bool {
	return !n.place.Leads(types.Success) && !n.place.Leads(types.Failure)
}

// Batching implements [rulehost.Sink].
func (n *node[C]) Batching() stream.Batching { return n.batching }

// noteNoLinger follows a message that has come straight from its sender.
func (n *node[C]) noteNoLinger() {
	if n.batching.Linger > 0 {
		n.cannotLinger.Do(func() {
			n.log.Warnf("some messages are written without linger, which needs a SQL node before the sink, no connection after it, and no caller that waits")
		})
	}
}

// TakeBatch implements [rulehost.Stage].
func (n *node[C]) TakeBatch(messages []stream.Message, sender rulehost.Sender) (taken int, _ error) {
	if !sender.IsBacklog() {
		n.noteNoLinger()
		if n.kind.OneMessage { // only a backlog can send the same batch again
			messages = messages[:1]
		}
	}
	step := stream.StepOf(n.place.ID)
	done, err := n.write(messages,
		func(m *stream.Message) stream.Position { return m.Position.Via(step) },
		func(r *refused) (bool, error) { return sender.Bury(n.place, r.index, &r.message, r.cause) })
	for _, r := range done.unkept {
		r.message.Outlet, r.message.Cause = stream.Rejected, r.cause
		_, _ = n.place.Forward([]stream.Message{r.message}, sender) // only the host hears of it, since nothing is connected
	}
	return done.taken, err
}

func (n *node[C]) OnMsg(ctx types.RuleContext, msg types.RuleMsg) { order.Deliver(n, ctx, msg) }

func (n *node[C]) Ordered() (time.Duration, bool) { return n.orderTimeout, n.ordered }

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
	done, err := n.deliver(ctx, rulehost.MessageOf(&msg))
	switch {
	case err != nil:
		rulehost.Defer(ctx, withReason(msg, stream.ReasonOverloaded), err)
	case done.isPartial:
		n.answerInParts(ctx, msg, &done)
	default:
		ctx.TellSuccess(msg)
	}
}

// answerInParts sends the rows that were written by Success, and those that were refused by Failure, unless they are dead letters.
func (n *node[C]) answerInParts(ctx types.RuleContext, msg types.RuleMsg, done *outcome) {
	for _, r := range done.unkept {
		failed := withReason(msg, engine.ReasonMalformed)
		failed.SetBytes(r.message.Data)
		if done.written == nil || !n.place.Leads(types.Success) {
			ctx.TellFailure(failed, r.cause)
			return
		}
		ended := make(chan error, 1)
		n.place.Send(failed, types.Failure, r.cause, stream.Position{}, func(err error) { ended <- err })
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
	ctx.TellSuccess(msg)
}

func withReason(msg types.RuleMsg, reason engine.Reason) types.RuleMsg {
	msg = msg.Copy()
	if msg.Metadata == nil {
		msg.Metadata = types.NewMetadata()
	}
	msg.Metadata.PutValue(stream.KeyReason, string(reason))
	return msg
}

// deliver waits out an outage itself, unless a backlog can. It gives up when the chain stops.
func (n *node[C]) deliver(ctx types.RuleContext, m stream.Message) (outcome, error) {
	defer rulehost.Hold(ctx)() // the write has a timeout of its own
	position := func(*stream.Message) stream.Position { return rulehost.PositionOf(ctx) }
	bury := func(r *refused) (bool, error) { return rulehost.Bury(ctx, &r.message, r.cause) }
	sender := ctx.GetContext()
	if sender == nil {
		sender = context.Background()
	}
	pauses := stream.Backoff{Longest: longestPause}
	for target := n.current(); ; {
		done, err := target.write([]stream.Message{m}, position, bury)
		if err == nil || rulehost.HasBacklog(ctx) || target.life.Err() != nil && target == n.current() {
			return done, err
		}
		target.setOutage(err)
		n.log.Note("writes that failed, and are tried again", 1, err)
		select {
		case <-time.After(pauses.Next()):
		case <-target.life.Done():
			time.Sleep(reloadGap)
		case <-sender.Done():
			return done, err
		}
		target = n.current()
	}
}

// current returns the node that a reload has put in this one's place, so that a waiting message goes where the chain now says.
func (n *node[C]) current() *node[C] {
	if n.life.Err() == nil {
		return n
	}
	if successor, ok := n.place.Occupant().(*node[C]); ok {
		return successor
	}
	return n
}
