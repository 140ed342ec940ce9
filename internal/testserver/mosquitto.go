// Package testserver starts real servers for tests, on loopback.
package testserver

import (
	"bufio"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// FreeAddress returns a loopback address on which nothing listens.
func FreeAddress(tb testing.TB) string {
	tb.Helper()
	listener, err := new(net.ListenConfig).Listen(tb.Context(), "tcp", "127.0.0.1:0")
	require.NoError(tb, err)
	require.NoError(tb, listener.Close())
	return listener.Addr().String()
}

// Mosquitto starts an MQTT broker that lasts as long as the test, and returns
// its address once it listens.
func Mosquitto(tb testing.TB) string {
	tb.Helper()
	program := find(tb, "mosquitto", "apt-get install mosquitto")
	address := FreeAddress(tb)
	host, port, err := net.SplitHostPort(address)
	require.NoError(tb, err)
	config := filepath.Join(tb.TempDir(), "mosquitto.conf")
	settings := fmt.Appendf(nil, "listener %s %s\nallow_anonymous true\nlog_dest stderr\n", port, host)
	require.NoError(tb, os.WriteFile(config, settings, 0o600))

	start(tb, exec.CommandContext(tb.Context(), program, "-c", config), " running")
	return address
}

// find skips the test if the program is missing, but in CI fails it.
func find(tb testing.TB, name, install string) string {
	tb.Helper()
	// Servers often live in an sbin, which users' PATH lacks.
	for _, folder := range []string{"", "/usr/sbin", "/usr/local/sbin", "/opt/homebrew/sbin"} {
		if program, err := exec.LookPath(filepath.Join(folder, name)); err == nil {
			return program
		}
	}
	missing := tb.Skipf
	if os.Getenv("CI") == "true" {
		missing = tb.Fatalf
	}
	missing("%s is not installed; try: %s", name, install)
	return ""
}

// start returns once the server has logged a line that ends in ready.
func start(tb testing.TB, server *exec.Cmd, ready string) {
	tb.Helper()
	log, err := server.StderrPipe()
	require.NoError(tb, err)
	require.NoError(tb, server.Start())
	tb.Cleanup(func() { _ = server.Wait() }) // the end of the test's context kills it

	var said strings.Builder
	for lines := bufio.NewScanner(log); lines.Scan(); {
		if strings.HasSuffix(lines.Text(), ready) {
			go func() { _, _ = io.Copy(io.Discard, log) }()
			return
		}
		said.WriteString(lines.Text() + "\n")
	}
	tb.Fatalf("%s stopped before it was ready:\n%s", server.Path, said.String())
}
