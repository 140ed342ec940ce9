package chaintest

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"regexp"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/weirsql/weir/internal/rowfile"
)

const (
	maxTranscriptBytes = 16 << 20
	// maxYears bounds all the waits of a transcript together, well within what the clock can count.
	maxYears = 100
	maxWait  = maxYears * 365 * 24 * time.Hour
)

// Transcript is what goes into some chains, and what must come out.
type Transcript struct {
	Path string

	tables map[string]*table
	steps  []*step
	waited time.Duration
}

// table has the rows that a transcript gives in place of a table's own.
type table struct {
	number int // of its first line
	rows   []any
}

// step is a line that does something, with the lines that say what must come of it.
type step struct {
	*line
	expected []*line
}

// Load reads a transcript's file.
func Load(path string) (*Transcript, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return Read(path, file)
}

var lineEnd = regexp.MustCompile(`\r\n?|\n`)

// Read reads a transcript. path names it in errors and reports.
func Read(path string, source io.Reader) (*Transcript, error) {
	text, err := io.ReadAll(io.LimitReader(rowfile.Decode(source), maxTranscriptBytes+1))
	switch {
	case err != nil:
		return nil, fmt.Errorf("%s: %w", path, err)
	case len(text) > maxTranscriptBytes:
		return nil, fmt.Errorf("%s: over the limit of %d MiB for a transcript", path, maxTranscriptBytes>>20)
	case !utf8.Valid(text) || bytes.IndexByte(text, 0) >= 0:
		return nil, fmt.Errorf("%s: the text is not UTF-8; save the file in UTF-8", path)
	}
	t := &Transcript{Path: path, tables: map[string]*table{}}
	for i, text := range lineEnd.Split(string(text), -1) {
		text = strings.TrimSpace(strings.TrimPrefix(text, "\ufeff"))
		if isBlank(text) {
			continue
		}
		l, err := parseLine(i+1, text)
		if err == nil {
			err = t.add(l)
		}
		if err != nil {
			return nil, t.errorAt(i+1, err)
		}
	}
	if len(t.steps) == 0 {
		return nil, fmt.Errorf(`%s: there is nothing to play; add a line such as: in {"celsius": 21}`, path)
	}
	return t, nil
}

func (t *Transcript) add(l *line) error {
	var last *step
	if len(t.steps) > 0 {
		last = t.steps[len(t.steps)-1]
	}
	switch {
	case l.verb == verbTable && last != nil:
		return errors.New("a table is filled before the chains start, so move this line to the top")
	case l.verb == verbTable:
		return t.addRows(l)
	case l.isExpectation() && last == nil:
		return fmt.Errorf("%s must follow the line that causes it: in, wait or flush", l.verb)
	case l.isExpectation():
		last.expected = append(last.expected, l)
	case last != nil && last.verb == verbFlush:
		return fmt.Errorf("the input ended with flush at line %d, so only out and reject may follow", last.number)
	case l.span > maxWait-t.waited:
		return errTooLong
	default:
		t.waited += l.span
		t.steps = append(t.steps, &step{line: l})
	}
	return nil
}

func (t *Transcript) addRows(l *line) error {
	name := l.settings[keyName]
	if t.tables[name] == nil {
		t.tables[name] = &table{number: l.number, rows: []any{}}
	}
	for _, row := range l.data.rows() {
		if !bytes.HasPrefix(row, []byte("{")) {
			return errors.New("a table's row is a JSON object")
		}
		t.tables[name].rows = append(t.tables[name].rows, decode(row))
	}
	return nil
}

// errorAt names only the file if number is 0.
func (t *Transcript) errorAt(number int, err error) error {
	if number == 0 {
		return fmt.Errorf("%s: %w", t.Path, err)
	}
	return fmt.Errorf("%s:%d: %w", t.Path, number, err)
}
