package streammqtt

import (
	"crypto/rand"
	"slices"
	"time"

	"github.com/weirsql/weir/internal/stream"
	"github.com/weirsql/weir/sources/internal/source"
)

// mostInherited bounds the deliveries that wait for the broker to send them again. Some never come.
const mostInherited = 4 * source.MaxBatch

// history is what the endpoint remembers of the publishes that it has read, so as to know them when they come again.
//
// MQTT gives a message no lasting name, so each gets an offset as it arrives. That is in the ledger before the chain
// has the message. If the message comes again, it is skipped when the chain is known to have taken it. Otherwise
// it is delivered at the offset that it had, and each SQL node tells for itself whether it is a repeat.
type history struct {
	origin stream.Origin
	// last is the offset of the latest arrival. Each connection has a new Major, so
	// no offset is given twice even if a power cut loses the end of the ledger.
	last     stream.Offset
	receipts receipts
	payloads payloads
	// unsure are in order of their offsets: first those inherited from earlier connections, then the batch under way.
	unsure []delivery
	// changes are what the ledger lacks.
	changes changes

	// These find the inherited deliveries, by their index.
	byReceipt map[receiptNumber]int
	byTopic   map[topicKey]int
	// recalls is set if a node has had no input yet, and so wants the retained messages that the others have had.
	recalls bool
	// hasDelivery is set once a packet of a delivery with QoS 1 or 2 has come on this connection.
	hasDelivery bool
}

// arrival is what the history keeps of a publish.
type arrival struct {
	topic topicKey
	// sum is the payload's checksum.
	sum uint32
	// id is the packet's, and 0 for QoS 0.
	id               uint16
	retained, routed bool
	// qos2 is set for one that the broker will release with a PUBREL.
	qos2 bool
	// known is set for a retained message that has come before.
	known bool
}

// hash differs for QoS 2, so that such a publish never matches the receipt of one of QoS 1.
func (m *arrival) hash() uint32 {
	hash := m.sum ^ uint32(m.topic) ^ uint32(m.topic>>32)
	if m.qos2 {
		return ^hash
	}
	return hash
}

// delivery is a message that was given to the chain, which may not have taken it.
type delivery struct {
	offset  stream.Offset
	receipt receiptNumber
	topic   topicKey
	sum     uint32
	// An inherited one is resent once it has come on this connection, and then taken.
	resent, taken bool
}

// verdict says what to do with a publish.
type verdict uint8

const (
	// deliverNew is for one that has not come before.
	deliverNew verdict = iota
	// deliverAgain is for one that only some of the nodes may have taken.
	deliverAgain
	// deliverRecalled is for a retained message that only a node with no input yet is to take.
	deliverRecalled
	// skip is for one that the chain has had.
	skip
)

// admission is the history's answer to a publish.
type admission struct {
	verdict verdict
	offset  stream.Offset
	receipt receiptNumber
}

func newHistory() *history {
	return &history{origin: stream.OriginOf(rand.Text()), payloads: payloads{}}
}

// resumption is what a new connection has found of the broker's session.
type resumption struct {
	// present is set if the broker has a session, and unbroken if that has also queued all that the last connection subscribed to.
	present, unbroken bool
}

// beginConnection makes changes that only a rewrite of the ledger stores.
func (h *history) beginConnection(session resumption, recalls bool) {
	// The clock keeps the offsets rising even if the folder is put back from an older copy.
	h.last = stream.Offset{Major: max(h.last.Major+1, uint64(max(time.Now().UnixMilli(), 0)))}
	h.recalls = recalls
	h.hasDelivery = false
	h.receipts.furthest = 0
	if !session.present {
		h.receipts.forget(h.receipts.last())
	}
	h.payloads.beginConnection(session.unbroken)

	h.unsure = slices.DeleteFunc(h.unsure, func(d delivery) bool { return d.taken })
	h.unsure = slices.Delete(h.unsure, 0, max(len(h.unsure)-mostInherited, 0))
	h.byReceipt = map[receiptNumber]int{}
	h.byTopic = map[topicKey]int{}
	for i := range h.unsure {
		d := &h.unsure[i]
		d.resent = false
		h.byReceipt[d.receipt] = i
		h.byTopic[d.topic] = i
	}
}

// admit is called for each publish, in order. dup is its DUP flag.
// With QoS 2 a repeat needs no flag, since the id stands for one message until the broker releases it.
func (h *history) admit(m *arrival, dup bool) admission {
	if m.id != 0 {
		var earlier receiptNumber
		if dup || m.qos2 {
			earlier = h.receipts.find(m.id, m.hash())
		}
		h.noteDelivery(earlier)
		if earlier != 0 {
			return h.admitResent(m, earlier)
		}
	}
	m.known = m.retained && m.routed && h.payloads.has(m)
	number := h.arrive(m)
	if m.known {
		return h.admitKnownRetained(m, number)
	}
	return admission{deliverNew, h.last, number}
}

func (h *history) admitResent(m *arrival, number receiptNumber) admission {
	if i, inherited := h.byReceipt[number]; inherited && !h.unsure[i].resent {
		return h.resend(&h.unsure[i], number)
	}
	if m.retained {
		return h.admitKnownRetained(m, number)
	}
	return admission{verdict: skip, receipt: number}
}

func (h *history) admitKnownRetained(m *arrival, number receiptNumber) admission {
	if i, inherited := h.byTopic[m.topic]; inherited && !h.unsure[i].resent && h.unsure[i].sum == m.sum {
		return h.resend(&h.unsure[i], number)
	}
	if h.recalls && h.payloads.markDelivered(m.topic) {
		return admission{deliverRecalled, h.last, number}
	}
	return admission{verdict: skip, receipt: number}
}

func (h *history) resend(d *delivery, number receiptNumber) admission {
	d.resent = true
	h.payloads.markDelivered(d.topic)
	return admission{deliverAgain, d.offset, number}
}

// The methods below are the changes that the ledger records. Reading the ledger calls them again.

// arrive gives a publish the next offset, and a receipt if it is to be acknowledged.
func (h *history) arrive(m *arrival) (number receiptNumber) {
	h.changes.arrival(m)
	h.last.Minor++
	if m.id != 0 {
		number = h.receipts.add(m.id, m.hash())
	}
	if m.routed {
		h.payloads.note(m)
	}
	if !m.known {
		h.unsure = append(h.unsure, delivery{offset: h.last, receipt: number, topic: m.topic, sum: m.sum})
	}
	return number
}

// takeNew notes that the chain has taken this connection's new messages up to an offset.
func (h *history) takeNew(through stream.Offset) {
	h.changes.offset(changeTakenNew, through)
	from, _ := h.search(stream.Offset{Major: through.Major})
	to, _ := h.search(stream.Offset{Major: through.Major, Minor: through.Minor + 1})
	h.unsure = slices.Delete(h.unsure, from, max(from, to))
}

// takeInherited notes that the chain has taken a message of an earlier connection.
func (h *history) takeInherited(offset stream.Offset) {
	h.changes.offset(changeTakenInherited, offset)
	if i, found := h.search(offset); found {
		h.unsure[i].taken = true
	}
}

// confirm notes that the broker has the acknowledgements up to a receipt.
func (h *history) confirm(through receiptNumber) {
	if through > h.receipts.forgotten {
		h.changes.numbered(changeConfirmed, through)
		h.receipts.forget(through)
	}
}

func (h *history) search(offset stream.Offset) (index int, found bool) {
	return slices.BinarySearchFunc(h.unsure, offset, func(d delivery, o stream.Offset) int { return d.offset.Compare(o) })
}
