package streammqtt

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"github.com/eclipse/paho.mqtt.golang/packets"

	"github.com/weirsql/weir/sources/internal/source"
)

// conn is one connection to the broker.
type conn struct {
	*client
	*wire
	// life is done when the connection is to end.
	life    context.Context
	release func()
	// failed is set once the broker is not worth a goodbye.
	failed bool

	// receipts has one for each message of the last batch.
	receipts  []receipt
	acks      []byte
	lastTopic string
	replies   atomic.Uint32
}

// The ids of the packets that the client sends. Those of replies count up from replyID.
const (
	subscribeID = iota + 1
	unsubscribeID
	replyID
)

func (cl *client) Connect(ctx context.Context, paths []string) (source.Conn, error) {
	w, err := cl.broker.dial(ctx)
	if err != nil {
		return nil, cl.describe(err)
	}
	c := &conn{client: cl, wire: w, life: ctx}
	joining, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	disarm := context.AfterFunc(joining, w.interrupt)
	if err = c.join(joining, subscriptions(paths)); !disarm() && err == nil {
		err = os.ErrDeadlineExceeded
	}
	if err != nil {
		_ = w.conn.Close() // err says more
		return nil, cl.describe(err)
	}
	pinging, stopPinging := context.WithCancel(context.Background())
	go c.ping(pinging)
	interrupted := make(chan struct{})
	disarm = context.AfterFunc(ctx, func() { w.interrupt(); close(interrupted) })
	c.release = func() {
		if stopPinging(); !disarm() {
			<-interrupted // or it could cut short the wait in hangUp
		}
	}
	return c, nil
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

func (c *conn) join(ctx context.Context, filters []string) error {
	hello := packets.NewControlPacket(packets.Connect).(*packets.ConnectPacket)
	hello.ProtocolName, hello.ProtocolVersion, hello.Keepalive = "MQTT", 4, uint16(keepAlive/time.Second)
	hello.ClientIdentifier, hello.CleanSession = c.ClientID, c.CleanSession
	hello.UsernameFlag, hello.Username = c.Username != "", c.Username
	hello.PasswordFlag, hello.Password = c.Username != "" && c.Password != "", []byte(c.Password)
	if err := hello.Write(c.wire); err != nil {
		return err
	}
	h, err := c.await(ctx)
	if err != nil {
		return err
	} else if h.kind != packets.Connack {
		return errProtocol
	}
	if err := c.handle(ctx, h); err != nil {
		return err
	}
	if err := c.subscribe(filters); err != nil {
		return err
	}
	// What the session has kept may come first, and the rest of it only once that is acknowledged.
	for h.kind != packets.Suback {
		if h, err = c.await(ctx); err != nil || h.kind == packets.Publish {
			return err
		}
		if err := c.handle(ctx, h); err != nil {
			return err
		}
	}
	return nil
}

func (c *conn) subscribe(filters []string) error {
	request := packets.NewControlPacket(packets.Subscribe).(*packets.SubscribePacket)
	request.MessageID, request.Topics, request.Qoss = subscribeID, filters, slices.Repeat([]byte{byte(c.QoS)}, len(filters))
	if err := request.Write(c.wire); err != nil {
		return err
	}
	former := slices.DeleteFunc(c.subscribed, func(filter string) bool { return slices.Contains(filters, filter) })
	c.subscribed = filters
	return c.unsubscribe(former)
}

func (c *conn) unsubscribe(filters []string) error {
	if len(filters) == 0 {
		return nil
	}
	request := packets.NewControlPacket(packets.Unsubscribe).(*packets.UnsubscribePacket)
	request.MessageID, request.Topics = unsubscribeID, filters
	return request.Write(c.wire)
}

// handle deals with any packet but a publish.
func (c *conn) handle(ctx context.Context, h header) error {
	packet, err := c.control(ctx, h)
	switch p := packet.(type) {
	case nil:
		return err
	case *packets.ConnackPacket:
		if p.ReturnCode != packets.Accepted {
			return fmt.Errorf("it refuses the connection with code %d: %w", p.ReturnCode, cmp.Or(packets.ConnErrors[p.ReturnCode], errProtocol))
		}
		if !p.SessionPresent && c.subscribed != nil && c.QoS > 0 && !c.CleanSession {
			c.host.Note("sessions lost", errors.New("the broker did not keep the session, so what was published in the meantime is missing"))
		}
	case *packets.SubackPacket:
		return c.checkGrants(p.ReturnCodes)
	case *packets.PubrelPacket: // a session that another client began can hold messages of QoS 2
		done := packets.NewControlPacket(packets.Pubcomp).(*packets.PubcompPacket)
		done.MessageID = p.MessageID
		return done.Write(c.wire)
	case *packets.PingrespPacket, *packets.UnsubackPacket, *packets.PubackPacket:
	default:
		return errProtocol
	}
	return nil
}

func (c *conn) checkGrants(grants []byte) error {
	if len(grants) != len(c.subscribed) {
		return errProtocol
	}
	var refused []string
	for i, granted := range grants {
		if granted > 2 {
			refused = append(refused, strconv.Quote(c.subscribed[i]))
		} else if int(granted) < c.QoS {
			c.host.Note("subscriptions granted only QoS 0", fmt.Errorf("messages of %q can be lost", c.subscribed[i]))
		}
	}
	if refused != nil {
		return fmt.Errorf("it refuses the subscription to %s", strings.Join(refused, ", "))
	}
	return nil
}

// ping runs apart from Read, so that the broker stays while the chain holds a batch up.
func (c *conn) ping(ctx context.Context) {
	ticks := time.NewTicker(keepAlive / 3)
	defer ticks.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-ticks.C:
			_ = packets.NewControlPacket(packets.Pingreq).Write(c.wire) // Read finds out
		}
	}
}

// Reply publishes to the responseTopic, if there is one, as endpoint/mqtt does.
func (c *conn) Reply(body []byte, setting func(string) string) error {
	reply := packets.NewControlPacket(packets.Publish).(*packets.PublishPacket)
	if reply.TopicName, reply.Payload = setting("responseTopic"), body; reply.TopicName == "" {
		return nil
	}
	if checkPath(reply.TopicName) != nil || strings.ContainsAny(reply.TopicName, "+#") { // the broker would hang up
		return fmt.Errorf("responseTopic %.100q is no topic to publish to", reply.TopicName)
	}
	if qos, _ := strconv.Atoi(setting("responseQos")); qos > 0 {
		reply.Qos, reply.MessageID = 1, replyID+uint16(c.replies.Add(1)%(1<<15))
	}
	return reply.Write(c.wire)
}

func (c *conn) Close() error {
	c.release()
	if !c.failed {
		// Or else the broker would queue messages for ever, for a client that never returns.
		if c.nameless && c.life.Err() != nil {
			_ = c.unsubscribe(c.subscribed) // nothing more can be done
		}
		c.hangUp()
	}
	_ = c.conn.Close() // TLS fails to say goodbye to a broker that has gone
	return nil
}
