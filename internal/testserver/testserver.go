// Package testserver starts real servers for tests, on loopback.
package testserver

import (
	"math/rand/v2"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"testing"

	"github.com/stretchr/testify/require"
)

// Password is that of every server that has one.
const Password = "pa55-w0rd-of-the-test"

// FreeAddress returns a loopback address on which nothing listens.
func FreeAddress(tb testing.TB) string {
	tb.Helper()
	// Below the ports that the system hands out, no connection takes it while its server is down.
	const lowest, count = 20_000, 12_000
	var err error
	for range 100 {
		address := "127.0.0.1:" + strconv.Itoa(lowest+rand.IntN(count))
		err = reserve(tb, address)
		if err == nil {
			return address
		}
	}
	require.NoError(tb, err)
	return ""
}

// reserve keeps other tests, in any process, off a TCP port by holding the UDP port of that number.
func reserve(tb testing.TB, address string) error {
	tb.Helper()
	claim, err := new(net.ListenConfig).ListenPacket(tb.Context(), "udp", address)
	if err != nil {
		return err
	}
	tb.Cleanup(func() { _ = claim.Close() })
	listener, err := new(net.ListenConfig).Listen(tb.Context(), "tcp", address)
	if err != nil {
		return err
	}
	return listener.Close()
}

func portOf(address string) string {
	_, port, _ := net.SplitHostPort(address) // FreeAddress made it
	return port
}

// find skips the test if the program is missing, but in CI fails it.
func find(tb testing.TB, name, install string) string {
	tb.Helper()
	// Servers often live in folders that users' PATH lacks.
	versions, _ := filepath.Glob("/usr/lib/postgresql/*/bin")
	slices.Reverse(versions)
	for _, folder := range append([]string{"", "/usr/sbin", "/usr/local/sbin", "/opt/homebrew/sbin"}, versions...) {
		if program, err := exec.LookPath(filepath.Join(folder, name)); err == nil {
			return program
		}
	}
	missing(tb, name, install)
	return ""
}

func missing(tb testing.TB, name, install string) {
	tb.Helper()
	report := tb.Skipf
	if os.Getenv("CI") == "true" {
		report = tb.Fatalf
	}
	report("%s is not installed; try: %s", name, install)
}

func writeFile(tb testing.TB, folder, name, content string) string {
	tb.Helper()
	path := filepath.Join(folder, name)
	require.NoError(tb, os.WriteFile(path, []byte(content), 0o600))
	return path
}
