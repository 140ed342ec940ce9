package stream

import (
	"bytes"
	"encoding/binary"
	"slices"
	"time"
)

// sample holds the latest rows of one stream, in one buffer.
type sample struct {
	stream string
	// buffer has each row's stream, metadata and text, each after its length.
	buffer []byte
	held   []sampled
	// offered counts the rows that it has been given in the second that began at since.
	since   int64
	offered int
}

// sampled describes one row of a sample's buffer.
type sampled struct {
	number, time int64
	size         int
}

// lengthBytes is the size of a length in a sample's buffer, which no part can outgrow.
const lengthBytes = 2

func appendSized[T string | []byte](dst []byte, part T) []byte {
	return append(binary.LittleEndian.AppendUint16(dst, uint16(len(part))), part...)
}

func nextSized(src []byte) (part, rest []byte) {
	end := lengthBytes + int(binary.LittleEndian.Uint16(src))
	return src[lengthBytes:end], src[end:]
}

// hasRoom reports whether the sample takes another row at a time of the wall clock.
func (s *sample) hasRoom(now int64) bool {
	if now < s.since || now-s.since >= int64(time.Second) {
		s.since = now
		s.offered = 0
	}
	return s.offered < mostRecentRows
}

// add drops the oldest rows to make room. It passes over a row that is larger than the whole sample.
func (s *sample) add(row sampled, stream string, meta, text []byte) {
	s.offered++
	row.size = 3*lengthBytes + len(stream) + len(meta) + len(text)
	if row.size > mostRecentBytes {
		return
	}
	oldRows, oldBytes := 0, 0
	for len(s.held)-oldRows >= mostRecentRows || len(s.buffer)-oldBytes+row.size > mostRecentBytes {
		oldBytes += s.held[oldRows].size
		oldRows++
	}
	s.held = append(slices.Delete(s.held, 0, oldRows), row)
	s.buffer = slices.Delete(s.buffer, 0, oldBytes)
	s.buffer = appendSized(appendSized(appendSized(s.buffer, stream), meta), text)
}

// rows returns copies.
func (s *sample) rows() []RecentRow {
	rows := make([]RecentRow, len(s.held))
	rest := bytes.Clone(s.buffer)
	for i, held := range s.held {
		var stream, meta []byte
		stream, rest = nextSized(rest)
		meta, rest = nextSized(rest)
		rows[i].JSON, rest = nextSized(rest)
		rows[i].Stream = string(stream)
		rows[i].Meta = decodeMeta(meta)
		rows[i].Time = time.Unix(0, held.time)
		rows[i].number = held.number
	}
	return rows
}

func decodeMeta(encoded []byte) map[string]string {
	meta := map[string]string{}
	for len(encoded) > 0 {
		var key, value []byte
		key, encoded = nextSized(encoded)
		value, encoded = nextSized(encoded)
		meta[string(key)] = string(value)
	}
	return meta
}
