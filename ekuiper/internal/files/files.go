// Package files keeps the uploads and the schemas in the data folder, and reads the URLs that requests name.
package files

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/weirsql/weir/ekuiper/internal/props"
)

// stage is the subfolder of the files that are being written, and of those that a change may have to bring back.
const stage = ".staged"

// Folder is the data folder. No name leads out of it, even by a link.
type Folder struct {
	root *os.Root
	path props.Folder
}

// Open creates the folder if need be, for its owner alone.
func Open(folder props.Folder) (*Folder, error) {
	if err := os.MkdirAll(string(folder), 0o700); err != nil {
		return nil, err
	}
	root, err := os.OpenRoot(string(folder))
	if err != nil {
		return nil, err
	}
	if err := errors.Join(root.RemoveAll(stage), root.Mkdir(stage, 0o700), root.MkdirAll(props.Uploads, 0o700)); err != nil {
		return nil, errors.Join(err, root.Close())
	}
	return &Folder{root, folder}, nil
}

// Close releases the folder.
func (f *Folder) Close() error { return f.root.Close() }

// Path returns the absolute path of a file in the folder.
func (f *Folder) Path(name string) string { return filepath.Join(string(f.path), name) }

// Upload returns the name in the folder of an uploaded file.
func Upload(name string) (string, error) {
	if !filepath.IsLocal(name) || path.Clean(name) == "." || strings.ContainsAny(name, "\\\x00") {
		return "", fmt.Errorf("%.100q is no name of a file in the folder of uploads", name)
	}
	return path.Join(props.Uploads, name), nil
}

// Schema returns the name in the folder of a schema, whose own name must be a valid id.
func Schema(name string) string { return path.Join(props.Schemas, name+".proto") }

// Write gives a file its content, whole or not at all.
func (f *Folder) Write(name string, content io.Reader) error {
	staged := path.Join(stage, rand.Text())
	file, err := f.root.OpenFile(staged, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	defer f.root.Remove(staged) //nolint:errcheck // the rename has taken it away
	_, err = io.Copy(file, content)
	if err := errors.Join(err, file.Sync(), file.Close()); err != nil {
		return err
	}
	if err := errors.Join(f.root.MkdirAll(path.Dir(name), 0o700), f.root.Rename(staged, name)); err != nil {
		return err
	}
	if dir, err := f.root.Open(path.Dir(name)); err == nil {
		_, _ = dir.Sync(), dir.Close() // not every file system syncs a directory
	}
	return nil
}

// Has reports whether a file has exactly this content.
func (f *Folder) Has(name, content string) bool {
	if info, err := f.root.Stat(name); err != nil || info.Size() != int64(len(content)) {
		return false
	}
	present, err := f.root.ReadFile(name)
	return err == nil && string(present) == content
}

// Remove deletes a file.
func (f *Folder) Remove(name string) error { return f.root.Remove(name) }

// Uploads returns the paths of what the folder of uploads holds.
func (f *Folder) Uploads() ([]string, error) {
	entries, err := fs.ReadDir(f.root.FS(), props.Uploads)
	paths := []string{}
	for _, entry := range entries {
		paths = append(paths, f.Path(path.Join(props.Uploads, entry.Name())))
	}
	return paths, err
}

// ReadUploads returns the uploads of at most so many bytes, by name.
func (f *Folder) ReadUploads(largest int64) (map[string][]byte, error) {
	uploads := map[string][]byte{}
	err := fs.WalkDir(f.root.FS(), props.Uploads, func(name string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.Type().IsRegular() {
			return err
		}
		if info, err := entry.Info(); err != nil || info.Size() > largest {
			return err
		}
		content, err := f.root.ReadFile(name)
		if len(content) > 0 {
			uploads[strings.TrimPrefix(name, props.Uploads+"/")] = content
		}
		return err
	})
	return uploads, err
}

// Draft is writes that can be taken back.
type Draft struct {
	folder *Folder
	writes []draftWrite
}

// draftWrite has no backup if the file is new.
type draftWrite struct{ name, backup string }

// Draft begins one, which must end in Keep or Discard.
func (f *Folder) Draft() *Draft { return &Draft{folder: f} }

// Write is [Folder.Write].
func (d *Draft) Write(name, content string) error {
	if d.folder.Has(name, content) {
		return nil
	}
	write := draftWrite{name: name}
	if former, err := d.folder.root.Open(name); err == nil {
		defer former.Close()
		write.backup = path.Join(stage, rand.Text())
		if err := d.folder.Write(write.backup, former); err != nil {
			return err
		}
	}
	if err := d.folder.Write(name, strings.NewReader(content)); err != nil {
		return err
	}
	d.writes = append(d.writes, write)
	return nil
}

// Keep makes the writes final.
func (d *Draft) Keep() {
	for _, write := range d.writes {
		if write.backup != "" {
			_ = d.folder.Remove(write.backup) // the next start does, otherwise
		}
	}
	d.writes = nil
}

// Discard takes back the writes that have not been kept.
func (d *Draft) Discard() (err error) {
	for _, write := range slices.Backward(d.writes) {
		if write.backup == "" {
			err = errors.Join(err, d.folder.Remove(write.name))
		} else {
			err = errors.Join(err, d.folder.root.Rename(write.backup, write.name))
		}
	}
	d.writes = nil
	return err
}
