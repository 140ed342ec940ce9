package scalar

import (
	"encoding/base64"
	"encoding/hex"
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/weirsql/weir/engine/internal/eval"
	"github.com/weirsql/weir/engine/internal/value"
)

// FuzzEncodings checks that each encoding gives back the bytes that it was made from, and that no text makes one panic.
func FuzzEncodings(f *testing.F) {
	for _, seed := range []string{"", "\xff\xfb\x00", "0x01 02:03", "AQ==", "-_"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, content string) {
		env := new(eval.Env)
		check := func(name string, data value.Value, want string) {
			got, err := encodings[name].decode(env, data)
			require.NoError(t, err, name)
			require.Equal(t, want, string(got), name)
		}
		array := func(numbers []int) value.Value {
			text, err := json.Marshal(numbers)
			require.NoError(t, err)
			return value.Array(string(text))
		}
		octets, registers := []int{}, []int{}
		for i, b := range []byte(content) {
			octets = append(octets, int(b))
			if i%2 == 1 {
				registers = append(registers, int(int8(content[i-1]))<<8|int(b))
			}
		}
		check("base64", value.Text(base64.StdEncoding.EncodeToString([]byte(content))), content)
		check("base64", value.Text(base64.RawURLEncoding.EncodeToString([]byte(content))), content)
		check("hex", value.Text(hex.EncodeToString([]byte(content))), content)
		check("bytes", array(octets), content)
		check("registers", array(registers), content[:len(content)/2*2])
		for _, e := range encodings {
			_, _ = e.decode(env, value.Text(content))
		}
	})
}
