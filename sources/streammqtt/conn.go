package streammqtt

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"os"
	"time"

	"github.com/eclipse/paho.mqtt.golang/packets"

	"github.com/weirsql/weir/sources/internal/source"
)

// conn is one connection to the broker.
type conn struct {
	*client
	*wire
	store   *store
	history *history // the store's
	filters []string
	dialect dialect
	// terms do not change once the connection has joined.
	terms terms
	// release ends what runs beside Read.
	release func()
	// failed is set once the broker is not worth a goodbye.
	failed bool

	requests requests
	topics   topicCache
	metadata metadataCache
	acks     acknowledger
	pacer    pacer
	// batch has an element for each message of the last batch.
	batch []admitted
	// hasNews is set if a PINGRESP or a PUBREL has come that Read has not yet saved.
	hasNews bool
	replies replies
}

func newConn(cl *client, w *wire, s *store, filters []string) *conn {
	return &conn{
		client: cl, wire: w, store: s, history: s.history, filters: filters, release: func() {},
		dialect: cl.version.dialect(), terms: defaultTerms(), topics: newTopicCache(filters), acks: acknowledger{wire: w},
	}
}

func (cl *client) Connect(ctx context.Context, paths []string) (source.Conn, error) {
	w, err := cl.broker.dial(ctx)
	if err != nil {
		return nil, cl.describe(err)
	}
	s, err := cl.openStore(ctx)
	if err != nil {
		_ = w.conn.Close() // nothing was sent
		return nil, err
	}
	c := newConn(cl, w, s, subscriptions(paths))
	err = cl.discardEnded(ctx, s)
	if err == nil {
		err = c.joinInTime(ctx)
	}
	if err != nil {
		_ = w.conn.Close() // err says more
		s.close()
		return nil, err
	}
	c.watch(ctx)
	return c, nil
}

func (c *conn) joinInTime(ctx context.Context) error {
	recalls := c.feedsFreshNode()
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	disarm := context.AfterFunc(ctx, c.interrupt)
	err := c.join(ctx, recalls)
	if !disarm() && err == nil {
		return c.describe(os.ErrDeadlineExceeded)
	}
	return err
}

// feedsFreshNode reports whether a SQL node with state has had no input yet.
func (cl *client) feedsFreshNode() bool {
	for _, job := range cl.host.Jobs() {
		if job.Taken == 0 {
			return true
		}
	}
	return false
}

// watch keeps the connection alive, and interrupts Read when ctx is done.
func (c *conn) watch(ctx context.Context) {
	pinging, stopPinging := context.WithCancel(context.Background())
	go c.acks.keepAlive(pinging, c.terms.keepAlive)
	interrupted := make(chan struct{})
	disarm := context.AfterFunc(ctx, func() {
		c.interrupt()
		close(interrupted)
	})
	c.release = func() {
		stopPinging()
		if !disarm() {
			<-interrupted // or it could cut short the wait in hangUp
		}
	}
}

func (cl *client) describe(err error) error {
	switch {
	case errors.Is(err, io.EOF):
		err = errors.New("it closed the connection, as it does when it stops, when another client takes the clientId, or when it wants TLS")
	case errors.Is(err, os.ErrDeadlineExceeded), errors.Is(err, context.DeadlineExceeded):
		err = errors.New("it does not answer")
	}
	return fmt.Errorf("the broker at %s: %w", cl.broker.address, err)
}

// handle deals with any packet but a publish.
func (c *conn) handle(ctx context.Context, h header) error {
	packet, err := c.control(ctx, h)
	if err != nil {
		return err
	}
	// These two can come with every batch, and Paho would allocate for them.
	switch {
	case h.kind == packets.Pingresp && h.rest == 0:
		c.handlePingresp()
		return nil
	case h.kind == packets.Pubrel && h.rest >= idBytes:
		c.handlePubrel(binary.BigEndian.Uint16(packet[h.size:]))
		return nil
	}
	a, err := c.dialect.decodeAnswer(packet)
	if err != nil {
		return err
	}
	switch h.kind {
	case packets.Suback:
		return c.handleSuback(a)
	case packets.Unsuback:
		c.handleUnsuback(a)
		return nil
	case packets.Puback:
		return c.handlePuback(a)
	default:
		return fmt.Errorf("it ended the connection: %s", a.explain(a.reasons[0]))
	}
}

func (c *conn) handlePingresp() {
	c.hasNews = true
	answered := c.acks.answered()
	if answered.periodic && answered.follows == c.history.receipts.furthest {
		// The broker waits for nothing, so it also has the acknowledgements of earlier connections.
		c.history.confirm(c.history.receipts.last())
	} else {
		c.history.confirm(answered.follows)
	}
}

func (c *conn) Close() error {
	c.release()
	if !c.failed {
		c.hangUp()
	}
	_ = c.conn.Close() // TLS fails to say goodbye to a broker that has gone
	defer c.store.close()
	return c.store.save(true)
}

// hangUp lets the broker close first. To close on unread bytes would reset the connection, and could undo the last acknowledgements.
func (c *conn) hangUp() {
	if c.flushReplies() != nil {
		return
	}
	if len(c.history.receipts.list) > 0 && c.acks.ping(false) != nil {
		return
	}
	if packets.NewControlPacket(packets.Disconnect).Write(c.wire) != nil { // the same in MQTT 5, where it keeps the session
		return
	}
	ctx, cancel := context.WithTimeout(context.Background(), time.Second)
	defer cancel()
	defer context.AfterFunc(ctx, c.interrupt)()
	for unwanted := 0; c.skip(ctx, unwanted) == nil; {
		h, err := c.await(ctx)
		if err != nil {
			return
		}
		if h.kind == packets.Pingresp {
			c.history.confirm(c.acks.answered().follows)
		}
		unwanted = h.size + h.rest
	}
}
