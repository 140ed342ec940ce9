package source

import (
	"bytes"
	"encoding/json"
	"maps"

	"github.com/weirsql/weir/internal/bundle"
)

// intoArrays joins the rows of neighbours that differ only in their data. What holds no rows stays as it is.
// The first i of joined stand for the first counts[i] of messages.
func intoArrays(messages []*bundle.Message) (joined []*bundle.Message, counts []int) {
	var open *bundle.Message
	for i, m := range messages {
		rows, ok := rowsOf(m.Data)
		if ok && open != nil && alike(open, m) && len(open.Data)+len(rows) < MaxBatchBytes {
			open.Data[len(open.Data)-1] = ','
			open.Data = append(append(open.Data, rows...), ']')
			continue
		}
		if open = nil; ok {
			array := *m
			array.Data = append(append([]byte{'['}, rows...), ']')
			open, m = &array, &array
		}
		joined, counts = append(joined, m), append(counts, i)
	}
	return joined, append(counts, len(messages))
}

// rowsOf returns an object, or what is between the brackets of an array that is not empty.
func rowsOf(data []byte) (rows []byte, ok bool) {
	if !json.Valid(data) {
		return nil, false
	}
	if rows = bytes.TrimSpace(data); rows[0] == '[' {
		rows = bytes.TrimSpace(rows[1 : len(rows)-1])
		return rows, len(rows) > 0
	}
	return rows, rows[0] == '{'
}

func alike(a, b *bundle.Message) bool {
	return a.Type == b.Type && a.Topic == b.Topic && a.DataType == b.DataType && maps.Equal(a.Metadata, b.Metadata)
}
