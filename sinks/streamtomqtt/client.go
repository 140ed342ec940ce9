package streamtomqtt

import (
	"context"
	"crypto/tls"
	"fmt"
	"net/url"
	"time"

	paho "github.com/eclipse/paho.mqtt.golang"
)

// client is one connection to a broker. It neither reconnects nor sends anything again. The batch comes again, which keeps its order.
type client interface {
	// publish returns the function that waits for the broker's acknowledgement.
	publish(ctx context.Context, p *packet) (await func() error)
	isOpen() bool
	close()
}

// packet is a PUBLISH. Its user properties have names and values.
type packet struct {
	topic         string
	payload       []byte
	qos           byte
	retain        bool
	names, values []string
}

// access says how to connect.
type access struct {
	server *url.URL
	// version is the protocol's level: 3 for MQTT 3.1, 4 for 3.1.1, or 5.
	version                uint
	id, username, password string
	timeout                time.Duration
	// encryption gives nil without TLS. It reads the files for each connection, so a renewed certificate needs no restart.
	encryption func() (*tls.Config, error)
}

func (a *access) connect(ctx context.Context) (client, error) {
	encryption, err := a.encryption()
	if err != nil {
		return nil, err
	}
	connect := connect3
	if a.version == version5 {
		connect = connect5
	}
	connected, err := connect(ctx, a, encryption)
	if err != nil && ctx.Err() != nil {
		return nil, fmt.Errorf("%s has not answered: %w", a.server.Host, ctx.Err())
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", a.server.Host, err)
	}
	return connected, nil
}

// client3 speaks MQTT 3.1 and 3.1.1.
type client3 struct {
	paho.Client
	// lost is closed when the connection breaks.
	lost chan struct{}
}

func connect3(ctx context.Context, a *access, encryption *tls.Config) (client, error) {
	c := &client3{lost: make(chan struct{})}
	c.Client = paho.NewClient(paho.NewClientOptions().AddBroker(a.server.String()).SetTLSConfig(encryption).SetProtocolVersion(a.version).
		SetClientID(a.id).SetUsername(a.username).SetPassword(a.password).SetCleanSession(true).
		SetAutoReconnect(false).SetConnectTimeout(a.timeout).SetWriteTimeout(a.timeout).
		SetConnectionLostHandler(func(paho.Client, error) { close(c.lost) }))
	connected := c.Connect()
	select {
	case <-connected.Done():
		return c, connected.Error()
	case <-ctx.Done():
		go func() {
			connected.Wait()
			c.Disconnect(0)
		}()
		return nil, ctx.Err()
	}
}

func (c *client3) publish(ctx context.Context, p *packet) func() error {
	published := c.Publish(p.topic, p.qos, p.retain, p.payload)
	return func() error {
		select {
		case <-published.Done():
			if published.Error() == nil {
				return nil
			}
			return fmt.Errorf("%w: %w", errHungUp, published.Error())
		case <-c.lost:
			return errHungUp
		case <-ctx.Done():
			return unacknowledged(ctx)
		}
	}
}

func unacknowledged(ctx context.Context) error {
	return fmt.Errorf("the broker has not acknowledged a message: %w", ctx.Err())
}

func (c *client3) isOpen() bool { return c.IsConnectionOpen() }

func (c *client3) close() {
	const patience = 100 // in milliseconds
	c.Disconnect(patience)
}
