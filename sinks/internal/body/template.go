package body

import (
	"bytes"
	"encoding/json"
	"errors"
	"text/template"

	"github.com/weirsql/weir/internal/sink"
)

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
