package rowfile

import (
	"bytes"
	"slices"
	"sync"
	"unicode/utf8"

	"github.com/weirsql/weir/engine"
	"github.com/weirsql/weir/internal/rawjson"
)

// Within these bounds, no line that is taken as a record can pass MaxRowBytes as JSON.
const longestPlainLine, longestHeader = 1 << 20, 1 << 20

// projection turns the usual lines of a CSV table into records of the columns that are read, with no JSON between.
// It holds until the table shows something new about its numbers.
type projection struct {
	header engine.Header
	// examined are the columns to look at: those that are read, and those that have yet to show a number.
	examined []examinedColumn
	// isUsable is false for a table whose every row must go through JSON.
	isUsable bool
	// ends has where each cell of the line at hand ends.
	ends []uint32

	// known is the table as it was, from which speller starts again for each row that is wanted as JSON after all.
	known   csvRows
	mutex   sync.Mutex
	speller csvRows
}

// examinedColumn says which cells of a column are taken as they stand.
type examinedColumn struct {
	index                   int
	read                    bool
	takesText, takesNumbers bool
}

func (c *csvRows) examined(index int) examinedColumn {
	column, pointIsMark := &c.columns[index], c.decimals.mark != ',' && (!c.decimals.inferred || c.decimals.sawPoint)
	return examinedColumn{index, column.read, column.expectsText(), pointIsMark && column.expectsNumbers()}
}

func newProjection(c *csvRows) *projection {
	const slack = 96 // for delimiters inside quotes, and for cutLine
	p := &projection{
		known: csvRows{delimiter: c.delimiter, columns: slices.Clone(c.columns), decimals: c.decimals},
		ends:  make([]uint32, len(c.columns)+slack),
	}
	p.known.decimals.rewritten, p.header.AppendJSON = nil, p.appendJSON
	headerBytes := 0
	for i := range p.known.columns {
		column := &p.known.columns[i]
		column.watched, column.numberNoted = false, true
		headerBytes += len(column.key) + len(column.otherwise)
		if column.read {
			p.header.Names = append(p.header.Names, column.name)
		}
		if column.read || !column.sawNumber {
			p.examined = append(p.examined, examinedColumn{index: i})
		}
	}
	mustStop := c.decimals.sawPoint && c.decimals.takenComma != ""
	p.isUsable = !c.options.AllFields && !c.cellsAsText && headerBytes <= longestHeader && !mustStop && !isAlphanumeric(c.delimiter)
	return p
}

// isCurrent reports whether the table still reads its cells as it did.
func (p *projection) isCurrent(c *csvRows) bool {
	was, is := &p.known.decimals, &c.decimals
	return was.sawPoint == is.sawPoint && was.sawReadComma == is.sawReadComma && was.takenComma == is.takenComma && was.takenPoint == is.takenPoint &&
		slices.EqualFunc(p.known.columns, c.columns, func(a, b column) bool { return a.sawNumber == b.sawNumber && a.sawComma == b.sawComma })
}

// appendJSON is [engine.Header.AppendJSON]. A record's text is its line, and then any cells that are not spelled there.
func (p *projection) appendJSON(dst, text []byte) []byte {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	s := &p.speller
	s.columns, s.decimals = append(s.columns[:0], p.known.columns...), p.known.decimals
	line, _, _ := bytes.Cut(text, []byte{'\n'})
	s.record.reset()
	s.record.split(line, p.known.delimiter, false)
	_ = s.encode(0) // a line that could fail is never a record
	return append(dst, s.object...)
}

// addRecords is next for as many usual lines as are at hand.
func (c *csvRows) addRecords(chunk *Chunk) {
	if c.guess != nil {
		return
	}
	if c.projection == nil || !c.projection.isCurrent(c) {
		c.projection = newProjection(c)
	}
	for i, e := range c.projection.examined {
		c.projection.examined[i] = c.examined(e.index)
	}
	var last []byte
	for t, p := c.text, c.projection; p.isUsable && !chunk.IsFull(); {
		line, ends := c.usualLine(p.ends)
		if line == nil {
			break
		}
		isNews := c.addRecord(chunk, line, ends)
		last, c.lastLine = line, t.line
		t.takePeekedLine(len(line) + 1)
		if isNews {
			break
		}
	}
	if last != nil {
		c.record.reset()
		c.record.split(last, c.delimiter, false)
		c.lastLabel = append(c.lastLabel[:0], c.record.cell(0)...)
	}
}

// usualLine returns the next line and where its cells end, or nil unless that is certain to be a whole row with no fault.
func (c *csvRows) usualLine(room []uint32) (line []byte, ends []uint32) {
	text := c.text.unread[:min(len(c.text.unread), longestPlainLine)]
	count, seen := cutLine(text, c.delimiter, room)
	if count == 0 {
		return nil, nil
	}
	line, ends = text[:room[count-1]], room[:count]
	if seen&seenQuote != 0 {
		ends = joinQuoted(line, ends)
	}
	if width := len(c.columns); len(ends) == width+1 && len(ends) <= c.maxWidth && ends[width] == ends[width-1]+1 {
		ends = ends[:width] // the line ends with a delimiter
	}
	switch {
	case len(ends) != len(c.columns), len(line) == 0:
	case !isAlphanumeric(line[0]) && (line[0] == '{' || line[0] == byteOrderMark[0] || !slices.ContainsFunc(line, isAlphanumeric)):
	case seen&seenNonASCII != 0 && !utf8.Valid(line):
	case bytes.Equal(line, c.headerText), c.hasPreambles && startsPreamble(line):
	case c.decimals.inferred && !c.decimals.sawPoint && c.mayShowMark(line, ends):
	default:
		return line, ends
	}
	return nil, nil
}

// joinQuoted drops the ends that lie inside quotes. It returns nil unless each quote is the first or the last byte of a quoted cell.
func joinQuoted(line []byte, ends []uint32) []uint32 {
	joined, start, quotes := ends[:0], uint32(0), 0
	for _, end := range ends {
		if start < end && line[start] == '"' {
			if end-start < 2 || line[end-1] != '"' {
				continue
			}
			quotes += 2
		}
		joined, start = append(joined, end), end+1
	}
	if int(start) <= len(line) || bytes.Count(line, []byte{'"'}) != quotes {
		return nil
	}
	return joined
}

// cellStart returns where a cell starts, with its space or its quote.
func cellStart(ends []uint32, i int) uint32 {
	if i == 0 {
		return 0
	}
	return ends[i-1] + 1
}

// contentOf returns a cell of a usual line as record.split would.
func contentOf(cell []byte) []byte {
	if len(cell) > 0 && cell[0] == '"' {
		return cell[1 : len(cell)-1]
	}
	return bytes.TrimSpace(cell)
}

// mayShowMark reports whether a cell could tell more of the file's decimal mark, or raise a doubt about it.
func (c *csvRows) mayShowMark(line []byte, ends []uint32) bool {
	for i, end := range ends {
		column, cell := &c.columns[i], contentOf(line[cellStart(ends, i):end])
		if len(cell) == 0 {
			cell = column.otherwise
		}
		if len(cell) == 0 || isLetter(cell[0]) {
			continue
		}
		points, commas, isTime := 0, 0, false
		for _, b := range cell {
			switch b {
			case '.':
				points++
			case ',':
				commas++
			case ':':
				isTime = true
			}
		}
		hasKnownComma := column.sawComma && (c.decimals.takenComma != "" || !column.read)
		if (points == 1 || commas == 1) && !isTime && (!hasKnownComma || !c.decimals.swapComma(cell)) {
			return true
		}
	}
	return false
}

// addRecord adds a usual line. It reports whether that had a column's first number.
func (c *csvRows) addRecord(chunk *Chunk, line []byte, ends []uint32) (isNews bool) {
	p, textStart, firstCell := c.projection, len(chunk.text), len(chunk.cells)
	chunk.text = append(chunk.text, line[:len(line)+1]...)
	chunk.cells = slices.Grow(chunk.cells, len(p.header.Names))[:firstCell+len(p.header.Names)]
	cells := chunk.cells[firstCell:]
	for rest := p.examined; ; rest = rest[1:] {
		rest, cells = takeUsualCells(rest, line, ends, cells)
		if len(rest) == 0 {
			break
		}
		index := rest[0].index
		column := &c.columns[index]
		sawNumber := column.sawNumber
		cell := c.examine(column, contentOf(line[cellStart(ends, index):ends[index]]), chunk, textStart)
		isNews, rest[0] = isNews || column.sawNumber != sawNumber, c.examined(index)
		if column.read {
			cells[0], cells = cell, cells[1:]
		}
	}
	chunk.records = append(chunk.records, engine.Record{})
	record := &chunk.records[len(chunk.records)-1]
	record.Header, record.Text, record.Cells = &p.header, chunk.text[textStart:], chunk.cells[firstCell:]
	chunk.add(nil, record, c.text.line)
	return isNews
}

// takeUsualCells fills in the cells of a line for as long as they are as expected. It returns the columns and the cells that are left.
func takeUsualCells(columns []examinedColumn, line []byte, ends []uint32, cells []engine.Cell) ([]examinedColumn, []engine.Cell) {
	for ; len(columns) > 0; columns = columns[1:] {
		column := &columns[0]
		start, end := cellStart(ends, column.index), ends[column.index]
		text := line[start:end]
		switch {
		case len(text) == 0:
			return columns, cells
		case isLetter(text[0]) && !column.read:
		case isLetter(text[0]) && column.takesText && isPlainText(text):
			cells[0], cells = engine.Cell{Start: start, End: end, Kind: engine.CellText}, cells[1:]
		case column.read && column.takesNumbers && readNumber(text, &cells[0]):
			cells[0].Start, cells[0].End, cells = start, end, cells[1:]
		default:
			return columns, cells
		}
	}
	return nil, cells
}

// examine reads any cell of a usual line, and adds its value to the record's text, which starts at textStart in the chunk's.
func (c *csvRows) examine(column *column, cell []byte, chunk *Chunk, textStart int) engine.Cell {
	cell, kind, number, _ := c.interpret(column, cell) // only a cell that may show a mark can fail
	if !column.read || kind == engine.CellAbsent || kind == engine.CellNull {
		return engine.Cell{Kind: kind}
	}
	c.watchCell(column, cell, number, c.text.line)
	if kind == engine.CellNumber {
		cell = number
	}
	start := len(chunk.text) - textStart
	chunk.text = append(chunk.text, cell...)
	return engine.Cell{Start: uint32(start), End: uint32(start + len(cell)), Kind: kind}
}

// expectsText reports whether more text in the column would be nothing to note, and expectsNumbers the same of numbers.
func (c *column) expectsText() bool { return !c.watched || c.textLine != 0 }

func (c *column) expectsNumbers() bool { return c.sawNumber && (!c.watched || c.numberLine != 0) }

// isPlainText reports whether a cell that starts with a letter is certain to be text as it stands, unlike NaN and Infinity.
func isPlainText(cell []byte) bool {
	first, last := cell[0]|0x20, cell[len(cell)-1]
	return last-'!' <= '~'-'!' && (first != 'n' && first != 'i' || len(cell) != len("nan") && len(cell) != len("Infinity"))
}

// readNumber reports whether text is a JSON number with no exponent, and too few digits to lose any. If so, it gives the cell its value.
func readNumber(text []byte, cell *engine.Cell) bool {
	const longest, exactDigits = 18, 15
	if text[0] == '-' {
		text = text[1:]
	}
	if len(text) == 0 || len(text) >= longest || !isDigit(text[0]) || text[0] == '0' && len(text) > 1 && text[1] != '.' {
		return false
	}
	digits, decimals, isLong := int64(0), 0, false
	if len(text) >= 8 {
		digits, isLong = rawjson.LongWhole(text)
	}
	for i := 0; i < len(text) && !isLong; i++ {
		switch {
		case isDigit(text[i]):
			digits = 10*digits + int64(text[i]-'0')
		case text[i] != '.' || decimals > 0 || i == len(text)-1:
			return false
		default:
			decimals = len(text) - 1 - i
		}
	}
	cell.Kind, cell.Digits, cell.Decimals = engine.CellDecimal, digits, uint8(decimals)
	if len(text) > exactDigits {
		cell.Kind = engine.CellNumber
	}
	return true
}

func isLetter(c byte) bool { return (c|0x20)-'a' < 26 }

func isAlphanumeric(c byte) bool { return isLetter(c) || isDigit(c) }
