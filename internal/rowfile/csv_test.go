package rowfile

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestUntidyCSVReadsAsTheCleanFile(t *testing.T) {
	want := []string{`{"id":"p","t":20.5,"n":1200}`, `{"id":"q","t":-1021.25,"n":3}`}
	for name, test := range map[string]struct {
		input   string
		options Options
		note    string
	}{
		"clean":            {input: "id,t,n\np,20.5,1200\nq,-1021.25,3\n"},
		"tabs":             {input: "id\tt\tn\np\t20.5\t1200\nq\t-1021.25\t3\n"},
		"bars":             {input: "id|t|n\np|20.5|1200\nq|-1021.25|3\n"},
		"decimal commas":   {input: "id;t;n\np;20,5;1200\nq;-1.021,25;3\n"},
		"thousands spaces": {input: "id;t;n\np;20,5;1200\nq;-1\u00a0021,25;3\n"},
		"sep line":         {input: "sep=:\nid:t:n\np:20.5:1200\nq:-1021.25:3\n"},
		"quotes":           {input: `"id","t","n"` + "\n" + `"p", "20.5" ,"1200"` + "\nq,-1021.25,3\n"},
		"spaces":           {input: " id ,\" t\", n\n p , 20.5 ,1200\nq,-1021.25,3\n"},
		"empty rows":       {input: "\n,,\nid,t,n\n\np,20.5,1200\n  \n,,\nq,-1021.25,3\n,,\n"},
		"last delimiter":   {input: "id,t,n,\np,20.5,1200,\nq,-1021.25,3\n"},
		"only rows end so": {input: "id,t,n\np,20.5,1200,\nq,-1021.25,3,\n"},
		"title":            {input: "Pumps, March\n\nid;t;n\np;20,5;1200\nq;-1021,25;3\n", note: "line 3 is taken as the header"},
		"padded title":     {input: "Pumps,,\nid,t,n\np,20.5,1200\nq,-1021.25,3\n", note: "line 2 is taken as the header"},
		"export details":   {input: "By,me\nRows,2\nid,t,n\np,20.5,1200\nq,-1021.25,3\n", note: "line 3 is taken as the header"},
		"header line":      {input: "x,y,z\nid,t,n\np,20.5,1200\nq,-1021.25,3\n", options: Options{HeaderLine: 2}},
		"delimiter":        {input: "id t n\np 20.5 1200\nq -1021.25 3\n", options: Options{Delimiter: ' '}},
		"decimal comma":    {input: "id;t;n\np;20,5;1.200\nq;-1.021,25;3\n", options: Options{DecimalMark: ','}},
		"decimal point":    {input: "id,t,n\np,20.5,\"1,200\"\nq,\"-1,021.25\",3\n", options: Options{DecimalMark: '.'}},
	} {
		got := readString(test.input, test.options)
		require.NoError(t, got.err, name)
		assert.Equal(t, want, got.bare, name)
		assert.Empty(t, got.faults, name)
		assert.Contains(t, got.notes, test.note, name)
		assert.Equal(t, test.note == "", got.notes == "", "%s: %s", name, got.notes)
	}
}

func TestCells(t *testing.T) {
	for cell, want := range map[string]string{
		``: `null`, `""`: `null`, `007`: `"007"`, `0`: `0`, `-0.5e+3`: `-0.5e+3`, `1e`: `"1e"`, `+1`: `"+1"`, `1.`: `"1."`,
		`-`: `"-"`, `true`: `"true"`, `5" pipe`: `"5\" pipe"`, `" a,""b"" "`: `" a,\"b\" "`, `c:\d`: `"c:\\d"`,
		"\"x\r\n\r\ny\"": `"x\u000a\u000ay"`, `9007199254740993`: `9007199254740993`,
	} {
		assert.Equal(t, []string{`{"k":"r","v":` + want + `}`}, readString("k,v\nr,"+cell+"\n", Options{}).bare, cell)
	}
}

func TestAnAddressIsNoNumber(t *testing.T) {
	got := readString("ip;t\n192.168.100.200;1,234\n", Options{DecimalMark: ','})
	assert.Equal(t, []string{`{"ip":"192.168.100.200","t":1.234}`}, got.bare)
}

func TestABadRecordIsRejectedAlone(t *testing.T) {
	for bad, fault := range map[string]string{
		"1":         "has 2 cells and this row has 1",
		"1,2,3":     "has 2 cells and this row has 3",
		"x,y,z":     "has 2 cells and this row has 3",
		"1,2,":      "has 2 cells and this row has 3",
		`1,"x`:      "closing quote",
		`1,"x"y`:    "closing quote",
		"1,caf\xe9": "not UTF-8",
	} {
		got := readString("a,b\n"+bad+"\n3,4\n\"x\",6\n", Options{})
		require.Equal(t, []string{"2!", `3 {"a":3,"b":4}`, `4 {"a":"x","b":6}`}, got.rows, bad)
		require.ErrorContains(t, got.faults[0], fault, bad)
	}
	got := readString("a,b\n1,\"x\n"+strings.Repeat("3,4\n", 2*maxRecordLines), Options{})
	assert.Equal(t, []error{errOpenQuote}, got.faults)
	assert.Len(t, got.bare, 2*maxRecordLines)
}

func TestColumnNames(t *testing.T) {
	got := readString(",t,t,t_3,\"a\nb\"\n1,2,3,4,5\n", Options{})
	assert.Equal(t, []string{`3 {"column_1":1,"t":2,"t_3_":3,"t_3":4,"a\u000ab":5}`}, got.rows)
	assert.Contains(t, got.notes, `repeats "t", so column 3 is called "t_3_"`)

	assert.Equal(t, []string{`{"column_1":"x","b":"y"}`, `{"column_1":"z","b":"w"}`}, readString(",b\nx,y\nz,w\n", Options{}).bare)
	assert.Equal(t, []string{`{"id":"x","2025":1}`}, readString("id,2025\nx,1\n", Options{Fields: []string{"id"}}).bare)
}

func TestAmbiguityStopsWithTheRemedy(t *testing.T) {
	padding := strings.Repeat("x;1\n", 2*maxSampleLines)
	for name, test := range map[string]struct {
		input   string
		options Options
		want    string
	}{
		"comma":        {input: "a;b\nx;1,234\n", want: `line 2: in column "b", "1,234" .* --decimal`},
		"point":        {input: "a;b\nx;1.234\ny;2,5\n", want: `line 2: in column "b", "1.234" .* --decimal`},
		"in hindsight": {input: "a;b\nx;1.234\n" + padding + "y;2,5\n", want: `line 203: .*"1.234" further up.* --decimal`},
		"no header":    {input: "x,1\ny,2\n", want: `line 1: .* --header-line`},
		"short file":   {input: "a\n1\n", options: Options{HeaderLine: 9}, want: `ends before line 9, which was given as its header`},
		"letter case":  {input: "Temp,b\n1,2\n", options: Options{Fields: []string{"temp"}}, want: `reads "temp", but the header spells it "Temp"`},
		"stream field": {input: "knd,b\nx,2\n", options: Options{StreamField: "kind"}, want: `no column "kind" to name each row's stream; did you mean "knd"`},
		"binary":       {input: "\x7fELF\x00,\n\x00,\n", want: `line 1: .*not UTF-8`},
	} {
		got := readString(test.input, test.options)
		require.Error(t, got.err, name)
		assert.NotContains(t, got.err.Error(), "--", name)

		test.options.HasFlags = true
		got = readString(test.input, test.options)
		require.Error(t, got.err, name)
		assert.Regexp(t, test.want, got.err.Error(), name)
	}
}

func TestLaterRowsSettleADecimalComma(t *testing.T) {
	assert.Equal(t, []string{`{"a":"x","b":1.234}`, `{"a":"y","b":2.5}`}, readString("a;b\nx;1,234\ny;2,5\n", Options{}).bare)
}

func TestSuspiciousCellsAreNoted(t *testing.T) {
	for input, want := range map[string]string{
		"id,temp\n,°C\nx,1\ny,n/a\n": `line 2: "°C" in column "temp" is read as text, though line 3 has a number there`,
		"id,temp\nx,\"20,5\"\n":      `line 2: "20,5" in column "temp" is read as text; to read it as a number, give --decimal`,
		"id,temp\nx,1\nTotal,1\n":    `line 3: the last row starts with "Total"`,
		"id,tmep\nx,1\n":             `no column "temp", so it is NULL in every row; did you mean "tmep"?`,
	} {
		got := readString(input, Options{Fields: []string{"temp"}, HasFlags: true})
		assert.Contains(t, got.notes, want)
		assert.Equal(t, 1, strings.Count(got.notes, "\n"), got.notes)
	}
}

func TestFlagsAreNamedOnlyWhereTheyApply(t *testing.T) {
	for _, input := range []string{
		"Title\nid,temp\nx,1\n",
		"id,temp\nx,1\ny,2,3\n",
		"id,temp\nx,\"20,5\"\n",
		"id,other\nx,1\n",
		"id,temp\nx,1\n" + strings.Repeat("y,2\n", 2*bufferBytes) + `{"id":"z"}`,
	} {
		for _, hasFlags := range []bool{false, true} {
			got := readString(input, Options{Fields: []string{"temp"}, HasFlags: hasFlags})
			said := got.notes + fmt.Sprint(got.faults)
			assert.Contains(t, said, "; ", "a remedy")
			assert.Equal(t, hasFlags, strings.Contains(said, "--"), said)
		}
	}
}

func TestDecimalMarksOfAColumn(t *testing.T) {
	for name, test := range map[string]struct {
		input  string
		fields []string
		want   string
		note   string
	}{
		"points elsewhere":  {"t;p\n20.5;1,2\n1;80,443\n", nil, `{"t":20.5,"p":"1,2"}{"t":1,"p":"80,443"}`, `"1,2" in column "p" is read as text`},
		"points further on": {"p;t\n1,2;1\n3;2.5\n", nil, `{"p":"1,2","t":1}{"p":3,"t":2.5}`, `"1,2" in column "p" is read as text`},
		"unread doubt":      {"t;p\n1;1,234\n", []string{"t"}, `{"t":1,"p":"1,234"}`, ""},
		"unread comma":      {"t;p\n20.125;1,2\n", []string{"t"}, `{"t":20.125,"p":1.2}`, "another column has decimal commas"},
	} {
		got := readString(test.input, Options{Fields: test.fields})
		require.NoError(t, got.err, name)
		assert.Equal(t, test.want, strings.Join(got.bare, ""), name)
		assert.Contains(t, got.notes, test.note, name)
	}
	require.ErrorContains(t, readString("a;b\n1,2;1,234\n", Options{}).err, `column "b", "1,234" may have`)
}

func TestHeaderChoice(t *testing.T) {
	for input, test := range map[string]struct {
		fields []string
		want   string
	}{
		"Site,Plant A\nts,v\n1,2\n":            {[]string{"ts", "v"}, `{"ts":1,"v":2}`},
		"Title; more\nv\n1\n":                  {[]string{"v"}, `{"v":1}`},
		"k,n\ntemp,2\n":                        {[]string{"temp"}, `{"k":"temp","n":2}`},
		",k,v\nx,a,n/a\ny,b,2\n":               {nil, `{"column_1":"x","k":"a","v":"n/a"}{"column_1":"y","k":"b","v":2}`},
		"k,v,\na,n/a,x\nb,2,\n":                {nil, `{"k":"a","v":"n/a","column_3":"x"}{"k":"b","v":2}`},
		"msg\nstart\nerror; retry\nok; done\n": {nil, `{"msg":"start"}{"msg":"error; retry"}{"msg":"ok; done"}`},
		"Title\n\nk;v\na;b\n":                  {nil, `{"k":"a","v":"b"}`},
		"a\n1\n\"\"\n\n3\n":                    {nil, `{"a":1}{"a":null}{"a":3}`},
	} {
		got := readString(input, Options{Fields: test.fields})
		require.NoError(t, got.err, input)
		assert.Equal(t, test.want, strings.Join(got.bare, ""), input)
	}
}

func TestASlowPipeReadsAsTheFileOrStops(t *testing.T) {
	const titled = "Plant A\nexported today\nts,v\n1,2\n3,4\n"
	for _, test := range []struct {
		input  string
		fields []string
		stop   string
	}{
		{titled, []string{"ts", "v"}, ""},
		{"ts;v\n1;1,250\n2;20,5\n", nil, ""},
		{titled, nil, "line 1 was not the header"},
		{"Plant A,\nexported,\nts,v\n1,2\n", nil, "line 1 was not the header"},
		{"ts,now\nby,me\nts,v\n1,2\n", []string{"ts", "v"}, "line 1 was not the header"},
		{"p;t\n1,2;1\n3;2.5\n", nil, `"1,2" further up`},
	} {
		file := readString(test.input, Options{Fields: test.fields})
		require.NoError(t, file.err, test.input)
		pipe := read(iotest.OneByteReader(strings.NewReader(test.input)), Options{Fields: test.fields})
		if test.stop == "" {
			assert.Equal(t, file, pipe, test.input)
		} else {
			require.ErrorContains(t, pipe.err, test.stop, test.input)
		}
	}
}

func TestNumbersBeyond64BitsAreNotedOncePerColumnThatIsRead(t *testing.T) {
	for cell, want := range map[string]string{
		"12e345": "so it is NULL", "89014103211118510720": "it is rounded",
		"9223372036854775807": "", "1e5": "", "0.12345678901234567890": "",
	} {
		got := readString("a,b\n"+strings.Repeat(cell+","+cell+"\n", 2), Options{Fields: []string{"a"}})
		assert.Contains(t, got.notes, want, cell)
		assert.Equal(t, min(1, len(want)), strings.Count(got.notes, "\n"), cell)
	}
}

func FuzzCSVGivesValidJSON(f *testing.F) {
	f.Add("Title\na;b\n1,5;\"x\"\"\ny\"\n", byte(0))
	f.Add("sep=,\n,a,a\n\"1.234,5\",007,\x01\n", byte(1))
	f.Fuzz(func(t *testing.T, input string, mark byte) {
		for _, row := range readString(input, Options{Format: CSV, DecimalMark: "\x00,."[mark%3]}).bare {
			assert.True(t, json.Valid([]byte(row)), row)
		}
	})
}

func TestNordicNumbers(t *testing.T) {
	reader := NewCSVReader([]byte("v;phone\n\u22123,5;555 123\n1\u00a0300;\u2212\n\u22122;\u2212x\n"), Options{})
	for _, want := range []string{`{"v":-3.5,"phone":"555 123"}`, `{"v":1300,"phone":"−"}`, `{"v":-2,"phone":"−x"}`} {
		row, err := reader.Next()
		require.NoError(t, err)
		assert.JSONEq(t, want, string(row.JSON))
	}
}

func TestSignedAndPaddedDecimalCommas(t *testing.T) {
	const padded = "k;v\na;+021,5\nb;-03,25\nc;,5\nd;+1.234,5\ne;+00,5\nf;+49 170\ng;007\nh;+1,5 V\n"
	want := []string{
		`{"k":"a","v":21.5}`, `{"k":"b","v":-3.25}`, `{"k":"c","v":0.5}`, `{"k":"d","v":1234.5}`, `{"k":"e","v":0.5}`,
		`{"k":"f","v":"+49 170"}`, `{"k":"g","v":"007"}`, `{"k":"h","v":"+1,5 V"}`,
	}
	assert.Equal(t, want, readString(padded, Options{DecimalMark: ','}).bare)
	assert.Equal(t, append(want, `{"k":"i","v":-2.5}`), readString(padded+"i;-2,5\n", Options{}).bare)
	assert.Contains(t, readString(padded, Options{HasFlags: true}).notes, `"+021,5" in column "v" is read as text; to read it as a number, give --decimal`)
}

func TestAPointAgainstTheGivenCommaIsNoted(t *testing.T) {
	assert.Contains(t, readString("k;v\na;1.234\nb;1.5\n", Options{DecimalMark: ','}).notes, `line 3: 1.5 in column "v" has a decimal point`)
}

func TestJoinedFilesReadAsOne(t *testing.T) {
	const row = `{"k":"a","v":"b"}`
	for file, notes := range map[string]int{"k,v\r\na,b\r\n": 1, "\ufeff\"k\";\"v\"\na;b\n": 1, "\ufeff" + row + "\n": 0, "\ufeff[" + row + "]": 0} {
		joined := strings.Repeat(file, 3)
		got := readString(joined, Options{})
		assert.Equal(t, []string{row, row, row}, got.bare, file)
		assert.Empty(t, got.faults, file)
		assert.Equal(t, notes, strings.Count(got.notes, "repeats the header"), file)
		assert.Equal(t, got, read(iotest.OneByteReader(strings.NewReader(joined)), Options{}), file)
	}
	assert.Len(t, readString("state\nstate\n", Options{}).bare, 1)
	assert.Len(t, readString("a,1\na,1\n", Options{HeaderLine: 1}).bare, 1)
}

func TestAClosingQuoteIsNotSoughtTwice(t *testing.T) {
	source := &text{unread: []byte(strings.Repeat(`x","y`+"\n", 50) + "1,2\nz,\"two\nlines\"\n"), err: io.EOF, line: 1}
	var r record
	for line := 1; line <= 50; line++ {
		next, err := r.peek(source, 0, ',')
		require.NoError(t, err)
		require.ErrorIs(t, r.fault, errAfterQuote)
		assert.Equal(t, line == 1, bytes.Contains(r.content, []byte("\n")), "line %d", line)
		source.take(next)
	}
	for _, want := range []string{"12", "ztwo\nlines"} {
		next, err := r.peek(source, 0, ',')
		require.NoError(t, err)
		require.NoError(t, r.fault)
		assert.Equal(t, want, string(r.content))
		source.take(next)
	}
}
