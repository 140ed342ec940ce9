package streamtomqtt

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"strings"
	"time"

	"github.com/eclipse/paho.golang/packets"
	"github.com/eclipse/paho.golang/paho"
	paho3 "github.com/eclipse/paho.mqtt.golang"
)

const version5 = 5

// client5 speaks MQTT 5. It waits for each acknowledgement before the next publish, since Paho keeps their order in no other way.
type client5 struct {
	*paho.Client
	conn net.Conn
	// life ends with the connection.
	life context.Context
	// failure is that of the first publish which has failed. None is sent after it.
	failure error
}

// reasonError is a broker's refusal of one publish.
type reasonError struct{ code byte }

func (e reasonError) Error() string {
	return "the broker refuses the message: " + (&packets.Puback{ReasonCode: e.code}).Reason()
}

func dial(ctx context.Context, a *access, encryption *tls.Config) (net.Conn, error) {
	switch {
	case strings.HasPrefix(a.server.Scheme, "ws"):
		return paho3.NewWebsocket(a.server.String(), encryption, a.timeout, nil, nil)
	case encryption != nil:
		return (&tls.Dialer{Config: encryption}).DialContext(ctx, "tcp", a.server.Host)
	}
	return new(net.Dialer).DialContext(ctx, "tcp", a.server.Host)
}

func connect5(ctx context.Context, a *access, encryption *tls.Config) (client, error) {
	conn, err := dial(ctx, a, encryption)
	if err != nil {
		return nil, err
	}
	defer context.AfterFunc(ctx, func() { _ = conn.Close() })() // which ends a write that is stuck
	c := &client5{conn: conn, Client: paho.NewClient(paho.ClientConfig{Conn: packets.NewThreadSafeConn(conn), PacketTimeout: a.timeout})}
	const keepAliveSeconds = 30
	answer, err := c.Connect(ctx, &paho.Connect{
		ClientID: a.id, CleanStart: true, KeepAlive: keepAliveSeconds,
		Username: a.username, UsernameFlag: a.username != "", Password: []byte(a.password), PasswordFlag: a.password != "",
	})
	if err != nil && answer != nil {
		err = errors.New((&packets.Connack{ReasonCode: answer.ReasonCode}).Reason())
	}
	if err != nil {
		_ = conn.Close() // Paho may have done so
		return nil, err
	}
	life, end := context.WithCancel(context.Background())
	c.life = life
	go func() {
		<-c.Done()
		end()
	}()
	return c, nil
}

func (c *client5) publish(ctx context.Context, p *packet) func() error {
	err := c.failure
	if err == nil {
		err = c.send(ctx, p)
	}
	if !errors.As(err, new(reasonError)) {
		c.failure = err
	}
	return func() error { return err }
}

func (c *client5) send(ctx context.Context, p *packet) error {
	defer context.AfterFunc(ctx, func() { _ = c.conn.Close() })()
	properties := new(paho.PublishProperties)
	for i, name := range p.names {
		properties.User.Add(name, p.values[i])
	}
	// Paho would wait for the answer after the connection has broken, in case another takes its place.
	connected, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(c.life, cancel)()
	answer, err := c.Publish(connected, &paho.Publish{Topic: p.topic, QoS: p.qos, Retain: p.retain, Payload: p.payload, Properties: properties})
	const firstFailureCode = 0x80
	switch {
	case answer != nil && answer.ReasonCode >= firstFailureCode:
		return reasonError{answer.ReasonCode}
	case err == nil || errors.Is(err, paho.ErrInvalidArguments):
		return err
	case ctx.Err() != nil:
		return unacknowledged(ctx)
	}
	return fmt.Errorf("%w: %w", errHungUp, err)
}

func (c *client5) isOpen() bool { return c.life.Err() == nil && c.failure == nil }

func (c *client5) close() {
	const patience = 100 * time.Millisecond
	_ = c.conn.SetDeadline(time.Now().Add(patience))
	_ = c.Disconnect(new(paho.Disconnect)) // which closes the connection in any case
}
