package streammqtt

import (
	"context"
	"encoding/binary"
	"slices"
	"sync"
	"time"

	"github.com/eclipse/paho.mqtt.golang/packets"
)

// mostUnpinged is how many publishes are acknowledged between two pings, which keeps the receipts few.
const mostUnpinged = 4096

// acknowledger sends acknowledgements, and finds out when the broker has them. MQTT has no answer
// to a PUBACK, but a broker reads its packets in order, so the answer to a later ping says as much.
type acknowledger struct {
	wire *wire

	// Only the source's loop uses these. unsent are packets, and gathered the highest receipt in them or before.
	unsent   []byte
	gathered receiptNumber
	// unreleased are the publishes of QoS 2 that have had a PUBREC and no PUBREL, in order.
	// The first so many as released have had theirs since the last send.
	unreleased []numberedID
	released   int
	// lastID is that of the last new publish. reusesIDs is set once the broker is seen not to count them up.
	lastID    uint16
	reusesIDs bool

	// mu is held during a write, so that pings are listed in the order in which they are sent.
	mu sync.Mutex
	// sent is the receipt up to which all have had their PUBACK or PUBCOMP, and pinged what it was at the last ping.
	sent, pinged receiptNumber
	unanswered   []ping
}

type numberedID struct {
	id     uint16
	number receiptNumber
}

type ping struct {
	// follows is the highest receipt that was acknowledged before it.
	follows receiptNumber
	// periodic is set for one that keeps the connection alive. The broker has by then had time to send again what it wants to.
	periodic bool
}

// noteID is told the packet id of each new publish.
func (a *acknowledger) noteID(id uint16) {
	if id <= a.lastID && a.lastID-id < halfLap {
		a.reusesIDs = true
	}
	a.lastID = id
}

// add gathers an acknowledgement for send.
func (a *acknowledger) add(qos byte, id uint16, number receiptNumber) {
	kind := [...]byte{1: packets.Puback, 2: packets.Pubrec}[qos]
	a.unsent = binary.BigEndian.AppendUint16(append(a.unsent, kind<<4, 2), id)
	if qos == 2 && number > a.gathered && len(a.unreleased) < mostReceipts {
		a.unreleased = append(a.unreleased, numberedID{id, number})
	}
	a.gathered = max(a.gathered, number)
}

// awaitingRelease returns the receipt whose PUBREL is due next, if it has this id, or else 0.
func (a *acknowledger) awaitingRelease(id uint16) receiptNumber {
	if a.released < len(a.unreleased) && a.unreleased[a.released].id == id {
		return a.unreleased[a.released].number
	}
	return 0
}

// addCompletion gathers the answer to a PUBREL for send.
func (a *acknowledger) addCompletion(id uint16, number receiptNumber) {
	for a.released < len(a.unreleased) && a.unreleased[a.released].number <= number {
		a.released++
	}
	a.unsent = binary.BigEndian.AppendUint16(append(a.unsent, packets.Pubcomp<<4, 2), id)
}

// owes reports whether anything waits for send.
func (a *acknowledger) owes() bool { return len(a.unsent) > 0 }

// send writes what was added. A broker that reuses ids gets a ping each time, since
// its next publish could be taken for a repeat for as long as the receipt is kept.
func (a *acknowledger) send() error {
	if !a.owes() {
		return nil
	}
	a.unreleased = slices.Delete(a.unreleased, 0, a.released)
	a.released = 0
	finished := a.gathered
	if len(a.unreleased) > 0 {
		finished = a.unreleased[0].number - 1
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	a.sent = max(a.sent, finished)
	if a.reusesIDs || a.sent-a.pinged >= mostUnpinged {
		a.unsent = a.appendPing(a.unsent, false)
	}
	_, err := a.wire.Write(a.unsent)
	a.unsent = a.unsent[:0]
	return err
}

func (a *acknowledger) appendPing(to []byte, periodic bool) []byte {
	a.pinged = a.sent
	a.unanswered = append(a.unanswered, ping{follows: a.sent, periodic: periodic})
	return append(to, packets.Pingreq<<4, 0)
}

func (a *acknowledger) ping(periodic bool) error {
	a.mu.Lock()
	defer a.mu.Unlock()
	_, err := a.wire.Write(a.appendPing(nil, periodic))
	return err
}

// answered returns the ping that a PINGRESP answers, or the zero ping if none was sent.
func (a *acknowledger) answered() (oldest ping) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if len(a.unanswered) > 0 {
		oldest = a.unanswered[0]
		a.unanswered = append(a.unanswered[:0], a.unanswered[1:]...)
	}
	return oldest
}

// keepAlive runs apart from Read, so that the broker stays while the chain holds a batch up.
// longestSilence is what the broker allows the client.
func (a *acknowledger) keepAlive(ctx context.Context, longestSilence time.Duration) {
	const pingsInSilence = 3
	began := time.Now()
	ticks := time.NewTicker(longestSilence / pingsInSilence)
	defer ticks.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-ticks.C:
			// A broker that asks for early pings may still have messages to send again.
			_ = a.ping(time.Since(began) >= keepAlive/pingsInSilence) // Read finds out
		}
	}
}
