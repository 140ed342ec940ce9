package jsonrow_test

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/require"

	"github.com/weirsql/weir/engine/internal/jsonrow"
	"github.com/weirsql/weir/engine/internal/value"
)

var seeds = []string{
	`{"z":1,"a":-20.50,"twelve bytes":"ok","nineteen bytes long":true,"b":{"a":0,"c":null,"y":false},"a":10,"last":7}`,
	`{"a": "x", "b": {"c": 0.25, "a": 1}, "c": {"a": 2}, "name": 100000000000000000, "end": 0}`,
	`{"a":1,"b":{"c":[1,2.50,-0,1e3,1E-7,{"d":null}],"c":"twice"},"a":true}`,
	` { "\u0061" : "\ud83d\ude00\ud800\u0000\/\b\f\n\r\t\"\\ é" , "b" : { "c" : false } } `,
	`{"a":9223372036854775807,"b":{"c":-9223372036854775809},"z":[0.000001,0.0000001,123456789012345.6,1e999]}`,
	`{"b":{"c":1},"b":2,"long name with more than eight bytes":"and a long value with é in it"}`,
	`{"a":NaN,"b":{"c":-Infinity,"d":[nan,inf,+INF,-nan]},"NaN":"Infinity \" nan"}`,
	`[[],{},"",[[[1]]]]`, `{"a":01}`, `{"a":1.}`, `{"a":-}`, `{"a":tru}`, `{"a":"\x"}`, `{"a":"\u12_4"}`, `{"a":1,}`, "{\"a\":\"\xc3\"}", "{\"a\":\"\t\"}",
}

var textOrNonFinite = regexp.MustCompile(`"(\\.|[^"\\])*"|[-+]?(?i:nan|infinity|inf)`)

// withNulls puts null in place of each NaN and infinity outside text.
func withNulls(text []byte) []byte {
	return textOrNonFinite.ReplaceAllFunc(text, func(match []byte) []byte {
		if match[0] == '"' {
			return match
		}
		return []byte("null")
	})
}

// reference decodes as encoding/json does, then applies Weir's rules for numbers.
func reference(t *testing.T, text []byte) any {
	t.Helper()
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.UseNumber()
	var decoded any
	require.NoError(t, decoder.Decode(&decoded), "%s", text)
	return withNumbers(decoded)
}

func withNumbers(decoded any) any {
	switch v := decoded.(type) {
	case json.Number:
		if i, err := v.Int64(); err == nil && (i > 1<<53 || i < -1<<53) {
			return i
		}
		if f, err := v.Float64(); err == nil {
			return f
		}
		return nil
	case []any:
		for i := range v {
			v[i] = withNumbers(v[i])
		}
	case map[string]any:
		for name := range v {
			v[name] = withNumbers(v[name])
		}
	}
	return decoded
}

func checkAgainstEncodingJSON(t *testing.T, before, text []byte) (valid bool) {
	t.Helper()
	var arena value.Arena
	parsed, err := jsonrow.Parse(string(text), &arena)
	if errors.Is(err, jsonrow.ErrTooDeep) {
		return false
	}
	strict := withNulls(text)
	require.Equal(t, json.Valid(strict) && utf8.Valid(text), err == nil, "%q: %v", text, err)
	normal, normalErr := jsonrow.Normalize(text)
	if err == nil {
		require.NoError(t, normalErr)
		require.Equal(t, strict, normal)
	} else {
		require.Error(t, normalErr, "%q", text)
	}

	shape := jsonrow.NewShape()
	a, bc := shape.Slot("a"), shape.Slot("b", "c")
	slots := make([]value.Value, shape.Slots())
	decoded := shape.Decode(text, slots, &arena)
	require.Equal(t, parsed.Kind() == value.KindObject && err == nil, decoded == nil, "%q", text)
	// What a Decoder has seen before must change nothing.
	decoder, again := jsonrow.Decoder{Shape: shape}, make([]value.Value, shape.Slots())
	for _, earlier := range [][]byte{before, text} {
		_ = decoder.Decode(earlier, again, &arena)
		require.Equal(t, decoded, decoder.Decode(text, again, &arena), "%q after %q", text, earlier)
		if decoded == nil {
			require.Equal(t, slots, again, "%q after %q", text, earlier)
		}
	}
	if err != nil {
		return false
	}
	want := reference(t, strict)
	require.Equal(t, want, jsonrow.ToGo(parsed, &arena), "%q", text)
	if row, ok := want.(map[string]any); ok {
		b, _ := row["b"].(map[string]any)
		require.Equal(t, []any{row["a"], b["c"]}, []any{jsonrow.ToGo(slots[a], &arena), jsonrow.ToGo(slots[bc], &arena)}, "%q", text)
	}
	// Through plain floats, since a large whole float is written as an integer.
	wantText, err := json.Marshal(want)
	require.NoError(t, err)
	require.JSONEq(t, string(wantText), string(new(jsonrow.Writer).Append(nil, parsed)), "%q", text)
	require.JSONEq(t, string(wantText), string(new(jsonrow.Writer).AppendCanonical(nil, parsed)), "%q", text)
	return true
}

func FuzzAgainstEncodingJSON(f *testing.F) {
	for _, seed := range seeds {
		f.Add([]byte(seed), []byte(seed))
	}
	f.Fuzz(func(t *testing.T, before, text []byte) { checkAgainstEncodingJSON(t, before, text) })
}

func TestMutatedRowsAgreeWithEncodingJSON(t *testing.T) {
	const alphabet = "{}[]\",:\\u0123456789.eE-+ tfn\n\x00\x1f\x7f\x80\xc3\xff"
	random, valid := rand.New(rand.NewPCG(1, 2)), 0
	for range 20_000 {
		seed := []byte(seeds[random.IntN(8)])
		text := seed
		at, with := random.IntN(len(text)), alphabet[random.IntN(len(alphabet))]
		text = [][]byte{text[:at], fmt.Appendf(nil, "%s%s%s", text[:at], []byte{with}, text[at+random.IntN(2):])}[min(1, random.IntN(9))]
		if checkAgainstEncodingJSON(t, seed, text) {
			valid++
		}
	}
	require.Greater(t, valid, 2000)
}

func TestNumbersAreWrittenInTheirShortestForm(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	for range 20_000 {
		digits := fmt.Sprintf("%0*d", 1+random.IntN(10), random.Int64N(1<<random.IntN(32)+1))
		text := fmt.Sprintf("%s%d.%s", []string{"", "-"}[random.IntN(2)], random.Int64N(1<<random.IntN(30)+1), digits)
		f, err := strconv.ParseFloat(text, 64)
		require.NoError(t, err)
		want, err := json.Marshal(f + 0) // adding zero drops the sign of -0
		require.NoError(t, err)
		parsed, err := jsonrow.Parse(text, nil)
		require.NoError(t, err)
		require.Equal(t, string(want), string(new(jsonrow.Writer).Append(nil, parsed)), text)
	}
}

func TestAWideObjectKeepsTheLastOfEachName(t *testing.T) {
	var members, want []string
	for i := range 300 {
		members = append(members, fmt.Sprintf(`"k%d":%d`, i%100, i))
		if i >= 200 {
			want = append(want, members[i])
		}
	}
	object := value.Object("{" + strings.Join(members, ",") + "}")
	require.Equal(t, "{"+strings.Join(want, ",")+"}", string(new(jsonrow.Writer).Append(nil, object)))
}
