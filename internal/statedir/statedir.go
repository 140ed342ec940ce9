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

	"github.com/spf13/afero"
)

// lockName is that of the file which a directory's owner has locked.
const lockName = "lock"

// File is an open file of a directory.
type File = afero.File

// Dir is a directory of state files.
type Dir struct {
	disk   Disk
	path   string
	unlock func() error // nil unless Open made it
}

// Open creates the directory if need be, and locks it until Close or the end of the process.
func Open(disk Disk, path string) (*Dir, error) {
	d := At(disk, path)
	err := d.Create()
	if err != nil {
		return nil, err
	}
	d.unlock, err = disk.Lock(d.Path(lockName))
	if err != nil {
		return nil, err
	}
	return d, nil
}

// At returns a directory without creating or locking it.
func At(disk Disk, path string) *Dir { return &Dir{disk: disk, path: filepath.Clean(path)} }

// Sub returns a directory inside this one, which its lock covers. It may not exist yet.
func (d *Dir) Sub(name string) *Dir { return At(d.disk, d.Path(name)) }

// Create makes the directory and those above it, so that they outlast a power cut.
func (d *Dir) Create() error {
	parent := At(d.disk, filepath.Dir(d.path))
	_, err := d.disk.Stat(d.path)
	if !errors.Is(err, fs.ErrNotExist) || parent.path == d.path {
		return err
	}
	if err := parent.Create(); err != nil {
		return err
	}
	if err := d.disk.Mkdir(d.path, 0o700); err != nil && !errors.Is(err, fs.ErrExist) {
		return err
	}
	parent.Sync()
	return nil
}

// Close releases the lock.
func (d *Dir) Close() error {
	if d.unlock == nil {
		return nil
	}
	return d.unlock()
}

// Path returns the path of a file in the directory.
func (d *Dir) Path(name string) string { return filepath.Join(d.path, name) }

// Spare returns how many bytes a backlog may still write in the directory.
func (d *Dir) Spare() int64 { return d.disk.Spare(d.path) }

// Names lists the directory in order. One that does not exist is empty.
func (d *Dir) Names() ([]string, error) {
	entries, err := afero.ReadDir(d.disk, d.path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	names := make([]string, len(entries))
	for i, entry := range entries {
		names[i] = entry.Name()
	}
	return names, err
}

// OpenFile opens a file with the flags of [os.OpenFile]. Only its owner can read one that it creates.
func (d *Dir) OpenFile(name string, flags int) (File, error) {
	return d.disk.OpenFile(d.Path(name), flags, 0o600)
}

// Size returns the length of a file, and false if there is no such file.
func (d *Dir) Size(name string) (size int64, exists bool) {
	info, err := d.disk.Stat(d.Path(name))
	if err != nil {
		return 0, false
	}
	return info.Size(), true
}

// Remove deletes a file, or an empty directory.
func (d *Dir) Remove(name string) error { return d.disk.Remove(d.Path(name)) }

// Sync makes the names of the directory's files outlast a power cut, where the file system can.
func (d *Dir) Sync() {
	if runtime.GOOS == "windows" {
		return
	}
	if directory, err := d.disk.Open(d.path); err == nil {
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

// IsSetAside reports whether err is a [*SetAsideError].
func IsSetAside(err error) bool { return errors.As(err, new(*SetAsideError)) }

// Read gives a file to read, and changes nothing. A missing file is no error.
func (d *Dir) Read(name string, read func(io.Reader) error) (found bool, err error) {
	file, err := d.OpenFile(name, os.O_RDONLY)
	if errors.Is(err, fs.ErrNotExist) {
		return false, nil
	}
	if err != nil {
		return false, err
	}
	defer file.Close()
	return true, read(bufio.NewReader(file))
}

// Load gives a file to read, and reports whether that succeeded. A missing file is no error.
// A file for which read fails is set aside, and the error is then a [*SetAsideError]:
// report it, and go on without the file. After any other error, do not go on.
func (d *Dir) Load(name string, read func(io.Reader) error) (loaded bool, err error) {
	found, err := d.Read(name, read)
	if found && err != nil {
		return false, d.SetAside(name, err)
	}
	return found, err
}

// SetAside gives a file a name that nothing reads or replaces. It returns a [*SetAsideError] if it could.
func (d *Dir) SetAside(name string, cause error) error {
	aside := d.Path(d.AsideName(name))
	if err := d.disk.Rename(d.Path(name), aside); err != nil {
		return fmt.Errorf("%s cannot be used (%w), or set aside: %w", d.Path(name), cause, err)
	}
	d.Sync()
	return &SetAsideError{d.Path(name), aside, cause}
}

// AsideName returns an unused name under which to keep a file, or a part of one.
func (d *Dir) AsideName(name string) string {
	stem := name + ".set-aside-" + time.Now().UTC().Format("20060102T150405Z")
	aside := stem
	for n := 2; ; n++ {
		if _, taken := d.Size(aside); !taken {
			return aside
		}
		aside = fmt.Sprintf("%s-%d", stem, n)
	}
}
