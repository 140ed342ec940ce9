package source

import (
	"bytes"
	"maps"
	"slices"

	"github.com/weirsql/weir/engine"
	"github.com/weirsql/weir/internal/stream"
)

// intoArrays joins the rows of neighbours that differ only in their data. What holds no rows stays as it is.
// A message that a node may have had makes an array by itself, since a node takes all of a message or none.
// The first i of joined stand for the first counts[i] of messages.
func intoArrays(messages []stream.Message, mayRepeat func(i int) bool) (joined []stream.Message, counts []int) {
	isOpen := false
	for i, m := range messages {
		data := arrayOf(m.Data)
		joins := data != nil && !mayRepeat(i)
		if joins && isOpen && extend(&joined[len(joined)-1], &m, data) {
			continue
		}
		isOpen = joins
		if data != nil {
			m.Data = data
		}
		joined = append(joined, m)
		counts = append(counts, i)
	}
	return joined, append(counts, len(messages))
}

// extend adds a message's rows to an array if they belong together, and reports whether it did. The array takes the message's position.
func extend(array, m *stream.Message, rows []byte) bool {
	if !alike(array, m) || len(array.Data)+len(rows) >= MaxBatchBytes {
		return false
	}
	array.Data[len(array.Data)-1] = ','
	array.Data = append(array.Data, rows[1:]...)
	array.Position = m.Position
	return true
}

// arrayOf returns a new array of a message's rows, or nil if it has none. It judges them
// as a SQL node does, which would reject a whole array for one row that it cannot read.
func arrayOf(data []byte) []byte {
	const space = " \t\r\n"
	rows := bytes.Trim(data, space)
	isObject := bytes.HasPrefix(rows, []byte("{"))
	if !isObject {
		if len(rows) < 2 || rows[0] != '[' || rows[len(rows)-1] != ']' {
			return nil
		}
		rows = bytes.Trim(rows[1:len(rows)-1], space)
	}
	array := slices.Concat([]byte("["), rows, []byte("]"))
	elements, err := engine.SplitArray(array)
	if err != nil {
		return nil
	}
	count := 0
	for range elements {
		count++
	}
	if count == 0 || isObject && count > 1 {
		return nil
	}
	return array
}

func alike(a, b *stream.Message) bool {
	return a.Position.Origin == b.Position.Origin && a.Type == b.Type && a.Topic == b.Topic && a.DataType == b.DataType && maps.Equal(a.Metadata, b.Metadata)
}
