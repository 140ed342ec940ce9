//go:build linux

package release

import (
	"flag"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weirsql/weir/internal/testchain"
	"github.com/weirsql/weir/internal/testserver"
)

var (
	buildTags = flag.String("weir-tags", "", "the build tags of the command that BenchmarkIdleServe measures")
	idleTime  = flag.Duration("idle", 10*time.Second, "how long BenchmarkIdleServe leaves each server alone")
)

// buildAsReleased has the flags of release/build, and gives a program for this machine.
func buildAsReleased(b *testing.B) string {
	b.Helper()
	program := filepath.Join(b.TempDir(), "weir")
	build := exec.CommandContext(b.Context(), "go", "build", "-tags", *buildTags, "-trimpath", "-buildvcs=false", "-ldflags", "-s -w", "-o", program, module+"/cmd/weir")
	build.Env = append(os.Environ(), "CGO_ENABLED=0", "GOFLAGS=")
	log, err := build.CombinedOutput()
	require.NoError(b, err, "%s", log)
	return program
}

// idleMemory returns the most anonymous MiB that weir serve has had resident, from when it listens on its last address.
func idleMemory(b *testing.B, program string, addressFlags ...string) (most float64) {
	b.Helper()
	args, address := []string{"serve", b.TempDir()}, ""
	for _, name := range addressFlags {
		address = testserver.FreeAddress(b)
		args = append(args, name, address)
	}
	var log strings.Builder
	server := exec.CommandContext(b.Context(), program, args...)
	server.Env, server.Stderr = append(os.Environ(), "GOMEMLIMIT=80MiB", "STATE_DIRECTORY="+b.TempDir()), &log
	require.NoError(b, server.Start())
	testchain.Await(b, func() bool {
		conn, err := new(net.Dialer).DialContext(b.Context(), "tcp", address)
		return err == nil && conn.Close() == nil
	}, "weir to listen")
	anonymous := regexp.MustCompile(`RssAnon:\s*(\d+) kB`)
	for began := time.Now(); time.Since(began) < *idleTime; time.Sleep(100 * time.Millisecond) {
		status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", server.Process.Pid))
		require.NoError(b, err)
		found := anonymous.FindSubmatch(status)
		require.NotNil(b, found, "weir has ended")
		kibibytes, err := strconv.Atoi(string(found[1]))
		require.NoError(b, err)
		most = max(most, float64(kibibytes)/1024)
	}
	require.NoError(b, server.Process.Signal(syscall.SIGTERM))
	err := server.Wait()
	require.NoError(b, err, log.String())
	return most
}

// BenchmarkIdleServe fails if a server with no chains holds 12 MiB that the system cannot drop.
func BenchmarkIdleServe(b *testing.B) {
	program := buildAsReleased(b)
	file, err := os.Stat(program)
	require.NoError(b, err)
	for b.Loop() {
		plain, withEkuiper := idleMemory(b, program, "--listen"), idleMemory(b, program, "--listen", "--ekuiper")
		b.ReportMetric(0, "ns/op")
		b.ReportMetric(float64(file.Size())/(1<<20), "program-MiB")
		b.ReportMetric(plain, "anonymous-MiB")
		b.ReportMetric(withEkuiper, "with-ekuiper-MiB")
		assert.Less(b, max(plain, withEkuiper), 12.0)
	}
}
