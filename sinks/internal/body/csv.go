package body

import (
	"github.com/weirsql/weir/internal/csvtext"
	"github.com/weirsql/weir/internal/rawjson"
	"github.com/weirsql/weir/internal/sink"
)

// Header is the columns of a CSV file.
type Header struct {
	Names  []string
	places map[string]int
	record []string
}

// NewHeader returns one with these columns.
func NewHeader(names []string) *Header {
	h := &Header{places: map[string]int{}}
	for _, name := range names {
		h.add(name)
	}
	return h
}

func (h *Header) add(name string) {
	h.places[name], h.Names = len(h.Names), append(h.Names, name)
}

// placeOf also finds a name as a file spells it, with the apostrophe that keeps it from being a formula.
func (h *Header) placeOf(name string) (place int, found bool) {
	place, found = h.places[name]
	if !found {
		place, found = h.places[csvtext.Defuse(name)]
	}
	return place, found
}

// Extend adds the columns of the rows that it lacks.
func (h *Header) Extend(rows []*sink.Row) {
	for _, row := range rows {
		for name := range rawjson.Members(row.JSON) {
			if _, found := h.placeOf(name); !found {
				h.add(name)
			}
		}
	}
}

// Append appends the line of the names.
func (h *Header) Append(text []byte) []byte { return csvtext.AppendLine(text, h.Names) }

// AppendRow appends a row's line. NULL is an empty cell, and an array or an object its JSON.
func (h *Header) AppendRow(text []byte, row *sink.Row) []byte {
	h.record = append(h.record[:0], make([]string, len(h.Names))...)
	for name, value := range rawjson.Members(row.JSON) {
		if place, found := h.placeOf(name); found && value[0] != 'n' {
			h.record[place] = sink.Text(value)
		}
	}
	return csvtext.AppendLine(text, h.record)
}

func csvOf(columns []string, rows []*sink.Row) []byte {
	header := NewHeader(columns)
	if len(columns) == 0 {
		header.Extend(rows)
	}
	text := header.Append(nil)
	for _, row := range rows {
		text = header.AppendRow(text, row)
	}
	return text
}
