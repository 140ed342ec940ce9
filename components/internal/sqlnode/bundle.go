package sqlnode

import (
	"bytes"
	"sync"

	"github.com/rulego/rulego/api/types"

	"github.com/weirsql/weir/engine"
	"github.com/weirsql/weir/internal/bundle"
	"github.com/weirsql/weir/internal/stream/journal"
)

// followers are the messages that a source hands over along with one. All make one
// step, so they share a reading of the clock, a write to the log and a round of lookups.
type followers struct {
	inputs []input
	// outcomes are those of the inputs that the query has had.
	outcomes []Outcome
	// metas are kept from one use to the next.
	metas []map[string]string
}

var spareFollowers = sync.Pool{New: func() any { return new(followers) }}

func (f *followers) recycle() {
	clear(f.inputs)
	clear(f.outcomes)
	f.inputs, f.outcomes = f.inputs[:0], f.outcomes[:0]
	spareFollowers.Put(f)
}

// readFollowers stops at the first message that the query would not simply be given. That one then comes by itself.
func (n *node) readFollowers(ctx types.RuleContext, messages []*bundle.Message) *followers {
	f := spareFollowers.Get().(*followers)
	var named types.RuleMsg
	for i, m := range messages {
		in := readData(m.Type, m.Data, n.columns)
		if in.refusal != nil || in.none || n.flushOn != "" && m.Type == n.flushOn {
			break
		}
		if n.namer.Chooses() {
			var unknown error
			if in.stream, unknown = n.namer.Name(ctx, n.standIn(&named, m)); unknown != nil {
				break
			}
		}
		if in.elements != nil {
			in.metadata = m.NewMetadata()
			n.role.forget(in.metadata)
		}
		if len(n.metaKeys) > 0 {
			in.meta = f.pick(i, m, n.metaKeys)
		}
		f.inputs = append(f.inputs, in)
	}
	return f
}

// standIn fills msg with as much of m as can name its stream.
func (n *node) standIn(msg *types.RuleMsg, m *bundle.Message) types.RuleMsg {
	if n.namer.Evaluates() {
		return m.RuleMsg()
	}
	if msg.Type = m.Type; msg.Metadata != nil && len(m.Metadata) == 0 && msg.Metadata.Len() == 1 && msg.Metadata.Has(bundle.KeyTopic) {
		msg.Metadata.PutValue(bundle.KeyTopic, m.Topic)
	} else {
		msg.Metadata = m.NewMetadata()
	}
	return *msg
}

func (f *followers) pick(i int, m *bundle.Message, keys []string) map[string]string {
	for len(f.metas) <= i {
		f.metas = append(f.metas, make(map[string]string, len(keys)))
	}
	picked := f.metas[i]
	clear(picked)
	for _, key := range keys {
		if value, ok := m.Meta(key); ok {
			picked[key] = value
		}
	}
	return picked
}

// answers returns those of a trip whose first message had this outcome.
func (n *node) answers(first Outcome, more *followers) []bundle.Answer {
	if first.mayPass() {
		return nil
	}
	answers := []bundle.Answer{n.repeatable(first)}
	if more == nil {
		return answers
	}
	answers = append(make([]bundle.Answer, 0, 1+len(more.outcomes)), answers...)
	passesOn := n.host.leadsOn(n.role.unchangedInput())
	for i := range more.outcomes {
		switch outcome := &more.outcomes[i]; {
		case outcome.mayPass():
			return answers
		case passesOn || outcome.failure != nil || outcome.Results > 0:
			answers = append(answers, n.repeatable(*outcome))
		default:
			answers = append(answers, nil)
		}
	}
	return answers
}

func (n *node) repeatable(outcome Outcome) bundle.Answer {
	return func(ctx types.RuleContext, msg types.RuleMsg) {
		n.role.forget(msg.Metadata)
		again := outcome
		again.Output = bytes.Clone(outcome.Output) // the chain owns what it is given
		n.answer(ctx, msg, again)
	}
}

// mayPass reports whether the message was rejected for a reason that sending it again can cure.
func (o *Outcome) mayPass() bool { return o.endsBundle() && dataError(o.failure.Err) == nil }

// endsBundle goes by the reason alone, since a recovery must stop at the same message and has only the text of a cause.
func (o *Outcome) endsBundle() bool {
	return o.failure != nil && bundle.Passes(string(o.failure.Reason))
}

// PassesInputOn makes the node a [bundle.Taker].
func (n *node) PassesInputOn() bool { return n.role.transforms() || n.host.leadsOn(types.Success) }

// unchangedInput is the relation of a message that was taken and gave no result.
func (r *Role) unchangedInput() string {
	if r.transforms() {
		return types.False
	}
	return types.Success
}

func (h *host) leadsOn(relation string) bool {
	if h.chain == nil {
		return false
	}
	_, connected := h.chain.GetNextNodes(types.RuleNodeId{Id: h.id, Type: types.NODE}, relation)
	return connected
}

// recorded returns the followers as the log keeps them.
func (f *followers) recorded() []journal.Message {
	if f == nil {
		return nil
	}
	messages := make([]journal.Message, len(f.inputs))
	for i := range f.inputs {
		messages[i] = f.inputs[i].recorded()
	}
	return messages
}

func (in *input) recorded() journal.Message {
	m := journal.Message{Stream: in.stream, Data: in.object, Meta: in.meta}
	if in.elements != nil { // only an array's rejected rows need it
		m.Type = in.msgType
	}
	return m
}

func recordedInput(m journal.Message) input {
	in := input{msgType: m.Type, stream: m.Stream, object: m.Data, meta: m.Meta}
	in.elements, _ = engine.SplitArray(m.Data) // a broken array is refused before it is logged
	return in
}

// current returns the message of a Push that is under way.
func (s *step) current() *input {
	if s.Done == 0 {
		return &s.in
	}
	return &s.in.more.inputs[s.Done-1]
}

// next keeps the outcome of the message under way, and reports whether another follows.
// None does after one that will be sent again, which it must not overtake.
func (s *step) next(outcome Outcome) bool {
	more := s.in.more
	if s.Done == 0 {
		s.outcome = outcome
	} else {
		more.outcomes = append(more.outcomes, outcome)
	}
	if more == nil || s.Done == len(more.inputs) || outcome.endsBundle() {
		return false
	}
	s.Done, s.Rows = s.Done+1, 0
	return true
}
