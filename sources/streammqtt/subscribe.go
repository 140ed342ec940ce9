package streammqtt

import (
	"fmt"
	"slices"
	"strings"
)

// mostFiltersInRequest is AWS IoT's limit.
const mostFiltersInRequest = 8

// requests are the SUBSCRIBE and UNSUBSCRIBE packets that the broker has not answered: their filters, by packet id.
type requests struct {
	subscribing, unsubscribing map[uint16][]string
	lastID                     uint16
	// kept are the removed filters that the broker has refused to drop.
	kept []string
}

func (r *requests) nextID() uint16 {
	r.lastID = r.lastID%(firstReplyID-1) + 1
	return r.lastID
}

// subscribe asks for every filter, even if the broker has a session. That may be an older
// copy which lacks some, and it has not queued the retained messages of QoS 0.
func (c *conn) subscribe() error {
	for _, filter := range c.filters {
		switch {
		case !c.terms.hasShares && strings.HasPrefix(filter, "$share/"):
			return fmt.Errorf("it offers no shared subscriptions, such as %q", filter)
		case !c.terms.hasWildcards && strings.ContainsAny(filter, "+#"):
			return fmt.Errorf("it offers no filters with wildcards, such as %q", filter)
		}
	}
	c.requests.subscribing = map[uint16][]string{}
	for filters := range slices.Chunk(c.filters, mostFiltersInRequest) {
		id := c.requests.nextID()
		c.requests.subscribing[id] = filters
		if err := c.request(c.dialect.encodeSubscribe(id, filters, min(byte(c.QoS), c.terms.maxQoS))); err != nil {
			return err
		}
	}
	return nil
}

func (c *conn) unsubscribe(removed []string) error {
	c.requests.unsubscribing = map[uint16][]string{}
	for filters := range slices.Chunk(removed, mostFiltersInRequest) {
		id := c.requests.nextID()
		c.requests.unsubscribing[id] = filters
		if err := c.request(c.dialect.encodeUnsubscribe(id, filters)); err != nil {
			return err
		}
	}
	return nil
}

func (c *conn) request(packet []byte) error {
	if err := c.terms.checkSize("a request with the filters", packet); err != nil {
		return err
	}
	_, err := c.Write(packet)
	return err
}

func (c *conn) handleSuback(a answer) error {
	filters, asked := c.requests.subscribing[a.id]
	if !asked || len(a.reasons) != len(filters) {
		return errProtocol
	}
	delete(c.requests.subscribing, a.id)
	var refused []string
	for i, granted := range a.reasons {
		switch {
		case granted > 2:
			refused = append(refused, fmt.Sprintf("%q: %s", filters[i], a.explain(granted)))
		case granted == 0 && c.QoS > 0:
			c.host.Note("subscriptions granted only QoS 0", fmt.Errorf("messages of %q can be lost", filters[i]))
		case granted == 1 && c.QoS == 2:
			c.host.Note("subscriptions granted only QoS 1", fmt.Errorf("messages of %q come as with qos 1", filters[i]))
		}
	}
	if refused != nil {
		return fmt.Errorf("it refuses the subscription to %s", strings.Join(refused, ", and to "))
	}
	return nil
}

// handleUnsuback forgets the removed filters once the broker has answered for them all. The next connection asks again for any that it has kept.
func (c *conn) handleUnsuback(a answer) {
	for i, filter := range c.requests.unsubscribing[a.id] {
		if i < len(a.reasons) && a.reasons[i].isFailure() {
			c.requests.kept = append(c.requests.kept, filter)
			c.host.Note("filters that the broker does not drop", fmt.Errorf("%q: %s", filter, a.explain(a.reasons[i])))
		}
	}
	delete(c.requests.unsubscribing, a.id)
	if len(c.requests.unsubscribing) == 0 {
		_ = c.store.setSession(c.store.session.Name, slices.Concat(c.filters, c.requests.kept)) // failing that, the next connection removes them again
	}
}
