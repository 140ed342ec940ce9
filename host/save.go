package host

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/rulego/rulego/api/types"

	"github.com/weirsql/weir/internal/rulehost"
	"github.com/weirsql/weir/internal/statedir"
)

// ErrStorage marks a change that was sound, and that could not be written.
var ErrStorage = errors.New("the folder cannot be written")

// newID matches the id of a chain that is to get a file, which is named for it.
var newID = regexp.MustCompile(`^[\p{L}\p{N}_][\p{L}\p{N}_.-]*$`)

const longestID = 200

// Save checks a chain, runs it unless it is disabled, and writes its file. One that is refused changes nothing.
// The chain gets the id, whatever its JSON says, and each secret that is masked gets the value that it has had.
func (f *Folder) Save(id string, definition []byte) error {
	f.changing.Lock()
	defer f.changing.Unlock()
	return f.save(id, definition)
}

// Change is Save for what edit makes of a chain's file, as that is on the disk now.
func (f *Folder) Change(id string, edit func(*types.RuleChain) error) error {
	f.changing.Lock()
	defer f.changing.Unlock()
	file, err := f.file(id)
	if err != nil {
		return err
	}
	current, err := Load(file.path)
	if err != nil {
		return err
	}
	var definition types.RuleChain
	if err := decodeExactly(current.source, &definition); err != nil {
		return err
	}
	if err := edit(&definition); err != nil {
		return err
	}
	return f.save(id, indent(definition))
}

// Check says what Save would do.
func (f *Folder) Check(id string, definition []byte) Verdict {
	f.changing.Lock()
	defer f.changing.Unlock()
	file, err := f.draft(id, definition)
	if err != nil {
		return Verdict{Findings: []Finding{{Error, err.Error()}}}
	}
	return f.judge(file)
}

// draft returns the file that a save would write.
func (f *Folder) draft(id string, definition []byte) (*chainFile, error) {
	var path string
	var stored []byte
	switch former, err := f.file(id); {
	case err == nil:
		path, stored = former.path, former.Definition
	case len(id) > longestID || !newID.MatchString(id):
		return nil, fmt.Errorf("a chain's id takes up to %d letters, digits, _, - and dots, and starts with neither of the last two", longestID)
	default:
		path = unusedPath(f.path, id)
	}
	definition = bytes.TrimPrefix(definition, []byte("\ufeff"))
	chain, err := Parse(filepath.Base(path), definition)
	if err != nil {
		return nil, err
	}
	definition, err = Unmask(definition, stored)
	if err != nil {
		return nil, err
	}
	if chain.definition.RuleChain.ID != id {
		definition = WithID(definition, id)
	}
	file := newChainFile(path, definition, f.environment)
	return file, file.Err
}

// WithID returns the JSON of a chain, which must be valid, with another id.
// Its routes into itself follow, so that a copy does not feed the original.
func WithID(definition []byte, id string) []byte {
	var chain types.RuleChain
	_ = decodeExactly(definition, &chain) // it is valid
	for _, e := range chain.Metadata.Endpoints {
		if e == nil { // a file that was refused is shown too
			continue
		}
		for _, router := range e.Routers {
			if router != nil {
				router.To.Path = renamed(router.To.Path, chain.RuleChain.ID, id)
			}
		}
	}
	chain.RuleChain.ID = id
	return indent(chain)
}

// renamed returns a route's path with the new id, if it leads to the chain of the former one.
func renamed(path, formerID, id string) string {
	target := strings.TrimPrefix(path, "chain:")
	if chain, _, _ := strings.Cut(target, ":"); formerID == "" || chain != formerID {
		return path
	}
	return strings.TrimSuffix(path, target) + id + strings.TrimPrefix(target, formerID)
}

// judge checks a disabled chain too, but for the others that it sends to.
func (f *Folder) judge(file *chainFile) Verdict {
	enabled := *file.chain
	enabled.definition.RuleChain.Disabled = false
	byID := f.unchanged()
	c := f.want(byID, file.ID, file.runnable())
	others := slices.DeleteFunc(slices.Clone(f.host.chains), func(other *Chain) bool { return other.id() == file.ID })
	running, _ := f.Pool().Get(file.ID)
	verdict := enabled.Judge(append(others, &enabled), running)
	for i, finding := range verdict.Findings {
		if finding.Severity == MissingChain && file.runnable() == nil {
			verdict.Findings[i].Severity = Warning
		}
	}
	if c.former != nil && c.isPending() {
		c.errors = append(c.errors, inOrder(byID).stranded(c))
	}
	if err := errors.Join(c.errors...); err != nil {
		verdict.Findings = append(verdict.Findings, Finding{Error, err.Error()})
	}
	return verdict
}

func (f *Folder) save(id string, definition []byte) error {
	if f.isClosed {
		return errClosed
	}
	file, err := f.draft(id, definition)
	if err != nil {
		return err
	}
	if former, _ := f.file(id); !file.onlyDisables(former) && !file.isBlank() {
		if err := errors.Join(faultsIn(f.judge(file).Findings)...); err != nil {
			return err
		}
	}
	commit, discard, err := file.stage()
	if err != nil {
		return fmt.Errorf("%w: %w", ErrStorage, err)
	}
	defer discard()
	former := find(f.host.chains, id)
	if err := f.run(id, file.runnable()); err != nil {
		return err
	}
	if err := commit(); err != nil {
		return errors.Join(fmt.Errorf("%w: %w", ErrStorage, err), f.run(id, former))
	}
	f.store(id, file)
	return nil
}

// onlyDisables reports whether the file is the former one, which may be nil, switched off. That must work even for a chain with errors.
func (f *chainFile) onlyDisables(former *chainFile) bool {
	if former == nil || former.chain == nil {
		return false
	}
	disabled := *former.chain
	disabled.definition.RuleChain.Disabled = true
	return f.chain.isSameAs(&disabled)
}

// isBlank reports whether the chain is disabled, and has yet to be drawn.
func (f *chainFile) isBlank() bool {
	return f.runnable() == nil && !f.chain.HasNodes() && len(f.chain.definition.Metadata.Endpoints) == 0
}

// run makes a chain run under an id or, if it is nil, none.
func (f *Folder) run(id string, chain *Chain) error {
	if _, runs := f.host.loaded[id]; !runs && (chain == nil || f.deferrals > 0) {
		return nil
	}
	byID := f.unchanged()
	c := f.want(byID, id, chain)
	f.host.apply(inOrder(byID))
	f.logWarnings(c)
	return errors.Join(c.errors...)
}

// store replaces the file of an id, or removes it if file is nil.
func (f *Folder) store(id string, file *chainFile) {
	files := maps.Clone(*f.files.Load())
	files[id] = file
	if file == nil {
		delete(files, id)
	}
	f.files.Store(&files)
}

// Delete stops a chain, and removes its file and its state. What it kept under a stateDir is set aside.
func (f *Folder) Delete(id string) error {
	f.changing.Lock()
	defer f.changing.Unlock()
	if f.isClosed {
		return errClosed
	}
	file, err := f.file(id)
	if err != nil {
		return err
	}
	former := find(f.host.chains, id)
	if err := f.run(id, nil); err != nil {
		return err
	}
	if err := os.Remove(file.path); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return errors.Join(fmt.Errorf("%w: %w", ErrStorage, err), f.run(id, former))
	}
	statedir.At(statedir.System, f.path).Sync()
	f.store(id, nil)
	for _, folder := range slices.Concat(former.namedFolders(), file.chain.namedFolders()) {
		if err := statedir.SetAsideUnused(statedir.System, folder, errors.New("its chain was deleted")); !errors.Is(err, fs.ErrNotExist) {
			_, _ = fmt.Fprintf(f.log, "weir: %v\n", err) // which says where it went
		}
	}
	if err := os.RemoveAll(filepath.Join(f.host.data, statedir.Escape(id))); err != nil {
		return fmt.Errorf("%w: %w", ErrStorage, err)
	}
	return nil
}

// namedFolders returns the chain's own under each stateDir of its nodes and endpoints. The chain may be nil.
func (c *Chain) namedFolders() (folders []string) {
	if c == nil {
		return nil
	}
	parts := slices.Clone(c.definition.Metadata.Nodes)
	for _, e := range c.definition.Metadata.Endpoints {
		parts = append(parts, &e.RuleNode)
	}
	for _, part := range parts {
		stateDir := c.expand(setting(part.Configuration, "stateDir"))
		if folder, err := rulehost.NamedFolder(types.NewProperties(), stateDir, c.id(), ""); stateDir != "" && err == nil {
			folders = append(folders, folder)
		}
	}
	return folders
}

// decodeExactly keeps numbers as they are written.
func decodeExactly(text []byte, into any) error {
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.UseNumber()
	return decoder.Decode(into)
}

// indent writes JSON for people to read, with > and & as they are.
func indent(decoded any) []byte {
	var text bytes.Buffer
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	_ = encoder.Encode(decoded) // what came from JSON goes back
	return text.Bytes()
}
