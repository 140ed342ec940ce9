package testserver

import (
	"bufio"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/eclipse/paho.mqtt.golang/packets"
	"github.com/stretchr/testify/require"
)

// Mosquitto starts an MQTT broker that lasts as long as the test, and returns
// its address once it listens.
func Mosquitto(tb testing.TB) string {
	tb.Helper()
	return MosquittoWith(tb).Address
}

// MosquittoWith starts one with more lines of configuration. It queues any
// number of messages, and keeps them and its sessions through a Restart.
func MosquittoWith(tb testing.TB, lines ...string) *Server {
	tb.Helper()
	program, folder := find(tb, "mosquitto", "apt-get install mosquitto"), tb.TempDir()
	s := &Server{tb: tb, Address: FreeAddress(tb), ready: " running", halt: syscall.SIGTERM}
	config := writeFile(tb, folder, "mosquitto.conf", strings.Join(append([]string{
		"user root", // or root becomes a user who cannot read the folder
		"log_dest stderr", "allow_anonymous true", "max_queued_messages 0", "set_tcp_nodelay true",
		"persistence true", "persistence_location " + folder + string(os.PathSeparator),
		"listener " + portOf(s.Address) + " 127.0.0.1",
	}, lines...), "\n")+"\n")
	s.command = func() *exec.Cmd { return exec.Command(program, "-c", config) }
	s.Start()
	return s
}

// SecureMosquitto starts one whose Address takes anyone. Its URL demands TLS, its own Certificate, and the user weir with the Password.
func SecureMosquitto(tb testing.TB) *Server {
	tb.Helper()
	folder, address := tb.TempDir(), FreeAddress(tb)
	certificate, passwords := newCertificate(tb, folder), filepath.Join(folder, "passwords")
	run(tb, exec.Command(find(tb, "mosquitto_passwd", "apt-get install mosquitto"), "-c", "-b", passwords, "weir", Password))
	s := MosquittoWith(tb, "password_file "+passwords, "listener "+portOf(address)+" 127.0.0.1", "require_certificate true",
		"cafile "+certificate.File, "certfile "+certificate.File, "keyfile "+certificate.KeyFile)
	s.URL, s.Certificate = "ssl://"+address, certificate
	return s
}

// Publisher is an MQTT client that publishes as fast as a broker reads.
type Publisher struct {
	tb      testing.TB
	conn    net.Conn
	out     *bufio.Writer
	in      *bufio.Reader
	pending int
}

// NewPublisher connects, for as long as the test lasts.
func NewPublisher(tb testing.TB, address string) *Publisher {
	tb.Helper()
	conn, err := new(net.Dialer).DialContext(tb.Context(), "tcp", address)
	require.NoError(tb, err)
	tb.Cleanup(func() { _ = conn.Close() })
	p := &Publisher{tb: tb, conn: conn, out: bufio.NewWriterSize(conn, 64<<10), in: bufio.NewReader(conn), pending: 1}
	hello := packets.NewControlPacket(packets.Connect).(*packets.ConnectPacket)
	hello.ProtocolName, hello.ProtocolVersion, hello.CleanSession = "MQTT", 4, true
	require.NoError(tb, hello.Write(p.out))
	p.Flush()
	return p
}

// Add may hold a message back until Flush.
func (p *Publisher) Add(topic string, qos byte, payload []byte) {
	const mostPending, mostPendingQoS2 = 1000, 20 // Mosquitto drops what is past its max_inflight_messages
	p.pending += int(min(qos, 1))
	packet := packets.PublishPacket{
		FixedHeader: packets.FixedHeader{MessageType: packets.Publish, Qos: qos},
		TopicName:   topic, MessageID: uint16(p.pending), Payload: payload,
	}
	if err := packet.Write(p.out); err != nil {
		p.tb.Fatal(err)
	}
	if p.pending == mostPending || qos == 2 && p.pending >= mostPendingQoS2 {
		p.Flush()
	}
}

// Flush returns once the broker has acknowledged the messages of QoS 1 and 2.
func (p *Publisher) Flush() {
	require.NoError(p.tb, p.conn.SetDeadline(time.Now().Add(time.Minute)))
	require.NoError(p.tb, p.out.Flush())
	for p.pending > 0 {
		packet, err := packets.ReadPacket(p.in)
		require.NoError(p.tb, err)
		if received, ok := packet.(*packets.PubrecPacket); ok {
			release := packets.NewControlPacket(packets.Pubrel).(*packets.PubrelPacket)
			release.MessageID = received.MessageID
			require.NoError(p.tb, release.Write(p.conn))
		} else {
			p.pending--
		}
	}
}

// Publish is Add for each payload, and then Flush.
func (p *Publisher) Publish(topic string, qos byte, payloads ...string) {
	for _, payload := range payloads {
		p.Add(topic, qos, []byte(payload))
	}
	p.Flush()
}
