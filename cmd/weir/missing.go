package main

import (
	"io"
	"slices"

	"github.com/weirsql/weir/cmd/weir/internal/output"
	"github.com/weirsql/weir/engine"
	"github.com/weirsql/weir/internal/rowfile"
)

// rowsBeforeMissing is how many rows of a live pipe may lack a field before it is reported.
const rowsBeforeMissing = 100

// missingFields reports, once each, the fields that the query reads and no row has had.
type missingFields struct {
	stderr io.Writer
	// readers holds those of each stream and table. One under the empty name reads every stream.
	readers map[string]*rowfile.Reader
	noted   []engine.MissingField
	// nextLook is the count of rows from which a wait for the pipe looks again.
	nextLook int64
}

// noteWhileWaiting spares whoever watches a pipe the wait for its end.
func (m *missingFields) noteWhileWaiting(pipeline *engine.Pipeline, rows int64) {
	if rows >= max(m.nextLook, rowsBeforeMissing) {
		m.nextLook = 2 * rows
		m.note(pipeline.Stats().MissingFields, rowsBeforeMissing)
	}
}

// note reports the fields that at least so many rows have lacked, unless the reader of their file has.
func (m *missingFields) note(fields []engine.MissingField, leastRows int64) {
	for _, field := range fields {
		isSame := func(other engine.MissingField) bool {
			return other.Stream == field.Stream && other.Field == field.Field
		}
		if field.Rows < leastRows || slices.ContainsFunc(m.noted, isSame) {
			continue
		}
		m.noted = append(m.noted, field)
		reader := m.readers[field.Stream]
		if reader == nil {
			reader = m.readers[""]
		}
		if reader == nil || !reader.NotedMissing(field.Field) {
			note(m.stderr, "%s", output.Printable(field.String()))
		}
	}
}
