package rowfile

import (
	"encoding/json"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestJSON(t *testing.T) {
	for name, test := range map[string]struct {
		input string
		want  []string
	}{
		"blank lines":       {"\n {\"a\":1} \n  \n{}", []string{`2 {"a":1}`, "4 {}"}},
		"array":             {`[{"a":"]},\"\\"}, {"a":[{},{}]}]`, []string{`1 {"a":"]},\"\\"}`, `1 {"a":[{},{}]}`}},
		"empty array":       {" [ ] ", nil},
		"array per line":    {"[{}]\n[{},{}]\n", []string{"1 {}", "2 {}", "2 {}"}},
		"indented array":    {"[\n {\n  \"a\": 1\n },\n {}\n]\n", []string{"2 {\n  \"a\": 1\n }", "5 {}"}},
		"indented objects":  {"{\n \"a\":\n {}\n}\n{\n}\n", []string{"1 {\n \"a\":\n {}\n}", "5 {\n}"}},
		"flat nested array": {"{\"a\":[\n{},\n{}\n]}", []string{"1 {\"a\":[\n{},\n{}\n]}"}},
		"no objects":        {`[1,"x,y",{},[2],null]`, []string{"1!", "1!", "1 {}", "1!", "1!"}},
		"stray lines":       {"{}\n[INFO] up\n[1,2]\n42\n{}", []string{"1 {}", "2!", "3!", "4!", "5 {}"}},
		"junk after a row":  {"{} x\n{}", []string{"1 {} x", "2 {}"}},
		"cut last line":     {"{}\n{\"a\":", []string{"1 {}", "2!"}},
		"cut array":         {`[{},`, []string{"1 {}", "1!"}},
		"lost brace":        {`[{"a":1,{"a":2}]`, []string{"1!", `1 {"a":2}`}},
		"lost quote":        {"[\n {\"a\":\"x},\n {}\n]", []string{"2!", "3 {}"}},
		"concatenated":      {"{}{\"a\":{}}\n{} {}\n{}", []string{"1 {}", `1 {"a":{}}`, "2 {}", "2 {}", "3 {}"}},
		"braces in text":    {`{"a":"}{"}`, []string{`1 {"a":"}{"}`}},
		"comma first":       {"{\"a\":{}\n,\"b\":2\n}", []string{"1 {\"a\":{}\n,\"b\":2\n}"}},
		"not indented":      {"{\n\"a\":\n{\n}\n}", []string{"1 {\n\"a\":\n{\n}\n}"}},
		"wrong bracket":     {"[\n{\"b\":[1},\n{}\n]", []string{`2 {"b":[1}`, "3 {}"}},
		"closed by damage":  {"[\n{\"b\":[1,\n{},\n{}}\n]", []string{"2!", "3 {}", "4 {}", "4!"}},
		"closed early":      {"[\n{}]\n{},\n{}", []string{"2 {}", "3 {}", "4 {}"}},
		"cut indented row":  {"{\n \"a\": 1,\n{\n}", []string{"1!", "3 {\n}"}},
	} {
		got := readString(test.input, Options{})
		require.NoError(t, got.err, name)
		assert.Equal(t, test.want, got.rows, name)
		assert.Equal(t, got, read(iotest.OneByteReader(strings.NewReader(test.input)), Options{}), name)
	}
}

func TestALineCutAnywhereCostsNoOtherRow(t *testing.T) {
	const row = `{"a":[{"b":"x\"}"},{"c":[1,2]}],"d":{"e":1}}`
	for cut := 1; cut < len(row); cut++ {
		got := readString(row[:cut]+"\n"+row+"\n"+row+"\n", Options{})
		require.Len(t, got.rows, 3, row[:cut])
		assert.Equal(t, []string{"2 " + row, "3 " + row}, got.rows[1:], row[:cut])
	}
}

func TestACutBatchOrElementCostsNoOtherRow(t *testing.T) {
	const row = `{"a":[{"b":"x\"}"},{"c":[1,2]}],"d":{"e":1}}`
	for cut := 1; cut < len(row); cut++ {
		for _, layout := range []string{"[#,@\n[#,#]\n[#]\n", "[\n#,\n@\n#,\n#,\n#\n]", "[\n  #,\n  @,\n  #,\n  #,\n  #\n]"} {
			input := strings.NewReplacer("#", row, "@", row[:cut]).Replace(layout)
			got := readString(input, Options{})
			assert.Equal(t, []string{row, row, row, row}, got.bare, input)
			assert.Len(t, got.faults, 1, input)
		}
	}
	assert.Equal(t, []string{"1 {}", "1!", "2 {}"}, readString("[{},\n[{}]", Options{}).rows)
}

func TestACutElementIsNotJoinedToOthersUpToTheLimit(t *testing.T) {
	row := `{"a":"` + strings.Repeat("x", 1<<20) + `"}`
	got := readString("[\n{\"b\":[1,\n"+strings.Repeat(row+",\n", 17)+"{}]", Options{})
	assert.Len(t, got.bare, 18)
	assert.Equal(t, []error{errOpenObject}, got.faults)
}

func FuzzArrayAgreesWithEncodingJSON(f *testing.F) {
	f.Add(`[{"a":"\\"}, {"b":[{"c":"]"},{}]}]`)
	f.Add("[\n {\n  \"a\": [\n   {}\n  ]\n },\n 1\n]")
	f.Fuzz(func(t *testing.T, input string) {
		got := readString(input, Options{Format: JSON})
		var elements []json.RawMessage
		// A nested object at the left margin is taken for the next row.
		if json.Unmarshal([]byte(input), &elements) != nil || elements == nil || strings.ContainsAny(input, "\r\n") {
			return
		}
		var want []string
		for _, element := range elements {
			if element[0] == '{' {
				want = append(want, string(element))
			}
		}
		assert.Equal(t, want, got.bare)
		assert.Len(t, got.rows, len(elements))
	})
}
