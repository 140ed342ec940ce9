package stream

import "github.com/weirsql/weir/engine"

const mostRowsPerMessage = 10_000

// jsonArray gathers rows into the payload of one message.
type jsonArray struct {
	open []byte // without the closing bracket
	rows int
}

func (a *jsonArray) add(row []byte) {
	separator := byte(',')
	if a.rows == 0 {
		separator = '['
		a.open = make([]byte, 0, len(row)+2)
	}
	a.open = append(append(a.open, separator), row...)
	a.rows++
}

// sizeWith returns the size that the payload would have with one more row.
func (a *jsonArray) sizeWith(row []byte) int { return len(a.open) + len(row) + 2 }

// hasRoomFor reports whether a message that the job makes can hold one more row. The limit on bytes lets another job take it.
func (a *jsonArray) hasRoomFor(row []byte) bool {
	return a.rows < mostRowsPerMessage && a.sizeWith(row) <= engine.MaxMessageBytes
}

// take returns the payload, which must have a row, and starts a new one.
func (a *jsonArray) take() (payload []byte, rows int) {
	payload, rows = append(a.open, ']'), a.rows
	*a = jsonArray{}
	return payload, rows
}
