package streamsql

import "encoding/binary"

// position is how far the table has been read, and how much of that the chain has taken.
//
// No value of a cursor could be a row's offset: rows share one, and come out of its order. So each row
// gets a number when it is first read, and the disk has that, in the window, before the chain has the row.
type position struct {
	mark
	// Scheme is that of the window. A position of format 1 has none.
	Scheme *scheme `json:"scheme,omitempty"`
	// First is the row with the least cursor. Shrank is set if the table has been seen to end below the mark.
	First  *firstRow `json:"first,omitempty"`
	Shrank bool      `json:"shrank,omitempty"`
	// Numbered is the number of the last row that was read, and Done that of the last that the chain has taken.
	Numbered int64 `json:"numbered,omitempty"`
	Done     int64 `json:"done,omitempty"`
}

// scheme names the columns by which the window was made. Identity starts with those of Cursor.
type scheme struct {
	Cursor   []string `json:"cursor"`
	Identity []string `json:"identity"`
}

func rewind(latest, earlier *position) *position {
	if latest == nil {
		return nil
	}
	latest.Done = 0
	if earlier != nil {
		latest.Done = earlier.Done
	}
	return latest
}

// mark is the greatest cursor that was read.
type mark struct {
	// Values are those of the cursor's first columns, and none before the first row.
	Columns []string `json:"columns,omitempty"`
	Values  []value  `json:"values,omitempty"`
	// Past is set if no row with these values is wanted.
	Past bool `json:"past,omitempty"`
	// Taken is format 1's: 8 bytes for each row with these values that was read, which are its content.
	Taken []byte `json:"taken,omitempty"`
	// Tie counts the rows with these values that were read.
	Tie int `json:"tie,omitempty"`
}

// longestTie bounds the work of reading a tie again.
var longestTie = 100_000

func (m *mark) pass(columns []string, r *row) {
	if !r.tied {
		*m = mark{Columns: columns, Values: r.cursor}
	}
	m.Tie++
}

// fit keeps what still holds for a cursor whose later columns have changed. The rows of one tie then come again.
func (m *mark) fit(columns []string) {
	same := 0
	for same < min(len(columns), len(m.Columns), len(m.Values)) && columns[same] == m.Columns[same] {
		same++
	}
	if same < len(m.Values) {
		*m = mark{Columns: m.Columns[:same], Values: m.Values[:same]}
	} else if same < len(columns) {
		m.Taken = nil
	}
}

func (m *mark) takenInFormat1() tally[uint64] {
	const size = 8
	taken := tally[uint64]{}
	for rest := m.Taken; len(rest) >= size; rest = rest[size:] {
		taken[binary.BigEndian.Uint64(rest)]++
	}
	return taken
}
