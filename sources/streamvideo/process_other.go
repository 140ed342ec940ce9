//go:build !linux

package streamvideo

import "os/exec"

// tieToParent has no means here. If the host is killed, ffmpeg ends as it writes its next frame.
func tieToParent(*exec.Cmd) {}
