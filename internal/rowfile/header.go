package rowfile

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/weirsql/weir/internal/suggest"
)

// column is a CSV column, and what has been seen in it.
type column struct {
	name    string
	key     []byte // the name in JSON, with its colon
	unnamed bool
	// otherwise stands for an empty cell.
	otherwise []byte

	read        bool // by the caller
	sawComma    bool // a cell was a number only with a decimal comma
	sawNumber   bool
	numberNoted bool

	watched    bool // it is read, and no text in it has been noted yet
	numberLine int  // where it first held a number
	textLine   int  // where it first held text
	text       string
}

// separatorLine is the first line by which a file tells Excel its delimiter.
var separatorLine = regexp.MustCompile(`(?i)^"?sep=([\t -~])"?[,;\t ]*$`)

// openCSV reads up to the end of the header.
func openCSV(text *text, options Options) (*csvRows, error) {
	if line, next, err := text.peekLine(0); err == nil {
		if match := separatorLine.FindSubmatch(line); match != nil {
			if options.Delimiter == 0 {
				options.Delimiter = match[1][0]
			}
			text.take(next)
		}
	}
	preamble, err := takePreamble(text)
	if err != nil {
		return nil, err
	}
	return openTable(text, options, preamble)
}

// openTable is openCSV once the preamble, which may be nil, has been taken.
func openTable(text *text, options Options, preamble *preamble) (rows *csvRows, err error) {
	given := options
	if preamble != nil {
		options.Delimiter, options.HeaderLine = cmp.Or(options.Delimiter, preamble.delimiter), max(options.HeaderLine, preamble.headerLine)
	}
	if options.Headerless {
		rows, err = openHeaderless(text, options, preamble)
	} else {
		rows, err = openUnderHeader(text, options, preamble)
	}
	if err != nil {
		return nil, err
	}
	rows.options, rows.hasPreambles = given, preamble != nil
	preamble.setDefaults(rows.columns)
	return rows, nil
}

func openUnderHeader(text *text, options Options, preamble *preamble) (*csvRows, error) {
	for text.line < options.HeaderLine {
		if _, err := text.takeLine(); errors.Is(err, io.EOF) {
			return nil, fmt.Errorf("the input ends before line %d, which was given as its header", options.HeaderLine)
		} else if err != nil {
			return nil, err
		}
	}
	layout, err := findLayout(text, options)
	if err != nil {
		return nil, err
	}
	if len(layout.records) == 0 {
		return nil, io.EOF
	}

	header := &layout.records[layout.header]
	guess := newGuess(text, layout, options)
	text.take(header.start)
	rows := &csvRows{
		text:        text,
		delimiter:   layout.delimiter,
		means:       options.means(),
		note:        options.Note,
		cellsAsText: options.CellsAsText,
		headerLine:  text.line,
		guess:       guess,
		minWidth:    header.used(),
		maxWidth:    header.width(),
		decimals:    newDecimals(options, layout.delimiter),
	}
	if err := rows.checkHeader(&header.record, layout.named || options.HeaderLine != 0); err != nil {
		return nil, fmt.Errorf("line %d: %w", text.line, err)
	}
	if layout.header > 0 {
		options.Note(fmt.Sprintf("line %d is taken as the header, and the lines above it are skipped; %s", text.line, nameHeader.text(options.means())))
	}
	if header.width() == 1 && guess != nil && bytes.ContainsAny(text.unread[:layout.records[len(layout.records)-1].end-header.start], delimiters) {
		options.Note(fmt.Sprintf("line %d is taken as the header of a single column; if it is a title, %s", text.line, settleLayout.text(options.means())))
	}
	rows.nameColumns(&header.record)
	if err := rows.watchFields(options); err != nil {
		return nil, err
	}
	rows.learnFrom(layout.records[layout.header+1:])
	source := text.take(header.end - header.start)
	if _, numbers := header.census(); header.used() > 1 && numbers == 0 {
		rows.headerText = bytes.Clone(bytes.TrimSuffix(source, []byte{'\n'}))
	}
	if preamble != nil && rows.headerLine == preamble.headerLine {
		return rows, preamble.takeUnits(text)
	}
	return rows, nil
}

func (c *csvRows) checkHeader(header *record, certain bool) error {
	if !utf8.Valid(header.content) || bytes.IndexByte(header.content, 0) >= 0 {
		return errNotUTF8
	}
	if header.fault != nil {
		return fmt.Errorf("in the header, %w", header.fault)
	}
	if _, numbers := header.census(); numbers > 0 && !certain {
		return fmt.Errorf("the header holds numbers, so it may be a row; %s", addHeader.text(c.means))
	}
	return nil
}

// nameColumns gives each column a name of its own, so that none is lost.
func (c *csvRows) nameColumns(header *record) {
	taken := make(map[string]bool, header.width())
	c.columns = make([]column, header.width())
	for i := range c.columns {
		c.columns[i].name = string(bytes.TrimSpace(header.cell(i)))
		taken[c.columns[i].name] = true
	}
	seen := make(map[string]bool, len(c.columns))
	for i := range c.columns {
		column := &c.columns[i]
		given := column.name
		column.unnamed = given == ""
		if column.unnamed || seen[given] {
			column.name = fmt.Sprintf("%s_%d", cmp.Or(given, "column"), i+1)
			for taken[column.name] {
				column.name += "_"
			}
			if !column.unnamed {
				c.note(fmt.Sprintf("line %d: the header repeats %q, so column %d is called %q", c.headerLine, given, i+1, column.name))
			}
		}
		seen[given], taken[column.name] = true, true
		column.key = append(quoter.Append(nil, []byte(column.name)), ':')
	}
}

// watchFields marks the columns that the caller reads, and reports the fields
// that would be NULL in every row.
func (c *csvRows) watchFields(options Options) error {
	fields, streamField := options.Fields, options.StreamField
	names := make([]string, len(c.columns))
	for i := range c.columns {
		names[i] = c.columns[i].name
		c.columns[i].read = options.reads(names[i])
		c.columns[i].watched = c.columns[i].read
	}
	for _, field := range fields {
		if slices.ContainsFunc(names, func(name string) bool { return serves(name, field) }) {
			continue
		}
		if i := slices.IndexFunc(names, func(name string) bool { return strings.EqualFold(name, field) }); i >= 0 {
			return fmt.Errorf("line %d: the query reads %q, but the header spells it %q, and letter case matters in field names", c.headerLine, field, names[i])
		}
		hint := "if that line is not the header, " + settleLayout.text(c.means)
		if nearest := suggest.Nearest(field, names); nearest != "" {
			hint = fmt.Sprintf("did you mean %q?", nearest)
		}
		if streamField != "" && field == streamField {
			return fmt.Errorf("line %d: the header has no column %q to name each row's stream; %s", c.headerLine, field, hint)
		}
		if _, isNoted := options.missing.Swap(field, true); !isNoted {
			c.note(fmt.Sprintf("line %d: the header has no column %q, so it is NULL in every row; %s", c.headerLine, field, hint))
		}
	}
	return nil
}

// serves reports whether a column can give a field. A query that reads a.b names the field a, and reads a column "a.b" too.
func serves(column, field string) bool {
	rest, found := strings.CutPrefix(column, field)
	return found && (rest == "" || rest[0] == '.')
}

// reads reports whether the caller may read a column.
func (o Options) reads(column string) bool {
	return o.AllFields || o.Fields == nil || slices.Contains(o.OptionalFields, column) ||
		slices.ContainsFunc(o.Fields, func(field string) bool { return serves(column, field) })
}

// learnFrom takes from the first rows what the header cannot tell.
func (c *csvRows) learnFrom(rows []sampled) {
	// Some programs end every row, but not the header, with a delimiter.
	if len(rows) > 0 && !slices.ContainsFunc(rows, func(r sampled) bool { return r.width() != rows[0].width() }) {
		c.maxWidth = max(c.maxWidth, rows[0].width())
	}
	for i := range rows {
		c.learnMarks(&rows[i].record)
		for n := range min(rows[i].width(), len(c.columns)) {
			c.columns[n].sawNumber = c.columns[n].sawNumber || isJSONNumber(rows[i].cell(n))
		}
	}
}
