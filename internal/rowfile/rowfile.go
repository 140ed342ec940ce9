// Package rowfile streams rows, as JSON objects, from JSON Lines, JSON arrays,
// CSV and TSV, gzipped or not.
//
// Memory is bounded by the largest row, and a Reader asks its source for more
// only when it holds no complete row, so it serves pipes as well as files.
package rowfile

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
)

// MaxRowBytes is the size of the largest row that a Reader hands over.
const MaxRowBytes = 16 << 20

// ErrTooLarge is the fault of a row longer than MaxRowBytes.
var ErrTooLarge = fmt.Errorf("the row is over the limit of %d MiB", MaxRowBytes>>20)

// Format is a family of file layouts.
type Format string

// The formats. Without one, the file's name decides, or else its first lines.
const (
	JSON Format = "json" // JSON Lines, arrays of objects, or indented objects
	CSV  Format = "csv"  // with any delimiter, so TSV too
	// Lines is never detected. Each line that is not blank is a row, and Row.JSON holds it as it is.
	Lines Format = "lines"
)

// Options settle what a file leaves open. The zero value detects everything.
type Options struct {
	// Name is the file's name, of which only the extension is read.
	Name   string
	Format Format

	// Delimiter separates CSV cells.
	Delimiter byte
	// HeaderLine is the line, from 1, that names the CSV columns.
	HeaderLine int
	// DecimalMark, '.' or ',', also lets CSV numbers group their thousands.
	DecimalMark byte
	// HasFlags says that the command's flags can set the four options above for
	// this file, so that messages may name them.
	HasFlags bool
	// FlagPrefix stands before the names of those flags, as in --table-delimiter.
	FlagPrefix string
	// HasKeys says the same of a node's configuration keys.
	HasKeys bool

	// Headerless says that every CSV line is a row. Columns names its cells,
	// which are otherwise col0, col1 and so on.
	Headerless bool
	Columns    []string
	// ColumnPrefix, if set, stands in those names in the place of col.
	ColumnPrefix string
	// CellsAsText makes every CSV cell text, an empty one too.
	CellsAsText bool

	// WholeArrays makes each JSON array one row, as a message is, and not a row for each element.
	WholeArrays bool

	// Fields are the fields that the caller will read. They help to find a
	// CSV header, and one that the header lacks is reported. Nil means that
	// they are not known, and an empty list that there are none.
	Fields []string
	// OptionalFields are read too if they are there, and are not reported if they are not.
	OptionalFields []string
	// AllFields says that the caller reads the other columns too, as SELECT * does.
	AllFields bool
	// StreamField names each row's stream. A CSV header that lacks it is an error.
	StreamField string
	// Note receives what was assumed about a file, and what looks wrong in it
	// without being an error.
	Note func(text string)

	// missing gathers the Fields that a note has called missing.
	missing *sync.Map
}

// Row is one row of a file.
type Row struct {
	// JSON is borrowed until the next call of Next. Rows of a JSON file are
	// only delimited, not validated.
	JSON []byte
	// Line is where the row starts, from 1.
	Line int
	// Fault says why the text at Line is no row. JSON then holds that text,
	// or nothing if it is too large.
	Fault error
}

// Reader reads the rows of one file.
type Reader struct {
	source  io.Reader
	options Options
	text    *text
	next    func() (Row, error)
	csv     *csvRows  // once a CSV file is open
	json    *jsonRows // once a JSON file has given a row
}

// NewReader returns a Reader of source. It reads nothing until Next is called.
func NewReader(source io.Reader, options Options) *Reader {
	if options.Note == nil {
		options.Note = func(string) {}
	}
	options.missing = new(sync.Map)
	if options.StreamField != "" && !slices.Contains(options.Fields, options.StreamField) {
		options.Fields = append(slices.Clip(options.Fields), options.StreamField)
	}
	return &Reader{source: source, options: options}
}

// NewCSVReader returns a Reader of UTF-8 text that is all there, such as a
// message. It needs no buffers for reading, which would cost more than a few rows do.
func NewCSVReader(content []byte, options Options) *Reader {
	r := NewReader(nil, options)
	r.next = func() (Row, error) {
		whole := &text{unread: content, err: io.EOF, line: 1}
		if bytes.IndexByte(content, '\r') >= 0 {
			whole.unread = bytes.Clone(content)
			whole.unread = whole.unread[:whole.unifyLineEnds(whole.unread)]
		}
		rows, err := openCSV(whole, r.options)
		if err != nil {
			return Row{}, err
		}
		r.next = rows.next
		return r.next()
	}
	return r
}

// ParseDelimiter reads a delimiter as a user types it.
func ParseDelimiter(value string) (byte, error) {
	if value == "tab" || value == `\t` {
		return '\t', nil
	}
	if len(value) != 1 || strings.ContainsAny(value, "\"\r\n") {
		return 0, errors.New("give one ASCII character other than a quote, or the word tab")
	}
	return value[0], nil
}

// ParseDecimal reads the name of a decimal mark.
func ParseDecimal(value string) (byte, error) {
	mark, known := map[string]byte{"point": '.', "comma": ','}[value]
	if !known {
		return 0, errors.New("give comma or point")
	}
	return mark, nil
}

// Next returns the next row, or io.EOF. A bad row comes with a Fault and
// reading goes on; any error ends the file.
func (r *Reader) Next() (Row, error) {
	if r.json != nil {
		if line := r.json.lineAtHand(); line != nil {
			return Row{JSON: line, Line: r.json.lastLine}, nil
		}
	}
	if r.next == nil {
		if err := r.open(); err != nil {
			return Row{}, err
		}
	}
	return r.next()
}

// Holds reports whether text has been read that no row has come of yet. The source may call it from its Read.
func (r *Reader) Holds() bool {
	return r.text == nil || len(bytes.TrimSpace(r.text.unread)) > 0
}

func (r *Reader) open() error {
	text, err := openText(r.source)
	if err != nil {
		return err
	}
	if err := checkIsText(text); err != nil {
		return err
	}
	r.text = text
	format := r.options.impliedFormat()
	guessed := format == ""
	if guessed {
		format, err = sniff(text)
		if err != nil {
			return err
		}
	}
	text.isSettled = format != CSV
	if format == Lines {
		r.next = text.takeFilledLine
		return nil
	}
	if format == JSON {
		rows := &jsonRows{text: text, wholeArrays: r.options.WholeArrays}
		r.next = func() (Row, error) {
			r.json, r.next = rows, rows.next
			first, err := rows.next()
			noteNearNames(first, r.options)
			return first, err
		}
		return nil
	}
	rows, err := openCSV(text, r.options)
	if err != nil {
		return err
	}
	rows.formatGuessed, text.isSettled = guessed, !rows.hasPreambles
	r.csv, r.next = rows, rows.next
	return nil
}

// NotedMissing reports whether a note has said that the file lacks a field, or the first name of a path.
// It may be called while another goroutine reads.
func (r *Reader) NotedMissing(path string) bool {
	first, _, _ := strings.Cut(path, ".")
	_, lacksPath := r.options.missing.Load(path)
	_, lacksFirst := r.options.missing.Load(first)
	return lacksPath || lacksFirst
}

// BooleanColumn returns a CSV column that is read and whose first text was true or false, or "".
// Such cells stay text, which explains a condition that fails on them.
func (r *Reader) BooleanColumn() string {
	if r.csv != nil {
		for i := range r.csv.columns {
			if column := &r.csv.columns[i]; strings.EqualFold(column.text, `"true"`) || strings.EqualFold(column.text, `"false"`) {
				return column.name
			}
		}
	}
	return ""
}

func (o Options) extension() string {
	return filepath.Ext(strings.TrimSuffix(strings.ToLower(o.Name), ".gz"))
}

func (o Options) impliedFormat() Format {
	switch extension := o.extension(); {
	case o.Format != "":
		return o.Format
	case o.Headerless:
		return CSV
	case extension == ".json", extension == ".jsonl", extension == ".ndjson":
		return JSON
	case extension == ".csv", extension == ".tsv", o.Delimiter != 0, o.HeaderLine != 0, o.DecimalMark != 0:
		return CSV
	}
	return ""
}

// sniff tells JSON from CSV. It looks past the first line, which may be a
// damaged JSON row, but waits for no more than the two lines that CSV needs
// for its first row.
func sniff(text *text) (Format, error) {
	lines, delimited := 0, false
	for at := 0; lines < 2 || text.holdsLine(at); lines++ {
		// The first byte comes before the line, since an array may be one endless line.
		first, start, err := text.peekPastSpace(at)
		if lines == 0 && (first == '{' || first == '[') {
			return JSON, nil
		}
		var line []byte
		if err == nil {
			line, at, err = text.peekLine(start)
		}
		switch {
		case errors.Is(err, io.EOF) && lines < 2 && !delimited, errors.Is(err, ErrTooLarge), startsJSON(line):
			return JSON, nil
		case errors.Is(err, io.EOF):
			return CSV, nil
		case err != nil:
			return "", err
		}
		delimited = bytes.ContainsAny(line, delimiters) && !bytes.HasSuffix(line, []byte("}"))
	}
	return CSV, nil
}

// startsJSON tells a line that opens JSON rows from a CSV line whose first
// cell merely starts with a bracket, as {GUID} does.
func startsJSON(line []byte) bool {
	return jsonOpening.Match(line)
}

var jsonOpening = regexp.MustCompile(`^\s*(\[\s*$|(\[\s*)?\{\s*("|\}|$))`)
