// Package body turns rows into what a message, a request or a file carries: JSON, CSV, InfluxDB's line protocol, protobuf and other formats.
package body

import (
	"bytes"
	"fmt"
	"slices"
	"strings"

	"github.com/weirsql/weir/internal/sink"
)

// Config is the keys that choose a body.
type Config struct {
	Format      string           `json:"format" label:"Format" component:"{\"type\":\"select\",\"options\":[{\"label\":\"json\",\"value\":\"json\"},{\"label\":\"csv\",\"value\":\"csv\"},{\"label\":\"delimited\",\"value\":\"delimited\"},{\"label\":\"influx\",\"value\":\"influx\"},{\"label\":\"template\",\"value\":\"template\"},{\"label\":\"protobuf\",\"value\":\"protobuf\"},{\"label\":\"urlencoded\",\"value\":\"urlencoded\"},{\"label\":\"binary\",\"value\":\"binary\"},{\"label\":\"edgex\",\"value\":\"edgex\"}]}"`
	Each        string           `json:"each" label:"One for each" desc:"row, or result for all the rows of a window together. array is result, with a lone row in an array too" component:"{\"type\":\"select\",\"options\":[{\"label\":\"row\",\"value\":\"row\"},{\"label\":\"result\",\"value\":\"result\"},{\"label\":\"array\",\"value\":\"array\"}]}"`
	Gather      bool             `json:"gather" label:"Gather" desc:"Joins the bodies of a batch that go to one place"`
	Compression string           `json:"compression" label:"Compression" component:"{\"type\":\"select\",\"options\":[{\"label\":\"gzip\",\"value\":\"gzip\"},{\"label\":\"zlib\",\"value\":\"zlib\"},{\"label\":\"flate\",\"value\":\"flate\"},{\"label\":\"zstd\",\"value\":\"zstd\"}]}"`
	Columns     []string         `json:"columns" label:"Columns" desc:"For csv and delimited: those to write. By default, all"`
	Delimiter   string           `json:"delimiter" label:"Delimiter" desc:"For delimited: the text between cells, or the word tab or space. By default, a comma"`
	Header      bool             `json:"header" label:"Header" desc:"For delimited: starts with the names of the columns"`
	Template    string           `json:"template" label:"Template" desc:"A Go template of a row, or of a list of them, such as {{json .device}}" component:"{\"type\":\"textarea\"}"`
	ProtoFile   string           `json:"protoFile" label:"Proto file" desc:"protobuf: the path of the .proto file"`
	SchemaID    string           `json:"schemaId" label:"Proto message" desc:"protobuf: the message's name, if the file has several"`
	EdgeX       EdgeX            `json:"edgex" label:"EdgeX event" desc:"For edgex: the names and types in the event"`
	Influx      `json:",squash"` //nolint:staticcheck // the option of RuleGo's decoder
}

// Bodies implements [sink.Bodied].
func (c Config) Bodies() (each string, takesText bool) {
	return c.Each, slices.Contains([]string{"json", "delimited", "urlencoded"}, c.format())
}

func (c Config) format() string {
	switch {
	case c.Format != "":
		return strings.ToLower(c.Format)
	case c.Template != "":
		return "template"
	}
	return "json"
}

// Encoder makes bodies.
type Encoder struct {
	// ContentType is that of its bodies.
	ContentType string
	// IsBinary is set if they are bytes and not text, so that a newline at the end is no line end.
	IsBinary bool
	// SpansMessages lets a result's body have rows of several messages. It is then an array, whatever they were.
	SpansMessages bool
	// Gathers is set if a part has all the bodies of a batch that go to one place.
	Gathers bool
	// Compressor is nil if bodies are not compressed.
	Compressor *Compressor

	format, each string
	// countsMessages is set if the size of a batch says nothing of its rows.
	countsMessages bool
	// encode may refuse rows, and leaves those out. If isOneRow is set, the format cannot hold several.
	encode   func(rows []*sink.Row) []byte
	isOneRow bool
	// joint stands around and between the bodies that are gathered. If isTable is set, their rows make one body instead.
	joint   joint
	isTable bool
	// delimited is nil for any other format.
	delimited *delimited
}

const jsonType = "application/json"

type joint struct{ open, between, close string }

// NewFor checks the configuration of a sink.
func NewFor(c Config, host sink.Host) (_ *Encoder, err error) {
	if err := sink.CheckEach(c.Each); err != nil {
		return nil, err
	}
	e := &Encoder{format: c.format(), each: c.Each, countsMessages: host.CountsMessages, Gathers: c.Gather, ContentType: "text/plain; charset=utf-8"}
	e.Compressor, err = newCompressor(c.Compression)
	if err != nil {
		return nil, err
	}
	if c.Template != "" && e.format != "template" {
		return nil, fmt.Errorf("template cannot go with the format %s", e.format)
	}
	switch e.format {
	case "json":
		e.ContentType, e.encode, e.joint = jsonType, e.json, joint{"[", ",", "]"}
	case "csv":
		e.ContentType, e.isTable = "text/csv; charset=utf-8", true
		e.encode = func(rows []*sink.Row) []byte { return csvOf(c.Columns, rows) }
	case "delimited":
		e.delimited = newDelimited(c)
		e.encode, e.isTable, e.joint = e.delimited.encode, true, joint{between: "\n"}
	case "influx":
		e.encode, err = newInflux(c, host.Syntax)
	case "template":
		e.encode, err = e.newTemplate(c.Template)
	case "urlencoded":
		e.ContentType, e.encode, e.isOneRow, e.joint = "application/x-www-form-urlencoded", ofOneRow(urlEncoded), true, joint{between: "&"}
	case "binary":
		e.ContentType, e.encode, e.isOneRow = "application/octet-stream", ofOneRow(binary), true
		e.IsBinary = true
	case "protobuf":
		e.ContentType, e.isOneRow, e.IsBinary = "application/x-protobuf", true, true
		e.encode, err = newProtobuf(c, host)
	case "edgex":
		e.ContentType = jsonType
		e.encode, err = newEdgeX(c)
	default:
		err = fmt.Errorf("format is %q, and must be json, csv, delimited, influx, template, protobuf, urlencoded, binary or edgex", c.Format)
	}
	return e, err
}

// Part is the rows that go to one place in one body.
type Part struct {
	To string
	// Values are those of the pairs that SplitWith was given.
	Values []string
	Rows   []*sink.Row
}

// Split returns the bodies' rows, in the order of the first of each. A result's body has at most so many, and those of
// one message unless SpansMessages or Gathers is set. A change that is followed is alone. It refuses the rows for which destination fails.
func (e *Encoder) Split(batch *sink.Batch, most int, destination func(*sink.Row) (string, error)) []Part {
	return e.SplitWith(batch, most, destination, func(*sink.Row) ([]string, error) { return nil, nil })
}

// SplitWith is Split for bodies that have values beside them, such as headers. Rows share a body only if they have the same.
func (e *Encoder) SplitWith(batch *sink.Batch, most int, destination func(*sink.Row) (string, error), valuesOf func(*sink.Row) ([]string, error)) (parts []Part) {
	open := map[string]int{}
	// firsts has the first row of each part, so that a part of one row allocates nothing.
	firsts := make([]*sink.Row, 0, len(batch.Rows))
	if e.each == sink.EachRow && !e.Gathers {
		parts = make([]Part, 0, len(batch.Rows))
	}
	for row := range batch.Accepted {
		to, err := destination(row)
		var values []string
		if err == nil {
			values, err = valuesOf(row)
		}
		if err != nil {
			row.Refusal = err
			continue
		}
		if e.mayShare(row) {
			at, isOpen := open[to]
			if isOpen && slices.Equal(parts[at].Values, values) && e.takes(parts[at].Rows, row, most) {
				parts[at].Rows = append(parts[at].Rows, row)
				continue
			}
			open[to] = len(parts)
		}
		firsts = append(firsts, row)
		parts = append(parts, Part{To: to, Values: values, Rows: slices.Clip(firsts[len(firsts)-1:])})
	}
	return parts
}

// mayShare is false for a row that has a part to itself, whatever the others.
func (e *Encoder) mayShare(row *sink.Row) bool {
	return e.Gathers || e.each == sink.EachResult || row.Item != nil
}

// takes reports whether a part with these rows can have one more.
func (e *Encoder) takes(rows []*sink.Row, next *sink.Row, most int) bool {
	last := rows[len(rows)-1]
	if last.Message.IsFollowed || next.Message.IsFollowed {
		return false
	}
	hasRoom := e.countsMessages || len(rows) < most
	if e.shareBody(last, next) {
		return hasRoom || e.each != sink.EachResult
	}
	return e.Gathers && hasRoom
}

// shareBody reports whether two rows for one place are in one body, before any gathering.
func (e *Encoder) shareBody(a, b *sink.Row) bool {
	switch {
	case e.isOneRow || isText(a) || isText(b):
		return false
	case a.Item != nil && a.Item == b.Item:
		return true
	}
	return e.each == sink.EachResult && (a.Message == b.Message && a.Item == nil || e.spans())
}

func (e *Encoder) spans() bool { return e.SpansMessages && e.each == sink.EachResult && !e.Gathers }

func isText(row *sink.Row) bool { return row.Item != nil && row.Item.IsText }

// Encode returns the body of those rows that it does not refuse, and those rows. A delete has none.
func (e *Encoder) Encode(rows []*sink.Row) (body []byte, encoded []*sink.Row) {
	if rows[0].IsDelete {
		return nil, rows
	}
	if e.Gathers && !rows[0].Message.IsFollowed && (!e.isTable || slices.ContainsFunc(rows, isText)) {
		body = e.gather(rows)
	} else {
		body = e.encodeOne(rows)
	}
	encoded = rows
	if slices.ContainsFunc(rows, isRefused) {
		encoded = slices.DeleteFunc(slices.Clone(rows), isRefused)
	}
	if e.Compressor != nil && len(encoded) > 0 {
		body = e.Compressor.Append(nil, body)
	}
	return body, encoded
}

func isRefused(row *sink.Row) bool { return row.Refusal != nil }

func (e *Encoder) encodeOne(rows []*sink.Row) []byte {
	if isText(rows[0]) {
		return bytes.Clone(rows[0].JSON)
	}
	return e.encode(rows)
}

func (e *Encoder) gather(rows []*sink.Row) []byte {
	body := []byte(e.joint.open)
	for start, end := 0, 1; start < len(rows); start, end = end, end+1 {
		for end < len(rows) && e.shareBody(rows[start], rows[end]) {
			end++
		}
		one := e.encodeOne(rows[start:end])
		if len(one) > 0 && len(body) > len(e.joint.open) {
			body = append(body, e.joint.between...)
		}
		body = append(body, one...)
	}
	return append(body, e.joint.close...)
}

func (e *Encoder) json(rows []*sink.Row) []byte {
	isArray := e.each != sink.EachRow && rows[0].Message.IsArray
	if rows[0].Item != nil {
		isArray = rows[0].Item.IsArray
	}
	if !isArray && !e.spans() {
		return bytes.Clone(rows[0].JSON) // a client may hold on to it
	}
	size := 1
	for _, row := range rows {
		size += len(row.JSON) + 1
	}
	body := append(make([]byte, 0, size), '[')
	for _, row := range rows {
		body = append(append(body, row.JSON...), ',')
	}
	body[len(body)-1] = ']'
	return body
}

// ofOneRow returns the encode function of a format that holds one row.
func ofOneRow(encode func(*sink.Row) ([]byte, error)) func([]*sink.Row) []byte {
	return func(rows []*sink.Row) (body []byte) {
		body, rows[0].Refusal = encode(rows[0])
		return body
	}
}
