package testserver

import (
	"os/exec"
	"testing"
)

// FFmpeg returns the path of ffmpeg.
func FFmpeg(tb testing.TB) string {
	tb.Helper()
	return find(tb, "ffmpeg", "apt-get install ffmpeg")
}

// RunFFmpeg runs ffmpeg to its end, as a test does to make a video.
func RunFFmpeg(tb testing.TB, args ...string) {
	tb.Helper()
	run(tb, exec.CommandContext(tb.Context(), FFmpeg(tb), append([]string{"-nostdin", "-loglevel", "error"}, args...)...))
}
