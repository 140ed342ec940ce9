package engine

import (
	"github.com/weirsql/weir/engine/internal/jsonrow"
	"github.com/weirsql/weir/engine/internal/value"
)

// Record is a row that its reader has already cut into cells, as that of a CSV file has. It stands for the JSON
// object that its Header spells, and spares the pipeline reading that.
type Record struct {
	Header *Header
	Text   []byte
	// Cells has one for each of the Header's Names.
	Cells []Cell
}

// Header describes records. It must not change once a row has it.
type Header struct {
	// Names are fields of the object, and differ. They must include each that the query reads.
	Names []string
	// AppendJSON appends the whole object, given a record's Text. It is called for a row that is rejected, or
	// that the query reads whole, and must be safe for concurrent use.
	AppendJSON func(dst, text []byte) []byte
}

// Cell is the value of one field, which lies in its record's Text.
type Cell struct {
	Start, End uint32
	Kind       CellKind
	// For a CellDecimal, Digits is the number without its sign and its point, and Decimals how many digits follow the point.
	Decimals uint8
	Digits   int64
}

// CellKind says how a cell is read.
type CellKind uint8

const (
	// CellAbsent is a field that the row lacks, and CellNull one that it has as NULL.
	CellAbsent CellKind = iota
	CellNull
	// CellText is UTF-8, with no quotes or escapes.
	CellText
	// CellNumber is a number as JSON spells it.
	CellNumber
	// CellDecimal is one that has no exponent and at most 15 digits, which its reader has found already.
	CellDecimal
)

// appendJSON spells the record in an arena.
func (r *Record) appendJSON(arena *value.Arena) []byte {
	mark := arena.Mark()
	arena.Buf = r.Header.AppendJSON(arena.Buf, r.Text)
	return arena.Buf[mark:]
}

// decoder fills a shape's slots from rows of any form.
type decoder struct {
	jsonrow.Decoder
	// fields has the part of the shape that each of header's names fills, or nil.
	header *Header
	fields []*jsonrow.Shape
}

func newDecoder(shape *jsonrow.Shape) decoder { return decoder{Decoder: jsonrow.Decoder{Shape: shape}} }

func (d *decoder) decode(row *Row, slots []value.Value, arena *value.Arena) error {
	switch {
	case row.Map != nil:
		return d.DecodeMap(row.Map, slots, arena)
	case row.Record == nil:
		return d.Decode(row.JSON, slots, arena)
	case d.ReadsWholeRow():
		return d.Decode(row.Record.appendJSON(arena), slots, arena)
	default:
		d.decodeRecord(row.Record, slots)
		return d.ApplySchema(slots, arena)
	}
}

func (d *decoder) decodeRecord(record *Record, slots []value.Value) {
	if record.Header != d.header {
		d.header, d.fields = record.Header, d.fields[:0]
		for _, name := range d.header.Names {
			d.fields = append(d.fields, d.Field(name))
		}
	}
	clear(slots)
	cells, line := record.Cells[:len(d.fields)], value.View(record.Text)
	for i, field := range d.fields {
		if field == nil {
			continue
		}
		cell := &cells[i]
		switch text := line[cell.Start:cell.End]; cell.Kind {
		case CellText:
			field.SetScalar(slots, value.Text(text))
		case CellDecimal:
			field.SetScalar(slots, jsonrow.Decimal(cell.Digits, int(cell.Decimals), text))
		case CellNumber:
			field.SetScalar(slots, jsonrow.Number(value.Bytes(text)))
		case CellNull:
			field.SetScalar(slots, value.StatedNull)
		case CellAbsent:
		}
	}
}
