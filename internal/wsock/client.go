package wsock

import (
	"context"
	"crypto/rand"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"sync"
	"time"

	"github.com/gorilla/websocket"

	"github.com/weirsql/weir/engine"
	"github.com/weirsql/weir/internal/connect"
	"github.com/weirsql/weir/internal/hub"
)

const handshakeTimeout = 10 * time.Second

type dialer struct {
	config  Config
	address *url.URL
	resolve connect.Resolver
}

// Client is a connection to a server.
type Client struct {
	conn    *websocket.Conn
	address *url.URL
	closed  chan struct{}
	closing sync.Once
	// pongs has the payloads of the latest few.
	pongs chan string
}

// dial reads the files again, so a renewed certificate needs no restart.
func (d *dialer) dial(ctx context.Context) (*Client, error) {
	transport, err := d.config.Transport(d.resolve)
	if err != nil {
		return nil, err
	}
	address, request := *d.address, http.Request{Header: http.Header{}}
	if address.User != nil {
		password, _ := address.User.Password()
		request.SetBasicAuth(address.User.Username(), password)
		address.User = nil
	}
	for name, value := range d.config.Headers {
		request.Header.Set(name, value)
	}
	opener := websocket.Dialer{
		NetDialContext: transport.DialContext, Proxy: transport.Proxy, TLSClientConfig: transport.TLSClientConfig, HandshakeTimeout: handshakeTimeout,
	}
	conn, answer, err := opener.DialContext(ctx, address.String(), request.Header)
	if err != nil && answer != nil {
		return nil, fmt.Errorf("%s answered %d %s, and opened no WebSocket", address.Host, answer.StatusCode, http.StatusText(answer.StatusCode))
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", address.Host, err)
	}
	c := &Client{conn: conn, address: &address, closed: make(chan struct{}), pongs: make(chan string, 8)}
	conn.SetPongHandler(c.notePong)
	go keepAlive(conn, c.closed)
	if d.config.Greeting != "" {
		err = c.greet(d.config.Greeting)
	}
	return c, err
}

func (c *Client) greet(text string) error {
	defer time.AfterFunc(handshakeTimeout, c.Close).Stop()
	err := write(c.conn, [][]byte{[]byte(text)})
	if err != nil {
		c.Close()
	}
	return err
}

// notePong leaves out the answers to keepAlive, which are empty.
func (c *Client) notePong(payload string) error {
	for payload != "" {
		select {
		case c.pongs <- payload:
			return nil
		default:
		}
		select {
		case <-c.pongs:
		default:
		}
	}
	return nil
}

// Receive implements [hub.Wire].
func (c *Client) Receive() (hub.Message, error) {
	kind, reader, err := c.conn.NextReader()
	if err != nil {
		return hub.Message{}, fmt.Errorf("%s: %w", c.address.Host, err)
	}
	data, err := io.ReadAll(io.LimitReader(reader, engine.MaxMessageBytes+1))
	if err != nil {
		return hub.Message{}, fmt.Errorf("%s: %w", c.address.Host, err)
	}
	m, err := messageOf(kind, data, reader)
	m.Type = c.address.Path
	return m, err
}

// Send returns once the server has read the payloads, which it shows by answering a ping that follows them. ctx must end
// with the connection. While isHeldUp reports true, that answer is behind messages which have no room, and is not waited for.
func (c *Client) Send(ctx context.Context, payloads [][]byte, isHeldUp func() bool) error {
	if err := write(c.conn, payloads); err != nil {
		return err
	}
	mark := rand.Text()
	if err := c.conn.WriteMessage(websocket.PingMessage, []byte(mark)); err != nil {
		return err
	}
	const lookEvery = 20 * time.Millisecond
	for !isHeldUp() {
		select {
		case pong := <-c.pongs:
			if pong == mark {
				return nil
			}
		case <-time.After(lookEvery):
		case <-ctx.Done():
			return c.lastPong(mark, context.Cause(ctx))
		}
	}
	return nil
}

// lastPong returns nil if the mark came before the connection ended.
func (c *Client) lastPong(mark string, ending error) error {
	for {
		select {
		case pong := <-c.pongs:
			if pong == mark {
				return nil
			}
		default:
			return ending
		}
	}
}

// Close implements [hub.Wire].
func (c *Client) Close() { c.closing.Do(func() { close(c.closed) }) }
