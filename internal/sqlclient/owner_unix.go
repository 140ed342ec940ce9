//go:build unix && !no_sqlite

package sqlclient

import (
	"os"
	"syscall"
)

// actsAsOwnerOf reports whether what SQLite makes beside a file has that file's owner. As root it sees to that itself.
func actsAsOwnerOf(file os.FileInfo) bool {
	stat, ok := file.Sys().(*syscall.Stat_t)
	return os.Geteuid() == 0 || ok && stat.Uid == uint32(os.Geteuid())
}
