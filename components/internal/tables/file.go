package tables

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/rulego/rulego/api/types"
)

// The host's properties that confine files.
const (
	keyAllowList = "filePathWhitelist"
	keyWorkDir   = "workDir"
)

// file is a table's origin on disk.
type file struct {
	path      string // absolute, with its links
	workDir   string
	allowList []string
}

func newFile(path string, properties types.Properties) (*file, error) {
	if path == "" {
		return nil, errors.New("path is required")
	}
	f := &file{workDir: properties.GetValue(keyWorkDir)}
	for entry := range strings.SplitSeq(properties.GetValue(keyAllowList), ",") {
		if entry = strings.TrimSpace(entry); entry != "" {
			f.allowList = append(f.allowList, entry)
		}
	}
	if !filepath.IsAbs(path) {
		path = filepath.Join(f.workDir, path)
	}
	var err error
	if f.path, err = filepath.Abs(path); err != nil {
		return nil, err
	}
	if _, err := f.target(); err != nil {
		return nil, fmt.Errorf("%s: %w", f, err)
	}
	return f, nil
}

func (f *file) String() string { return f.path }

// target returns what the path leads to now, if the host allows that.
func (f *file) target() (string, error) {
	target := resolve(f.path)
	if f.workDir != "" && !slices.Contains(lineage(target), resolve(f.workDir)) {
		return "", fmt.Errorf("the file is outside the host's %s", keyWorkDir)
	}
	if len(f.allowList) > 0 && !slices.ContainsFunc(f.allowList, func(entry string) bool { return covers(resolve(entry), target) }) {
		return "", fmt.Errorf("the file is outside the host's %s", keyAllowList)
	}
	return target, nil
}

func (f *file) read(_ context.Context, consume func(io.Reader) error) error {
	target, err := f.target()
	if err != nil {
		return err
	}
	// Opening a pipe could wait for ever, and a link here is one that could not be followed.
	before, err := os.Lstat(target)
	if err != nil {
		return err
	}
	if !before.Mode().IsRegular() {
		return errors.New("it is not a regular file")
	}
	text, err := os.Open(target)
	if err != nil {
		return err
	}
	defer text.Close()
	if err := consume(text); err != nil {
		return err
	}
	after, err := text.Stat()
	if err == nil && (!os.SameFile(before, after) || before.Size() != after.Size() || !before.ModTime().Equal(after.ModTime())) {
		return errors.New("it changed while it was being read")
	}
	return err
}

// resolve makes a path absolute, and follows the links in as much of it as exists.
func resolve(path string) string {
	if absolute, err := filepath.Abs(path); err == nil {
		path = absolute
	}
	for _, ancestor := range lineage(path) {
		if resolved, err := filepath.EvalSymlinks(ancestor); err == nil {
			return filepath.Join(resolved, path[len(ancestor):])
		}
	}
	return path
}

// lineage returns a clean path, then each folder above it.
func lineage(path string) (paths []string) {
	for previous := ""; path != previous; previous, path = path, filepath.Dir(path) {
		paths = append(paths, path)
	}
	return paths
}

// covers reports whether a path or glob names the target, or a folder above it.
func covers(entry, target string) bool {
	return slices.ContainsFunc(lineage(target), func(path string) bool {
		matched, _ := filepath.Match(entry, path) // a malformed glob matches nothing
		return matched || path == entry
	})
}
