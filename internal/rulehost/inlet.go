package rulehost

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/rulego/rulego/api/types"
	ruleengine "github.com/rulego/rulego/engine"

	"github.com/weirsql/weir/internal/stream"
)

var errReloading = errors.New("the chain is reloading")

// IsReloading reports whether err only says that a reload is under way, of which there is no other sign.
func IsReloading(err error) bool { return errors.Is(err, errReloading) }

func isReloading(e types.RuleEngine) bool {
	state, ok := e.(interface{ IsReloading() bool })
	return ok && state.IsReloading()
}

// IsStopping reports whether a rule engine has been told to stop.
func IsStopping(e types.RuleEngine) bool {
	state, ok := e.(interface{ IsShuttingDown() bool })
	return ok && state.IsShuttingDown()
}

// Inlet is the node at which a source's messages enter a chain. Find it again for each attempt.
type Inlet struct {
	engine types.RuleEngine
	chain  *ruleengine.RuleChainCtx
	node   types.NodeCtx
	// named is the node's id, unless the router leaves it to the chain.
	named string
}

// FindInlet reads a router's to.path, which is a chain's id and perhaps a node's.
func FindInlet(pool types.RuleEnginePool, path string) (Inlet, error) {
	chainID, named, _ := strings.Cut(path, ":")
	e, found := pool.Get(chainID)
	if !found {
		return Inlet{}, fmt.Errorf("there is no chain %q to send to", chainID)
	}
	if isReloading(e) {
		return Inlet{}, errReloading
	}
	in := Inlet{engine: e, chain: RootOf(e), named: named}
	if in.chain == nil || IsStopping(e) {
		return Inlet{}, fmt.Errorf("the chain %q has been stopped", chainID)
	}
	if !in.findNode() {
		return Inlet{}, fmt.Errorf("%s leads to no node", path)
	}
	return in, nil
}

func (in *Inlet) findNode() (found bool) {
	if in.named == "" {
		in.node, found = in.chain.GetFirstNode()
	} else {
		in.node, found = in.chain.GetNodeById(nodeID(in.named))
	}
	return found
}

// Unsettled reports whether the chain is being reloaded or stopped, which a source must not hold up.
func (in Inlet) Unsettled() bool { return isReloading(in.engine) || IsStopping(in.engine) }

// TakesBatches reports whether the node is a [Stage] that does.
func (in Inlet) TakesBatches() bool { return stageAt(in.chain, in.node) != nil }

// EndsInput reports whether the node takes batches, and passes no input on.
func (in Inlet) EndsInput() bool {
	b := bindingAt(in.chain, in.node.GetNodeId().Id)
	return b != nil && in.TakesBatches() && !b.transforms && !b.connected().Has(stream.Taken)
}

// SendBatch is the node's [Stage.TakeBatch]. It counts as a message under way, so a reload or a stop waits for it.
func (in Inlet) SendBatch(messages []stream.Message, sender Sender) (taken int, err error) {
	if e, ok := in.engine.(*ruleengine.RuleEngine); ok {
		e.IncrementActiveOperations()
		defer e.DecrementActiveOperations()
	}
	if in.Unsettled() || !in.findNode() {
		return 0, errReloading
	}
	if l := aspectOf[*lifecycle](in.chain); l != nil {
		defer l.Occupy()()
	}
	lineage := lineageOf(&messages[0])
	sender.owner, sender.upstream = lineage.owner, lineage.upstream
	alike := 1
	for alike < len(messages) && (messages[alike].Lineage == nil && messages[0].Lineage == nil || lineageOf(&messages[alike]).senders == lineage.senders) {
		alike++
	}
	for i := range alike {
		if l, _ := messages[i].Lineage.(*Lineage); l != nil {
			messages[i].ChangesOf = l.changes.tableOf(messages[i].Data)
		}
	}
	return takeBatch(stageAt(in.chain, in.node), messages[:alike], sender)
}

// Request is one message for [Inlet.Send].
type Request struct {
	Context context.Context
	Msg     types.RuleMsg
	// Read is the message as the source read it, with its position.
	Read *stream.Message
	// Options are the router's, and OnEnd, which may be nil, hears of each end of a branch.
	Options []types.RuleContextOption
	OnEnd   func(end types.RuleMsg, err error)
}

// Send passes a message through the rule engine, and waits for it. An error is why it must be sent again.
func (in Inlet) Send(r Request) error {
	ended := make(chan error, 1)
	a := &attempt{resends: true, done: func(err error) { ended <- err }}
	options := slices.Clone(r.Options)
	if in.named != "" {
		options = append(options, types.WithStartNode(in.named))
	}
	var root types.RuleContext
	lineage := lineageOf(r.Read)
	options = append(options,
		types.WithContext(&hop{
			Context: r.Context, attempt: a, position: r.Read.Position,
			owner: lineage.owner, upstream: lineage.upstream, outlet: lineage.outlet, changes: lineage.changes,
		}),
		types.WithOnAllNodeCompleted(a.end),
		func(ctx types.RuleContext) { root = ctx },
		types.WithOnEnd(func(ctx types.RuleContext, msg types.RuleMsg, err error, _ string) {
			reachedNoNode := ctx == nil || ctx == root && err != nil
			if reachedNoNode || errors.Is(err, context.Canceled) && IsStopping(in.engine) {
				a.fail(err)
			}
			if r.OnEnd != nil {
				r.OnEnd(msg, err)
			}
			if ctx == nil { // the engine has no chain, and completes nothing
				a.end()
			}
		}))
	in.engine.OnMsg(r.Msg.Copy(), options...)
	return <-ended
}

// Reject sends a message that the source itself has rejected down the node's Failure relation. The node does not run.
func (in Inlet) Reject(msg types.RuleMsg, cause error, at stream.Position) error {
	place := Place{Config: configOf(in.chain), Chain: in.chain, ID: in.node.GetNodeId().Id}
	ended := make(chan error, 1)
	place.Send(msg, types.Failure, cause, at.Via(stream.StepOf(types.Failure)), func(err error) { ended <- err })
	return <-ended
}
