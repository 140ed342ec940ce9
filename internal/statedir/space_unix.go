//go:build linux || darwin

package statedir

import "syscall"

// diskSpace returns the bytes that an ordinary user can still write on the file system of path, and its size.
func diskSpace(path string) (free, size int64, known bool) {
	var stat syscall.Statfs_t
	if syscall.Statfs(path, &stat) != nil || stat.Blocks == 0 {
		return 0, 0, false
	}
	block := uint64(stat.Bsize)
	return int64(stat.Bavail * block), int64(stat.Blocks * block), true
}
