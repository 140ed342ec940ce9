package streammqtt

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/eclipse/paho.mqtt.golang/packets"
)

// join takes up the session, or begins one, and subscribes. recalls is set if a node wants the retained messages that others have had.
func (c *conn) join(ctx context.Context, recalls bool) error {
	if err := c.greet(ctx); err != nil {
		return c.describe(err)
	}
	removed, err := c.resume(c.terms.sessionPresent, recalls)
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

// greet connects, and learns the broker's terms.
func (c *conn) greet(ctx context.Context) error {
	hello := greeting{clientID: c.clientID(), username: c.Username, password: c.Password, clean: c.cleansSession()}
	if _, err := c.Write(c.dialect.encodeConnect(hello)); err != nil {
		return err
	}
	h, err := c.await(ctx)
	switch {
	case c.version == version5 && errors.Is(err, io.EOF):
		return errors.New("it closed the connection, as it does when it stops, when it wants TLS, or when it does not speak MQTT 5")
	case err != nil:
		return err
	case h.kind == packets.Disconnect:
		return c.handle(ctx, h)
	case h.kind != packets.Connack:
		return errProtocol
	}
	packet, err := c.control(ctx, h)
	if err != nil {
		return err
	}
	c.terms, err = c.dialect.decodeConnack(packet)
	if err == nil && !hello.clean && c.terms.sessionExpiry < forever {
		c.host.Note("sessions that the broker limits", fmt.Errorf("it keeps messages for only %s while the endpoint is away", c.terms.sessionExpiry))
	}
	return err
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
