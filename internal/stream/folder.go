package stream

import (
	"sync"

	"github.com/weirsql/weir/internal/statedir"
)

// folder is where a job keeps its files. Its journal and its backlogs share it, and it is locked while either uses it.
// A job that needs neither never creates it.
type folder struct {
	disk statedir.Disk
	// path is empty for a folder in memory.
	path string

	mu    sync.Mutex
	dir   *statedir.Dir
	users int
}

func newFolder(s Storage) *folder {
	if s.Path == "" {
		return new(folder)
	}
	return &folder{disk: s.Disk, path: s.Path}
}

func (f *folder) inMemory() bool { return f.path == "" }

// exists reports whether an earlier run may have left something in it.
func (f *folder) exists() bool {
	if f.inMemory() {
		return false
	}
	_, exists := statedir.At(f.disk, f.path).Size(".")
	return exists
}

// acquire creates and locks the folder if need be. Call release for each call that succeeds.
func (f *folder) acquire() (*statedir.Dir, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.users == 0 {
		disk, path := f.disk, f.path
		if f.inMemory() {
			disk, path = statedir.Memory(), "/"
		}
		dir, err := statedir.Open(disk, path)
		if err != nil {
			return nil, err
		}
		f.dir = dir
	}
	f.users++
	return f.dir, nil
}

func (f *folder) release() {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.users--
	if f.users == 0 {
		_ = f.dir.Close() // the end of the process unlocks it too
		f.dir = nil
	}
}
