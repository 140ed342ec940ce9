package formats

import (
	"encoding/json"
	"testing"

	"github.com/fxamacker/cbor/v2"
	"github.com/rulego/rulego/api/types"
	"github.com/stretchr/testify/require"
	"github.com/tinylib/msgp/msgp"

	"github.com/weirsql/weir/components/streamdecode/internal/payload"
	"github.com/weirsql/weir/internal/protofile"
	"github.com/weirsql/weir/internal/rowfile"
)

// FuzzAnyPayload checks that no format panics, writes to its input, or gives anything but rows.
func FuzzAnyPayload(f *testing.F) {
	protobuf, err := Protobuf(protofile.File{Path: "../../testdata/telemetry.proto", Message: "Reading", Properties: types.NewProperties()}, false)
	require.NoError(f, err)
	all := []Func{
		JSON, CBOR, MessagePack, protobuf, Neuron, EdgeX([]string{"origin"}, true), Split(";", nil), URLEncoded, InField("p", "", JSON), InField("p", "l", JSON), Text("t"), Value("v"), Bytes("b"), Influx(0),
		Delimited(rowfile.Options{}),
		Delimited(rowfile.Options{Headerless: true}), Delimited(rowfile.Options{Headerless: true, Delimiter: ';', Columns: []string{"a", "b"}}),
	}
	for _, seed := range []string{
		"{}\n{}", "-1.5e3", "NaN", `"a"`, "# c\nm\\ n,t=a\\,b f=1,i=-2i,u=3u,b=t,s=\"\\\"\" 1700000000\r\n",
		"a;b\r\n\"x\";1,5\r\n", "\xbf\x01\x9f\xc1\x01\xc2\x41\x01\xc4\x82\x21\x01\x7f\x61a\xff\xf9\x3c\x00\xff\xff",
		"\x82\xa1a\x92\xd6\xff\x00\x00\x00\x01\xc4\x01\x01\x01\xca\x00\x00\x00\x00", "\x2a\x01\x01\x32\x03\x0a\x01a\x3a\x02\x08\x01\x62\x00",
		`{"payload":{"event":{"readings":[{"resourceName":"r","valueType":"Int8Array","value":"[1, 2]"}]}}}`,
		`{"node":"n","values":{"node":1},"tags":[{"name":"a","error":1,"q":2}]}`,
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		content := []byte(text)
		for i, decode := range all {
			if decoded, err := decode(content); err == nil {
				_, err := payload.Parse(decoded.Rows)
				require.NoError(t, err, "format %d gave %s", i, decoded.Rows)
				require.True(t, decoded.Rows.IsObject() || decoded.Rows.IsArray())
			}
			require.Equal(t, text, string(content))
		}
	})
}

func FuzzAgainstTheEncoders(f *testing.F) {
	f.Add(`{"a":[1.5,-3,1e300,"é\u0000",null,true,{"":[]}]}`)
	f.Fuzz(func(t *testing.T, text string) {
		var tree map[string]any
		if _, err := payload.Parse([]byte(text)); err != nil || json.Unmarshal([]byte(text), &tree) != nil || tree == nil {
			return
		}
		check := func(decode Func, encoded []byte, err error) {
			require.NoError(t, err)
			decoded, err := decode(encoded)
			require.NoError(t, err)
			require.JSONEq(t, text, string(decoded.Rows))
		}
		mode, err := cbor.PreferredUnsortedEncOptions().EncMode()
		require.NoError(t, err)
		encoded, err := mode.Marshal(tree)
		check(CBOR, encoded, err)
		encoded, err = msgp.AppendIntf(nil, tree)
		check(MessagePack, encoded, err)
	})
}
