package testserver

import (
	"bufio"
	"io"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

// Server lasts as long as its test, and keeps its address and its data through a restart.
type Server struct {
	Address string
	// URL is what a client connects with, password included.
	URL string
	// Certificate is set for a server that speaks TLS.
	Certificate Certificate

	tb      testing.TB
	command func() *exec.Cmd
	// ready is in the line that the server logs once it serves, and halt is the signal that stops it.
	ready   string
	halt    os.Signal
	running *exec.Cmd
}

// Start returns once a server that was stopped serves again.
func (s *Server) Start() {
	s.tb.Helper()
	s.launch()()
}

// launch returns a function that waits until the server is ready.
func (s *Server) launch() (await func()) {
	s.tb.Helper()
	log, logged, err := os.Pipe()
	require.NoError(s.tb, err)
	defer logged.Close()
	process := s.command()
	process.Stdout, process.Stderr = logged, logged
	dieWithParent(process)
	require.NoError(s.tb, process.Start())
	s.running = process
	s.tb.Cleanup(s.Stop)

	return func() {
		s.tb.Helper()
		_ = log.SetReadDeadline(time.Now().Add(time.Minute)) // a server that hangs fails the test
		var said strings.Builder
		for lines := bufio.NewScanner(log); lines.Scan(); {
			if strings.Contains(lines.Text(), s.ready) {
				_ = log.SetReadDeadline(time.Time{})
				go func() {
					defer log.Close()
					_, _ = io.Copy(io.Discard, log)
				}()
				return
			}
			said.WriteString(lines.Text() + "\n")
		}
		s.tb.Fatalf("%s did not become ready:\n%s", process.Path, said.String())
	}
}

// Stop ends the server and its connections, whatever they are doing.
func (s *Server) Stop() {
	if s.running != nil {
		process, ended := s.running, make(chan error, 1)
		go func() { ended <- process.Wait() }()
		for waiting := true; waiting; {
			_ = process.Process.Signal(s.halt) // it may have ended by itself
			select {
			case <-ended:
				waiting = false
			case <-time.After(250 * time.Millisecond): // Mosquitto misses a signal that comes as it starts
			}
		}
		s.running = nil
	}
}

// Restart is Stop, then Start.
func (s *Server) Restart() {
	s.tb.Helper()
	s.Stop()
	s.Start()
}

func run(tb testing.TB, command *exec.Cmd) {
	tb.Helper()
	said, err := command.CombinedOutput()
	require.NoError(tb, err, "%s", said)
}
