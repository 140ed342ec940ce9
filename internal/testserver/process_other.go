//go:build !linux

package testserver

import (
	"os/exec"
	"testing"
)

func dieWithParent(*exec.Cmd) {}

func withoutRoot(testing.TB, string) func(*exec.Cmd) *exec.Cmd {
	return func(command *exec.Cmd) *exec.Cmd { return command }
}
