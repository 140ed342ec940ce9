package rowfile

import (
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"
)

// reading is all that a Reader made of its input.
type reading struct {
	rows   []string // "LINE JSON", or "LINE!" for a fault
	bare   []string // the JSON of the good rows
	faults []error
	notes  string
	err    error
}

func read(source io.Reader, options Options) (got reading) {
	options.Note = func(text string) { got.notes += text + "\n" }
	reader := NewReader(source, options)
	for {
		row, err := reader.Next()
		switch {
		case errors.Is(err, io.EOF):
			return got
		case err != nil:
			got.err = err
			return got
		case row.Fault != nil:
			got.rows = append(got.rows, fmt.Sprintf("%d!", row.Line))
			got.faults = append(got.faults, row.Fault)
		default:
			got.rows = append(got.rows, fmt.Sprintf("%d %s", row.Line, row.JSON))
			got.bare = append(got.bare, string(row.JSON))
		}
	}
}

func readString(input string, options Options) reading {
	return read(strings.NewReader(input), options)
}

func gzipped(t *testing.T, input string) string {
	t.Helper()
	var packed bytes.Buffer
	writer := gzip.NewWriter(&packed)
	_, err := io.WriteString(writer, input)
	require.NoError(t, err)
	require.NoError(t, writer.Close())
	return packed.String()
}

func TestEncodingsAndLineEndsChangeNothing(t *testing.T) {
	for _, clean := range []string{"a,b\n1,é\n2,x\n", "{\"a\":1,\"b\":\"é\"}\n{\"a\":2,\"b\":\"x\"}\n"} {
		want := readString(clean, Options{})
		require.Equal(t, []string{`{"a":1,"b":"é"}`, `{"a":2,"b":"x"}`}, want.bare)
		utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(clean)
		require.NoError(t, err)
		for name, input := range map[string]string{
			"BOM":          "\ufeff" + clean,
			"UTF-16":       utf16,
			"CRLF":         strings.ReplaceAll(clean, "\n", "\r\n"),
			"CR":           strings.ReplaceAll(clean, "\n", "\r"),
			"no last end":  strings.TrimSpace(clean),
			"gzip":         gzipped(t, clean),
			"gzip members": gzipped(t, clean[:6]) + gzipped(t, clean[6:]),
		} {
			assert.Equal(t, want, readString(input, Options{}), name)
			assert.Equal(t, want, read(iotest.OneByteReader(strings.NewReader(input)), Options{}), name)
		}
	}
}

func TestFormat(t *testing.T) {
	for name, test := range map[string]struct {
		input   string
		options Options
		want    []string
	}{
		"empty":               {"", Options{}, nil},
		"empty CSV":           {"\n\n", Options{Name: "x.csv"}, nil},
		"header alone":        {"a,b\n", Options{}, nil},
		"one line of junk":    {"hello\n", Options{}, []string{"1!"}},
		"cut first line":      {"1,\"b\":2}\n{\"a\":1}\n", Options{}, []string{"1!", `2 {"a":1}`}},
		"banner":              {"up\nready\n{\"a\":1}\n", Options{}, []string{"1!", "2!", `3 {"a":1}`}},
		"one column":          {"a\n1\n", Options{}, []string{`2 {"a":1}`}},
		"braces in a cell":    {"id,a\n{0F},1\n", Options{}, []string{`2 {"id":"{0F}","a":1}`}},
		"extension":           {"[s],a\n1,2\n", Options{Name: "X.CSV.GZ"}, []string{`2 {"[s]":1,"a":2}`}},
		"option beats a name": {"a\n1\n", Options{Name: "x.json", Format: CSV}, []string{`2 {"a":1}`}},
	} {
		got := readString(test.input, test.options)
		require.NoError(t, got.err, name)
		assert.Equal(t, test.want, got.rows, name)
	}
}

func TestJSONAfterABannerOnAPipeIsNotTakenForCSV(t *testing.T) {
	got := read(iotest.OneByteReader(strings.NewReader("up\nready\n{\"a\":1}\n")), Options{})
	require.Len(t, got.faults, 1)
	assert.ErrorIs(t, got.faults[0], errJSONInCSV)
}

// silence stands for a pipe that has nothing more to say yet.
type silence struct{ t *testing.T }

func (s silence) Read([]byte) (int, error) {
	s.t.Error("the reader waited for more input")
	return 0, io.EOF
}

func TestACompleteRowDoesNotWaitForMoreInput(t *testing.T) {
	for _, input := range []string{
		"{\"a\":1}\n", "{\"a\":1}\r", `[{"a":1}`, "{\n  \"a\": 1\n}", "junk\n{\"a\":1}\n", "{\"a\":\n{\"a\":1}\n",
		"a\n1\n", "a,\n1,\n", "sep=;\na\r1\r", "Title\n\na,b\n1,\n", gzipped(t, "{\"a\":1}\n"),
	} {
		reader := NewReader(io.MultiReader(iotest.OneByteReader(strings.NewReader(input)), silence{t}), Options{})
		row, err := reader.Next()
		if row.Fault != nil {
			row, err = reader.Next()
		}
		require.NoError(t, err, input)
		assert.Regexp(t, `"a": ?1`, string(row.JSON), input)
	}
}

func TestAReadErrorEndsTheFileWithoutAHalfRow(t *testing.T) {
	broken := errors.New("broken")
	for _, input := range []string{"a\n1\n2", "{\"a\":1}\n{\"a\":2", `[{"a":1},{"a"`} {
		got := read(io.MultiReader(strings.NewReader(input), iotest.ErrReader(broken)), Options{})
		require.ErrorIs(t, got.err, broken)
		assert.Len(t, got.rows, 1)
	}
	packed := gzipped(t, "a\n1\n")
	require.ErrorIs(t, readString(packed[:len(packed)-4], Options{}).err, io.ErrUnexpectedEOF)
}

func TestARowPastTheLimitIsSkipped(t *testing.T) {
	huge := strings.Repeat("x", MaxRowBytes+bufferBytes)
	for input, want := range map[string][]string{
		"{\"a\":\"@\"}\n{\"a\":1}":     {"1!", `2 {"a":1}`},
		"{\"a\":1}\n@":                 {`1 {"a":1}`, "2!"},
		`[{"a":"@"},{"a":1}]`:          {"1!", `1 {"a":1}`},
		"{\n\"a\":\"@\"\n}\n{\"a\":1}": {"1!", `4 {"a":1}`},
		"a,b\n1,2\n@,1\n3,4\n":         {`2 {"a":1,"b":2}`, "3!", `4 {"a":3,"b":4}`},
	} {
		got := readString(strings.Replace(input, "@", huge, 1), Options{})
		require.NoError(t, got.err, input)
		require.Equal(t, want, got.rows, input)
		assert.ErrorIs(t, got.faults[0], ErrTooLarge, input)
	}
}

func TestARowAtTheLimitIsRead(t *testing.T) {
	row := `{"a":"` + strings.Repeat("x", MaxRowBytes-8) + `"}`
	got := readString("{}\n"+row+"\n"+row+" \n", Options{})
	require.Len(t, got.bare, 2)
	assert.Len(t, got.bare[1], MaxRowBytes)
	assert.Equal(t, []error{ErrTooLarge}, got.faults)
}

// endless repeats a text for ever.
type endless struct {
	text string
	at   int
}

func (e *endless) Read(p []byte) (int, error) {
	n := copy(p, e.text[e.at:])
	e.at = (e.at + n) % len(e.text)
	return n, nil
}

var endlessFiles = map[string][2]string{
	"lines": {"", `{"ts":1740816000000,"device":"pump-1","temperature":20.5}` + "\n"},
	"array": {"[", `{"ts":1740816000000,"device":"pump-1","temperature":20.5},`},
	"csv":   {"ts,device,temperature\n", "1740816000000,pump-1,20.5\n"},
}

func endlessReader(file [2]string) *Reader {
	return NewReader(io.MultiReader(strings.NewReader(file[0]), &endless{text: strings.Repeat(file[1], 1000)}), Options{})
}

func TestRowsAreReadWithoutAllocating(t *testing.T) {
	for name, file := range endlessFiles {
		reader := endlessReader(file)
		var last Row
		allocations := testing.AllocsPerRun(2, func() {
			for range 20_000 {
				last, _ = reader.Next()
			}
		})
		assert.Zero(t, allocations, name)
		assert.JSONEq(t, `{"ts":1740816000000,"device":"pump-1","temperature":20.5}`, string(last.JSON), name)
	}
}

func BenchmarkNext(b *testing.B) {
	for name, file := range endlessFiles {
		b.Run(name, func(b *testing.B) {
			reader := endlessReader(file)
			b.SetBytes(int64(len(file[1])))
			for b.Loop() {
				if _, err := reader.Next(); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}

func TestAFileThatIsNoTextSaysWhy(t *testing.T) {
	for _, order := range []unicode.Endianness{unicode.LittleEndian, unicode.BigEndian} {
		unmarked, err := unicode.UTF16(order, unicode.IgnoreBOM).NewEncoder().String(`{"a":1}`)
		require.NoError(t, err)
		require.ErrorIs(t, readString(unmarked, Options{Name: "a.jsonl"}).err, errNotUTF8)
	}
	require.ErrorIs(t, readString("PK\x03\x04\x14\x00", Options{}).err, errWorkbook)
	// A power cut leaves NULs in a log, and costs only their line.
	assert.Equal(t, []string{"1!", `2 {"a":1}`}, readString("\x00\x00\x00\x00\n{\"a\":1}\n", Options{Format: JSON}).rows)
}

func TestAJSONNameThatNearlyMatchesIsNoted(t *testing.T) {
	got := readString(`{"Temp":1," id ":2,"v":3,"V":4,"w":5}`, Options{Fields: []string{"temp", "id", "v", "w", "W", "absent"}})
	assert.Len(t, got.bare, 1)
	assert.Equal(t, 2, strings.Count(got.notes, "\n"), got.notes)
	assert.Contains(t, got.notes, `reads "temp", which is NULL, since the row spells it "Temp"`)
	assert.Contains(t, got.notes, `spells it " id "`)
}
