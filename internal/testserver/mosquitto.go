package testserver

import (
	"os"
	"os/exec"
	"testing"
)

// Mosquitto starts an MQTT broker that lasts as long as the test, and returns
// its address once it listens.
func Mosquitto(tb testing.TB) string {
	tb.Helper()
	program := find(tb, "mosquitto", "apt-get install mosquitto")
	s := &Server{tb: tb, Address: FreeAddress(tb), ready: " running", halt: os.Kill}
	config := writeFile(tb, tb.TempDir(), "mosquitto.conf", "listener "+portOf(s.Address)+" 127.0.0.1\nallow_anonymous true\nlog_dest stderr\n")
	s.command = func() *exec.Cmd { return exec.Command(program, "-c", config) }
	s.Start()
	return s.Address
}
