package statedir

import (
	"errors"
	"fmt"
	"math"

	"github.com/gofrs/flock"
	"github.com/spf13/afero"
)

// ErrLocked is the error of Open for a directory that has an owner.
var ErrLocked = errors.New("the state is in use by another process, or by another node of this one")

// Disk is a file system that holds state.
type Disk interface {
	afero.Fs
	// Lock makes the caller the only owner of a file, until unlock is called or the process ends.
	Lock(path string) (unlock func() error, err error)
	// Spare returns how many bytes a backlog may still write at path, and leave room for everything else.
	Spare(path string) int64
}

// System is the operating system's file system.
var System Disk = systemDisk{afero.NewOsFs()}

type systemDisk struct{ afero.Fs }

func (systemDisk) Lock(path string) (unlock func() error, err error) {
	lock := flock.New(path)
	locked, err := lock.TryLock()
	if err != nil {
		return nil, err
	}
	if !locked {
		return nil, fmt.Errorf("%s: %w", path, ErrLocked)
	}
	return lock.Unlock, nil
}

// mostReserve bounds the twentieth of a disk that backlogs leave free.
const mostReserve = 64 << 20

func (systemDisk) Spare(path string) int64 {
	free, size, known := diskSpace(path)
	if !known {
		return math.MaxInt64
	}
	return free - min(size/20, mostReserve)
}

// Memory returns an empty file system that lasts as long as it is referred to.
func Memory() Disk { return memoryDisk{afero.NewMemMapFs()} }

type memoryDisk struct{ afero.Fs }

func (memoryDisk) Lock(string) (unlock func() error, err error) {
	return func() error { return nil }, nil
}

func (memoryDisk) Spare(string) int64 { return math.MaxInt64 }
