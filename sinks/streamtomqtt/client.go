package streamtomqtt

import (
	"context"
	"crypto/tls"
	"fmt"
	"net"
	"net/url"
	"strings"
	"time"

	paho "github.com/eclipse/paho.mqtt.golang"
)

// The levels of the protocol.
const (
	version31  = 3
	version311 = 4
	version5   = 5
)

const (
	keepAliveSeconds = 30
	// closePatience is how long a broker may take to hear of the end.
	closePatience = 100 * time.Millisecond
)

// client is one connection to a broker. It neither reconnects nor sends anything again. The batch comes again, which keeps its order.
type client interface {
	// publish sends packets of one QoS, and waits for their acknowledgements. It returns how many, from the first, have had one.
	// An error is the fate of the next. After any but a reasonError, the client can only be closed.
	publish(ctx context.Context, round []packet) (done int, _ error)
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
	server                 *url.URL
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

func dial(ctx context.Context, a *access, encryption *tls.Config) (net.Conn, error) {
	switch {
	case strings.HasPrefix(a.server.Scheme, "ws"):
		return dialWebSocket(ctx, a, encryption)
	case encryption != nil:
		return (&tls.Dialer{Config: encryption}).DialContext(ctx, "tcp", a.server.Host)
	}
	return new(net.Dialer).DialContext(ctx, "tcp", a.server.Host)
}

// dialWebSocket leaves the handshake behind if ctx ends, since Paho's has only a timeout.
func dialWebSocket(ctx context.Context, a *access, encryption *tls.Config) (net.Conn, error) {
	type outcome struct {
		conn net.Conn
		err  error
	}
	dialed := make(chan outcome)
	go func() {
		conn, err := paho.NewWebsocket(a.server.String(), encryption, a.timeout, nil, nil)
		select {
		case dialed <- outcome{conn, err}:
		case <-ctx.Done():
			if err == nil {
				_ = conn.Close() // nothing was sent on it
			}
		}
	}()
	select {
	case o := <-dialed:
		return o.conn, o.err
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

func unacknowledged(ctx context.Context) error {
	return fmt.Errorf("the broker has not acknowledged a message: %w", ctx.Err())
}
