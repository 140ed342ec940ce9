package output

import (
	"bufio"

	"github.com/weirsql/weir/internal/rawjson"
)

// A page is the rows that are held back to learn their columns and widths.
const (
	pageRows  = 1000
	pageBytes = 1 << 20
)

// cell is one value. The zero cell is a column that its row lacks.
type cell struct {
	text string
	kind kind
}

type kind int

const (
	absent kind = iota
	null
	number
	text
	other // a boolean, an array or an object, as JSON
)

// pagePrinter prints rows that all have one cell per column. Columns only ever
// grow at the end.
type pagePrinter interface {
	printPage(columns []string, rows [][]cell) error
}

// grid lines rows up under the columns seen so far.
type grid struct {
	out      *bufio.Writer
	printer  pagePrinter
	columns  []string
	position map[string]int
	page     [][]cell
	size     int
	err      error
}

func newGrid(out *bufio.Writer, columns []string, printer pagePrinter) *grid {
	g := &grid{out: out, printer: printer, position: map[string]int{}}
	for _, name := range columns {
		g.positionOf(name)
	}
	return g
}

func (g *grid) positionOf(name string) int {
	i, known := g.position[name]
	if !known {
		i = len(g.columns)
		g.position[name] = i
		g.columns = append(g.columns, name)
	}
	return i
}

func (g *grid) Write(row []byte) error {
	if g.err != nil {
		return g.err
	}
	cells := g.split(row)
	g.page = append(g.page, cells)
	g.size += len(row) + len(cells)
	if len(g.page) < pageRows && g.size < pageBytes {
		return nil
	}
	return g.Flush()
}

func (g *grid) Flush() error {
	if len(g.page) == 0 {
		return g.err
	}
	return g.Close()
}

func (g *grid) Close() error {
	if g.err != nil || len(g.columns) == 0 {
		g.page = nil
		return g.err
	}
	for i := range g.page {
		g.page[i] = widen(g.page[i], len(g.columns))
	}
	g.err = g.printer.printPage(g.columns, g.page)
	g.page, g.size = g.page[:0], 0
	if err := g.out.Flush(); g.err == nil {
		g.err = err
	}
	return g.err
}

func (g *grid) split(row []byte) []cell {
	cells := make([]cell, len(g.columns))
	for name, value := range rawjson.Members(string(row)) {
		i := g.positionOf(name)
		cells = widen(cells, len(g.columns))
		cells[i] = cellOf(value)
	}
	return cells
}

func cellOf(value string) cell {
	switch value[0] {
	case 'n':
		return cell{kind: null}
	case '"':
		return cell{text: rawjson.Unquote(value), kind: text}
	case '{', '[', 't', 'f':
		return cell{text: value, kind: other}
	default:
		return cell{text: value, kind: number}
	}
}

func widen(cells []cell, width int) []cell {
	return append(cells, make([]cell, width-len(cells))...)
}
