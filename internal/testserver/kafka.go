package testserver

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
)

// buildKfake returns the program's place in Go's build cache.
var buildKfake = sync.OnceValues(func() (string, error) {
	module, err := exec.Command("go", "env", "GOMOD").Output()
	if err != nil {
		return "", err
	}
	build := exec.Command("go", "tool", "-n", "kfake")
	build.Dir, build.Stderr = filepath.Join(filepath.Dir(strings.TrimSpace(string(module))), "internal", "testserver", "kfake"), os.Stderr
	program, err := build.Output()
	return strings.TrimSpace(string(program)), err
})

// Kafka returns franz-go's fake cluster, which is not running until Start. Its flags are in kfake/main.go.
func Kafka(tb testing.TB, flags ...string) *Server {
	tb.Helper()
	program, err := buildKfake()
	if err != nil {
		missing(tb, "kfake", "Go 1.26 or later")
	}
	s := &Server{tb: tb, Address: FreeAddress(tb), ready: "listening", halt: os.Interrupt}
	s.command = func() *exec.Cmd { return exec.Command(program, append([]string{"-listen=" + s.Address}, flags...)...) }
	return s
}
