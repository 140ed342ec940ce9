package streammqtt

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/eclipse/paho.mqtt.golang/packets"
)

// mostFiltersInRequest is AWS IoT's limit.
const mostFiltersInRequest = 8

// requests are the SUBSCRIBE and UNSUBSCRIBE packets that the broker has not answered: their filters, by packet id.
type requests struct {
	subscribing, unsubscribing map[uint16][]string
	lastID                     uint16
}

func (r *requests) nextID() uint16 {
	r.lastID = r.lastID%(firstReplyID-1) + 1
	return r.lastID
}

// subscribe asks for every filter, even if the broker has a session. That may be an older
// copy which lacks some, and it has not queued the retained messages of QoS 0.
func (c *conn) subscribe() error {
	c.requests.subscribing = map[uint16][]string{}
	for filters := range slices.Chunk(c.filters, mostFiltersInRequest) {
		request := packets.NewControlPacket(packets.Subscribe).(*packets.SubscribePacket)
		request.MessageID = c.requests.nextID()
		request.Topics = filters
		request.Qoss = slices.Repeat([]byte{byte(c.QoS)}, len(filters))
		c.requests.subscribing[request.MessageID] = filters
		if err := request.Write(c.wire); err != nil {
			return err
		}
	}
	return nil
}

func (c *conn) unsubscribe(removed []string) error {
	c.requests.unsubscribing = map[uint16][]string{}
	for filters := range slices.Chunk(removed, mostFiltersInRequest) {
		request := packets.NewControlPacket(packets.Unsubscribe).(*packets.UnsubscribePacket)
		request.MessageID = c.requests.nextID()
		request.Topics = filters
		c.requests.unsubscribing[request.MessageID] = filters
		if err := request.Write(c.wire); err != nil {
			return err
		}
	}
	return nil
}

func (c *conn) handleSuback(answer *packets.SubackPacket) error {
	filters, asked := c.requests.subscribing[answer.MessageID]
	if !asked || len(answer.ReturnCodes) != len(filters) {
		return errProtocol
	}
	delete(c.requests.subscribing, answer.MessageID)
	var refused []string
	for i, granted := range answer.ReturnCodes {
		if granted > 2 {
			refused = append(refused, strconv.Quote(filters[i]))
		} else if int(granted) < c.QoS {
			c.host.Note("subscriptions granted only QoS 0", fmt.Errorf("messages of %q can be lost", filters[i]))
		}
	}
	if refused != nil {
		return fmt.Errorf("it refuses the subscription to %s", strings.Join(refused, ", "))
	}
	return nil
}

// handleUnsuback forgets the removed filters once the broker has dropped them all.
func (c *conn) handleUnsuback(answer *packets.UnsubackPacket) {
	delete(c.requests.unsubscribing, answer.MessageID)
	if len(c.requests.unsubscribing) == 0 {
		_ = c.store.setSession(c.store.session.Name, c.filters) // failing that, the next connection removes them again
	}
}
