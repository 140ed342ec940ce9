package streamtomqtt

import (
	"context"
	"crypto/tls"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"net"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/eclipse/paho.mqtt.golang/packets"

	"github.com/weirsql/weir/internal/connect"
)

const (
	// answerBytes is the size of a PUBACK, a PUBREC, a PUBREL, a PUBCOMP and a CONNACK.
	answerBytes = 4
	// quietWait is how long the acknowledgements of a round are left in the socket, so that one read can take them all.
	quietWait = 20 * time.Millisecond
)

var errProtocol = errors.New("the server does not speak MQTT")

// client3 speaks MQTT 3.1 and 3.1.1. It sends a round of publishes in one write, where Paho's client
// would take several system calls and goroutine switches for each.
type client3 struct {
	conn net.Conn
	// lost is closed once the reader has ended, for the cause.
	lost  chan struct{}
	cause error
	// isPinged is set while a PINGREQ has had no answer.
	isPinged atomic.Bool
	writing  sync.Mutex
	// encoded is the round under way, and ends has the end of each packet in it.
	encoded []byte
	ends    []int

	// mu guards the rest. The round's packets have the ids from firstID on, and so many are missing their acknowledgements.
	mu           sync.Mutex
	firstID      int
	acknowledged []bool
	missing      int
	// isQuiet is set while the reader is to be woken only for the last of them, by the socket's lowWater.
	isQuiet  bool
	lowWater int
	// complete is told when none is missing.
	complete chan struct{}
}

func connect3(ctx context.Context, a *access, encryption *tls.Config) (client, error) {
	conn, err := dial(ctx, a, encryption)
	if err != nil {
		return nil, err
	}
	defer context.AfterFunc(ctx, func() { _ = conn.Close() })()
	if err := greet(conn, a); err != nil {
		_ = conn.Close() // err says more
		return nil, err
	}
	return startClient3(conn), nil
}

// startClient3 takes a connection that the broker has accepted.
func startClient3(conn net.Conn) *client3 {
	c := &client3{conn: conn, lost: make(chan struct{}), firstID: 1, lowWater: 1, complete: make(chan struct{}, 1)}
	go func() {
		c.cause = c.read()
		_ = conn.Close() // which ends a write that is stuck
		close(c.lost)
	}()
	go c.keepAlive()
	return c
}

func greet(conn net.Conn, a *access) error {
	hello := packets.NewControlPacket(packets.Connect).(*packets.ConnectPacket)
	hello.ProtocolName, hello.ProtocolVersion = "MQTT", byte(a.version)
	if a.version == version31 {
		hello.ProtocolName = "MQIsdp"
	}
	hello.ClientIdentifier, hello.CleanSession, hello.Keepalive = a.id, true, keepAliveSeconds
	hello.Username, hello.UsernameFlag = a.username, a.username != ""
	hello.Password, hello.PasswordFlag = []byte(a.password), a.username != "" && a.password != ""
	if err := hello.Write(conn); err != nil {
		return err
	}
	var answer [answerBytes]byte
	if _, err := io.ReadFull(conn, answer[:]); err != nil {
		return fmt.Errorf("%w: %w", errHungUp, err)
	}
	refusal, isKnown := packets.ConnErrors[answer[3]]
	if answer[0]>>4 != packets.Connack || !isKnown {
		return errProtocol
	}
	return refusal
}

// keepAlive closes a connection whose broker has left a ping unanswered until the next.
func (c *client3) keepAlive() {
	ticker := time.NewTicker(keepAliveSeconds * time.Second)
	defer ticker.Stop()
	for {
		select {
		case <-c.lost:
			return
		case <-ticker.C:
		}
		if c.isPinged.Swap(true) {
			_ = c.conn.Close() // the reader then ends
			return
		}
		_ = packets.NewControlPacket(packets.Pingreq).Write(c) // one that fails has no answer
	}
}

// Write sends whole packets. Any goroutine may call it.
func (c *client3) Write(whole []byte) (int, error) {
	c.writing.Lock()
	defer c.writing.Unlock()
	return c.conn.Write(whole)
}

// acknowledge passes over an id that is not of this round. isLast is set if the reader will go to the socket next.
func (c *client3) acknowledge(id int, isLast bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	at := id - c.firstID
	if at < 0 || at >= len(c.acknowledged) || c.acknowledged[at] {
		return
	}
	c.acknowledged[at] = true
	c.missing--
	if isLast || c.missing == 0 {
		c.setLowWater()
	}
	if c.missing == 0 {
		c.complete <- struct{}{}
	}
}

func (c *client3) setLowWater() {
	bytes := 1
	if c.isQuiet && c.missing > 1 {
		bytes = c.missing * answerBytes
	}
	if bytes != c.lowWater {
		c.lowWater = bytes
		connect.SetLowWater(c.conn, bytes)
	}
}

// beginRound returns the id of its first packet.
func (c *client3) beginRound(count int, qos byte) (firstID int) {
	const lastID = 1<<16 - 1
	c.mu.Lock()
	defer c.mu.Unlock()
	select {
	case <-c.complete: // the last round ended together with the connection
	default:
	}
	c.firstID += len(c.acknowledged)
	if c.firstID+count-1 > lastID {
		c.firstID = 1
	}
	c.acknowledged, c.missing = append(c.acknowledged[:0], make([]bool, count)...), count
	c.isQuiet = qos == 1 // each PUBREC needs an answer
	c.setLowWater()
	return c.firstID
}

func (c *client3) endQuiet() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.isQuiet = false
	c.setLowWater()
}

// countAcknowledged counts the round's packets up to the first that is not.
func (c *client3) countAcknowledged() int {
	c.mu.Lock()
	defer c.mu.Unlock()
	if first := slices.Index(c.acknowledged, false); first >= 0 {
		return first
	}
	return len(c.acknowledged)
}

func (c *client3) encode(round []packet, id int) {
	c.encoded, c.ends = c.encoded[:0], c.ends[:0]
	for i := range round {
		p := &round[i]
		first := packets.Publish<<4 | p.qos<<1
		if p.retain {
			first |= 1
		}
		b := binary.AppendUvarint(append(c.encoded, first), uint64(p.remainingBytes()))
		b = append(binary.BigEndian.AppendUint16(b, uint16(len(p.topic))), p.topic...)
		if p.qos > 0 {
			b = binary.BigEndian.AppendUint16(b, uint16(id+i))
		}
		c.encoded = append(b, p.payload...)
		c.ends = append(c.ends, len(c.encoded))
	}
}

// remainingBytes is the size after the header, before MQTT 5.
func (p *packet) remainingBytes() int {
	return 2 + len(p.topic) + 2*int(min(p.qos, 1)) + len(p.payload)
}

func (c *client3) publish(ctx context.Context, round []packet) (done int, _ error) {
	defer context.AfterFunc(ctx, func() { _ = c.conn.Close() })()
	qos, id := round[0].qos, 0
	if qos > 0 {
		id = c.beginRound(len(round), qos)
	}
	c.encode(round, id)
	written, err := c.Write(c.encoded)
	if cap(c.encoded) > 4*mostRoundBytes {
		c.encoded = nil
	}
	switch {
	case qos == 0 && err == nil, qos > 0 && c.awaitRound(err == nil):
		return len(round), nil
	case qos == 0:
		done, _ = slices.BinarySearch(c.ends, written+1)
	default:
		done = c.countAcknowledged()
		if err == nil {
			err = c.cause
		}
	}
	switch {
	case done == len(round):
		return done, nil
	case ctx.Err() != nil:
		return done, unacknowledged(ctx)
	}
	return done, fmt.Errorf("%w: %w", errHungUp, err)
}

// awaitRound reports whether all of the round was acknowledged before the connection ended.
// After a write that has failed, the reader has a moment to take what the broker had sent.
func (c *client3) awaitRound(isWritten bool) bool {
	timer := time.NewTimer(quietWait)
	defer timer.Stop()
	for {
		select {
		case <-c.complete:
			return true
		case <-c.lost:
			return false
		case <-timer.C:
			c.endQuiet()
			if !isWritten {
				_ = c.conn.Close() // the reader then ends
			}
		}
	}
}

func (c *client3) isOpen() bool {
	select {
	case <-c.lost:
		return false
	default:
		return true
	}
}

func (c *client3) close() {
	defer time.AfterFunc(closePatience, func() { _ = c.conn.Close() }).Stop()
	if err := packets.NewControlPacket(packets.Disconnect).Write(c); err != nil {
		_ = c.conn.Close() // it is broken
	}
	<-c.lost // the broker closes first, so that it has read everything
}
