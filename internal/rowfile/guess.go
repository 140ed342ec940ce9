package rowfile

import "fmt"

// guess is a CSV layout that later lines may yet overturn. It was chosen from
// the lines that had arrived, which over a slow pipe may be only titles.
type guess struct {
	options     Options
	delimiter   byte
	headerStart int

	opening   []byte // the text so far
	sampled   int    // how much of it the layout was chosen from
	lastLine  int    // no header is looked for beyond it
	suspicion bool   // a later record did not fit, or could be a header
}

// newGuess returns nil for a layout that is certain. Call it before the sample is taken.
func newGuess(source *text, l layout, options Options) *guess {
	if l.named || options.HeaderLine != 0 {
		return nil
	}
	header := &l.records[l.header]
	return &guess{
		options: options, delimiter: l.delimiter, headerStart: header.start,
		opening:  append([]byte(nil), source.unread[:header.end]...),
		sampled:  l.records[len(l.records)-1].end,
		lastLine: source.line + maxSampleLines,
	}
}

func (g *guess) add(source []byte) {
	if g != nil && len(g.opening) <= bufferBytes {
		g.opening = append(g.opening, source...)
	}
}

// checkGuess stops the file if, with this row, it would have been read differently.
func (c *csvRows) checkGuess(source []byte, row Row) error {
	g := c.guess
	if g == nil {
		return nil
	}
	g.add(source)
	if row.Line >= g.lastLine || len(g.opening) > bufferBytes {
		c.guess = nil
		return nil
	}
	_, numbers := c.record.census()
	g.suspicion = g.suspicion || numbers == 0 || row.Fault != nil
	if !g.suspicion || len(g.opening) <= g.sampled {
		return nil
	}
	l := bestLayout(g.opening, g.options)
	if l.delimiter == g.delimiter && l.records[l.header].start == g.headerStart {
		return nil
	}
	return fmt.Errorf("line %d: the lines up to here show that line %d was not the header that it seemed; %s",
		row.Line, c.headerLine, settleLayout.text(c.means))
}
