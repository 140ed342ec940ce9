package exchange

import (
	"encoding/binary"

	"github.com/weirsql/weir/engine/internal/flow"
	"github.com/weirsql/weir/engine/internal/state"
	"github.com/weirsql/weir/engine/internal/value"
)

// Outbox gathers the records for each key group.
type Outbox struct {
	// Own is the key group in which it lies.
	Own int
	// Moved counts the rows that were put in for other groups.
	Moved int64

	parcels [][]byte
	// watermarks has the latest of each exchange. A group gets it only ahead of its next row, or when its parcel is taken.
	watermarks []watermark
	scratch    []byte
}

type watermark struct {
	signal flow.Signal
	// count numbers the watermarks, and given has the last that each group has had.
	count int64
	given []int64
}

// NewOutbox returns an empty outbox. It carries the watermarks of so many exchanges, which for dealers is none.
func NewOutbox(own, groups, exchanges int) *Outbox {
	o := &Outbox{Own: own, parcels: make([][]byte, groups), watermarks: make([]watermark, exchanges)}
	for i := range o.watermarks {
		o.watermarks[i].given = make([]int64, groups)
	}
	return o
}

// Groups returns the number of key groups.
func (o *Outbox) Groups() int { return len(o.parcels) }

func (o *Outbox) put(group int, record []byte) {
	o.parcels[group] = state.AppendBytes(o.parcels[group], record)
}

func (o *Outbox) putRow(group, exchange int, record []byte) {
	if exchange < len(o.watermarks) {
		o.giveWatermark(group, exchange)
	}
	o.put(group, record)
	if group != o.Own {
		o.Moved++
	}
}

func (o *Outbox) giveWatermark(group, exchange int) {
	if w := &o.watermarks[exchange]; w.given[group] != w.count {
		w.given[group] = w.count
		o.scratch = appendSignal(o.scratch[:0], exchange, w.signal)
		o.put(group, o.scratch)
	}
}

func (o *Outbox) signal(exchange int, signal flow.Signal) {
	if signal.Kind == flow.Watermark {
		w := &o.watermarks[exchange]
		w.signal = signal
		w.count++
		return
	}
	for group := range o.parcels {
		o.giveWatermark(group, exchange)
		o.scratch = appendSignal(o.scratch[:0], exchange, signal)
		o.put(group, o.scratch)
	}
}

// Announce tells every group the position up to which a partition has been read, and the time that each exchange has reached in it.
func (o *Outbox) Announce(partition uint64, position int64, times []int64) {
	record := binary.AppendUvarint(append(o.scratch[:0], byte(KindProgress)), partition)
	record = binary.AppendVarint(record, position)
	for _, t := range times {
		record = binary.AppendVarint(record, t)
	}
	for group := range o.parcels {
		o.put(group, record)
	}
	o.scratch = record
}

// HasRecords reports whether anything but a watermark waits for another group.
func (o *Outbox) HasRecords() bool {
	for group, parcel := range o.parcels {
		if len(parcel) > 0 && group != o.Own {
			return true
		}
	}
	return false
}

// HasWatermarks reports whether another group has yet to be given one.
func (o *Outbox) HasWatermarks() bool {
	for _, w := range o.watermarks {
		for group, given := range w.given {
			if given != w.count && group != o.Own {
				return true
			}
		}
	}
	return false
}

// TakeOwn empties the parcel of the outbox's own group, and returns it. spare takes its place.
func (o *Outbox) TakeOwn(spare []byte) []byte {
	parcel := o.finish(o.Own)
	o.parcels[o.Own] = spare[:0]
	return parcel
}

// TakeOthers empties the other parcels, and lends each that holds anything to send.
func (o *Outbox) TakeOthers(send func(group int, parcel []byte)) {
	for group := range o.parcels {
		if group == o.Own {
			continue
		}
		if parcel := o.finish(group); len(parcel) > 0 {
			send(group, parcel)
			o.parcels[group] = value.Recycle(parcel)
		}
	}
}

func (o *Outbox) finish(group int) []byte {
	for exchange := range o.watermarks {
		o.giveWatermark(group, exchange)
	}
	return o.parcels[group]
}
