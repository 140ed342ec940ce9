package streamvideo

import (
	"bufio"
	"fmt"
	"image"
	"image/color"
	_ "image/jpeg"
	_ "image/png"
	"io"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/rulego/rulego/api/types"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weirsql/weir/internal/testserver"
	"github.com/weirsql/weir/sources/internal/source"
	"github.com/weirsql/weir/sources/internal/sourcetest"
)

type keys = sourcetest.Keys

func setup(k keys) sourcetest.Setup { return sourcetest.Setup{Type: Type, Keys: k} }

// ramp makes a video of 20 grey frames, 10 ms apart, each lighter than the last.
func ramp(t *testing.T, name string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	testserver.RunFFmpeg(t, "-f", "lavfi", "-i", "color=s=64x48:r=100:d=0.2,format=gray,geq=lum=N*12", "-c:v", "ffv1", "-f", "nut", "file:"+path)
	return path
}

func decode(t *testing.T, m sourcetest.Message) (picture image.Image, format string) {
	t.Helper()
	picture, format, err := image.Decode(strings.NewReader(m.Data))
	require.NoError(t, err)
	return picture, format
}

// numbers says which frames of a ramp the messages hold.
func numbers(t *testing.T, messages []sourcetest.Message) (found []int) {
	t.Helper()
	for _, m := range messages {
		picture, _ := decode(t, m)
		found = append(found, (int(color.GrayModel.Convert(picture.At(8, 8)).(color.Gray).Y)+6)/12)
	}
	return found
}

func TestAFileGivesTheFrameAtEachInterval(t *testing.T) {
	chain := sourcetest.Start(t, setup(keys{"url": ramp(t, "-y a;b $(c) %d.nut"), "interval": 60}))
	chain.AwaitSource(sourcetest.Finished)
	taken := chain.Taken()
	require.Equal(t, []int{0, 6, 12, 18}, numbers(t, taken))
	for i, m := range taken {
		picture, format := decode(t, m)
		assert.Equal(t, "jpeg", format)
		assert.Equal(t, image.Pt(64, 48), picture.Bounds().Size())
		assert.Equal(t, types.BINARY, m.DataType)
		assert.Equal(t, "video", m.Type)
		assert.Equal(t, "image/jpeg", m.Metadata["contentType"])
		assert.Equal(t, strconv.Itoa(60*i), m.Metadata["offset"])
		assert.NotEmpty(t, m.Metadata["ts"])
	}
}

func TestAFileShorterThanTheIntervalGivesItsFirstFrame(t *testing.T) {
	chain := sourcetest.Start(t, setup(keys{"url": ramp(t, "a.nut"), "interval": "24h"}))
	chain.AwaitSource(sourcetest.Finished)
	assert.Equal(t, []int{0}, numbers(t, chain.Taken()))
}

func TestALoopOfSmallPNGs(t *testing.T) {
	chain := sourcetest.Start(t, setup(keys{"url": fileScheme + ramp(t, "a.nut"), "interval": "100ms", "loop": true, "codec": "png", "maxWidth": 32}))
	taken := chain.Await(4)[:4]
	assert.Equal(t, []int{0, 10, 0, 10}, numbers(t, taken))
	picture, format := decode(t, taken[0])
	assert.Equal(t, "png", format)
	assert.Equal(t, image.Pt(32, 24), picture.Bounds().Size())
	assert.Zero(t, chain.Source().Reconnects)
}

func TestCommonContainers(t *testing.T) {
	for _, name := range []string{"a.mp4", "a.mkv", "a.avi"} {
		path := filepath.Join(t.TempDir(), name)
		testserver.RunFFmpeg(t, "-f", "lavfi", "-i", "testsrc=s=64x48:d=0.2", "-f", "lavfi", "-i", "sine=d=0.2", path)
		chain := sourcetest.Start(t, setup(keys{"url": path, "interval": "100ms"}))
		chain.AwaitSource(sourcetest.Finished)
		assert.NotEmpty(t, chain.Taken(), name)
	}
}

func TestAFileWhosePictureChangesSize(t *testing.T) {
	dir := t.TempDir()
	var joined []byte
	for _, size := range []string{"64x48", "128x96"} {
		path := filepath.Join(dir, size+".h264")
		testserver.RunFFmpeg(t, "-f", "lavfi", "-i", "testsrc=d=0.2:s="+size, "-pix_fmt", "yuv420p", path)
		video, err := os.ReadFile(path)
		require.NoError(t, err)
		joined = append(joined, video...)
	}
	path := filepath.Join(dir, "joined.h264")
	require.NoError(t, os.WriteFile(path, joined, 0o600))
	chain := sourcetest.Start(t, setup(keys{"url": path, "interval": "80ms"}))
	assert.Zero(t, chain.AwaitSource(sourcetest.Finished).Reconnects)
	assert.Len(t, chain.Taken(), 5)
	for _, m := range chain.Taken() {
		decode(t, m)
	}
}

func TestAFileThatCannotBePlayedIsAFault(t *testing.T) {
	testserver.FFmpeg(t)
	dir := t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(dir, "text.mp4"), []byte("no video"), 0o600))
	for name, want := range map[string]string{"none.mp4": "no such file", ".": "not a regular file", "text.mp4": "Invalid data"} {
		chain := sourcetest.Start(t, setup(keys{"url": filepath.Join(dir, name)}))
		require.ErrorContains(t, chain.AwaitSource(sourcetest.Away).Fault, want)
		chain.Close()
	}
}

func TestAFileThatIsCutShortIsLogged(t *testing.T) {
	path := filepath.Join(t.TempDir(), "a.mkv")
	testserver.RunFFmpeg(t, "-f", "lavfi", "-i", "testsrc=s=64x48:r=100:d=0.2", "-c:v", "ffv1", path)
	whole := sourcetest.Start(t, setup(keys{"url": path, "interval": 20}))
	whole.AwaitSource(sourcetest.Finished)
	assert.Empty(t, whole.Log())

	info, err := os.Stat(path)
	require.NoError(t, err)
	require.NoError(t, os.Truncate(path, info.Size()/2))
	cut := sourcetest.Start(t, setup(keys{"url": path, "interval": 20}))
	cut.AwaitSource(sourcetest.Finished)
	assert.NotEmpty(t, cut.Taken())
	assert.Contains(t, cut.Log(), "frames may be missing")
}

func TestFilesObeyTheWhitelist(t *testing.T) {
	outside, allowed := ramp(t, "a.nut"), t.TempDir()
	confined := func(path string) sourcetest.Setup {
		return sourcetest.Setup{Type: Type, Keys: keys{"url": path}, Properties: map[string]string{"filePathWhitelist": allowed}}
	}
	link, list := filepath.Join(allowed, "link.nut"), filepath.Join(allowed, "list.mp4")
	require.NoError(t, os.Symlink(outside, link))
	for _, path := range []string{outside, fileScheme + outside, link} {
		_, err := sourcetest.Load(t, confined(path))
		require.ErrorContains(t, err, "filePathWhitelist")
	}

	require.NoError(t, os.WriteFile(list, []byte("ffconcat version 1.0\nfile link.nut\n"), 0o600))
	chain := sourcetest.Start(t, confined(list))
	require.ErrorContains(t, chain.AwaitSource(sourcetest.Away).Fault, "whitelist")
	assert.Empty(t, chain.Taken())
}

func TestBadSettingsAreRefused(t *testing.T) {
	testserver.FFmpeg(t)
	for _, c := range []struct {
		want string
		keys keys
	}{
		{"url is required", keys{}},
		{"codec is", keys{"url": "a", "codec": "h264"}},
		{"interval is", keys{"url": "a", "interval": 1}},
		{"interval is", keys{"url": "a", "interval": "soon"}},
		{"maxWidth", keys{"url": "a", "maxHeight": 100000}},
		{"schemes", keys{"url": "subfile://hunter2"}},
		{"no scheme", keys{"url": "admin:hunter2@127.0.0.1/live"}},
		{"not valid", keys{"url": "rtsp://admin:hunter2#@127.0.0.1/"}},
		{"not valid", keys{"url": "rtsp://127.0.0.1:1/hunter2@127.0.0.1/"}},
		{"not valid", keys{"url": "rtsp://127.0.0.1/hunter2 -y"}},
		{"loop is only", keys{"url": "rtsp://127.0.0.1/", "loop": true}},
		{"caFile is only", keys{"url": "rtsp://127.0.0.1/", "caFile": "ca.pem"}},
	} {
		_, err := sourcetest.Load(t, setup(c.keys))
		require.ErrorContains(t, err, c.want)
		assert.NotContains(t, err.Error(), "hunter2")
	}
}

func TestAMissingFFmpegIsNamedAtLoad(t *testing.T) {
	t.Setenv("PATH", t.TempDir())
	_, err := sourcetest.Load(t, setup(keys{"url": "a.mp4"}))
	assert.ErrorContains(t, err, "it needs ffmpeg")
}

func part(size int) string {
	return fmt.Sprintf("--ffmpeg\r\nContent-type: image/jpeg\r\nContent-length: %d\r\n\r\n%s\r\n", size, strings.Repeat("x", size))
}

func TestAFrameOverTheLimitIsRejectedWithoutItsBytes(t *testing.T) {
	var messages []source.Message
	err := readFrames(strings.NewReader(part(source.MaxMessageBytes+1)+part(2)), func(f frame) { messages = append(messages, new(sampling).message(f)) })
	require.ErrorIs(t, err, io.EOF)
	require.Len(t, messages, 2)
	assert.NotNil(t, messages[0].Rejected)
	assert.Empty(t, messages[0].Data)
	assert.Equal(t, "xx", string(messages[1].Data))
}

func FuzzFrames(f *testing.F) {
	f.Add(part(3))
	f.Add(part(30)[:70])
	f.Add("Content-length: -1\r\n\r\n")
	f.Fuzz(func(t *testing.T, output string) {
		got, err := readFrame(bufio.NewReader(strings.NewReader(output)))
		if err == nil && got.image != nil {
			assert.Contains(t, output, string(got.image))
		}
	})
}
