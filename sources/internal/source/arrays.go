package source

import (
	"bytes"
	"maps"
	"slices"

	"github.com/weirsql/weir/engine"
	"github.com/weirsql/weir/internal/bundle"
)

// intoArrays joins the rows of neighbours that differ only in their data. What holds no rows stays as it is.
// The first i of joined stand for the first counts[i] of messages.
func intoArrays(messages []*bundle.Message) (joined []*bundle.Message, counts []int) {
	var open *bundle.Message
	for i, m := range messages {
		data := arrayOf(m.Data)
		if data != nil && open != nil && alike(open, m) && len(open.Data)+len(data) < MaxBatchBytes {
			open.Data[len(open.Data)-1] = ','
			open.Data = append(open.Data, data[1:]...)
			continue
		}
		if open = nil; data != nil {
			array := *m
			array.Data = data
			open, m = &array, &array
		}
		joined, counts = append(joined, m), append(counts, i)
	}
	return joined, append(counts, len(messages))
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

func alike(a, b *bundle.Message) bool {
	return a.Type == b.Type && a.Topic == b.Topic && a.DataType == b.DataType && maps.Equal(a.Metadata, b.Metadata)
}
