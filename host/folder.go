package host

import (
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/rulego/rulego/api/types"

	"github.com/weirsql/weir/host/variables"
	"github.com/weirsql/weir/internal/secret"
	"github.com/weirsql/weir/internal/statedir"
)

// Folder runs the chains of a directory, one for each .json file, and keeps their state in its subdirectory state.
// A change to one chain disturbs no other. It is safe for concurrent use, and reading never waits for a change.
type Folder struct {
	path  string
	state *statedir.Dir
	log   io.Writer
	// files is replaced whole. Its keys are the chains' ids.
	files atomic.Pointer[map[string]*chainFile]

	// changing guards the rest.
	changing    sync.Mutex
	host        *Host
	environment variables.Environment
	// isRead is set once the directory has been.
	isRead, isClosed bool
	// deferrals counts the calls of Together that are under way.
	deferrals int
}

var errClosed = errors.New("the host is stopping")

// OpenFolder creates the directory if need be, and locks it until Close. No chain runs before the first Reload.
// RuleGo and the folder log to log, from many goroutines.
func OpenFolder(path string, environment variables.Environment, outcomes Outcomes, log io.Writer) (*Folder, error) {
	state, err := statedir.Open(statedir.System, filepath.Join(path, "state"))
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	removeStaged(path)
	f := &Folder{path: path, state: state, log: log, environment: environment, host: New(outcomes, log, state.Path("chains"))}
	f.host.keysByID = true
	f.files.Store(&map[string]*chainFile{})
	return f, nil
}

// StatePath returns that of a file of the host's own, beside the chains' state.
func (f *Folder) StatePath(name string) string { return f.state.Path(name) }

// SourceFolder returns where one of Weir's endpoints keeps its position, unless it has a stateDir.
func (f *Folder) SourceFolder(chain, endpoint string) string {
	return filepath.Join(f.host.data, statedir.Escape(chain), statedir.Escape(endpoint)+".source")
}

// Close stops the chains, as [Host.Stop] does.
func (f *Folder) Close() error {
	f.changing.Lock()
	defer f.changing.Unlock()
	if f.isClosed {
		return nil
	}
	f.isClosed = true
	return errors.Join(f.host.Stop(), f.state.Close())
}

// Pool holds the running chains.
func (f *Folder) Pool() types.RuleEnginePool { return f.host.Pool() }

// Faults is [Host.Faults], with a line for each chain that is to run and does not.
func (f *Folder) Faults() []string {
	lines := f.host.Faults()
	for _, entry := range f.List() {
		if _, runs := f.Pool().Get(entry.ID); !runs && entry.Err != nil {
			lines = append(lines, strings.ReplaceAll(secret.Hide(entry.Err.Error()), "\n", "; "))
		}
	}
	return lines
}

// List returns the chains in order of their ids.
func (f *Folder) List() (entries []Entry) {
	files := *f.files.Load()
	for _, id := range slices.Sorted(maps.Keys(files)) {
		entries = append(entries, files[id].Entry)
	}
	return entries
}

// Get returns one chain.
func (f *Folder) Get(id string) (Entry, error) {
	file, err := f.file(id)
	if err != nil {
		return Entry{}, err
	}
	return file.Entry, nil
}

func (f *Folder) file(id string) (*chainFile, error) {
	if file := (*f.files.Load())[id]; file != nil {
		return file, nil
	}
	return nil, fmt.Errorf("%w: %.100q", ErrNoChain, id)
}

// Tally counts what a reload has done with the files.
type Tally struct{ Changed, Unchanged, Failed int }

// Reload reads the directory and the env file again. It starts, changes and stops chains to match, and logs each fault.
// A chain whose file is refused runs as it was. One whose file has gone stops, and keeps its state.
func (f *Folder) Reload() (Tally, error) {
	f.changing.Lock()
	defer f.changing.Unlock()
	if f.isClosed {
		return Tally{}, errClosed
	}
	environment, err := f.environment.Reread()
	if err != nil {
		return Tally{}, err
	}
	f.environment = environment
	files, err := f.readAll()
	if err != nil {
		return Tally{}, err
	}
	return f.match(files, func(*chainFile) bool { return true }), nil
}

// Retry starts the chains that could not, as when a server was away. It reads no file again.
func (f *Folder) Retry() {
	f.changing.Lock()
	defer f.changing.Unlock()
	files := maps.Clone(*f.files.Load())
	if !f.isClosed && f.deferrals == 0 && slices.ContainsFunc(slices.Collect(maps.Values(files)), f.isDown) {
		f.match(files, f.isDown)
	}
}

func (f *Folder) readAll() (map[string]*chainFile, error) {
	names, err := os.ReadDir(f.path)
	if err != nil {
		return nil, err
	}
	f.isRead = true
	formerIDs := map[string]string{}
	for id, file := range *f.files.Load() {
		formerIDs[file.path] = id
	}
	var read []*chainFile
	for _, name := range names {
		if path := filepath.Join(f.path, name.Name()); isChainFile(path) {
			read = append(read, readChainFile(path, formerIDs[path], f.environment))
		}
	}
	// Of two files with one id, that which has had it keeps it.
	files := map[string]*chainFile{}
	for _, keepsID := range []bool{true, false} {
		for _, file := range read {
			if keepsID != (formerIDs[file.path] == file.ID) {
				continue
			}
			if first := files[file.ID]; first != nil {
				file.refuseID(first.path)
			}
			files[file.ID] = file
		}
	}
	return files, nil
}

// match makes the chosen files run as they are, stops the chains that have no file, and makes files the folder's.
func (f *Folder) match(files map[string]*chainFile, isChosen func(*chainFile) bool) (tally Tally) {
	byID, chosen := f.unchanged(), map[string]bool{}
	for id, c := range byID {
		if files[id] == nil {
			c.wanted = nil
		}
	}
	for id, file := range files {
		chosen[id] = isChosen(file)
		if chosen[id] && file.chain != nil {
			f.want(byID, id, file.runnable())
		}
	}
	f.host.apply(inOrder(byID))

	former := *f.files.Load()
	for _, id := range slices.Sorted(maps.Keys(byID)) {
		if files[id] == nil && byID[id].wanted != nil { // it cannot stop yet
			files[id] = former[id]
		} else if files[id] == nil {
			tally.Changed++
			f.logWarnings(byID[id])
		}
	}
	for _, id := range slices.Sorted(maps.Keys(files)) {
		file, c := *files[id], byID[id]
		if c != nil && file.chain != nil && (chosen[id] || len(c.errors) > 0) {
			file.Err = errors.Join(c.errors...)
			f.logWarnings(c)
		}
		files[id] = &file
		switch {
		case file.Err != nil:
			tally.Failed++
			f.logRefusal(&file, former[id])
		case c != nil && c.isApplied:
			tally.Changed++
		default:
			tally.Unchanged++
		}
	}
	f.files.Store(&files)
	return tally
}

// unchanged returns, by id, a change that leaves each running chain as it is.
func (f *Folder) unchanged() map[string]*change {
	byID := map[string]*change{}
	for _, running := range f.host.chains {
		byID[running.id()] = &change{former: running, wanted: running}
	}
	return byID
}

// want asks for a chain to run under an id or, if it is nil, for none to.
func (*Folder) want(byID map[string]*change, id string, chain *Chain) *change {
	if byID[id] == nil {
		byID[id] = new(change)
	}
	c := byID[id]
	if chain == nil || c.former == nil || !chain.isSameAs(c.former) {
		c.wanted, c.isWhole = chain, chain != nil
	}
	if c.former != nil && c.wanted != nil && c.isPending() && (c.wanted.sharesEndpoints() || c.former.sharesEndpoints()) {
		c.refuse(errors.New("a chain with endpoints and a ref:// cannot change while it runs, so stop it first"))
	}
	return c
}

func inOrder(byID map[string]*change) (all changes) {
	for _, id := range slices.Sorted(maps.Keys(byID)) {
		all = append(all, byID[id])
	}
	return all
}

func (f *Folder) logWarnings(c *change) {
	for _, finding := range c.warnings {
		_, _ = fmt.Fprintf(f.log, "weir: %s: warning: %s\n", c.path(), finding.Text) // there is nobody else to tell
	}
}

// logRefusal says nothing if the file and its fault are what they were.
func (f *Folder) logRefusal(file, former *chainFile) {
	if former == nil || former.chain != file.chain || file.chain == nil || former.Err == nil || former.Err.Error() != file.Err.Error() {
		_, _ = fmt.Fprintf(f.log, "weir: not loaded: %v\n", file.Err)
	}
}
