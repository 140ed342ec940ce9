package body

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"

	"github.com/weirsql/weir/internal/csvtext"
	"github.com/weirsql/weir/internal/gotemplate"
	"github.com/weirsql/weir/internal/rawjson"
	"github.com/weirsql/weir/internal/sink"
)

// delimited writes lines of cells, with no line end after the last. Unlike CSV, it quotes only a cell that would break its line.
type delimited struct {
	delimiter string
	hasHeader bool
	// columns is empty if each body has those of its first row. If keepsColumns is set, the first body's stay.
	columns      []string
	keepsColumns bool
	// defuses keeps text from being a spreadsheet's formula.
	defuses bool
}

func newDelimited(c Config) *delimited {
	delimiter := cmp.Or(map[string]string{"tab": "\t", "space": " "}[c.Delimiter], c.Delimiter, ",")
	return &delimited{delimiter: delimiter, hasHeader: c.Header, columns: c.Columns, keepsColumns: c.Each == sink.EachRow}
}

func (d *delimited) columnsOf(first *sink.Row) []string {
	columns := d.columns
	if len(columns) == 0 {
		for name := range rawjson.Members(first.JSON) {
			columns = append(columns, name)
		}
	}
	if d.keepsColumns {
		d.columns = columns
	}
	return columns
}

func (d *delimited) encode(rows []*sink.Row) (text []byte) {
	columns := d.columnsOf(rows[0])
	if d.hasHeader {
		text = append(d.appendLine(text, columns), '\n')
	}
	header, cells := NewHeader(columns), make([]string, len(columns))
	for _, row := range rows {
		clear(cells)
		for name, value := range rawjson.Members(row.JSON) {
			if place, isColumn := header.places[name]; isColumn {
				cells[place] = plainText(value)
			}
		}
		text = append(d.appendLine(text, cells), '\n')
	}
	return text[:len(text)-1]
}

func (d *delimited) appendLine(line []byte, cells []string) []byte {
	for i, cell := range cells {
		if i > 0 {
			line = append(line, d.delimiter...)
		}
		if d.defuses {
			cell = csvtext.Defuse(cell)
		}
		if strings.Contains(cell, d.delimiter) || strings.ContainsAny(cell, "\r\n") || strings.HasPrefix(cell, `"`) {
			cell = `"` + strings.ReplaceAll(cell, `"`, `""`) + `"`
		}
		line = append(line, cell...)
	}
	return line
}

// plainText gives NULL as nothing, a number with no exponent, and an array or an object as Go prints it.
func plainText(value []byte) string {
	switch decoded := gotemplate.Decode(value).(type) {
	case nil:
		return ""
	case float64:
		return strconv.FormatFloat(decoded, 'f', -1, 64)
	default:
		return fmt.Sprint(decoded)
	}
}
