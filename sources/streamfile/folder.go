package streamfile

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"golang.org/x/text/collate"
	"golang.org/x/text/language"

	"github.com/weirsql/weir/internal/hostpath"
)

// maxFiles bounds the position, which has an entry for each file and is saved after each batch.
const maxFiles = 10_000

// errMoving is for a folder that changed while it was looked at. The next look settles it.
var errMoving = errors.New("files are being moved")

var (
	// unfinished is how programs name a file that they will rename when it is whole, or keep for themselves.
	unfinished = regexp.MustCompile(`(?i)^(\.|~\$)|(~|\.(tmp|part|partial|filepart|crdownload))$`)
	// rotationSuffix is the number or date that rotation adds to a name.
	rotationSuffix = regexp.MustCompile(`^[._-]\d[\d._T-]*$`)
	counted        = regexp.MustCompile(`\.\d{1,3}(\.gz)?$`)
	// archived is stricter, since it goes by the name alone: sensor_1 is not an earlier sensor.
	archived = regexp.MustCompile(`^(?:(.+\.\pL\w*?)[._-]|(.+?)\.)\d[\d._T-]*(?:\.gz)?$`)
)

// isRotated reports whether name is what rotation makes of origin.
func isRotated(name, origin string) bool {
	suffix, ok := strings.CutPrefix(name, origin)
	return ok && rotationSuffix.MatchString(suffix)
}

// originOf returns app.log for app.log.1 or app.log-20250301.gz, and "" for a name that rotation does not give.
func originOf(name string) string {
	if parts := archived.FindStringSubmatch(name); parts != nil {
		return parts[1] + parts[2]
	}
	return ""
}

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

// entry is a regular file in the folder, or a link to one.
type entry struct {
	name, id string
	info     os.FileInfo
}

// folder is one look at the folder of the path. It asks the system no more than it must,
// since a single file is often in a crowded one.
type folder struct {
	*settings
	dir, pattern string
	names        []string // nil until listed
	entries      map[string]*entry
	byID         map[string]*entry // nil until needed
}

func (s *settings) look() *folder {
	f := &folder{settings: s, dir: filepath.Dir(s.path), pattern: filepath.Base(s.path), entries: map[string]*entry{}}
	if info, err := os.Stat(s.path); err == nil && info.IsDir() {
		f.dir, f.pattern = s.path, "*"
	}
	return f
}

func (f *folder) list() error {
	if f.names != nil {
		return nil
	}
	listed, err := os.ReadDir(f.dir)
	f.names = make([]string, len(listed))
	for i, item := range listed {
		f.names[i] = item.Name()
	}
	return err
}

// entry returns nil if there is no such regular file.
func (f *folder) entry(name string) *entry {
	e, known := f.entries[name]
	if !known {
		if info, err := os.Stat(filepath.Join(f.dir, name)); err == nil && info.Mode().IsRegular() {
			e = &entry{name, idOf(info), info}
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
	if err := f.list(); err != nil {
		return nil, err
	}
	return f.filter(func(name string) bool {
		matched, _ := filepath.Match(f.pattern, name) // checked at load
		return matched && (!unfinished.MatchString(name) || unfinished.MatchString(f.pattern))
	}), nil
}

// filter is for names that may well not be there, so a folder that cannot be listed has none.
func (f *folder) filter(wanted func(name string) bool) (found []*entry) {
	_ = f.list()
	for _, name := range f.names {
		if wanted(name) && f.entry(name) != nil {
			found = append(found, f.entry(name))
		}
	}
	return found
}

// find returns the file with an id, under the name that it had or any other.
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

// nameOrder puts part-2 before part-10.
func nameOrder() func(a, b *entry) int {
	order := collate.New(language.Und, collate.Numeric)
	return func(a, b *entry) int { return order.CompareString(a.name, b.name) }
}
