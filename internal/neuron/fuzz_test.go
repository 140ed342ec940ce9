package neuron

import (
	"bytes"
	"io"
	"net"
	"testing"
	"testing/iotest"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/weirsql/weir/internal/hub"
)

// FuzzPlugin checks that whatever a peer sends gives the same messages, however the network cuts it up.
func FuzzPlugin(f *testing.F) {
	const greeting, short = "\x00SP\x00\x00\x10\x00\x00", "\x00\x00\x00\x00\x00\x00\x00"
	seed := []byte(greeting + short + "\x02{}" + short + "\x1c" + traceMark + "0123456789abcdef01234567{}")
	empty := hub.Message{Type: messageType, Data: []byte("{}")}
	assert.Equal(f, heard{[]hub.Message{empty, empty}, errHungUp.Error()}, hear(bytes.NewReader(seed)))
	f.Add(seed)
	f.Fuzz(func(t *testing.T, sent []byte) {
		assert.Equal(t, hear(bytes.NewReader(sent)), hear(iotest.OneByteReader(bytes.NewReader(sent))))
	})
}

type heard struct {
	messages []hub.Message
	ending   string
}

func hear(sent io.Reader) (h heard) {
	p, err := open(&recording{sent: sent}, false)
	for err == nil {
		var m hub.Message
		m, err = p.Receive()
		if err == nil {
			h.messages = append(h.messages, m)
		}
	}
	h.ending = err.Error()
	return h
}

// recording is a peer that says its bytes, listens to nothing, and hangs up.
type recording struct {
	net.Conn
	sent io.Reader
}

func (r *recording) Read(into []byte) (int, error) { return r.sent.Read(into) }
func (*recording) Write(data []byte) (int, error)  { return len(data), nil }
func (*recording) Close() error                    { return nil }
func (*recording) LocalAddr() net.Addr             { return new(net.TCPAddr) }
func (*recording) RemoteAddr() net.Addr            { return new(net.TCPAddr) }
func (*recording) SetReadDeadline(time.Time) error { return nil }
