package journal

import (
	"os"
	"sync"

	"github.com/weirsql/weir/internal/statedir"
)

// appender adds frames to the end of a file. A write that fails leaves the file as it was.
type appender struct {
	dir  *statedir.Dir
	file statedir.File
	size int64
	// named is set once the disk is known to have the file's name.
	named bool
}

// create starts a file, in place of any other of its name.
func create(dir *statedir.Dir, name string, start []byte) (*appender, error) {
	file, err := dir.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_TRUNC)
	if err != nil {
		return nil, err
	}
	if _, err := file.Write(start); err != nil {
		_ = file.Close()
		_ = dir.Remove(name) // it holds nothing
		return nil, err
	}
	return &appender{dir: dir, file: file, size: int64(len(start))}, nil
}

// write gives the bytes to the operating system, and with sync waits until the disk has them.
func (a *appender) write(b []byte, sync bool) error {
	_, err := a.file.WriteAt(b, a.size)
	if err == nil && sync {
		err = a.sync()
	}
	if err != nil {
		_ = a.file.Truncate(a.size) // failing that, the next write covers the remains
		return err
	}
	a.size += int64(len(b))
	return nil
}

func (a *appender) append(r Record, sync bool) error {
	buffer := buffers.Get().(*[]byte)
	defer recycle(buffer)
	*buffer = appendFrame(*buffer, r)
	return a.write(*buffer, sync)
}

func (a *appender) sync() error {
	if !a.named {
		a.dir.Sync()
		a.named = true
	}
	return a.file.Sync()
}

// close accepts a nil appender.
func (a *appender) close() {
	if a != nil {
		_ = a.file.Close() // each write has reported its own error
	}
}

// buffers are shared, so that an idle journal holds none.
var buffers = sync.Pool{New: func() any { return new([]byte) }}

func recycle(buffer *[]byte) {
	const mostKept = 2 << 20
	if cap(*buffer) <= mostKept {
		*buffer = (*buffer)[:0]
		buffers.Put(buffer)
	}
}
