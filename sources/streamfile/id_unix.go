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

// onlyFolder makes opening anything else fail, where a named pipe would wait for its writer.
const onlyFolder = syscall.O_DIRECTORY
