//go:build unix

package streamvideo

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weirsql/weir/internal/testserver"
	"github.com/weirsql/weir/sources/internal/sourcetest"
)

// watchFFmpeg puts a script before ffmpeg on the PATH, and returns a function that gives the id and the environment of its latest run.
func watchFFmpeg(t *testing.T) (latest func() (pid int, environment string)) {
	t.Helper()
	dir := t.TempDir()
	script := fmt.Sprintf("#!/bin/sh\n{ echo $$; env; } >'%s/run'\nexec '%s' \"$@\"\n", dir, testserver.FFmpeg(t))
	require.NoError(t, os.WriteFile(filepath.Join(dir, "ffmpeg"), []byte(script), 0o700))
	t.Setenv("PATH", dir+":"+os.Getenv("PATH"))
	return func() (int, string) {
		text, err := os.ReadFile(filepath.Join(dir, "run"))
		require.NoError(t, err)
		first, environment, _ := strings.Cut(string(text), "\n")
		pid, err := strconv.Atoi(first)
		require.NoError(t, err)
		return pid, environment
	}
}

func TestAFileGoesOnWhereFFmpegWasKilled(t *testing.T) {
	// Noise makes frames so large that ffmpeg cannot leave the rest of the file in its pipe.
	path := filepath.Join(t.TempDir(), "a.nut")
	testserver.RunFFmpeg(t, "-f", "lavfi", "-i", "color=s=400x400:r=100:d=0.12,format=gray,geq=lum='if(lt(Y,32),N*12,random(0)*255)'", "-c:v", "rawvideo", path)
	latest := watchFFmpeg(t)
	t.Setenv("BROKER_PASSWORD", "hunter2")
	chain := sourcetest.Start(t, setup(keys{"url": path, "interval": "10ms", "codec": "png"}))
	release := chain.Hold()
	chain.AwaitSource(sourcetest.Connected)
	pid, environment := latest()
	assert.NotContains(t, environment, "hunter2")
	err := syscall.Kill(pid, syscall.SIGKILL)
	release()
	require.NoError(t, err)

	assert.EqualValues(t, 1, chain.AwaitSource(sourcetest.Finished).Reconnects)
	assert.Equal(t, []int{0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11}, numbers(t, chain.Taken()))
	assert.Contains(t, chain.Log(), "signal: killed")
}

func TestACameraOutlastsFFmpegAndAStopEndsIt(t *testing.T) {
	server := serve(t, motionJPEG)
	latest := watchFFmpeg(t)
	chain := sourcetest.Start(t, setup(keys{"url": server.URL, "interval": "20ms"}))
	chain.Await(1)
	pid, _ := latest()
	require.NoError(t, syscall.Kill(pid, syscall.SIGKILL))
	chain.AwaitLog("signal: killed")
	chain.Await(len(chain.Taken()) + 1)

	pid, _ = latest()
	chain.Close()
	assert.ErrorIs(t, syscall.Kill(pid, 0), syscall.ESRCH)
}
