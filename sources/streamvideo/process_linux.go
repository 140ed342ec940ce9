package streamvideo

import (
	"os/exec"
	"syscall"
)

// tieToParent makes ffmpeg end with a host that is killed. In a group of its own, it does not get the terminal's Ctrl-C before the host has stopped.
func tieToParent(command *exec.Cmd) {
	command.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL, Setpgid: true}
}
