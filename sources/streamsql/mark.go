package streamsql

import (
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"hash/fnv"
	"strconv"
	"strings"
	"time"
)

// mark is the stored position: a value of the cursor, and which of the rows that have it were taken.
// No order among those would do, since a row that comes later may sort before them.
type mark struct {
	// Values are those of the cursor's first columns, and none before the first row.
	Columns []string `json:"columns,omitempty"`
	Values  []value  `json:"values,omitempty"`
	// Taken has a fingerprint of 8 bytes for each row.
	Taken []byte `json:"taken,omitempty"`
	// Past is set, in place of Taken, if no row with these values is wanted.
	Past bool `json:"past,omitempty"`
}

const fingerprintSize = 8

// longestTie bounds the position's size, and the work of reading a tie again.
var longestTie = 100_000

func (m *mark) tieLength() int { return len(m.Taken) / fingerprintSize }

// takenCounts counts, because a table without a key can hold the same row twice.
func (m *mark) takenCounts() map[uint64]int32 {
	counts := make(map[uint64]int32, m.tieLength())
	for i := range m.tieLength() {
		counts[binary.BigEndian.Uint64(m.Taken[i*fingerprintSize:])]++
	}
	return counts
}

func (m *mark) pass(columns []string, r *row) {
	if !r.tied {
		m.Columns, m.Values, m.Taken, m.Past = columns, r.cursor, nil, false
	}
	m.Taken = binary.BigEndian.AppendUint64(m.Taken, r.fingerprint)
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

// fingerprint is part of the stored format. It passes over NULL, so that a column that is added changes nothing.
func fingerprint(names []string, values []any, places []int) uint64 {
	hash := fnv.New64a()
	var buffer [128]byte
	for _, at := range places {
		cell := append(append(buffer[:0], names[at]...), 0)
		switch v := values[at].(type) {
		case nil:
			continue
		case []byte:
			cell = append(cell, v...)
		case string:
			cell = append(cell, v...)
		case time.Time:
			cell = v.UTC().AppendFormat(cell, time.RFC3339Nano)
		default:
			cell = fmt.Append(cell, v)
		}
		_, _ = hash.Write(binary.BigEndian.AppendUint32(cell, uint32(len(cell)))) // a hash cannot fail
	}
	return hash.Sum64()
}

// value is one of a cursor's, exactly as its database holds it: int:7, real:0.5, text:"a" or blob:ff00.
type value string

func valueOf(scanned any) value {
	switch v := scanned.(type) {
	case int64:
		return value("int:" + strconv.FormatInt(v, 10))
	case float64:
		return value("real:" + strconv.FormatFloat(v, 'g', -1, 64))
	case []byte:
		return value("blob:" + hex.EncodeToString(v))
	}
	return value("text:" + strconv.Quote(fmt.Sprint(scanned)))
}

// argument is the value to bind.
func (v value) argument() (any, error) {
	switch kind, text, _ := strings.Cut(string(v), ":"); kind {
	case "int":
		return strconv.ParseInt(text, 10, 64)
	case "real":
		return strconv.ParseFloat(text, 64)
	case "blob":
		return hex.AppendDecode([]byte{}, []byte(text))
	default:
		return strconv.Unquote(text)
	}
}

func spell(values []value) string {
	var parts []string
	for _, v := range values {
		_, text, _ := strings.Cut(string(v), ":")
		parts = append(parts, fmt.Sprintf("%.100s", text))
	}
	return strings.Join(parts, ", ")
}
