package streamdecode_test

import (
	"context"
	"strings"
	"testing"

	"github.com/rulego/rulego/api/types"
	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/encoding/protowire"

	"github.com/weirsql/weir/components/streamdecode"
)

// answer stands in for the chain, so that only the node is measured.
type answer struct {
	types.RuleContext
	relation string
}

func (a *answer) GetContext() context.Context            { return nil }
func (a *answer) TellSuccess(types.RuleMsg)              { a.relation = types.Success }
func (a *answer) TellFailure(types.RuleMsg, error)       { a.relation = types.Failure }
func (a *answer) TellNext(_ types.RuleMsg, to ...string) { a.relation = to[0] }

func measure(b *testing.B, name string, configuration keys, payload, relation string) {
	b.Helper()
	b.Run(name, func(b *testing.B) {
		n, msg, got := streamdecode.New(), message("t", payload), new(answer)
		require.NoError(b, n.Init(types.Config{}, configuration))
		defer n.Destroy()
		b.ReportAllocs()
		for b.Loop() {
			n.OnMsg(got, msg)
		}
		require.Equal(b, relation, got.relation)
	})
}

func BenchmarkOneRow(b *testing.B) {
	const row = `{"id":"pump1","ts":1700000000123,"t":21.5}`
	schema := []keys{{"name": "id", "type": "string"}, {"name": "ts", "type": "int"}, {"name": "t", "type": "float"}}
	measure(b, "interval", keys{"interval": "1h", "key": "topic"}, row, types.False)
	measure(b, "json", nil, row, types.Success)
	measure(b, "json+schema", keys{"schema": schema}, row, types.Success)
	measure(b, "gzip+json", keys{"decompress": "gzip"}, pack(b, "gzip", row), types.Success)
	measure(b, "zstd+json", keys{"decompress": "zstd"}, pack(b, "zstd", row), types.Success)
	measure(b, "csv", keys{"format": "csv"}, "id,ts,t\npump1,1700000000123,21.5\n", types.Success)
	measure(b, "delimited", keys{"format": "delimited", "fields": []string{"id", "ts", "t"}}, "pump1,1700000000123,21.5\n", types.Success)
	measure(b, "value", keys{"format": "value"}, "21.5", types.Success)
	measure(b, "bytes", keys{"format": "bytes"}, fromHex(b, "cba4 fdda 0212"), types.Success)
	measure(b, "influx", keys{"format": "influx"}, "pumps,id=pump1 t=21.5 1700000000123000000", types.Success)
	measure(b, "cbor", keys{"format": "cbor"}, fromHex(b, "a3 626964 6570756d7031 627473 1b0000018bcfe5687b 6174 f94d60"), types.Success)
	measure(b, "msgpack", keys{"format": "msgpack"}, fromHex(b, "83 a26964 a570756d7031 a27473 cf0000018bcfe5687b a174 ca41ac0000"), types.Success)
	measure(b, "protobuf", protobuf(protoFile, "Reading"), fromHex(b, "0a0570756d7031 10fbd095ffbc31 1d0000ac41"), types.Success)
	measure(b, "edgex", keys{"format": "edgex"}, edgexEvent(`{"resourceName":"t","valueType":"Float64","value":"2.150000e+01"}`), types.Success)
	measure(b, "neuron", keys{"format": "neuron"}, `{"node":"plc1","group":"g1","timestamp":1700000000123,"values":{"t":21.5}}`, types.Success)
}

// BenchmarkBombs shows in B/op all that is allocated for the worst payloads, which bounds what is live.
func BenchmarkBombs(b *testing.B) {
	zeros := strings.Repeat("\x00", 128<<20)
	for _, method := range methods {
		measure(b, method, keys{"decompress": method}, pack(b, method, zeros), types.Failure)
	}
	measure(b, "cbor length", keys{"format": "cbor"}, "\x9a\x7f\xff\xff\xff", types.Failure)
	measure(b, "cbor maps", keys{"format": "cbor"}, "\x9f"+strings.Repeat("\xa0", limit-2)+"\xff", types.Failure)
	measure(b, "msgpack length", keys{"format": "msgpack"}, "\xdd\xff\xff\xff\xff", types.Failure)
	measure(b, "msgpack maps", keys{"format": "msgpack"}, "\xdd\xff\xff\xff\xff"+strings.Repeat("\x80", limit-5), types.Failure)
	measure(b, "csv cells", keys{"format": "csv"}, "a,b\n"+strings.Repeat("x"+strings.Repeat(",", 99_999)+"\n", 160), types.Success)
	measure(b, "most protobuf messages", protobuf(protoFile, "Tree"), strings.Repeat("\x0a\x02\x0a\x00", 29_000), types.Success)
	measure(b, "most protobuf numbers", protobuf(protoFile, "Reading"), string(protowire.AppendBytes([]byte{0x2a}, make([]byte, 520_000))), types.Success)
}
