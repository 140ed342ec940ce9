//go:build unix

package streamfile

import (
	"fmt"
	"os"
	"syscall"
)

// idOf returns what stays the same when a file is renamed.
func idOf(info os.FileInfo) string {
	stat := info.Sys().(*syscall.Stat_t)
	return fmt.Sprintf("%d:%d", stat.Dev, stat.Ino)
}
