package host

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/weirsql/weir/host/variables"
	"github.com/weirsql/weir/internal/statedir"
)

// chainFile is one of a Folder's. It does not change once the folder has it.
type chainFile struct {
	Entry
	path string
	// chain is nil if the file cannot be read as one.
	chain *Chain
}

// isChainFile passes over hidden files, among which are editors' copies and the folder's own temporary ones.
func isChainFile(path string) bool {
	info, err := os.Stat(path)
	isOther := err == nil && !info.Mode().IsRegular()
	return strings.EqualFold(filepath.Ext(path), ".json") && !strings.HasPrefix(filepath.Base(path), ".") && !isOther
}

// readChainFile gives a file that cannot be read the id that it had before, if any.
func readChainFile(path, formerID string, environment variables.Environment) *chainFile {
	source, err := readChain(path)
	file := newChainFile(path, source, environment)
	if err != nil {
		file.chain, file.Err = nil, err
	}
	if file.chain == nil {
		file.ID = cmp.Or(formerID, file.ID)
	}
	if info, err := os.Stat(path); err == nil {
		file.Changed = info.ModTime()
	}
	return file
}

// newChainFile takes the file's name for the id of a chain that has none.
func newChainFile(path string, source []byte, environment variables.Environment) *chainFile {
	name := strings.TrimSuffix(filepath.Base(path), filepath.Ext(path))
	file := &chainFile{Entry: Entry{ID: name, Definition: source, Changed: time.Now()}, path: path}
	chain, err := Parse(path, source)
	if err != nil {
		file.Err = err
		return file
	}
	file.ID = cmp.Or(chain.definition.RuleChain.ID, name)
	chain.definition.RuleChain.ID, file.chain = file.ID, chain
	noteSecrets(source)
	chain.Fill(environment)
	chain.wired = chain.wiring()
	return file
}

// runnable returns the chain, unless it cannot be read or is disabled.
func (f *chainFile) runnable() *Chain {
	if f.chain == nil || f.chain.definition.RuleChain.Disabled {
		return nil
	}
	return f.chain
}

// refuseID is for a file whose id another has. It is listed under its own name.
func (f *chainFile) refuseID(holder string) {
	f.Err = fmt.Errorf("%s: the chain id %q is already used by %s", f.path, f.ID, holder)
	f.ID, f.chain = filepath.Base(f.path), nil
}

// stagedPrefix starts the name of a file that is being saved.
const stagedPrefix = ".saving-"

// removeStaged deletes what a crash in the middle of a save has left, which may hold secrets.
func removeStaged(dir string) {
	names, _ := os.ReadDir(dir) // a reload reports a directory that cannot be read
	for _, name := range names {
		if strings.HasPrefix(name.Name(), stagedPrefix) {
			_ = os.Remove(filepath.Join(dir, name.Name())) // it is in nobody's way
		}
	}
}

// stage writes the file under a hidden name. commit gives it its own, and discard removes what is left.
func (f *chainFile) stage() (commit func() error, discard func(), err error) {
	dir := filepath.Dir(f.path)
	staged, err := os.CreateTemp(dir, stagedPrefix+"*")
	if err != nil {
		return nil, nil, err
	}
	discard = func() { _ = os.Remove(staged.Name()) } // a commit has taken it away
	if former, statErr := os.Stat(f.path); statErr == nil {
		err = staged.Chmod(former.Mode().Perm())
	}
	_, writeErr := staged.Write(f.Definition)
	if err := errors.Join(err, writeErr, staged.Sync(), staged.Close()); err != nil {
		discard()
		return nil, nil, err
	}
	commit = func() error {
		defer statedir.At(statedir.System, dir).Sync()
		return os.Rename(staged.Name(), f.path)
	}
	return commit, discard, nil
}

// unusedPath returns that of a new file for a chain.
func unusedPath(dir, id string) string {
	path := filepath.Join(dir, id+".json")
	for n := 2; ; n++ {
		if _, err := os.Lstat(path); errors.Is(err, fs.ErrNotExist) || n > mostNamesakes {
			return path
		}
		path = filepath.Join(dir, fmt.Sprintf("%s-%d.json", id, n))
	}
}

// mostNamesakes ends the search in a directory that cannot be read, where the write then fails.
const mostNamesakes = 10_000
