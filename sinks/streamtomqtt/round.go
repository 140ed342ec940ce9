package streamtomqtt

import "cmp"

// mostInRound has, for each QoS, how many publishes go out before the writer waits for their acknowledgements.
// Mosquitto by default takes no more than 20 of QoS 2.
var mostInRound = [...]int{0: 1000, 1: 100, 2: 20}

// mostRoundBytes ends a round of large payloads early.
const mostRoundBytes = 64 << 10

// round is publications that go out together, each with its packet.
type round struct {
	publications []publication
	packets      []packet
	bytes        int
}

func (r *round) reset() {
	clear(r.publications)
	clear(r.packets)
	*r = round{publications: r.publications[:0], packets: r.packets[:0]}
}

// quota is what is known of a broker's limit on unacknowledged publishes. Before MQTT 5 it can tell that only by hanging up.
type quota struct {
	// proven is the longest round that it has acknowledged. lowered is 0 until it has hung up at a longer one.
	proven, lowered int
	// isFresh is set while the connection is as new as the batch. An older one may have broken long before the round.
	isFresh bool
}

func (q *quota) most(qos byte) int { return cmp.Or(q.lowered, mostInRound[qos]) }

func (q *quota) noteSuccess(length int) { q.proven = max(q.proven, length) }

func (q *quota) noteHangUp(length int) {
	if q.isFresh && length > max(q.proven, 1) {
		q.lowered = max(q.proven, length/2)
	}
}

// restore is for when the hang-ups turn out to have had another cause.
func (q *quota) restore() { q.lowered = 0 }
