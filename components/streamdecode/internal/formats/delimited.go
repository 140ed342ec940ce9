package formats

import (
	"errors"
	"fmt"
	"io"

	"github.com/weirsql/weir/components/streamdecode/internal/payload"
	"github.com/weirsql/weir/internal/rowfile"
)

// Delimited gives an array, except that a lone line with no header is an object.
func Delimited(options rowfile.Options) Func {
	return func(content []byte) (Decoded, error) {
		text, err := plainText(content)
		if err != nil {
			return Decoded{}, err
		}
		if first, rest := payload.Cut(text); len(first) == 0 && len(rest) == 0 {
			return Decoded{}, errEmpty
		}
		rows, count, err := readRows(rowfile.NewCSVReader(text, options))
		if err == nil && count == 1 && options.Headerless {
			rows = rows[1 : len(rows)-1]
		}
		return asRows(rows, err)
	}
}

func readRows(reader *rowfile.Reader) (rows payload.Value, count int, err error) {
	var w payload.Writer
	for w.Open('['); !w.Failed(); count++ {
		row, err := reader.Next()
		switch {
		case errors.Is(err, io.EOF):
			w.Close(']')
			rows, err = w.Value()
			return rows, count, err
		case errors.Is(err, rowfile.ErrTooLarge), errors.Is(row.Fault, rowfile.ErrTooLarge):
			w.Fail(payload.ErrTooLong)
		case err != nil:
			w.Fail(err)
		case row.Fault != nil:
			w.Fail(fmt.Errorf("line %d: %w", row.Line, row.Fault))
		default:
			w.Raw(row.JSON)
		}
	}
	_, err = w.Value()
	return nil, 0, err
}
