package streammqtt

import (
	"math"
	"slices"
)

const (
	// halfLap is half of the packet ids. A broker that counts them up uses one again only after a whole lap.
	halfLap = 1 << 15
	// mostReceipts is several laps, since Mosquitto 2.0.11 sends a whole backlog ahead whatever its max_inflight_messages.
	mostReceipts = 1 << 18
	// mostKeptIDs is the size up to which the index is used again, as it is all the time with QoS 2.
	mostKeptIDs = 2 * mostUnpinged
)

// receiptNumber counts receipts from 1, for as long as the history lasts. Zero is none.
type receiptNumber uint64

// receipt is what tells a publish of QoS 1 or 2 when the broker sends it again.
type receipt struct {
	// hash is of the topic and the payload.
	hash uint32
	// back is how far back the same id was used on the lap before, or 0. It is set by index.
	back uint32
	id   uint16
	// released is set for a publish of QoS 2 whose id the broker may have given to another. It matches no later publish.
	released bool
}

// receipts are those of the publishes whose acknowledgement the broker may not have, oldest first.
type receipts struct {
	// forgotten is the number before that of list[0].
	forgotten receiptNumber
	list      []receipt
	// furthest is the highest number that has come on this connection.
	furthest receiptNumber

	// byID has the latest receipt of each id, up to indexed. It is built only when a publish is sent again, or has QoS 2.
	byID    map[uint16]receiptNumber
	indexed receiptNumber
}

func (r *receipts) last() receiptNumber { return r.forgotten + receiptNumber(len(r.list)) }

func (r *receipts) has(n receiptNumber) bool { return n > r.forgotten && n <= r.last() }

func (r *receipts) at(n receiptNumber) *receipt { return &r.list[n-r.forgotten-1] }

func (r *receipts) add(id uint16, hash uint32) receiptNumber {
	if len(r.list) >= mostReceipts {
		r.forget(r.forgotten + mostReceipts/8)
	}
	r.list = append(r.list, receipt{hash: hash, id: id})
	r.furthest = r.last()
	return r.furthest
}

// forget drops the receipts up to a number.
func (r *receipts) forget(through receiptNumber) {
	through = min(through, r.last())
	if through <= r.forgotten {
		return
	}
	r.list = slices.Delete(r.list, 0, int(through-r.forgotten))
	r.forgotten = through
	if r.indexed <= through && len(r.byID) > mostKeptIDs {
		r.byID = nil
	} else if r.indexed <= through {
		clear(r.byID)
	}
	if cap(r.list) > halfLap && len(r.list) < cap(r.list)/8 {
		r.list = slices.Clone(r.list)
	}
}

// find returns the receipt of a publish that may be a repeat, or 0 if this is the first time that it has been read.
//
// A device may publish the same payload again and again, so an id and a hash can also match a publish of another lap.
// A broker sends again in order, so the right receipt is the one that is near those which it has just sent.
func (r *receipts) find(id uint16, hash uint32) (found receiptNumber) {
	r.index()
	floor := max(r.forgotten, r.furthest-min(r.furthest, halfLap))
	for n := r.byID[id]; n > floor; n -= receiptNumber(r.at(n).back) {
		if r.at(n).hash == hash && !r.at(n).released {
			found = n
		}
		if r.at(n).back == 0 || found != 0 && r.furthest == 0 {
			break
		}
	}
	if found == 0 || r.furthest == 0 && r.continuesCount(id) && r.last()-found > halfLap {
		return 0
	}
	r.furthest = max(r.furthest, found)
	return found
}

// latest returns the last receipt with an id, or 0 if there is none.
func (r *receipts) latest(id uint16) receiptNumber {
	r.index()
	if number := r.byID[id]; r.has(number) {
		return number
	}
	return 0
}

// continuesCount reports whether an id is the one after that of the last receipt.
func (r *receipts) continuesCount(id uint16) bool { return id == r.at(r.last()).id%math.MaxUint16+1 }

// index brings byID up to date. An id that is used again within half a lap had been acknowledged, so its earlier receipt is void.
func (r *receipts) index() {
	if r.byID == nil {
		r.byID = map[uint16]receiptNumber{}
	}
	for n := max(r.indexed, r.forgotten) + 1; n <= r.last(); n++ {
		each := r.at(n)
		if earlier := r.byID[each.id]; earlier > r.forgotten && n-earlier > halfLap {
			each.back = uint32(n - earlier)
		}
		r.byID[each.id] = n
	}
	r.indexed = r.last()
}
