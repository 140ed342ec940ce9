package streamspool

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"time"
)

// settle is how long a watched file must be unchanged to count as whole.
const settle = 500 * time.Millisecond

// unfinished matches the names under which files are written before they are renamed.
var unfinished = regexp.MustCompile(`^(\.|~\$)|(~|\.tmp|\.part|\.partial|\.filepart|\.crdownload)$`)

// file is one as it was at a look.
type file struct {
	path string
	info fs.FileInfo
}

// version changes when the file is written or replaced.
func (f file) version() string { return fmt.Sprint(f.info.Size(), " ", f.info.ModTime().UnixNano()) }

func (f file) name() string { return f.info.Name() }

// isUnchanged reports whether the path still leads to this version.
func (f file) isUnchanged() bool {
	info, err := os.Lstat(f.path)
	return err == nil && (file{f.path, info}).version() == f.version()
}

// list returns the files that have any content, oldest first. Links in a folder are passed over, since they may lead anywhere.
func (s *spool) list() ([]file, error) {
	path, err := s.path.Target()
	if err != nil {
		return nil, err
	}
	info, err := os.Stat(path)
	if errors.Is(err, fs.ErrNotExist) && s.AfterRead != "" && s.Mode != once {
		return nil, nil // the next one has not come yet
	}
	if err != nil {
		return nil, err
	}
	files := []file{{path, info}}
	if info.IsDir() {
		files, err = listFolder(path)
	}
	files = slices.DeleteFunc(files, func(f file) bool { return !f.info.Mode().IsRegular() || f.info.Size() == 0 })
	slices.SortFunc(files, func(a, b file) int {
		return cmp.Or(a.info.ModTime().Compare(b.info.ModTime()), cmp.Compare(a.path, b.path))
	})
	return files, err
}

func listFolder(path string) (files []file, _ error) {
	entries, err := os.ReadDir(path)
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil && !unfinished.MatchString(entry.Name()) { // or else it has just gone
			files = append(files, file{filepath.Join(path, entry.Name()), info})
		}
	}
	return files, err
}

// dispose deletes or moves a file that has been taken. One that has changed since stays, and is read again.
func (s *spool) dispose(f file) error {
	switch {
	case s.AfterRead == "" || !f.isUnchanged():
		return nil
	case s.AfterRead == deleteFile:
		return os.Remove(f.path)
	}
	folder, err := s.moveTo.Target()
	if err != nil {
		return fmt.Errorf("moveTo: %w", err)
	}
	if err := os.MkdirAll(folder, 0o750); err != nil {
		return err
	}
	return os.Rename(f.path, filepath.Join(folder, f.name()))
}
