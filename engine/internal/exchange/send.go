package exchange

import (
	"encoding/binary"

	"github.com/weirsql/weir/engine/internal/flow"
	"github.com/weirsql/weir/engine/internal/split"
	"github.com/weirsql/weir/engine/internal/state"
	"github.com/weirsql/weir/engine/internal/value"
)

// Reading is how far one partition of the input has come.
type Reading struct {
	Partition uint64
	// Time is the highest that counts, of all its streams.
	Time int64
}

// sender is the operator at which rows leave.
type sender struct {
	*split.Exchange
	ctx    *flow.Context
	outbox *Outbox
	// reading is nil for a later exchange.
	reading     *Reading
	isDated     bool
	record, key []byte
}

// NewSender returns the operator that puts the rows of an exchange into an outbox. A first exchange needs a reading.
func NewSender(ctx *flow.Context, x *split.Exchange, outbox *Outbox, reading *Reading) flow.Operator {
	return &sender{Exchange: x, ctx: ctx, outbox: outbox, reading: reading, isDated: x.IsDated()}
}

func (s *sender) Row(row *flow.Row) flow.Outcome {
	record := s.appendContext(appendRowHead(s.begin(), s.Number, row.Time))
	record = state.AppendValues(record, row.Values)
	switch s.Route {
	case split.Stay:
		s.outbox.putRow(s.outbox.Own, s.Number, record)
	case split.Everywhere:
		for group := range s.outbox.Groups() {
			s.outbox.putRow(group, s.Number, record)
		}
	case split.ByKey:
		s.outbox.putRow(s.groupOf(row), s.Number, record)
	}
	s.record = value.Recycle(record)
	return flow.Use()
}

func (s *sender) begin() []byte {
	if s.reading == nil {
		return append(s.record, byte(KindRow))
	}
	if s.isDated {
		s.reading.Time = max(s.reading.Time, s.ctx.TimeLimit)
	}
	record := binary.AppendUvarint(append(s.record, byte(KindDealt)), s.reading.Partition)
	return binary.LittleEndian.AppendUint64(record, uint64(s.reading.Time))
}

// appendContext puts what the row has beside its values in front of them. Entry takes it off.
func (s *sender) appendContext(record []byte) []byte {
	env := &s.ctx.Env
	if s.HasSet {
		record = state.AppendValue(record, value.Int(int64(env.GroupingSet)))
	}
	if s.HasElement {
		record = state.AppendValue(record, env.Element)
	}
	if s.HasAnalytic {
		record = state.AppendValues(state.AppendValue(record, value.Int(int64(len(env.Analytic)))), env.Analytic)
	}
	return record
}

// groupOf counts no fault of a key. The operator that needs the key meets the same fault, and answers for it.
func (s *sender) groupOf(row *flow.Row) int {
	if len(s.Keys) == 0 {
		return 0
	}
	env := &s.ctx.Env
	env.Row = row.Values
	invalid := env.Invalid
	s.key = appendKey(value.Recycle(s.key), s.Keys, env)
	_ = env.TakeErr()
	env.Invalid = invalid
	return groupOf(s.key, s.outbox.Groups())
}

// Signal passes on the time of a later exchange. That of a first one is announced for its whole partition.
func (s *sender) Signal(signal flow.Signal) {
	if s.reading == nil && signal.Kind != flow.WindowEnd && signal.Kind != flow.Flush {
		s.outbox.signal(s.Number, signal)
	}
}

func (*sender) Due() int64 { return flow.Never }
