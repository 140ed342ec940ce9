// Package statedir is a directory of state files that one owner has at a time.
package statedir

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"time"

	"github.com/gofrs/flock"
)

// ErrLocked is the error of Open for a directory that has an owner.
var ErrLocked = errors.New("the state is in use by another process, or by another node of this one")

// Dir is a locked directory.
type Dir struct {
	path string
	lock *flock.Flock
}

// Open creates the directory if need be, and locks it until Close or the end of the process.
func Open(path string) (*Dir, error) {
	if err := create(filepath.Clean(path)); err != nil {
		return nil, err
	}
	d := &Dir{path: path}
	d.lock = flock.New(d.Path("lock"))
	switch locked, err := d.lock.TryLock(); {
	case err != nil:
		return nil, err
	case !locked:
		return nil, fmt.Errorf("%s: %w", path, ErrLocked)
	}
	return d, nil
}

// create is os.MkdirAll, for directories that must outlast a power cut.
func create(path string) error {
	parent := filepath.Dir(path)
	if _, err := os.Stat(path); !errors.Is(err, fs.ErrNotExist) || parent == path {
		return err
	}
	if err := create(parent); err != nil {
		return err
	}
	if err := os.Mkdir(path, 0o700); err != nil && !errors.Is(err, fs.ErrExist) {
		return err
	}
	syncDirectory(parent)
	return nil
}

// Close releases the lock.
func (d *Dir) Close() error { return d.lock.Unlock() }

// Path returns the path of a file in the directory.
func (d *Dir) Path(name string) string { return filepath.Join(d.path, name) }

// Sync makes the names of the directory's files outlast a power cut, where the file system can.
func (d *Dir) Sync() { syncDirectory(d.path) }

func syncDirectory(path string) {
	if runtime.GOOS == "windows" {
		return
	}
	if directory, err := os.Open(path); err == nil {
		_ = directory.Sync() // some file systems cannot, and have no other way
		_ = directory.Close()
	}
}

// SetAsideError reports a file that could not be used, and now has another name.
type SetAsideError struct {
	Path, NewPath string
	Cause         error
}

func (e *SetAsideError) Error() string {
	return fmt.Sprintf("%s was set aside as %s: %v", e.Path, filepath.Base(e.NewPath), e.Cause)
}

func (e *SetAsideError) Unwrap() error { return e.Cause }

// Load gives a file to read, and reports whether that succeeded. A missing file is no error.
// A file for which read fails is set aside, and the error is then a [*SetAsideError]:
// report it, and go on without the file. After any other error, do not go on.
func (d *Dir) Load(name string, read func(io.Reader) error) (loaded bool, err error) {
	file, err := os.Open(d.Path(name))
	if errors.Is(err, fs.ErrNotExist) {
		return false, nil
	} else if err != nil {
		return false, err
	}
	err = read(bufio.NewReader(file))
	_ = file.Close() // it was only read
	if err != nil {
		return false, d.SetAside(name, err)
	}
	return true, nil
}

// SetAside gives a file a name that nothing reads or replaces. It returns a [*SetAsideError] if it could.
func (d *Dir) SetAside(name string, cause error) error {
	aside := d.Path(d.AsideName(name))
	if err := os.Rename(d.Path(name), aside); err != nil {
		return fmt.Errorf("%s cannot be used (%w), or set aside: %w", d.Path(name), cause, err)
	}
	d.Sync()
	return &SetAsideError{d.Path(name), aside, cause}
}

// AsideName returns an unused name under which to keep a file, or a part of one.
func (d *Dir) AsideName(name string) string {
	stem := name + ".set-aside-" + time.Now().UTC().Format("20060102T150405Z")
	for aside, n := stem, 2; ; aside, n = fmt.Sprintf("%s-%d", stem, n), n+1 {
		if _, err := os.Lstat(d.Path(aside)); err != nil {
			return aside
		}
	}
}
