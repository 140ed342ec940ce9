package formats

import (
	"bytes"
	"fmt"
	"sync"

	"github.com/weirsql/weir/components/streamdecode/internal/payload"
	"github.com/weirsql/weir/engine"
	"github.com/weirsql/weir/internal/rawjson"
)

// JSON takes an object or an array as it is, and JSON Lines as an array.
func JSON(content []byte) (Decoded, error) {
	text, err := unmarked(content)
	if err != nil {
		return Decoded{}, err
	}
	switch first, rest := payload.Cut(text); {
	case len(first) == 0 && len(rest) == 0:
		return Decoded{}, errEmpty
	case payload.Value(first).IsObject() && payload.Value(rest).IsObject():
		return asRows(jsonLines(text))
	}
	decoded, err := asRows(payload.Parse(text))
	if err != nil && rawjson.IsBare(text) {
		err = fmt.Errorf("%w; the format value reads a bare number, boolean or word", err)
	}
	return decoded, err
}

// UsualJSON returns JSON for one sender's payloads, which it checks faster where they are alike.
func UsualJSON() Func {
	recognizers := sync.Pool{New: func() any { return new(engine.Recognizer) }}
	return func(content []byte) (Decoded, error) {
		usual := recognizers.Get().(*engine.Recognizer)
		defer recognizers.Put(usual)
		row := content
		if !bytes.HasSuffix(row, []byte("}")) {
			row = bytes.TrimRight(row, " \t\r\n")
		}
		if usual.Knows(row) {
			return Decoded{Rows: row}, nil
		}
		decoded, err := JSON(content)
		if err == nil {
			usual.Learn(decoded.Rows)
		}
		return decoded, err
	}
}

func jsonLines(rest []byte) (payload.Value, error) {
	var w payload.Writer
	w.Open('[')
	for number := 1; len(rest) > 0 && !w.Failed(); number++ {
		var line []byte
		line, rest = payload.Cut(rest)
		row, err := payload.Parse(line)
		if !payload.Value(line).IsObject() {
			return nil, fmt.Errorf("row %d is not a JSON object", number)
		} else if err != nil {
			return nil, fmt.Errorf("row %d: %w", number, err)
		}
		w.Raw(row)
	}
	w.Close(']')
	return w.Value()
}
