// Package body turns rows into what a message or a request carries: JSON, CSV, InfluxDB's line protocol, or a Go template's text.
package body

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"text/template"

	"github.com/weirsql/weir/internal/sink"
)

// Config is the keys that choose a body.
type Config struct {
	Format      string   `json:"format" label:"Format" component:"{\"type\":\"select\",\"options\":[{\"label\":\"json\",\"value\":\"json\"},{\"label\":\"csv\",\"value\":\"csv\"},{\"label\":\"influx\",\"value\":\"influx\"},{\"label\":\"template\",\"value\":\"template\"}]}"`
	Each        string   `json:"each" label:"One for each" desc:"row, or result for all the rows of a window together" component:"{\"type\":\"select\",\"options\":[{\"label\":\"row\",\"value\":\"row\"},{\"label\":\"result\",\"value\":\"result\"}]}"`
	Columns     []string `json:"columns" label:"Columns" desc:"For csv: those to write. By default, all"`
	Measurement string   `json:"measurement" label:"Measurement" desc:"For influx. It may hold ${msg.field}"`
	Tags        []string `json:"tags" label:"Tags" desc:"For influx: the columns that are tags"`
	Time        string   `json:"time" label:"Time" desc:"For influx: the column with a row's time. By default, timestamp"`
	Template    string   `json:"template" label:"Template" desc:"A Go template of a row, or of a list of them, such as {{json .device}}" component:"{\"type\":\"textarea\"}"`
}

// Encoder makes bodies.
type Encoder struct {
	// ContentType is that of its bodies.
	ContentType string
	// SpansMessages lets a body have rows of several messages. It is then an array, whatever they were.
	SpansMessages bool
	eachRow       bool
	// encode may refuse rows, and leaves those out.
	encode func(rows []*sink.Row) []byte
}

// New checks a configuration.
func New(c Config) (*Encoder, error) {
	e := &Encoder{eachRow: c.Each == "row"}
	if !e.eachRow && c.Each != "result" {
		return nil, fmt.Errorf("each is %q, and must be row or result", c.Each)
	}
	format := strings.ToLower(c.Format)
	if format == "" && c.Template != "" {
		format = "template"
	}
	if c.Template != "" && format != "template" {
		return nil, fmt.Errorf("template cannot go with the format %s", format)
	}
	var err error
	switch format {
	case "", "json":
		e.ContentType, e.encode = "application/json", e.json
	case "csv":
		e.ContentType, e.encode = "text/csv; charset=utf-8", func(rows []*sink.Row) []byte { return csvOf(c.Columns, rows) }
	case "influx":
		e.ContentType = "text/plain; charset=utf-8"
		e.encode, err = newInflux(c)
	case "template":
		e.ContentType = "text/plain; charset=utf-8"
		e.encode, err = e.newTemplate(c.Template)
	default:
		err = fmt.Errorf("format is %q, and must be json, csv, influx or template", c.Format)
	}
	return e, err
}

// Part is the rows that go to one place in one body.
type Part struct {
	To   string
	Rows []*sink.Row
}

// Split returns the bodies' rows, in the order of the first of each. A body has at most so many, and those
// of one message unless SpansMessages is set. A change that is followed is alone. It refuses the rows for which destination fails.
func (e *Encoder) Split(batch *sink.Batch, most int, destination func(*sink.Row) (string, error)) (parts []Part) {
	if e.eachRow {
		most = 1
	}
	var message *sink.Message
	open := map[string]int{}
	for row := range batch.Accepted {
		to, err := destination(row)
		if err != nil {
			row.Refusal = err
			continue
		}
		if row.Message != message && !e.SpansMessages {
			message = row.Message
			clear(open)
		}
		at, isOpen := open[to]
		if !isOpen || len(parts[at].Rows) >= most || row.Message.IsFollowed {
			at, open[to] = len(parts), len(parts)
			parts = append(parts, Part{To: to})
		}
		parts[at].Rows = append(parts[at].Rows, row)
	}
	return parts
}

// Encode returns the body of those rows that it does not refuse, and those rows. A delete has none.
func (e *Encoder) Encode(rows []*sink.Row) (body []byte, encoded []*sink.Row) {
	if rows[0].IsDelete {
		return nil, rows
	}
	body = e.encode(rows)
	for _, row := range rows {
		if row.Refusal == nil {
			encoded = append(encoded, row)
		}
	}
	return body, encoded
}

func (e *Encoder) json(rows []*sink.Row) []byte {
	if e.eachRow || !rows[0].Message.IsArray && !e.SpansMessages {
		return bytes.Clone(rows[0].JSON) // a client may hold on to it
	}
	body := []byte{'['}
	for _, row := range rows {
		body = append(append(body, row.JSON...), ',')
	}
	body[len(body)-1] = ']'
	return body
}

func (e *Encoder) newTemplate(text string) (func([]*sink.Row) []byte, error) {
	if text == "" {
		return nil, errors.New("the format template needs the key template")
	}
	t, err := template.New("template").Option("missingkey=error").Funcs(template.FuncMap{"json": asJSON}).Parse(text)
	if err != nil {
		return nil, err
	}
	render := func(rows []*sink.Row) (body []byte, _ error) {
		var data any
		decoder := json.NewDecoder(bytes.NewReader(e.json(rows)))
		decoder.UseNumber()
		if err := decoder.Decode(&data); err != nil {
			return nil, err
		}
		var out bytes.Buffer
		err := t.Execute(&out, numbersOf(data))
		return out.Bytes(), err
	}
	return func(rows []*sink.Row) []byte {
		body, err := render(rows)
		if err == nil {
			return body
		}
		var good []*sink.Row
		for _, row := range rows {
			_, row.Refusal = render([]*sink.Row{row})
			if row.Refusal == nil {
				good = append(good, row)
			}
		}
		if len(good) == 0 {
			return nil
		}
		body, err = render(good)
		for _, row := range good {
			row.Refusal = err
		}
		return body
	}, nil
}

// float is a number that a template can compare and format, and that prints with no exponent.
type float float64

func (f float) String() string {
	text, _ := json.Marshal(float64(f)) // it came from JSON
	return string(text)
}

// null prints as nothing, and is false in a condition.
type null string

func (null) MarshalJSON() ([]byte, error) { return []byte("null"), nil }

// numbersOf makes each number a float, so that 22 and 21.5 compare alike. One that would lose digits stays as it is written.
func numbersOf(data any) any {
	switch v := data.(type) {
	case map[string]any:
		for name, member := range v {
			v[name] = numbersOf(member)
		}
	case []any:
		for i, element := range v {
			v[i] = numbersOf(element)
		}
	case nil:
		return null("")
	case json.Number:
		const mostExact = 1 << 53
		if f, err := v.Float64(); err == nil && f < mostExact && f > -mostExact {
			return float(f)
		}
	}
	return data
}

func asJSON(v any) (string, error) {
	text, err := json.Marshal(v)
	return string(text), err
}
