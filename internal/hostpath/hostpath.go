// Package hostpath confines the paths in a node's configuration to those that the host allows.
package hostpath

import (
	"fmt"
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

// Path is a path from a node's configuration.
type Path struct {
	path      string // absolute, with its links
	workDir   string
	allowList []string
}

// New refuses a path that the host's properties do not allow.
func New(path string, properties types.Properties) (*Path, error) {
	p := &Path{workDir: properties.GetValue(keyWorkDir)}
	for entry := range strings.SplitSeq(properties.GetValue(keyAllowList), ",") {
		entry = strings.TrimSpace(entry)
		if entry != "" {
			p.allowList = append(p.allowList, entry)
		}
	}
	if !filepath.IsAbs(path) {
		path = filepath.Join(p.workDir, path)
	}
	var err error
	p.path, err = filepath.Abs(path)
	if err != nil {
		return nil, err
	}
	if _, err := p.Target(); err != nil {
		return nil, fmt.Errorf("%s: %w", p, err)
	}
	return p, nil
}

func (p *Path) String() string { return p.path }

// Target returns what the path leads to now, if the host allows that.
func (p *Path) Target() (string, error) {
	target := resolve(p.path)
	if p.workDir != "" && !slices.Contains(lineage(target), resolve(p.workDir)) {
		return "", fmt.Errorf("the file is outside the host's %s", keyWorkDir)
	}
	if len(p.allowList) > 0 && !slices.ContainsFunc(p.allowList, func(entry string) bool { return covers(resolve(entry), target) }) {
		return "", fmt.Errorf("the file is outside the host's %s", keyAllowList)
	}
	return target, nil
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

// Contains reports whether a path is the folder or lies in it, once the links in both are followed.
// One through a link that leads nowhere does not, since a file that is made there could be anywhere.
func Contains(folder, path string) bool {
	paths := lineage(resolve(path))
	depth := slices.Index(paths, resolve(folder))
	return depth >= 0 && !slices.ContainsFunc(paths[:depth], isLink)
}

func isLink(path string) bool {
	_, err := os.Readlink(path)
	return err == nil
}
