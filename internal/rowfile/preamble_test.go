package rowfile

import (
	"strings"
	"testing"
	"testing/iotest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const (
	toa5 = "\"TOA5\",\"Mast\",\"CR300\",\"42\",\"Std.10\",\"CPU:mast.CR300\",\"7\",\"Minutes\"\r\n" +
		"\"TIMESTAMP\",\"Wind\"\r\n\"TS\",\"m/s\"\r\n\"\",\"Max\"\r\n"
	annotations = "#datatype,string,long,double\n#group,false,false,false\n#default,mean,,\n"
)

func TestTheHeadersOfLoggersAndExports(t *testing.T) {
	gusts := []string{`{"TIMESTAMP":"2024-05-01 00:01:00","Wind":3.5}`, `{"TIMESTAMP":"2024-05-01 00:02:00","Wind":null}`}
	first, second := "\"2024-05-01 00:01:00\",3.5\r\n", "\"2024-05-01 00:02:00\",\"NAN\"\r\n"
	for name, test := range map[string]struct {
		input   string
		options Options
		want    []string
	}{
		"TOA5":                  {input: toa5 + first + second, want: gusts},
		"TOA5 files joined":     {input: toa5 + first + "\ufeff" + toa5 + second + toa5, want: gusts},
		"TOA5 with its line":    {input: toa5 + first + second, options: Options{HeaderLine: 2}, want: gusts},
		"TOA5 with semicolons":  {input: strings.ReplaceAll("\n"+toa5+first+second, ",", ";"), want: gusts},
		"TOA5 with no rows":     {input: toa5},
		"TOA5 with other names": {input: toa5 + first, options: Options{Headerless: true, Columns: []string{"t", "v"}}, want: []string{`{"t":"2024-05-01 00:01:00","v":3.5}`}},
		"annotated tables": {
			input: annotations + ",result,table,_value\n,,0,1.5\n\n#datatype,string,long,string,double\n#default,max,,,\n,result,table,room,_value\n,,1,hall,2\n\n",
			want:  []string{`{"result":"mean","table":0,"_value":1.5}`, `{"result":"max","table":1,"room":"hall","_value":2}`},
		},
		"a comment above annotations": {input: "# exported today\n" + annotations + ",result,table,_value\n,,0,1.5\n", want: []string{`{"result":"mean","table":0,"_value":1.5}`}},
		"a column named #group":       {input: "#group,v\na,1\n", want: []string{`{"#group":"a","v":1}`}},
		"a header that starts with #": {input: "#,group\none,a\n#group,b\n", want: []string{`{"#":"one","group":"a"}`, `{"#":"#group","group":"b"}`}},
	} {
		for _, got := range []reading{readString(test.input, test.options), read(iotest.OneByteReader(strings.NewReader(test.input)), test.options)} {
			require.NoError(t, got.err, name)
			assert.Equal(t, test.want, got.bare, name)
			assert.Empty(t, got.faults, name)
			assert.Empty(t, got.notes, name)
		}
	}
}

func TestACellThatIsNoNumberIsNull(t *testing.T) {
	got := readString("level,name,v\nINF,Nan,INF\nWRN,nan,1\nINF,NaN,-inf\n", Options{})
	assert.Equal(t, []string{`{"level":"INF","name":"Nan","v":null}`, `{"level":"WRN","name":null,"v":1}`, `{"level":"INF","name":null,"v":null}`}, got.bare)
	assert.Empty(t, got.notes)
}

func TestNamedColumnsFindTheirDelimiter(t *testing.T) {
	for _, input := range []string{"7,a b,4.5\n", "7;a b;4,5\n", "\n7\ta b\t4.5\n", "7|a b|4.5|\n"} {
		got := readString(input, Options{Headerless: true, Columns: []string{"id", "name", "v"}})
		assert.Equal(t, []string{`{"id":7,"name":"a b","v":4.5}`}, got.bare, input)
	}
}

func TestAFlatColumnAndAnOptionalFieldAreRead(t *testing.T) {
	got := readString("disk.free;v\n1,5;1,234\n", Options{Fields: []string{"disk"}, OptionalFields: []string{"v", "alias"}})
	require.ErrorContains(t, got.err, `in column "v"`)
	assert.Empty(t, got.notes)
}

func TestWholeArraysAreRows(t *testing.T) {
	got := readString("[{\"a\":1},{\"a\":2}]\n{\"a\":3}\n[\n{\"a\":NaN},\n{\"a\":5}\n] []\n[{\"a\":6},\n[{\"a\":7}]\n", Options{WholeArrays: true})
	assert.Equal(t, []string{`1 [{"a":1},{"a":2}]`, `2 {"a":3}`, "3 [\n{\"a\":NaN},\n{\"a\":5}\n]", "6 []", "7!", `8 [{"a":7}]`}, got.rows)
}
