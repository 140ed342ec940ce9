package streamtomqtt

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"time"

	"github.com/eclipse/paho.golang/packets"
	"github.com/eclipse/paho.golang/paho"
)

// client5 speaks MQTT 5. It waits for each acknowledgement before the next publish, since Paho keeps their order in no other way.
type client5 struct {
	*paho.Client
	conn net.Conn
	// life ends with the connection.
	life context.Context
}

// reasonError is a broker's refusal of one publish.
type reasonError struct{ code byte }

func (e reasonError) Error() string {
	return "the broker refuses the message: " + (&packets.Puback{ReasonCode: e.code}).Reason()
}

func connect5(ctx context.Context, a *access, encryption *tls.Config) (client, error) {
	conn, err := dial(ctx, a, encryption)
	if err != nil {
		return nil, err
	}
	defer context.AfterFunc(ctx, func() { _ = conn.Close() })() // which ends a write that is stuck
	c := &client5{conn: conn, Client: paho.NewClient(paho.ClientConfig{Conn: packets.NewThreadSafeConn(conn), PacketTimeout: a.timeout})}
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

func (c *client5) publish(ctx context.Context, round []packet) (done int, _ error) {
	for ; done < len(round); done++ {
		if err := c.send(ctx, &round[done]); err != nil {
			return done, err
		}
	}
	return done, nil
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

func (c *client5) isOpen() bool { return c.life.Err() == nil }

func (c *client5) close() {
	_ = c.conn.SetDeadline(time.Now().Add(closePatience))
	_ = c.Disconnect(new(paho.Disconnect)) // which closes the connection in any case
}
