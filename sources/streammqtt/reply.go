package streammqtt

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/eclipse/paho.mqtt.golang/packets"
)

// firstReplyID parts the ids of the packets that the client sends. Requests have the lower half.
const firstReplyID = 1 << 15

// Reply publishes to the responseTopic, if there is one, as endpoint/mqtt does.
func (c *conn) Reply(body []byte, setting func(string) string) error {
	name := setting("responseTopic")
	if name == "" {
		return nil
	}
	if checkPath(name) != nil || strings.ContainsAny(name, "+#") { // the broker would hang up
		return fmt.Errorf("responseTopic %.100q is no topic to publish to", name)
	}
	reply := packets.NewControlPacket(packets.Publish).(*packets.PublishPacket)
	reply.TopicName, reply.Payload = name, body
	if qos, _ := strconv.Atoi(setting("responseQos")); qos > 0 {
		reply.Qos, reply.MessageID = 1, firstReplyID+uint16(c.replies.Add(1)%firstReplyID)
	}
	return reply.Write(c.wire)
}
