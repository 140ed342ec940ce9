package sparkplug

import (
	"math"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/encoding/protowire"

	"github.com/weirsql/weir/components/streamdecode/internal/payload"
	"github.com/weirsql/weir/internal/stream"
)

// The tests spell out field numbers and datatypes as the specification has them, and take none from the decoder.

func varint(number protowire.Number, n uint64) string {
	return string(protowire.AppendVarint(protowire.AppendTag(nil, number, protowire.VarintType), n))
}

func nested(number protowire.Number, parts ...string) string {
	return string(protowire.AppendString(protowire.AppendTag(nil, number, protowire.BytesType), strings.Join(parts, "")))
}

func floatValue(f float32) string {
	return string(protowire.AppendFixed32(protowire.AppendTag(nil, 12, protowire.Fixed32Type), math.Float32bits(f)))
}

func doubleValue(f float64) string {
	return string(protowire.AppendFixed64(protowire.AppendTag(nil, 13, protowire.Fixed64Type), math.Float64bits(f)))
}

func withMetric(parts ...string) string { return nested(2, parts...) }
func named(name string) string          { return nested(1, name) }
func alias(n uint64) string             { return varint(2, n) }
func ofType(n uint64) string            { return varint(4, n) }
func intValue(n uint64) string          { return varint(10, n) }
func longValue(n uint64) string         { return varint(11, n) }
func bdSeq(n uint64) string             { return withMetric(named("bdSeq"), ofType(4), longValue(n)) }

// declared is an Int32 in a birth, and update a later value of one.
func declared(name string, n uint64) string {
	return withMetric(named(name), alias(n), ofType(3), intValue(0))
}
func update(n, value uint64) string { return withMetric(alias(n), intValue(value)) }

const minusFive = 4294967291

var (
	roomy    = Limits{Keys: 1000, Bytes: 1 << 20}
	received = time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)
)

// plant is a source of messages from the group "g". Each has a later time and position than the one before.
type plant struct {
	*Decoder
	t      *testing.T
	limits Limits
	sent   uint64
}

func newPlant(t *testing.T) *plant {
	t.Helper()
	return &plant{Decoder: new(Decoder), t: t, limits: roomy}
}

func (p *plant) message(topic string, seq uint64, parts ...string) *stream.Message {
	p.sent++
	encoded := varint(1, 1700000000000+p.sent) + strings.Join(parts, "")
	if !strings.HasPrefix(topic, "NDEATH") {
		encoded += varint(3, seq)
	}
	return &stream.Message{Topic: "spBv1.0/g/" + topic, Data: []byte(encoded), Position: stream.Position{Origin: 1, Offset: stream.Offset{Minor: p.sent}}}
}

func (p *plant) rows(m *stream.Message) payload.Value {
	p.t.Helper()
	decoded, err := p.Decode(m, p.limits, received)
	require.NoError(p.t, err)
	require.NoError(p.t, p.Save())
	return decoded.Rows
}

func (p *plant) refusal(m *stream.Message) error {
	_, err := p.Decode(m, p.limits, received)
	return err
}

// summary has the telling columns of each row of a message.
func (p *plant) summary(m *stream.Message) string {
	p.t.Helper()
	var lines []string
	for row := range p.rows(m).Elements() {
		var words []string
		for _, column := range []string{"event", "deviceId", "metric", "value", "raw", "missed"} {
			if text := row.Get(column).Text(); text != "" {
				words = append(words, text)
			}
		}
		lines = append(lines, strings.Join(words, " "))
	}
	return strings.Join(lines, "; ")
}

func (p *plant) send(topic string, seq uint64, parts ...string) string {
	p.t.Helper()
	return p.summary(p.message(topic, seq, parts...))
}
