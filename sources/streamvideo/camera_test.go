package streamvideo

import (
	"bytes"
	"crypto/tls"
	"encoding/pem"
	"fmt"
	"image"
	"image/jpeg"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weirsql/weir/internal/testchain"
	"github.com/weirsql/weir/internal/testserver"
	"github.com/weirsql/weir/sources/internal/sourcetest"
)

func serve(t *testing.T, handler http.HandlerFunc) *httptest.Server {
	t.Helper()
	testserver.FFmpeg(t)
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server
}

func photo() []byte {
	var encoded bytes.Buffer
	_ = jpeg.Encode(&encoded, image.NewRGBA(image.Rect(0, 0, 64, 48)), nil) // a buffer takes all
	return encoded.Bytes()
}

func snapshot(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write(photo()) }

// motionJPEG streams as a camera does, until its client has gone.
func motionJPEG(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Content-Type", "multipart/x-mixed-replace;boundary=frame")
	picture, frames := photo(), time.Tick(2*time.Millisecond)
	for r.Context().Err() == nil {
		_, _ = fmt.Fprintf(w, "--frame\r\nContent-Type: image/jpeg\r\nContent-Length: %d\r\n\r\n%s\r\n", len(picture), picture)
		w.(http.Flusher).Flush()
		<-frames
	}
}

func TestACameraIsSampledByTheClock(t *testing.T) {
	server := serve(t, func(w http.ResponseWriter, r *http.Request) {
		if user, password, _ := r.BasicAuth(); user == "admin" && password == "a/b@c d" {
			motionJPEG(w, r)
			return
		}
		w.Header().Set("WWW-Authenticate", `Basic realm="camera"`)
		w.WriteHeader(http.StatusUnauthorized)
	})
	began := time.Now().UnixMilli()
	chain := sourcetest.Start(t, setup(keys{"url": strings.Replace(server.URL, "://", "://admin:a%2Fb%40c%20d@", 1), "interval": "200ms", "topic": "gate"}))
	fourth := chain.Await(4)[3]
	decode(t, fourth)
	assert.Equal(t, "gate", fourth.Metadata["topic"])
	ts, err := strconv.ParseInt(fourth.Metadata["ts"], 10, 64)
	require.NoError(t, err)
	assert.GreaterOrEqual(t, ts/200-began/200, int64(3), "each frame has an interval of its own")
	assert.Zero(t, chain.Source().Reconnects)
}

func TestASnapshotIsFetchedAtEachInterval(t *testing.T) {
	chain := sourcetest.Start(t, setup(keys{"url": serve(t, snapshot).URL + "/now.jpg", "interval": "20ms"}))
	decode(t, chain.Await(3)[2])
	assert.Zero(t, chain.Source().Reconnects)
}

func TestAClipOnAWebServerPlaysAtItsOwnSpeed(t *testing.T) {
	dir := t.TempDir()
	testserver.RunFFmpeg(t, "-f", "lavfi", "-i", "color=s=64x48:r=10:d=4,format=gray,geq=lum=N*6", "-c:v", "ffv1", "-f", "matroska", filepath.Join(dir, "clip.MKV"))
	chain := sourcetest.Start(t, setup(keys{"url": serve(t, http.FileServer(http.Dir(dir)).ServeHTTP).URL + "/clip.MKV?key=1", "interval": "500ms"}))
	// Read at full speed, the clip is over within an interval or two, and starts again.
	testchain.Await(t, func() bool {
		frames := numbers(t, chain.Taken())
		last := frames[max(len(frames)-4, 0):]
		return len(last) == 4 && slices.IsSorted(last) && len(slices.Compact(last)) == 4
	}, "four frames of one pass")
	assert.Zero(t, chain.Source().Reconnects)
}

func TestRTMPSChecksTheCertificate(t *testing.T) {
	testserver.FFmpeg(t)
	certificate := testserver.NewCertificate(t)
	pair, err := tls.LoadX509KeyPair(certificate.File, certificate.KeyFile)
	require.NoError(t, err)
	for caFile, isTrusted := range map[string]bool{"": false, certificate.File: true} {
		listener, err := tls.Listen("tcp", "127.0.0.1:0", &tls.Config{Certificates: []tls.Certificate{pair}})
		require.NoError(t, err)
		chain := sourcetest.Start(t, setup(keys{"url": "rtmps://" + listener.Addr().String() + "/live/key", "caFile": caFile}))
		conn, err := listener.Accept()
		require.NoError(t, err)
		n, _ := conn.Read(make([]byte, 1))
		assert.Equal(t, isTrusted, n > 0)
		chain.Close()
		_ = conn.Close() // ffmpeg has gone
		require.NoError(t, listener.Close())
	}
}

func TestHLS(t *testing.T) {
	dir := t.TempDir()
	testserver.RunFFmpeg(t, "-f", "lavfi", "-i", "testsrc=s=64x48:d=1", filepath.Join(dir, "live.m3u8"))
	chain := sourcetest.Start(t, setup(keys{"url": serve(t, http.FileServer(http.Dir(dir)).ServeHTTP).URL + "/live.m3u8", "interval": "50ms"}))
	decode(t, chain.Await(3)[2])
}

func TestAPlaylistCannotNameAFile(t *testing.T) {
	path := filepath.Join(t.TempDir(), "a.ts")
	testserver.RunFFmpeg(t, "-f", "lavfi", "-i", "testsrc=s=64x48:d=1", path)
	server := serve(t, func(w http.ResponseWriter, _ *http.Request) {
		_, _ = fmt.Fprintf(w, "#EXTM3U\n#EXT-X-TARGETDURATION:1\n#EXTINF:1,\nfile://%s\n#EXT-X-ENDLIST\n", path)
	})
	chain := sourcetest.Start(t, setup(keys{"url": server.URL + "/live.m3u8"}))
	chain.AwaitSource(sourcetest.Away)
	assert.Empty(t, chain.Taken())
}

func TestHTTPSChecksTheCertificate(t *testing.T) {
	testserver.FFmpeg(t)
	server := httptest.NewUnstartedServer(http.HandlerFunc(snapshot))
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	server.StartTLS()
	t.Cleanup(server.Close)
	chain := sourcetest.Start(t, setup(keys{"url": server.URL}))
	chain.AwaitSource(sourcetest.Away)
	assert.Empty(t, chain.Taken())

	caFile := filepath.Join(t.TempDir(), "ca.pem")
	require.NoError(t, os.WriteFile(caFile, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}), 0o600))
	chain.Replace(setup(keys{"url": server.URL, "caFile": caFile}))
	chain.Await(1)
}

func TestCredentialsStayOutOfFaults(t *testing.T) {
	server := serve(t, func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusUnauthorized) })
	chain := sourcetest.Start(t, setup(keys{"url": strings.Replace(server.URL, "://", "://admin:hunter2@", 1) + "/hunter3?token=hunter4"}))
	fault := chain.AwaitSource(sourcetest.Away).Fault
	require.ErrorContains(t, fault, server.URL+": ffmpeg has ended")
	require.ErrorContains(t, fault, "401")
	assert.NotContains(t, fault.Error()+chain.Log(), "hunter")

	a, err := parseAddress("rtmp://me:p%2Fw@camera/live/hunter5", "", nil)
	require.NoError(t, err)
	assert.Equal(t, "camera has no live stream xxxxx for xxxxx", a.hide("camera has no live stream hunter5 for p/w"))
}

func TestASilentCameraIsAFault(t *testing.T) {
	server := serve(t, func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() })
	chain := sourcetest.Start(t, setup(keys{"url": server.URL, "timeout": "50ms"}))
	assert.ErrorContains(t, chain.AwaitSource(sourcetest.Away).Fault, "no frame for 50ms")
}

func TestASlowChainGetsTheNewestFrame(t *testing.T) {
	p := &process{frames: make(chan frame, 1), patience: time.Minute}
	for size := range int64(3) {
		p.offer(t.Context(), frame{size: size}, true)
	}
	newest, err := p.next(t.Context())
	require.NoError(t, err)
	assert.EqualValues(t, 2, newest.size)
}
