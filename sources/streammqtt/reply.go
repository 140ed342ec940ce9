package streammqtt

import (
	"bytes"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"sync"
)

const (
	// firstReplyID parts the ids of the packets that the client sends. Requests have the lower half.
	firstReplyID = 1 << 15
	// mostWaitingBytes bounds the replies that wait for room under the broker's Receive Maximum.
	mostWaitingBytes = 4 << 20
)

var errRepliesOutran = errors.New("they came faster than the broker's Receive Maximum lets them go with QoS 1")

// reply is a publish of the client's.
type reply struct {
	topic string
	body  []byte
	qos   byte
}

func (r *reply) bytes() int {
	const own = 48
	return own + len(r.topic) + len(r.body)
}

// replies keeps those of QoS 1 within the broker's Receive Maximum, and all of them in order.
// They cannot hold up the chain instead, since acknowledgements are read only between batches.
type replies struct {
	mu             sync.Mutex
	count          uint16
	unacknowledged int
	waiting        []reply
	waitingBytes   int
}

// Reply publishes to the responseTopic, if there is one, as endpoint/mqtt does.
func (c *conn) Reply(body []byte, setting func(string) string) error {
	r := reply{topic: setting("responseTopic"), body: bytes.Clone(body)}
	if r.topic == "" {
		return nil
	}
	if checkPath(r.topic) != nil || strings.ContainsAny(r.topic, "+#") { // the broker would hang up
		return fmt.Errorf("responseTopic %.100q is no topic to publish to", r.topic)
	}
	if qos, _ := strconv.Atoi(setting("responseQos")); qos > 0 {
		r.qos = min(1, c.terms.maxQoS)
	}
	c.replies.mu.Lock()
	defer c.replies.mu.Unlock()
	c.replies.waiting = append(c.replies.waiting, r)
	c.replies.waitingBytes += r.bytes()
	return c.sendReplies(mostWaitingBytes)
}

// sendReplies sends those for which the broker has room. While more than mostBytes still wait, it sends the oldest with QoS 0.
// The caller holds the replies' lock.
func (c *conn) sendReplies(mostBytes int) error {
	for q := &c.replies; len(q.waiting) > 0; {
		r := q.waiting[0]
		if r.qos > 0 && q.unacknowledged >= c.terms.receiveMaximum {
			if q.waitingBytes <= mostBytes {
				return nil
			}
			r.qos = 0
			c.host.Note("replies sent with QoS 0", errRepliesOutran)
		}
		q.waiting[0] = reply{}
		q.waiting = q.waiting[1:]
		q.waitingBytes -= r.bytes()
		q.count++
		packet := c.dialect.encodeReply(r, r.qos, firstReplyID+q.count%firstReplyID)
		if err := c.terms.checkSize("a reply", packet); err != nil {
			c.host.Note("replies that were not sent", err)
			continue
		}
		q.unacknowledged += int(r.qos)
		if _, err := c.Write(packet); err != nil {
			return err
		}
	}
	return nil
}

func (c *conn) handlePuback(a answer) error {
	if len(a.reasons) > 0 && a.reasons[0].isFailure() {
		c.host.Note("replies that the broker refused", errors.New(a.explain(a.reasons[0])))
	}
	c.replies.mu.Lock()
	defer c.replies.mu.Unlock()
	c.replies.unacknowledged = max(c.replies.unacknowledged-1, 0)
	return c.sendReplies(mostWaitingBytes)
}

// flushReplies sends all that wait, at the end of a connection.
func (c *conn) flushReplies() error {
	c.replies.mu.Lock()
	defer c.replies.mu.Unlock()
	return c.sendReplies(0)
}
