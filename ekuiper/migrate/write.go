package migrate

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// Replaces returns the paths at which Write would replace another content.
// It fails if something else is in the way, such as a chain with the same id in another file.
func (p *Plan) Replaces() (paths []string, _ error) {
	var errs []error
	for _, f := range p.Files {
		switch former, err := os.ReadFile(f.Path); {
		case errors.Is(err, fs.ErrNotExist):
		case err != nil:
			errs = append(errs, err)
		case !bytes.Equal(former, f.Content):
			paths = append(paths, f.Path)
		}
	}
	return paths, errors.Join(append(errs, p.checkIDs())...)
}

// checkIDs looks at the other chains of the folder, which weir serve would run together with these.
func (p *Plan) checkIDs() error {
	pathOf, folder := map[string]string{}, ""
	for _, f := range p.Files {
		if f.ChainID != "" {
			pathOf[f.ChainID], folder = f.Path, filepath.Dir(f.Path)
		}
	}
	entries, _ := os.ReadDir(folder) // one that does not exist has none
	var errs []error
	for _, entry := range entries {
		name, isChain := strings.CutSuffix(entry.Name(), ".json")
		path := filepath.Join(folder, entry.Name())
		if !isChain || entry.IsDir() || strings.HasPrefix(name, ".") || slices.ContainsFunc(p.Files, func(f File) bool { return f.Path == path }) {
			continue
		}
		var other struct{ RuleChain struct{ ID string } }
		text, _ := os.ReadFile(path) // nor would it run
		if json.Unmarshal(text, &other) == nil && pathOf[cmp.Or(other.RuleChain.ID, name)] != "" {
			errs = append(errs, fmt.Errorf("%s already has the chain %s: remove that file, or choose another folder", path, other.RuleChain.ID))
		}
	}
	return errors.Join(errs...)
}

// Write writes the files, each whole or not at all. Only their owner can read them, since they hold passwords.
func (p *Plan) Write() error {
	for _, f := range p.Files {
		if err := f.write(); err != nil {
			return err
		}
	}
	return nil
}

func (f File) write() error {
	if former, err := os.ReadFile(f.Path); err == nil && bytes.Equal(former, f.Content) {
		return nil
	}
	if err := os.MkdirAll(filepath.Dir(f.Path), 0o750); err != nil {
		return err
	}
	staged, err := os.CreateTemp(filepath.Dir(f.Path), ".import-*")
	if err != nil {
		return err
	}
	_, err = staged.Write(f.Content)
	err = errors.Join(err, staged.Sync(), staged.Close())
	if err == nil {
		err = os.Rename(staged.Name(), f.Path)
	}
	if err != nil {
		return errors.Join(err, os.Remove(staged.Name()))
	}
	return nil
}
