package rowfile

import (
	"bytes"
	"errors"
	"io"
	"slices"
	"strings"
)

// delimiters are those that are detected, in order of preference. The comma
// is late because it also occurs in the numbers of files that use another.
const delimiters = "\t;,|"

// These say how far down a header is looked for.
const (
	maxSampleLines = 100
	maxSampleBytes = 1 << 20
)

// layout is one reading of the first lines of a CSV file.
type layout struct {
	delimiter byte
	records   []sampled // those that are not blank
	header    int       // index in records
	named     bool      // the header holds all the fields that the caller reads
}

// sampled is a record with the offsets between which it lies.
type sampled struct {
	record
	start, end int
}

// findLayout picks the delimiter and the header that best explain the first
// lines. It judges by what has been read already, and waits for a further
// line only as long as that holds no header with a row under it, or one under
// which every field that is read would be NULL.
func findLayout(source *text, options Options) (layout, error) {
	for end, lines := 0, 1; ; lines++ {
		_, next, err := source.peekLine(end)
		exhausted := errors.Is(err, io.EOF) || errors.Is(err, ErrTooLarge) && end > 0
		if err != nil && !exhausted {
			return layout{}, err
		}
		end = next
		full := lines >= maxSampleLines || end >= maxSampleBytes
		if !exhausted && !full && source.holdsLine(end) {
			continue
		}
		best := bestLayout(source.unread[:end], options)
		if exhausted || best.support() > 1 && !best.endsInQuotes() && best.serves(options.Fields) || full && len(best.records) > 0 {
			return best, nil
		}
		if len(best.records) == 0 {
			source.take(end)
			end = 0
		}
	}
}

func bestLayout(sample []byte, options Options) layout {
	// A file of one column shows no delimiter.
	candidates, usual := delimiters, byte(',')
	switch {
	case options.Delimiter != 0:
		candidates, usual = string(options.Delimiter), options.Delimiter
	case options.extension() == ".tsv":
		usual = '\t'
	}
	byUsual := readLayout(sample, usual, options)
	best := byUsual
	for _, delimiter := range slices.Backward([]byte(candidates)) {
		if bytes.IndexByte(sample, delimiter) < 0 {
			continue
		}
		l := byUsual
		if delimiter != usual {
			l = readLayout(sample, delimiter, options)
		}
		if l.isTable() && !best.beats(l) {
			best = l
		}
	}
	return best
}

func readLayout(sample []byte, delimiter byte, options Options) layout {
	l := layout{delimiter: delimiter}
	source := &text{unread: sample, err: io.EOF}
	for at := 0; at < len(sample); {
		s := sampled{start: at}
		var err error
		s.end, err = s.peek(source, at, delimiter)
		if err != nil {
			break
		}
		at = s.end
		if !s.blank() {
			l.records = append(l.records, s)
		}
	}
	if options.HeaderLine == 0 {
		l.header = l.likeliestHeader()
	}
	if len(options.Fields) == 0 {
		return l
	}
	for i := range l.records {
		if i > 0 && options.HeaderLine != 0 {
			break
		}
		if l.records[i].holds(options.Fields) < len(options.Fields) {
			continue
		}
		// Beside numbers, a field's name is more likely a value, as in "temp,20".
		if _, numbers := l.records[i].census(); i == 0 || numbers == 0 {
			l.header, l.named = i, true
			break
		}
	}
	return l
}

// likeliestHeader is the first record, unless a fuller one further down holds
// only names and heads most of what follows: then the ones above are titles.
func (l layout) likeliestHeader() int {
	header, fullest := 0, 0
	for i := range l.records {
		filled, numbers := l.records[i].census()
		if i > 0 && filled > fullest && numbers == 0 && !l.lacksOnlyNames(header, i) && l.headsTable(i, fullest) {
			header = i
		}
		fullest = max(fullest, filled)
	}
	return header
}

// lacksOnlyNames reports whether a record is emptier than a later one just
// because some of its columns have no name.
func (l layout) lacksOnlyNames(header, later int) bool {
	h, r := &l.records[header], &l.records[later]
	names, numbers := h.census()
	return numbers == 0 && h.width() >= r.used() && (h.used() >= r.used() || later == header+1 && 2*names > r.used())
}

func (l layout) headsTable(i, fullestAbove int) bool {
	below := l.records[i+1:]
	if len(below) == 0 {
		return false
	}
	candidate := l
	candidate.header = i
	if 2*(candidate.support()-1) < len(below) || i > 2*len(below)+8 {
		return false
	}
	// Rows of text look just like names, so without numbers under the candidate
	// only lone titles count, and only if padding or an empty line sets them off.
	_, numbers := below[0].census()
	above := &l.records[i-1]
	return numbers > 0 || fullestAbove == 1 && l.records[0].used() == 1 && (above.width() > 1 || above.end < l.records[i].start)
}

// serves reports whether the header holds any of the fields, if there are some.
func (l layout) serves(fields []string) bool {
	return len(fields) == 0 || l.records[l.header].holds(fields) > 0
}

// support counts the header and the records under it that fit it.
func (l layout) support() int {
	n := 0
	for i := l.header; i < len(l.records); i++ {
		header, r := &l.records[l.header], &l.records[i]
		if r.fault == nil && r.width() >= header.used() && r.used() <= header.width() {
			n++
		}
	}
	return n
}

func (l layout) isTable() bool {
	return len(l.records) > 0 && l.records[l.header].width() > 1
}

func (l layout) beats(other layout) bool {
	if l.named != other.named {
		return l.named
	}
	return l.isTable() && l.support() > other.support()
}

// endsInQuotes reports whether the sample stops inside a header of several lines.
func (l layout) endsInQuotes() bool {
	return errors.Is(l.records[l.header].fault, errOpenQuote)
}

// census counts the cells that are not empty, and those that are numbers.
func (r *record) census() (filled, numbers int) {
	for i := range r.width() {
		cell := r.cell(i)
		if len(cell) > 0 {
			filled++
		}
		if isJSONNumber(cell) || commaNumber.Match(cell) {
			numbers++
		}
	}
	return filled, numbers
}

// holds counts the fields that the record names.
func (r *record) holds(fields []string) (n int) {
	names := make(map[string]bool, r.width())
	for i := range r.width() {
		name := string(bytes.TrimSpace(r.cell(i)))
		first, _, _ := strings.Cut(name, ".")
		names[name], names[first] = true, true // as serves has it
	}
	for _, field := range fields {
		if names[field] {
			n++
		}
	}
	return n
}
