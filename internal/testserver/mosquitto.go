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
func FreeAddress(t testing.TB) string {
	t.Helper()
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	require.NoError(t, err)
	require.NoError(t, listener.Close())
	return listener.Addr().String()
}

// Mosquitto starts an MQTT broker that lasts as long as the test, and returns
// its address once it listens.
func Mosquitto(t testing.TB) string {
	t.Helper()
	program := find(t, "mosquitto", "apt-get install mosquitto")
	address := FreeAddress(t)
	host, port, err := net.SplitHostPort(address)
	require.NoError(t, err)
	config := filepath.Join(t.TempDir(), "mosquitto.conf")
	settings := fmt.Appendf(nil, "listener %s %s\nallow_anonymous true\nlog_dest stderr\n", port, host)
	require.NoError(t, os.WriteFile(config, settings, 0o600))

	start(t, exec.CommandContext(t.Context(), program, "-c", config), " running")
	return address
}

// find skips the test if the program is missing, but in CI fails it.
func find(t testing.TB, name, install string) string {
	t.Helper()
	// Servers often live in an sbin, which users' PATH lacks.
	for _, folder := range []string{"", "/usr/sbin", "/usr/local/sbin", "/opt/homebrew/sbin"} {
		if program, err := exec.LookPath(filepath.Join(folder, name)); err == nil {
			return program
		}
	}
	missing := t.Skipf
	if os.Getenv("CI") == "true" {
		missing = t.Fatalf
	}
	missing("%s is not installed; try: %s", name, install)
	return ""
}

// start returns once the server has logged a line that ends in ready.
func start(t testing.TB, server *exec.Cmd, ready string) {
	t.Helper()
	log, err := server.StderrPipe()
	require.NoError(t, err)
	require.NoError(t, server.Start())
	t.Cleanup(func() { _ = server.Wait() }) // the end of the test's context kills it

	var said strings.Builder
	for lines := bufio.NewScanner(log); lines.Scan(); {
		if strings.HasSuffix(lines.Text(), ready) {
			go func() { _, _ = io.Copy(io.Discard, log) }()
			return
		}
		said.WriteString(lines.Text() + "\n")
	}
	t.Fatalf("%s stopped before it was ready:\n%s", server.Path, said.String())
}
