package output

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const flush = ""

func printed(format Format, columns []string, rows ...string) (string, error) {
	var out strings.Builder
	writer := New(&out, format, columns)
	for _, row := range rows {
		// Errors are final, so Close reports them.
		if row == flush {
			_ = writer.Flush()
		} else {
			_ = writer.Write([]byte(row))
		}
	}
	err := writer.Close()
	return out.String(), err
}

func TestCSV(t *testing.T) {
	for name, test := range map[string]struct {
		columns, rows []string
		want          string
	}{
		"values":          {nil, []string{`{"a":-1.5,"b":"x,\"y","c":null,"d":[1,2],"e":true}`}, "a,b,c,d,e\n-1.5,\"x,\"\"y\",,\"[1,2]\",true\n"},
		"formulas":        {nil, []string{`{"=a":"=1+1","b":"@x","c":"-1+2","d":"-7","e":" +x"}`}, "'=a,b,c,d,e\n'=1+1,'@x,'-1+2,-7,' +x\n"},
		"hidden formulas": {nil, []string{`{"a":"x;=1","b":"x\t=1","c":"＝1","d":"\u00a0=1","e":"x "}`}, "a,b,c,d,e\n\"x;'=1\",\"x\t'=1\",'＝1,'\u00a0=1,\"x \"\n"},
		"inner formulas":  {nil, []string{`{"a":"=1;-2;-A1;b","b":"x\r\n@y","c":"x;\"=1","d":"\tx"}`}, "a,b,c,d\n\"'=1;-2;'-A1;b\",\"x\r\n'@y\",\"x;'\"\"=1\",\"'\tx\"\n"},
		"shapes":          {nil, []string{`{"a":1}`, `{"b":2,"a":3}`, flush, `{"b":4}`}, "a,b\n1,\n3,2\n,4\n"},
		"nested":          {nil, []string{`{ "a:\"" : {"x":"},"} , "b":"\\" }`, `{}`}, "\"a:\"\"\",b\n\"{\"\"x\"\":\"\"},\"\"}\",\\\n,\n"},
		"no rows":         {[]string{"a", "b"}, nil, "a,b\n"},
		"nothing":         {nil, nil, ""},
		"lone NULL":       {nil, []string{`{"a":1}`, `{"a":null}`, `{"a":2}`}, "a\n1\n\"\"\n2\n"},
	} {
		got, err := printed(CSV, test.columns, test.rows...)
		require.NoError(t, err, name)
		assert.Equal(t, test.want, got, name)
	}
}

func TestCSVRefusesToDropALateColumn(t *testing.T) {
	got, err := printed(CSV, nil, `{"a":1}`, flush, `{"a":2}`, `{"a":3,"b":4}`)
	require.ErrorContains(t, err, `"b"`)
	assert.Equal(t, "a\n1\n2\n", got)
}

func TestTable(t *testing.T) {
	got, err := printed(Table, nil, flush, `{"id":"水泵","value":1}`, `{"id":"\u001b","value":null}`, flush, `{"id":"a","value":22}`, flush, `{"on":true}`)
	require.NoError(t, err)
	assert.Equal(t, `id      value
------  -----
水泵        1
"\x1b"  NULL
a          22

id      value  on
------  -----  ----
               true
`, got)
}
