// Package exchange carries rows and time between key groups, as bytes.
//
// What one key group sends another is a stream of records, which may be cut anywhere on its way.
// Each is a varint length, a byte for its kind, and then varints and stored values.
package exchange

import (
	"encoding/binary"

	"github.com/weirsql/weir/engine/internal/flow"
	"github.com/weirsql/weir/engine/internal/state"
)

// Kind is that of a record. The numbers are stored, and never change.
type Kind byte

const (
	// KindDealt is a row of a first exchange: its partition, how far that had come, and then as KindRow.
	KindDealt Kind = 1
	// KindProgress says how far a partition has been read: the partition, its position, and the time of each exchange.
	KindProgress Kind = 2
	// KindRow is a row of a later exchange: that exchange, the time, and the values.
	KindRow Kind = 3
	// KindSignal is a signal in a later exchange.
	KindSignal Kind = 4
)

// Next returns the first record of a stream. ok is false if not all of it is there.
func Next(stream []byte) (kind Kind, content, rest []byte, ok bool) {
	size, n := binary.Uvarint(stream)
	if n <= 0 || size == 0 || uint64(len(stream)-n) < size {
		return 0, nil, stream, false
	}
	record := stream[n:][:size]
	return Kind(record[0]), record[1:], stream[n:][size:], true
}

// Row is a row on its way. Values are stored ones, and borrow from the record.
type Row struct {
	Exchange int
	Time     int64
	Values   []byte
}

func appendRowHead(dst []byte, exchange int, t int64) []byte {
	return binary.LittleEndian.AppendUint64(binary.AppendUvarint(dst, uint64(exchange)), uint64(t))
}

// ReadRow reads the content of a KindRow.
func ReadRow(content []byte) Row {
	exchange, n := binary.Uvarint(content)
	return Row{Exchange: int(exchange), Time: int64(binary.LittleEndian.Uint64(content[n:])), Values: content[n+8:]}
}

func appendSignal(dst []byte, exchange int, signal flow.Signal) []byte {
	dst = append(dst, byte(KindSignal))
	for _, n := range []int64{int64(exchange), int64(signal.Kind), signal.From, signal.Time, signal.Lead} {
		dst = binary.AppendVarint(dst, n)
	}
	if signal.Group != nil {
		dst = append(binary.AppendVarint(dst, int64(signal.Group.Window)), signal.Group.Key...)
	}
	return dst
}

// ReadSignal reads the content of a KindSignal.
func ReadSignal(content []byte) (exchange int, signal flow.Signal) {
	var numbers [5]int64
	for i := range numbers {
		numbers[i], content = state.NextInt(content)
	}
	signal = flow.Signal{Kind: flow.SignalKind(numbers[1]), From: numbers[2], Time: numbers[3], Lead: numbers[4]}
	if len(content) > 0 {
		window, key := state.NextInt(content)
		signal.Group = &flow.Group{Window: int(window), Key: key}
	}
	return int(numbers[0]), signal
}
