package jsonrow

import (
	"unicode/utf8"

	"github.com/weirsql/weir/engine/internal/value"
)

// Recognizer learns templates from valid rows. A later row that fits one is valid JSON too, and need not be parsed.
type Recognizer struct {
	decoder Decoder
	names   value.Arena
}

// Knows reports whether a row fits a template.
func (r *Recognizer) Knows(row []byte) bool {
	d := &r.decoder
	if d.rest > 0 || len(row) > value.MaxBytes {
		return false
	}
	for i := range d.templates {
		if d.templates[i].decode(row, nil, d.captures) {
			d.credit = min(d.credit+1, mostCredit)
			return true
		}
	}
	return false
}

// Learn takes a valid row that Knows has not known. It passes over any but an object in UTF-8 with no space around it.
func (r *Recognizer) Learn(row []byte) {
	d := &r.decoder
	switch {
	case d.rest > 0:
		d.rest--
	case len(row) <= value.MaxBytes && row[0] == '{' && row[len(row)-1] == '}' && utf8.Valid(row):
		d.Shape = noFields
		d.noteMiss(row, &r.names)
		r.names.Reset()
	}
}
