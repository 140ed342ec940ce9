package hub

import (
	"context"
	"sync"
)

// Wire is one connection that both reads and writes.
type Wire interface {
	// Receive waits for the next message. Only one call is under way.
	Receive() (Message, error)
	// Close ends the calls that are under way. It must not wait, and may be called again.
	Close()
}

// Link is a [Peer] that is dialled. When its connection breaks, the first user to ask makes the next, for all of them.
type Link[W Wire] struct {
	hub  *Hub
	dial func(context.Context) (W, error)
	// life ends with Close.
	life context.Context
	end  context.CancelFunc
	// turn has a token while a user looks at current, or replaces it.
	turn    chan struct{}
	current *Connection[W]
}

// Connection is a wire whose messages go to a hub's queues.
type Connection[W Wire] struct {
	Wire W
	// Context ends when the connection does, with the fault as its cause.
	Context context.Context
	// Break ends the connection for all its users.
	Break context.CancelCauseFunc
	// Sending is held by the sink that writes.
	Sending sync.Mutex
}

// Dialled returns the spec of a hub whose peer is a *Link[W].
func Dialled[W Wire](key Key, dial func(context.Context) (W, error)) Spec {
	return Spec{Key: key, Open: func(h *Hub) (Peer, error) {
		l := &Link[W]{hub: h, dial: dial, turn: make(chan struct{}, 1)}
		l.life, l.end = context.WithCancel(context.Background())
		return l, nil
	}}
}

// Connect returns the connection, which it makes if there is none.
func (l *Link[W]) Connect(ctx context.Context) (*Connection[W], error) {
	select {
	case l.turn <- struct{}{}:
		defer func() { <-l.turn }()
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	if l.current != nil && l.current.Context.Err() == nil {
		return l.current, nil
	}
	wire, err := l.dial(ctx)
	if err != nil {
		return nil, err
	}
	c := &Connection[W]{Wire: wire}
	c.Context, c.Break = context.WithCancelCause(l.life)
	context.AfterFunc(c.Context, wire.Close)
	go l.receive(c)
	l.current = c
	return c, nil
}

// Open is Connect for a user that only reads. It returns the connection's Context.
func (l *Link[W]) Open(ctx context.Context) (context.Context, error) {
	c, err := l.Connect(ctx)
	if err != nil {
		return nil, err
	}
	return c.Context, nil
}

func (l *Link[W]) receive(c *Connection[W]) {
	for {
		m, err := c.Wire.Receive()
		if err == nil {
			err = l.hub.Publish(l.life, m)
		}
		if err != nil {
			c.Break(err)
			return
		}
	}
}

// Close implements [Peer].
func (l *Link[W]) Close() { l.end() }

// Sender is a sink's use of a link, which begins with its first Send.
type Sender[W Wire] struct {
	Spec Spec
	hub  *Hub
}

// Send calls write with the connection to itself. An error of write, or the end of ctx during it, breaks the connection.
func (s *Sender[W]) Send(ctx context.Context, write func(*Hub, *Connection[W]) error) (err error) {
	if s.hub == nil {
		s.hub, err = Acquire(s.Spec)
		if err != nil {
			return err
		}
	}
	c, err := s.hub.Peer.(*Link[W]).Connect(ctx)
	if err != nil {
		return err
	}
	defer context.AfterFunc(ctx, func() { c.Break(ctx.Err()) })()
	c.Sending.Lock()
	defer c.Sending.Unlock()
	if err := write(s.hub, c); err != nil {
		c.Break(err)
		return context.Cause(c.Context)
	}
	return nil
}

// Close ends the use. A later Send begins another.
func (s *Sender[W]) Close() {
	if s.hub != nil {
		s.hub.Release()
		s.hub = nil
	}
}
