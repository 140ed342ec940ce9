package streamvideo

import (
	"bufio"
	"encoding/binary"
	"fmt"
	"net"
	"net/textproto"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weirsql/weir/internal/testserver"
	"github.com/weirsql/weir/sources/internal/sourcetest"
)

// playRTSP answers one client as a camera does, with an MPEG transport stream in RTP over the same connection.
func playRTSP(conn net.Conn, video []byte) {
	defer conn.Close()
	requests := textproto.NewReader(bufio.NewReader(conn))
	for method := ""; method != "PLAY"; {
		line, _ := requests.ReadLine() // the next read fails too
		headers, err := requests.ReadMIMEHeader()
		if err != nil {
			return
		}
		method, _, _ = strings.Cut(line, " ")
		var body string
		if method == "DESCRIBE" {
			body = "v=0\r\ns=camera\r\nm=video 0 RTP/AVP 33\r\na=control:track\r\n"
		}
		_, _ = fmt.Fprintf(conn, "RTSP/1.0 200 OK\r\nCSeq: %s\r\nSession: 1\r\nTransport: RTP/AVP/TCP;unicast;interleaved=0-1\r\nContent-Length: %d\r\n\r\n%s",
			headers.Get("CSeq"), len(body), body)
	}
	var sequence uint16
	packets := time.Tick(time.Millisecond)
	for payload := range slices.Chunk(video, 7*188) {
		sequence++
		packet := binary.BigEndian.AppendUint16([]byte{'$', 0}, uint16(12+len(payload)))
		packet = binary.BigEndian.AppendUint16(append(packet, 0x80, 33), sequence)
		if _, err := conn.Write(slices.Concat(packet, make([]byte, 8), payload)); err != nil {
			return
		}
		<-packets
	}
}

func TestAnRTSPCameraThatIsDownAtFirst(t *testing.T) {
	path := filepath.Join(t.TempDir(), "a.ts")
	testserver.RunFFmpeg(t, "-f", "lavfi", "-i", "testsrc=s=64x48:d=60", path)
	video, err := os.ReadFile(path)
	require.NoError(t, err)
	address := testserver.FreeAddress(t)
	chain := sourcetest.Start(t, setup(keys{"url": "rtsp://admin:hunter2@" + address + "/live", "interval": "10ms"}))
	require.ErrorContains(t, chain.AwaitSource(sourcetest.Away).Fault, "Connection refused")

	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", address)
	require.NoError(t, err)
	defer listener.Close()
	go func() {
		for {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			go playRTSP(conn, video)
		}
	}()
	decode(t, chain.Await(3)[2])
	assert.NotContains(t, chain.Log(), "hunter2")
}
