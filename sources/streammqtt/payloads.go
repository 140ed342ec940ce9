package streammqtt

// mostTopics bounds the topics whose last payload is remembered. So many take about 5 MB.
const mostTopics = 200_000

// lastPayload is what is known of a topic. Every publish counts, since a broker
// clears the retain flag on one that it passes straight to a subscriber.
type lastPayload struct {
	sum uint32
	// retained is set once the broker has sent a retained message for the topic.
	retained bool
	// followed is set if the broker's session has queued every publish of QoS 1 since this one.
	followed bool
	// delivered is set if the chain has been given a message of the topic on this connection.
	delivered bool
}

// payloads tell a retained message that the chain has had from one that is new.
type payloads map[topicKey]lastPayload

// has reports whether a retained message has come before, as such or when it was published.
// On a followed topic it has, even if other publishes have come since.
func (p payloads) has(m *arrival) bool {
	last, known := p[m.topic]
	return known && (last.sum == m.sum || last.followed && m.id != 0)
}

func (p payloads) note(m *arrival) {
	last, known := p[m.topic]
	if !known && len(p) >= mostTopics {
		p.makeRoom()
	}
	now := lastPayload{sum: m.sum, retained: last.retained || m.retained, followed: m.id != 0, delivered: last.delivered || !m.known}
	if !known || now != last {
		p[m.topic] = now
	}
}

// markDelivered reports whether the topic was not marked yet.
func (p payloads) markDelivered(topic topicKey) bool {
	last, known := p[topic]
	if !known || last.delivered {
		return false
	}
	last.delivered = true
	p[topic] = last
	return true
}

// makeRoom forgets some topics at random, and first those that are not known to have a retained message.
func (p payloads) makeRoom() {
	const keep = mostTopics - mostTopics/8
	for _, sparesRetained := range []bool{true, false} {
		for topic, last := range p {
			if len(p) <= keep {
				return
			}
			if !last.retained || !sparesRetained {
				delete(p, topic)
			}
		}
	}
}

// beginConnection is told whether the session has kept its subscriptions since the last connection.
func (p payloads) beginConnection(unbroken bool) {
	for topic, last := range p {
		last.followed = last.followed && unbroken
		last.delivered = false
		p[topic] = last
	}
}
