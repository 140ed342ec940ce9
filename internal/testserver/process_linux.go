package testserver

import (
	"io/fs"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"strconv"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"
)

// dieWithParent keeps a test that panics or times out from leaving its servers running.
func dieWithParent(command *exec.Cmd) {
	if command.SysProcAttr == nil {
		command.SysProcAttr = new(syscall.SysProcAttr)
	}
	command.SysProcAttr.Pdeathsig = syscall.SIGKILL
}

// withoutRoot gives a folder to an ordinary user if the test runs as root, and returns what makes a command run as its owner.
func withoutRoot(tb testing.TB, folder string) func(*exec.Cmd) *exec.Cmd {
	tb.Helper()
	if os.Geteuid() != 0 {
		return func(command *exec.Cmd) *exec.Cmd { return command }
	}
	nobody, err := user.Lookup("nobody")
	require.NoError(tb, err)
	uid, _ := strconv.Atoi(nobody.Uid) // both are numbers on Linux
	gid, _ := strconv.Atoi(nobody.Gid)
	require.NoError(tb, os.Chmod(filepath.Dir(folder), 0o711))
	require.NoError(tb, filepath.WalkDir(folder, func(path string, _ fs.DirEntry, _ error) error { return os.Chown(path, uid, gid) }))
	return func(command *exec.Cmd) *exec.Cmd {
		command.Dir = folder
		command.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: uint32(uid), Gid: uint32(gid)}}
		return command
	}
}
