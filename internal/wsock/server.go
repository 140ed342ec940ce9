package wsock

import (
	"context"
	"errors"
	"io"
	"maps"
	"net"
	"net/http"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/gorilla/websocket"

	"github.com/weirsql/weir/engine"
	"github.com/weirsql/weir/internal/hub"
	"github.com/weirsql/weir/internal/listen"
)

// slowClient is how long a client may take over one batch before it is cut off.
const slowClient = 5 * time.Second

var upgrader = websocket.Upgrader{
	HandshakeTimeout: handshakeTimeout,
	WriteBufferPool:  new(sync.Pool),
	CheckOrigin:      func(*http.Request) bool { return true }, // the listener has checked it
}

// Server is one path, and the clients that are connected to it.
type Server struct {
	hub     *hub.Hub
	pattern listen.Path
	served  *listen.Served
	life    context.Context
	end     context.CancelFunc

	mu      sync.Mutex
	clients map[*client]bool
}

type client struct {
	// mu is held during the handshake, after which conn may be nil, and during each broadcast.
	mu   sync.Mutex
	conn *websocket.Conn
}

func serve(h *hub.Hub, site *listen.Site, path string, pattern listen.Path) (_ hub.Peer, err error) {
	s := &Server{hub: h, pattern: pattern, clients: map[*client]bool{}}
	s.life, s.end = context.WithCancel(context.Background())
	s.served, err = site.Serve(http.MethodGet, path, s)
	return s, err
}

func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	// The client is listed first, so that it gets whatever is sent once it has heard that it is connected.
	c := new(client)
	c.mu.Lock()
	s.mu.Lock()
	s.clients[c] = true
	s.mu.Unlock()
	defer s.forget(c)
	conn, err := upgrader.Upgrade(w, r, nil)
	c.conn = conn
	c.mu.Unlock()
	if err != nil {
		return // Upgrade has answered
	}
	ctx, hangUp := context.WithCancel(s.life)
	defer hangUp()
	go keepAlive(conn, ctx.Done())
	parameters := s.pattern.Parameters(r)
	for err == nil {
		err = s.receive(ctx, conn, r.URL.Path, parameters)
	}
}

func (s *Server) forget(c *client) {
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.clients, c)
}

func (s *Server) receive(ctx context.Context, conn *websocket.Conn, path string, parameters map[string]string) error {
	_ = conn.SetReadDeadline(time.Time{}) // it fails only if the read does
	kind, reader, err := conn.NextReader()
	if err != nil {
		return err
	}
	// A large message takes room that other clients wait for, so it must not take for ever.
	data, release, err := hub.Read(ctx, &timed{Reader: reader, conn: conn}, engine.MaxMessageBytes)
	defer release()
	if err != nil && !errors.Is(err, hub.ErrTooLarge) {
		return err
	}
	m, err := messageOf(kind, data, reader)
	if err != nil {
		return err
	}
	m.Type, m.Metadata = path, parameters
	return s.hub.Publish(ctx, m)
}

// timed reads a message for which the client has listen.Timeout in all. The time between reads is not the client's.
type timed struct {
	io.Reader
	conn  *websocket.Conn
	spent time.Duration
}

func (t *timed) Read(into []byte) (int, error) {
	began := time.Now()
	_ = t.conn.SetReadDeadline(began.Add(listen.Timeout - t.spent)) // it fails only if the read does
	n, err := t.Reader.Read(into)
	t.spent += time.Since(began)
	return n, err
}

// Broadcast sends the payloads to every client. It returns how many have been sent them all, and how many it has cut off.
func (s *Server) Broadcast(payloads [][]byte) (reached, cutOff int64) {
	s.mu.Lock()
	clients := slices.Collect(maps.Keys(s.clients))
	s.mu.Unlock()
	var sent, slow atomic.Int64
	var all sync.WaitGroup
	for _, c := range clients {
		all.Go(func() {
			c.mu.Lock()
			defer c.mu.Unlock()
			if c.conn == nil {
				return
			}
			_ = c.conn.SetWriteDeadline(time.Now().Add(slowClient)) // it cannot fail
			err := write(c.conn, payloads)
			if err == nil {
				sent.Add(1)
				return
			}
			if timeout := net.Error(nil); errors.As(err, &timeout) && timeout.Timeout() {
				slow.Add(1)
			}
			_ = c.conn.Close() // which ends its reader
			c.conn = nil
		})
	}
	all.Wait()
	return sent.Load(), slow.Load()
}

// Close implements [hub.Peer].
func (s *Server) Close() {
	s.served.Close()
	s.end()
}
