package streamzmq

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"

	"github.com/weirsql/weir/sources/internal/socket"
	"github.com/weirsql/weir/sources/internal/source"
)

// This is a subscriber's share of ZMTP 3.0 with the NULL mechanism, and the PING of 3.1: https://rfc.zeromq.org/spec/37/.

const (
	flagMore    = 1
	flagLong    = 2
	flagCommand = 4

	// A greeting is a signature and the major version, then the minor, the mechanism and padding.
	openingBytes, greetingBytes = 11, 64
	mechanismBytes              = 20
	opening                     = "\xff\x00\x00\x00\x00\x00\x00\x00\x00\x7f" + "\x03"

	socketType = "Socket-Type"
	ready      = "\x05READY" + "\x0b" + socketType + "\x00\x00\x00\x03SUB"
	subscribe  = "\x01"

	longestCommand = 64 << 10
	// A PING is two bytes of time to live, then a context for the PONG to repeat.
	pingTTLBytes, longestPingContext = 2, 16
)

var errGarbled = errors.New("the peer sent a frame that is not ZMTP")

func greet(s *socket.Socket) error {
	var greeting [greetingBytes]byte
	copy(greeting[:], opening+"\x00NULL")
	if err := s.Send(greeting[:]); err != nil {
		return err
	}
	if theirs, err := s.Take(openingBytes); err != nil {
		return err
	} else if theirs[0] != 0xff || theirs[9]&1 == 0 || theirs[10] < 3 {
		return errors.New("the peer is not a socket of ZeroMQ 4 or later")
	}
	theirs, err := s.Take(greetingBytes - openingBytes)
	if err != nil {
		return err
	}
	if mechanism := bytes.TrimRight(theirs[1:1+mechanismBytes], "\x00"); string(mechanism) != "NULL" {
		return fmt.Errorf("the peer asks for the security mechanism %q, and the endpoint has none", mechanism)
	}
	if err := s.Send(appendFrame(nil, flagCommand, ready)); err != nil {
		return err
	}
	return awaitReady(s)
}

func awaitReady(s *socket.Socket) error {
	h, err := takeHeader(s)
	if err != nil {
		return err
	}
	name, properties, err := takeCommand(s, h)
	if err != nil {
		return err
	}
	for name == "READY" {
		key, rest, ok := cutShort(properties)
		if !ok || len(rest) < 4 || uint64(binary.BigEndian.Uint32(rest)) > uint64(len(rest)-4) {
			break
		}
		end := 4 + binary.BigEndian.Uint32(rest)
		properties = rest[end:]
		if bytes.EqualFold(key, []byte(socketType)) {
			if kind := string(rest[4:end]); kind != "PUB" && kind != "XPUB" {
				return fmt.Errorf("the peer is a %.20q socket, and must be PUB or XPUB", kind)
			}
			return nil
		}
	}
	return errGarbled
}

// appendFrame takes a body of at most 255 bytes.
func appendFrame(to []byte, flags byte, body string) []byte {
	return append(append(to, flags, byte(len(body))), body...)
}

type header struct {
	flags byte
	size  uint64
}

func takeHeader(s *socket.Socket) (h header, err error) {
	flags, err := s.Take(1)
	if err != nil {
		return h, err
	}
	h.flags = flags[0]
	if h.flags > flagMore|flagLong|flagCommand {
		return h, errGarbled
	}
	sizeBytes := 1
	if h.flags&flagLong != 0 {
		sizeBytes = 8
	}
	size, err := s.Take(sizeBytes)
	for _, b := range size {
		h.size = h.size<<8 | uint64(b)
	}
	return h, err
}

// cutShort splits off a string whose length is its first byte.
func cutShort(data []byte) (short, rest []byte, ok bool) {
	if len(data) == 0 || int(data[0]) >= len(data) {
		return nil, nil, false
	}
	end := 1 + int(data[0])
	return data[1:end], data[end:], true
}

func takeCommand(s *socket.Socket, h header) (name string, data []byte, err error) {
	if h.flags&flagCommand == 0 || h.size > longestCommand {
		return "", nil, errGarbled
	}
	body, err := s.Take(int(h.size))
	if err != nil {
		return "", nil, err
	}
	short, data, ok := cutShort(body)
	if !ok {
		return "", nil, errGarbled
	}
	name = string(short)
	if name == "ERROR" {
		reason, _, _ := cutShort(data)
		return "", nil, fmt.Errorf("the peer refuses the connection: %q", reason)
	}
	return name, data, nil
}

// answer deals with a command that comes among the messages.
func answer(s *socket.Socket, h header) error {
	name, data, err := takeCommand(s, h)
	if err != nil || name != "PING" {
		return err
	}
	if len(data) < pingTTLBytes || len(data) > pingTTLBytes+longestPingContext {
		return errGarbled
	}
	return s.Send(appendFrame(nil, flagCommand, "\x04PONG"+string(data[pingTTLBytes:])))
}

// parts are a message's first frame, and the others joined. Of one that is too large there is only enough to route it.
type parts struct {
	head, rest []byte
	several    bool
	size       uint64
}

func takeParts(s *socket.Socket, h header) (p parts, err error) {
	kept := h.size
	if h.size > source.MaxMessageBytes {
		kept = longestPrefix
	}
	p.head, err = s.Take(int(kept))
	if err == nil && kept < h.size {
		err = s.Skip(h.size - kept)
	}
	for p.size = h.size; err == nil && h.flags&flagMore != 0; p.several = true {
		h, err = takeHeader(s)
		if err != nil {
			break
		}
		if h.flags&flagCommand != 0 { // a heartbeat between two frames
			err, h.flags = answer(s, h), flagMore
			continue
		}
		p.size += h.size
		if max(p.size, h.size) > source.MaxMessageBytes {
			p.rest, err = nil, s.Skip(h.size)
			continue
		}
		var frame []byte
		frame, err = s.Take(int(h.size))
		if len(p.rest) == 0 {
			p.rest = frame
		} else {
			p.rest = append(p.rest, frame...) // a copy, since Take leaves no capacity
		}
	}
	return p, err
}
