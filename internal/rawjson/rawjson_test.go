package rawjson_test

import (
	"bytes"
	"encoding/json"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weirsql/weir/internal/rawjson"
)

func TestSkipFindsTheEndOfAnyInput(t *testing.T) {
	for _, test := range []struct {
		value, rest string
		depth       int
	}{
		{`-1.5e3`, `,2`, 0},
		{`NaN`, `]`, 0},
		{`true`, "\n1", 0},
		{`"a\\"`, `"b"`, 0},
		{`"a\\\"]"`, `:`, 0},
		{`{"a":[{}, "}"],"b":[]}`, `{}`, 3},
		{`[1}`, `]`, 1},
		{`[[{"a`, ``, 3},
		{`"a\`, ``, 0},
		{``, `}`, 0},
		{``, ``, 0},
	} {
		end, depth := rawjson.Skip([]byte(test.value+test.rest), 0)
		assert.Equal(t, len(test.value), end, test.value)
		assert.Equal(t, test.depth, depth, test.value)
	}
}

func TestWalkingAStringAllocatesNothing(t *testing.T) {
	object := `{"a name that is too long for a buffer on the stack":[1,"` + strings.Repeat("x", 100) + `"],"b":[2]}`
	count := 0
	allocations := testing.AllocsPerRun(1, func() {
		count = 0
		for _, array := range rawjson.Members(object) {
			for range rawjson.Elements(array) {
				count++
			}
		}
	})
	assert.Zero(t, allocations)
	assert.Equal(t, 3, count)
}

func TestAQuoterKeepsToItsSpelling(t *testing.T) {
	text := []byte("a\n\b\"\\é\xff\x7f")
	short := rawjson.NewQuoter(rawjson.Spelling{ShortEscapes: "\n", RepairUTF8: true})
	assert.Equal(t, `"a\n\u0008\"\\é`+"\ufffd\x7f\"", string(short.Append(nil, text)))
	assert.Equal(t, `"a\u000a\u0008\"\\é`+"\xff\x7f\"", string(rawjson.NewQuoter(rawjson.Spelling{}).Append(nil, text)))
}

func FuzzQuotingAgainstEncodingJSON(f *testing.F) {
	for _, seed := range []string{"", "plain, and longer than a word", "\x00\t\n\"\\/", "温度 25 °C\n", "a\xe6\xb8"} {
		f.Add([]byte(seed))
		f.Add([]byte(strings.Repeat("a run of plain bytes "+seed, 4)))
	}
	quoter := rawjson.NewQuoter(rawjson.Spelling{ShortEscapes: "\n", RepairUTF8: true})
	f.Fuzz(func(t *testing.T, text []byte) {
		quoted := quoter.Append(nil, text)
		var decoded string
		require.NoError(t, json.Unmarshal(quoted, &decoded))
		require.Equal(t, string(bytes.Runes(text)), decoded)
		require.Equal(t, decoded, rawjson.Unquote(quoted))
		if utf8.Valid(text) {
			require.Len(t, quoted, quoter.EscapedLength(text)+len(`""`))
		}
	})
}

// decode builds what encoding/json would, with numbers left as they are spelled.
func decode(value []byte) any {
	switch value[0] {
	case '{':
		object := map[string]any{}
		for name, member := range rawjson.Members(value) {
			object[name] = decode(member)
		}
		return object
	case '[':
		array := []any{}
		for element := range rawjson.Elements(value) {
			array = append(array, decode(element))
		}
		return array
	case '"':
		return rawjson.Unquote(value)
	case 't', 'f':
		return value[0] == 't'
	case 'n':
		return nil
	default:
		return json.Number(value)
	}
}

func FuzzWalkingAgainstEncodingJSON(f *testing.F) {
	for _, seed := range []string{
		` { "a" : [ 1 , {} , [ ] , true ] , "\u00E9\\" :"]\"" , "a":null } `,
		`["\ud83d\ude00\ud800\u0041\udc00\/\b\f\n\r\t",-1e5]`,
		`{"a":[`,
	} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, text []byte) {
		start := rawjson.SkipSpace(text, 0)
		end, _ := rawjson.Skip(text, start)
		if !json.Valid(text) || !utf8.Valid(text) {
			return
		}
		decoder := json.NewDecoder(bytes.NewReader(text))
		decoder.UseNumber()
		var want any
		require.NoError(t, decoder.Decode(&want))
		require.Equal(t, want, decode(text[start:end]))
	})
}

func TestOtherValuesHaveNoMembersOrElements(t *testing.T) {
	for _, value := range []string{``, ` `, `null`, `"{[a]}"`, `{ }`, `[ ]`} {
		for name := range rawjson.Members(value) {
			assert.Fail(t, "unexpected member", "%s in %s", name, value)
		}
		for element := range rawjson.Elements(value) {
			assert.Fail(t, "unexpected element", "%s in %s", element, value)
		}
	}
}

func TestWithoutLeavesOutEachMemberOfAName(t *testing.T) {
	for object, want := range map[string]string{
		`{}`:                                 `{}`,
		`{"a":1}`:                            `{}`,
		`{ "a" : 1 , "b" : {"a":2} }`:        `{"b" : {"a":2}}`,
		`{"b":"a","\u0061":[1],"A":2,"a":3}`: `{"b":"a","A":2}`,
	} {
		assert.Equal(t, want, string(rawjson.Without([]byte(object), "a")))
	}
}
