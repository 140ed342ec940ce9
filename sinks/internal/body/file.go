package body

import (
	"bytes"
	"encoding/json"

	"github.com/weirsql/weir/internal/sink"
)

// ForFile makes the bodies fit one file: none is compressed, JSON has one line, and delimited ones have the same columns, no header and no formula.
// It returns the function that gives the file's header for its first row, which may be none.
func (e *Encoder) ForFile() (header func(*sink.Row) []byte) {
	e.Compressor = nil
	if e.format == "json" {
		e.encode = e.jsonInOneLine
	}
	d := e.delimited
	hasHeader := d != nil && d.hasHeader
	if d != nil {
		d.hasHeader, d.keepsColumns, d.defuses = false, true, true
	}
	return func(first *sink.Row) []byte {
		if !hasHeader || isText(first) && len(d.columns) == 0 {
			return nil
		}
		return append(d.appendLine(nil, d.columnsOf(first)), '\n')
	}
}

func (e *Encoder) jsonInOneLine(rows []*sink.Row) []byte {
	text := e.json(rows)
	if !bytes.ContainsAny(text, "\r\n") {
		return text
	}
	var line bytes.Buffer
	_ = json.Compact(&line, text) // it is valid
	return line.Bytes()
}
