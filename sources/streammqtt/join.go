package streammqtt

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/eclipse/paho.mqtt.golang/packets"
)

// join takes up the session, or begins one, and subscribes. recalls is set if a node wants the retained messages that others have had.
func (c *conn) join(ctx context.Context, recalls bool) error {
	present, err := c.greet(ctx)
	if err != nil {
		return c.describe(err)
	}
	removed, err := c.resume(present, recalls)
	if err != nil {
		return err
	}
	if err := c.changeSubscriptions(ctx, removed); err != nil {
		return c.describe(err)
	}
	return nil
}

func (c *conn) clientID() string { return cmp.Or(c.ClientID, c.store.session.GeneratedID) }

// cleansSession is also true if the client id ends with the process. The broker would otherwise queue for ever for a client that never returns.
func (c *conn) cleansSession() bool { return c.CleanSession || c.ClientID == "" && c.store.dir == nil }

// greet reports whether the broker has a session for the client.
func (c *conn) greet(ctx context.Context) (present bool, err error) {
	hello := packets.NewControlPacket(packets.Connect).(*packets.ConnectPacket)
	hello.ProtocolName, hello.ProtocolVersion, hello.Keepalive = "MQTT", 4, uint16(keepAlive/time.Second)
	hello.ClientIdentifier, hello.CleanSession = c.clientID(), c.cleansSession()
	hello.UsernameFlag, hello.Username = c.Username != "", c.Username
	hello.PasswordFlag, hello.Password = c.Username != "" && c.Password != "", []byte(c.Password)
	if err := hello.Write(c.wire); err != nil {
		return false, err
	}
	h, err := c.await(ctx)
	if err != nil {
		return false, err
	}
	if h.kind != packets.Connack {
		return false, errProtocol
	}
	packet, err := c.control(ctx, h)
	if err != nil {
		return false, err
	}
	answer := packet.(*packets.ConnackPacket)
	if answer.ReturnCode != packets.Accepted {
		return false, fmt.Errorf("it refuses the connection with code %d: %w", answer.ReturnCode, cmp.Or(packets.ConnErrors[answer.ReturnCode], errProtocol))
	}
	return answer.SessionPresent, nil
}

// resume saves that a new connection has begun, and the filters that it is about to subscribe to.
// It returns those that the session may have and no router wants.
func (c *conn) resume(present, recalls bool) (removed []string, err error) {
	var name string
	if c.QoS > 0 && !c.cleansSession() {
		name = c.clientID() + "@" + c.broker.address
	}
	former := c.store.session
	expected := name != "" && name == former.Name
	if expected && !present {
		c.host.Note("sessions lost", errors.New("the broker did not keep the session, so what was published in the meantime is missing"))
	}
	c.sessionIsNew = c.sessionIsNew || !present
	if !c.sessionIsNew {
		removed = slices.DeleteFunc(slices.Clone(former.Filters), func(filter string) bool { return slices.Contains(c.filters, filter) })
	}
	narrowed := slices.ContainsFunc(removed, func(filter string) bool { return !anyCovers(c.filters, filter) })
	c.history.beginConnection(resumption{present: !c.sessionIsNew, unbroken: expected && !c.sessionIsNew && !narrowed}, recalls)
	if err := c.store.save(true); err != nil {
		return nil, err
	}
	c.sessionIsNew = false
	return removed, c.store.setSession(name, slices.Concat(c.filters, removed))
}

// changeSubscriptions returns once the broker has granted the filters, or sends a publish.
// What the session has kept may come first, and the rest of it only once that is acknowledged.
func (c *conn) changeSubscriptions(ctx context.Context, removed []string) error {
	if err := c.subscribe(); err != nil {
		return err
	}
	if err := c.unsubscribe(removed); err != nil {
		return err
	}
	for len(c.requests.subscribing) > 0 {
		h, err := c.await(ctx)
		if err != nil || h.kind == packets.Publish {
			return err
		}
		if err := c.handle(ctx, h); err != nil {
			return err
		}
	}
	return nil
}
