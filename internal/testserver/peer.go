package testserver

import (
	_ "embed"
	"encoding/base64"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// Python's ctypes reaches the C libraries with no cgo and no compiler.
//
//go:embed peer.py
var peerScript string

// Peer is a listening socket of libzmq or NNG. It is not running until Start.
type Peer struct {
	*Server
	input io.Writer
}

// ZeroMQ's types of socket, and some of its options, as zmq.h numbers them.
const (
	ZmqPub, ZmqPush, ZmqXPub = 1, 8, 9

	ZmqPlainServer       = "44=1"
	ZmqEagerHeartbeats   = "75=1"
	ZmqPatientHeartbeats = "77=60000"

	zmqNoHighWaterMark = "23=0"
)

// ZeroMQ returns a socket that drops nothing for a slow subscriber. transport is tcp or ipc.
func ZeroMQ(tb testing.TB, transport string, socketType int, options ...string) *Peer {
	tb.Helper()
	return newPeer(tb, "libzmq.so.5", "libzmq5", transport, append([]string{strconv.Itoa(socketType), zmqNoHighWaterMark}, options...))
}

// NNG returns a socket of a protocol such as pair0, which waits for its peer to take each message.
func NNG(tb testing.TB, transport, protocol string) *Peer {
	tb.Helper()
	return newPeer(tb, "libnng.so.1", "libnng1", transport, []string{protocol})
}

func newPeer(tb testing.TB, library, debianPackage, transport string, args []string) *Peer {
	tb.Helper()
	install := "apt-get install python3 " + debianPackage
	python := find(tb, "python3", install)
	if exec.Command(python, "-IS", "-c", "import ctypes, sys; ctypes.CDLL(sys.argv[1])", library).Run() != nil {
		missing(tb, library, install)
	}
	p := &Peer{Server: &Server{tb: tb, Address: FreeAddress(tb), ready: "listening", halt: os.Kill}}
	if transport == "ipc" {
		folder, err := os.MkdirTemp("", "ipc") //nolint:usetesting // the test's name could make the path too long for a socket
		require.NoError(tb, err)
		tb.Cleanup(func() { _ = os.RemoveAll(folder) })
		p.Address = filepath.Join(folder, "socket")
	}
	p.URL = transport + "://" + p.Address
	p.command = func() *exec.Cmd {
		command := exec.Command(python, append([]string{"-IS", "-c", peerScript, library, p.URL}, args...)...)
		var err error
		p.input, err = command.StdinPipe()
		require.NoError(tb, err)
		return command
	}
	return p
}

// Send queues one message.
func (p *Peer) Send(frames ...string) {
	p.tb.Helper()
	var encoded []string
	for _, frame := range frames {
		encoded = append(encoded, base64.StdEncoding.EncodeToString([]byte(frame)))
	}
	_, err := io.WriteString(p.input, strings.Join(encoded, ",")+"\n")
	require.NoError(p.tb, err)
}

// ExpectSubscriptions makes an XPUB socket hold back later messages until so many more subscriptions have come.
func (p *Peer) ExpectSubscriptions(count int) {
	p.tb.Helper()
	_, err := io.WriteString(p.input, strings.Repeat("?\n", count))
	require.NoError(p.tb, err)
}

// Echo makes an NNG socket send back so many of the messages that it receives, before it sends any later ones.
func (p *Peer) Echo(count int) {
	p.tb.Helper()
	_, err := io.WriteString(p.input, strings.Repeat("!\n", count))
	require.NoError(p.tb, err)
}
