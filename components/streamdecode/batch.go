package streamdecode

import (
	"errors"
	"maps"
	"slices"
	"strconv"
	"sync"

	"github.com/weirsql/weir/components/streamdecode/internal/payload"
	"github.com/weirsql/weir/engine"
	"github.com/weirsql/weir/internal/rulehost"
	"github.com/weirsql/weir/internal/stream"
)

// mostDecodedBytes ends a batch early, since small payloads can decode to large ones.
const mostDecodedBytes = 1 << 20

// TakesBatches is false with a rate limit, which answers a message before it has decoded it.
func (n *node) TakesBatches() bool { return n.limiter == nil }

var answerLists = sync.Pool{New: func() any { return new([]stream.Message) }}

func (n *node) TakeBatch(messages []stream.Message, sender rulehost.Sender) (taken int, err error) {
	if err := n.stages.sparkplug.open(); err != nil {
		return 0, err
	}
	list := answerLists.Get().(*[]stream.Message)
	answers := (*list)[:0]
	defer func() {
		clear(answers)
		*list = answers
		answerLists.Put(list)
	}()
	step := stream.StepOf(n.place.ID)
	for size := 0; taken < len(messages) && size < mostDecodedBytes; taken++ {
		answers = append(answers, messages[taken])
		m := &answers[len(answers)-1]
		m.Position.Origin = m.Position.Origin.Via(step)
		m.Cause, m.Rows, m.ChangesOf = nil, 0, nil
		answers = n.decodeLast(answers)
		size += len(answers[len(answers)-1].Data)
	}
	if err := n.stages.sparkplug.save(); err != nil {
		return 0, err
	}
	for rest := answers; len(rest) > 0; {
		carried, err := n.place.Forward(rest, sender)
		if err != nil {
			return 0, err // the SQL nodes know which of them they have had
		}
		rest = rest[carried:]
	}
	return taken, nil
}

// CheckCluster implements [rulehost.Decoder].
func (n *node) CheckCluster() error {
	if n.limiter != nil || n.stages.sparkplug != nil || n.flushOn != "" {
		return errors.New("a rate limit, Sparkplug and flushOn need state that would not move between members: decode before the topic")
	}
	return nil
}

// Decode implements [rulehost.Decoder].
func (n *node) Decode(answers []stream.Message, m stream.Message) []stream.Message {
	return n.decodeLast(append(answers, m))
}

// decodeLast puts its answers in the place of the last message. It does for a batch what OnMsgInTurn does for a message that comes alone.
func (n *node) decodeLast(answers []stream.Message) []stream.Message {
	last := len(answers) - 1
	m := &answers[last]
	m.Outlet = stream.Transformed
	if n.flushOn != "" && m.Type == n.flushOn {
		m.Metadata = annotated(m.Metadata, nil, nil)
		return answers
	}
	r, refused := n.decodeInput(m)
	if refused != nil {
		*m = refused.answer(*m)
		return answers
	}
	if r.rejected != nil {
		rows := *m
		rows.Data, rows.DataType, rows.Position = r.rejectedRows, "", m.Position.Via(rejectedRowsStep)
		answers = slices.Insert(answers, last, r.rejected.answer(rows))
		m = &answers[last+1]
	}
	m.Data, m.DataType, m.Metadata = r.rows, "", annotated(m.Metadata, r.metadata, r.rejected)
	if _, replaced := r.metadata[stream.KeyTopic]; replaced {
		m.Topic = ""
	}
	return answers
}

func (n *node) decodeInput(m *stream.Message) (result, *rejection) {
	if len(m.Data) > payload.MaxBytes {
		return result{}, n.reject(stageInput, engine.ReasonTooLarge, payload.ErrOversized)
	}
	n.pass(stageInput)
	return n.stages.runMessage(m)
}

// answer returns the message as it leaves by Failure.
func (r *rejection) answer(m stream.Message) stream.Message {
	m.Outlet, m.Cause = stream.Rejected, r.cause
	m.Metadata = annotated(m.Metadata, map[string]string{stream.KeyReason: string(r.reason)}, r)
	return m
}

// annotated returns an answer's metadata: the input's, with no earlier node's verdict, and with more. rejected may be nil.
func annotated(input, more map[string]string, rejected *rejection) map[string]string {
	if len(input) == 0 && rejected == nil {
		return more
	}
	metadata := make(map[string]string, len(input)+len(more)+1)
	maps.Copy(metadata, input)
	for _, key := range stream.VerdictKeys(false) {
		delete(metadata, key)
	}
	maps.Copy(metadata, more)
	if rejected != nil && rejected.rows > 0 {
		metadata[stream.KeyRejectedCount] = strconv.Itoa(rejected.rows)
	}
	return metadata
}
