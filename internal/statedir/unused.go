package statedir

import (
	"io/fs"
	"path/filepath"

	"github.com/spf13/afero"
)

// SetAsideUnused is [Dir.SetAside] for a whole directory. Its error is [ErrLocked]
// if that or one inside it has an owner, and [fs.ErrNotExist] if there is no such directory.
func SetAsideUnused(disk Disk, path string, cause error) error {
	err := afero.Walk(disk, path, func(file string, info fs.FileInfo, err error) error {
		if err != nil || info.IsDir() || info.Name() != lockName {
			return err
		}
		unlock, err := disk.Lock(file)
		if err != nil {
			return err
		}
		return unlock()
	})
	if err != nil {
		return err
	}
	return At(disk, filepath.Dir(path)).SetAside(filepath.Base(path), cause)
}
