package streamfile

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/weirsql/weir/internal/hostpath"
)

// maxFiles bounds the position, which has an entry for each file and is saved after each batch.
const maxFiles = 10_000

// errMoving is for a folder that changed while it was looked at. The next look settles it.
var errMoving = errors.New("files are being moved")

func isPattern(name string) bool { return strings.ContainsAny(name, "*?") }

func checkPattern(path string) error {
	if isPattern(filepath.Dir(path)) {
		return fmt.Errorf("path is %q, and only its last part can be a pattern", path)
	}
	if name := filepath.Base(path); isPattern(name) {
		if _, err := filepath.Match(name, name); err != nil {
			return fmt.Errorf("path is %q: %w", path, err)
		}
	}
	return nil
}

// here stands for the path's own folder, where any other has its whole path.
const here = "."

// entry is a regular file, or a link to one.
type entry struct {
	// name is the whole path of a file in another folder.
	name, id string
	info     os.FileInfo
	// handle is set for a file that can be reached in no other way. name is then that of a copy of it, or empty.
	handle *os.File
}

func (e *entry) modified() int64 { return e.info.ModTime().UnixNano() }

// sameState reports whether a file seems not to have been written to between two looks.
func sameState(a, b os.FileInfo) bool { return a.Size() == b.Size() && a.ModTime().Equal(b.ModTime()) }

// folder is one look at the folder of the path, and at any that its files have been rotated into.
// It asks the system no more than it must, since a single file is often in a crowded one.
type folder struct {
	*settings
	dir, pattern string
	listings     map[string]listing
	entries      map[string]*entry
	byID         map[string]*entry // nil until needed
}

// listing is the names in a folder, sorted.
type listing struct {
	names, subfolders []string
	err               error
}

func (s *settings) look() *folder {
	f := &folder{settings: s, dir: filepath.Dir(s.path), pattern: filepath.Base(s.path), listings: map[string]listing{}, entries: map[string]*entry{}}
	if info, err := os.Stat(s.path); err == nil && info.IsDir() {
		f.dir, f.pattern = s.path, "*"
	}
	return f
}

// pathIn returns the whole path of an entry's name.
func pathIn(dir, name string) string {
	if filepath.IsAbs(name) {
		return name
	}
	return filepath.Join(dir, name)
}

// list leaves another folder empty if the host does not allow it.
func (f *folder) list(dir string) listing {
	l, known := f.listings[dir]
	if known {
		return l
	}
	if dir != here {
		_, l.err = hostpath.Resolver(f.host.Properties)(dir)
	}
	if l.err == nil {
		l = readListing(pathIn(f.dir, dir), 0)
	}
	f.listings[dir] = l
	return l
}

// readListing reads no more than most names, unless that is 0. Links count as subfolders too, since they may lead to one.
func readListing(path string, most int) (l listing) {
	dir, err := os.OpenFile(path, os.O_RDONLY|onlyFolder, 0)
	if err != nil {
		return listing{err: err}
	}
	defer dir.Close()
	items, err := dir.ReadDir(most)
	if !errors.Is(err, io.EOF) {
		l.err = err
	}
	for _, item := range items {
		l.names = append(l.names, item.Name())
		if item.Type()&(fs.ModeDir|fs.ModeSymlink) != 0 {
			l.subfolders = append(l.subfolders, item.Name())
		}
	}
	slices.Sort(l.names)
	return l
}

// entry returns nil if there is no such regular file.
func (f *folder) entry(name string) *entry {
	e, known := f.entries[name]
	if !known {
		if info, err := os.Stat(pathIn(f.dir, name)); err == nil && info.Mode().IsRegular() {
			e = &entry{name: name, id: idOf(info), info: info}
		}
		f.entries[name] = e
	}
	return e
}

// matching returns the files that the path names, in no set order, or why there can be none.
func (f *folder) matching() (found []*entry, err error) {
	if !isPattern(f.pattern) {
		if e := f.entry(f.pattern); e != nil {
			return []*entry{e}, nil
		}
		if _, err := os.Stat(f.path); err != nil {
			return nil, err
		}
		return nil, fmt.Errorf("%s is neither a regular file nor a folder", f.path)
	}
	if err := f.list(here).err; err != nil {
		return nil, err
	}
	return f.filter(f.matches), nil
}

func (f *folder) matches(name string) bool {
	if !isPattern(f.pattern) {
		return name == f.pattern
	}
	matched, _ := filepath.Match(f.pattern, name) // checked at load
	return matched && (!unfinished.MatchString(name) || unfinished.MatchString(f.pattern))
}

// filter is for names that may well not be there, so a folder that cannot be listed has none.
func (f *folder) filter(wanted func(name string) bool) (found []*entry) {
	for _, name := range f.list(here).names {
		if wanted(name) && f.entry(name) != nil {
			found = append(found, f.entry(name))
		}
	}
	return found
}

// find returns the file with an id, under the name that it had or any other in the path's folder.
func (f *folder) find(id, name string) *entry {
	if e := f.entry(name); e != nil && e.id == id {
		return e
	}
	if f.byID == nil {
		f.byID = map[string]*entry{}
		for _, e := range f.filter(func(string) bool { return true }) {
			f.byID[e.id] = e
		}
	}
	return f.byID[id]
}

// formsIn returns the files in a folder that rotation may have made of those with a name.
// It leaves out a compressed one while the plain one is there, since it may still be being written.
func (f *folder) formsIn(dir, origin string) (forms []*entry) {
	names, stem := f.list(dir).names, stemOf(origin)
	first, _ := slices.BinarySearch(names, stem)
	for _, name := range names[first:] {
		if !strings.HasPrefix(name, stem) {
			break
		}
		if kinshipOf(name, origin) == unrelated {
			continue
		}
		if e := f.finishedEntry(filepath.Join(dir, name)); e != nil {
			forms = append(forms, e)
		}
	}
	return forms
}

// finishedEntry returns nil for a compressed file whose plain form is still there.
func (f *folder) finishedEntry(name string) *entry {
	if isPacked(name) && f.entry(unpackedName(name)) != nil {
		return nil
	}
	return f.entry(name)
}

// open refuses a link that leads where the host does not allow.
func (s *settings) open(path, id string) (*os.File, error) {
	target, err := hostpath.Resolver(s.host.Properties)(path)
	if err != nil {
		return nil, err
	}
	handle, err := os.Open(target)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, errMoving
	} else if err != nil {
		return nil, err
	}
	if info, err := handle.Stat(); err != nil || idOf(info) != id {
		return nil, errors.Join(errMoving, handle.Close())
	}
	return handle, nil
}
