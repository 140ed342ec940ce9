package rowfile

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/weirsql/weir/engine"
)

// transcript returns all that a reader says of a text: its rows, its notes and its end. atHand counts the rows that needed no Next.
func transcript(t *testing.T, content []byte, options Options, inChunks bool) (said []string, atHand int) {
	t.Helper()
	var chunk Chunk
	var notes []string
	options.Note = func(text string) {
		notes = append(notes, fmt.Sprint("before row ", len(chunk.Rows)+len(said), ": ", text))
	}
	reader := NewReader(bytes.NewReader(content), options)
	for {
		var err error
		before := len(chunk.Rows)
		if inChunks && reader.AddAtHand(&chunk) {
			atHand += len(chunk.Rows) - before
		} else {
			var row Row
			row, err = reader.Next()
			if err == nil {
				chunk.Add(row)
			}
		}
		if err != nil || chunk.IsFull() {
			said = append(said, describeChunk(t, &chunk)...)
			chunk.Reset()
		}
		if err != nil {
			return slices.Concat(said, notes, []string{err.Error(), reader.BooleanColumn()}), atHand
		}
	}
}

func describeChunk(t *testing.T, chunk *Chunk) (said []string) {
	t.Helper()
	for i, row := range chunk.Rows {
		if record := row.Record; record != nil {
			row.JSON = record.Header.AppendJSON(nil, record.Text)
			requireCellsOf(t, row.JSON, record)
		}
		said = append(said, fmt.Sprintf("%d: %s", chunk.Lines[i], row.JSON))
	}
	for _, fault := range chunk.Faults {
		said[fault.Index] += " " + fault.Err.Error()
	}
	return said
}

func requireCellsOf(t *testing.T, object []byte, record *engine.Record) {
	t.Helper()
	var members map[string]json.RawMessage
	require.NoError(t, json.Unmarshal(object, &members))
	for i, name := range record.Header.Names {
		cell := record.Cells[i]
		text := record.Text[cell.Start:cell.End]
		spelled := [][]byte{engine.CellAbsent: nil, engine.CellNull: []byte("null"), engine.CellText: quoter.Append(nil, text), engine.CellNumber: text, engine.CellDecimal: text}[cell.Kind]
		if cell.Kind == engine.CellDecimal {
			whole, fraction, _ := strings.Cut(strings.TrimPrefix(string(text), "-"), ".")
			require.Equal(t, whole+fraction, fmt.Sprintf("%0*d", len(whole+fraction), cell.Digits))
			require.Len(t, fraction, int(cell.Decimals))
		}
		if !bytes.Equal(members[name], spelled) {
			require.Failf(t, "a cell differs from its JSON", "%s is %q in %s", name, spelled, object)
		}
	}
}

func checkChunks(t *testing.T, content []byte, options Options) (atHand int) {
	t.Helper()
	want, _ := transcript(t, content, options, false)
	got, atHand := transcript(t, content, options, true)
	require.Equal(t, want, got, "%+v", options)
	return atHand
}

var oddCells = []string{
	"", " ", "007", "+1", "-", "-0", "1.", ".5", "1.5.2", "1e3", "12e345", "12345678901234567890", "1234567890123456", "12345678.5", "12345678x", "−5", "-5.25",
	"NaN", "nan", "inf", "-INF", "Infinity", "none", "true", "n/a", "Total", "温度", "a\u00a0", "\xff", " x ", "x\t", "\x00", `""`, `"a,b;c"`, `"a""b"`, `"`, `a"b`, `"a" `, ` "a"`, `"a"b`,
	"\"a\nb\"", `" 5"`, `"5"`, "2.5", "2,5", `"2,5"`, "1.234", "1,234", "1.234,5", "1 234", "+021,5", "01.02.2024", "10:00:00.5", `{"a":1}`, "#group", "TOA5", "\n", "\r\n", "\ufeff",
}

func untidyCSV(random *rand.Rand) ([]byte, Options) {
	pick := func(choices ...string) string { return choices[random.IntN(len(choices))] }
	delimiter, mark, end := pick(",", ",", ";", "\t"), pick(".", ",", ""), pick("", "", "", "", "?")
	if delimiter == "," && mark == "," {
		mark = "."
	}
	header := strings.Join([]string{"a", "b", pick("c", "", "c.x"), "d", "e"}, delimiter)
	lines := []string{header}
	if random.IntN(8) == 0 {
		lines = []string{strings.ReplaceAll("#default,,7,x,", ",", delimiter), header[1:]}
	}
	for i := range 220 {
		cells := []string{pick("dev", `"dev 1"`), fmt.Sprint(i), pick("", "ok"), fmt.Sprintf("%d%s5", random.IntN(99)+1, mark), fmt.Sprintf("%d%s25", i+1, mark)}
		for j := range cells {
			if i > 105 && random.IntN(25) == 0 {
				cells[j] = pick(oddCells...)
			}
		}
		lines = append(lines, strings.Join(cells, delimiter)+strings.ReplaceAll(end, "?", delimiter))
		if i > 105 && random.IntN(60) == 0 {
			lines = append(lines, pick(lines[0], header, "", strings.Repeat(delimiter, 4), "x"))
		}
	}
	options := Options{Name: pick("x.csv", "x"), Fields: [][]string{{"d"}, {"b", "c", "e"}, nil}[random.IntN(3)], DecimalMark: []byte{0, 0, 0, '.', ','}[random.IntN(5)]}
	return []byte(strings.Join(lines, "\n") + pick("", "\n", "\nTotal"+strings.Repeat(delimiter+"1", 4)+"\n")), options
}

func untidyJSON(random *rand.Rand) []byte {
	odd := []string{`{"a":{"b":1}}`, `{"a":"}"}`, `{"a":"\"}"}`, `{"a":1} {"a":2}`, `{"a":[1}`, `{"a":1`, `{"a":"x}`, "{\n\"a\":1\n}", "", " {}", "{} ", "[", "]", "7", "{", "}", `{"a":1}}`, "\ufeff{}", ","}
	rows := make([]string, 100)
	for i := range rows {
		rows[i] = fmt.Sprintf(`{"a":%d,"b":"%s"}`, i, strings.Repeat("x", random.IntN(1<<random.IntN(13))))
		if random.IntN(12) == 0 {
			rows[i] = odd[random.IntN(len(odd))]
		}
	}
	form := [][2]string{{"", "\n"}, {"", "\r\n"}, {"[", ","}, {"[\n", ",\n  "}}[random.IntN(4)]
	return []byte(form[0] + strings.Join(rows, form[1]) + []string{"", "\n", "]"}[random.IntN(3)])
}

func TestChunksHoldWhatNextGives(t *testing.T) {
	random, records, objects := rand.New(rand.NewPCG(1, 1)), 0, 0
	for range 150 {
		content, options := untidyCSV(random)
		records += checkChunks(t, content, options)
		objects += checkChunks(t, untidyJSON(random), Options{Format: JSON})
	}
	require.Greater(t, records, 10_000)
	require.Greater(t, objects, 7000)
}

func FuzzChunks(f *testing.F) {
	f.Add([]byte("a,b,c\n1,x,2.5\n2,\"y,z\",inf\n"), true)
	f.Add([]byte("a;b;c\nx;1,5;2\ny;2,5;01.02.2024\nz;3,5;1.5\n"), true)
	f.Add([]byte("{\"a\":1}\n{\"a\":{}}\n{}\n[{},{\"a\":\"}\"}]"), false)
	f.Fuzz(func(t *testing.T, content []byte, isCSV bool) {
		options := Options{Format: JSON}
		if isCSV {
			options = Options{HeaderLine: 1, Fields: []string{"a", "b"}}
		}
		checkChunks(t, content, options)
		checkCut(t, content, ',')
	})
}

func checkCut(t *testing.T, text []byte, delimiter byte) {
	t.Helper()
	want, got := make([]uint32, 80), make([]uint32, 80)
	wantCount, wantSeen := cutByBytes(text, delimiter, want)
	count, seen := cutLine(text, delimiter, got)
	require.Equal(t, []any{want[:wantCount], wantSeen}, []any{got[:count], seen}, "%q", text)
}

func TestVectorsCutALineAsBytesDo(t *testing.T) {
	const alphabet = "\n\"\x80\xff\x00\t,,,,,,,,"
	random := rand.New(rand.NewPCG(2, 2))
	for range 5000 {
		text, sparseness := bytes.Repeat([]byte{'x'}, random.IntN(300)), 1+random.IntN(12)
		for i := range text {
			if random.IntN(sparseness) == 0 {
				text[i] = alphabet[random.IntN(len(alphabet))]
			}
		}
		checkCut(t, text, ",\t"[random.IntN(2)])
	}
}
