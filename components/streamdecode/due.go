package streamdecode

import (
	"fmt"
	"iter"

	"github.com/rulego/rulego/api/types"

	"github.com/weirsql/weir/components/streamdecode/internal/payload"
	"github.com/weirsql/weir/engine"
	"github.com/weirsql/weir/internal/stream"
)

// messages yields those of an interval that have not been sent, with their positions. Each is made only when the one before has gone.
func (l *limiter) messages(due *endedInterval) iter.Seq2[outgoing, stream.Position] {
	return func(yield func(outgoing, stream.Position) bool) {
		at := due.at
		for _, group := range byKey(due.kept) {
			for _, out := range l.finish(group) {
				if due.flushed {
					out.msg.Metadata.PutValue(stream.KeyFlushed, "true")
				}
				at.Offset.Minor++
				if at.Offset.Minor > uint64(due.sent) && !yield(out, at) {
					return
				}
			}
		}
	}
}

// byKey keeps the order within each group, and orders the groups by their latest.
func byKey(due []*kept) (groups [][]*kept) {
	members := map[string][]*kept{}
	for _, k := range due {
		members[k.key] = append(members[k.key], k)
	}
	for _, k := range due {
		if group := members[k.key]; k == group[len(group)-1] {
			groups = append(groups, group)
		}
	}
	return groups
}

func (k *kept) message() types.RuleMsg { return successor(k.from, k.from.DataType, k.data) }

// finish runs the stages that one key's messages have not yet been through. Only a merge has more than one.
func (l *limiter) finish(group []*kept) []outgoing {
	msg := group[len(group)-1].message()
	r, refused := result{rows: msg.GetBytes()}, (*rejection)(nil)
	switch group[0].form {
	case keptPart:
		var err error
		r.rows, err = merge(group)
		if err != nil {
			return l.rejectEach(group, fmt.Errorf("merging by %s: %w", l.mergeField, err))
		}
		msg = r.onto(msg)
		r, refused = l.stages.conform(r)
	case keptPayload:
		r, refused = l.stages.run(msg.GetBytes())
	case keptRow:
	}
	switch {
	case refused != nil:
		return []outgoing{{msg, refused}}
	case r.rejected != nil:
		return []outgoing{r.rejectedMessage(msg), {msg: r.onto(msg)}}
	}
	return []outgoing{{msg: r.onto(msg)}}
}

func merge(group []*kept) (payload.Value, error) {
	var row payload.Row
	for _, k := range group {
		row.SetAll(k.data)
	}
	return row.Value()
}

func (l *limiter) rejectEach(group []*kept, cause error) (messages []outgoing) {
	refused := l.reject(stageFormat, engine.ReasonTooLarge, cause)
	for _, k := range group {
		messages = append(messages, outgoing{k.message(), refused})
	}
	return messages
}
