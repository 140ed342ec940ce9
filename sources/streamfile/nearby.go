package streamfile

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/weirsql/weir/internal/hostpath"
)

// These bound the search for a folder that files are rotated into.
const (
	maxNearbyFolders = 256
	maxNearbyNames   = 20_000
	// The depths are below the path's folder, and below the one above that.
	depthBelow, depthBeside = 3, 2
)

// systemLogrotate has patterns for the files that configure logrotate.
var systemLogrotate = []string{"/etc/logrotate.conf", "/etc/logrotate.d/*", "/usr/local/etc/logrotate.conf", "/usr/local/etc/logrotate.d/*"}

var olddirLine = regexp.MustCompile(`(?m)^[ \t]*olddir[ \t=]+(.*\S)`)

// neighbourhood is the other folders that the path's files may have been rotated into, the likeliest first.
type neighbourhood struct {
	*folder
	// own is the path's folder, with no links.
	own     string
	folders []string
	seen    map[string]bool
	names   int
}

// nearby finds the folders below the path's, those that logrotate has as an olddir, and those beside the path's.
func (f *folder) nearby(logrotateFiles []string) *neighbourhood {
	n := &neighbourhood{folder: f}
	own, err := filepath.EvalSymlinks(f.dir)
	if err != nil {
		return n
	}
	n.own, n.seen = own, map[string]bool{own: true}
	olddirs := n.admit(olddirsOf(logrotateFiles, own))
	for _, dir := range olddirs {
		f.list(dir)
	}
	n.descend(own, f.list(here), depthBelow)
	n.folders = append(n.folders, olddirs...)
	if parent := filepath.Dir(own); parent != filepath.Dir(parent) && len(n.admit([]string{parent})) > 0 {
		n.descend(parent, n.visit(parent), depthBeside)
	}
	return n
}

// olddirsOf returns every olddir in logrotate's files, whichever logs it is for.
func olddirsOf(patterns []string, logDir string) (dirs []string) {
	for _, pattern := range patterns {
		paths, _ := filepath.Glob(pattern) // the patterns are sound
		for _, path := range paths {
			text, _ := os.ReadFile(path) // what cannot be read names no folder
			for _, line := range olddirLine.FindAllSubmatch(text, -1) {
				dirs = append(dirs, pathIn(logDir, strings.Trim(string(line[1]), `"'`)))
			}
		}
	}
	return dirs
}

func (n *neighbourhood) descend(top string, l listing, depth int) {
	level := subfoldersOf(top, l)
	for range depth {
		var next []string
		for _, dir := range n.admit(level) {
			if len(n.folders) >= maxNearbyFolders || n.names >= maxNearbyNames {
				return
			}
			next = append(next, subfoldersOf(dir, n.visit(dir))...)
		}
		level = next
	}
}

func subfoldersOf(dir string, l listing) (paths []string) {
	for _, name := range l.subfolders {
		if !strings.HasPrefix(name, ".") {
			paths = append(paths, filepath.Join(dir, name))
		}
	}
	return paths
}

// admit returns the paths that lead to folders which are new and which the host allows, the last changed first.
func (n *neighbourhood) admit(paths []string) (dirs []string) {
	changed := map[string]int64{}
	for _, path := range paths {
		info, err := os.Stat(path)
		if err != nil || !info.IsDir() {
			continue
		}
		dir, err := hostpath.Resolver(n.host.Properties)(path)
		if err == nil && !n.seen[dir] {
			n.seen[dir], changed[dir] = true, info.ModTime().UnixNano()
			dirs = append(dirs, dir)
		}
	}
	slices.SortStableFunc(dirs, func(a, b string) int { return cmp.Compare(changed[b], changed[a]) })
	return dirs
}

func (n *neighbourhood) visit(dir string) listing {
	l, known := n.listings[dir]
	if !known {
		l = readListing(dir, maxNearbyNames)
		n.listings[dir] = l
	}
	n.folders = append(n.folders, dir)
	n.names += len(l.names)
	return l
}

// has reports whether a folder holds a name, without asking the system again.
func (n *neighbourhood) has(dir, name string) bool {
	_, found := slices.BinarySearch(n.list(dir).names, name)
	return found
}

// guess returns the folder that the files of a name are rotated into, going by names alone, or "" if that is in doubt.
// A folder that has a file of the very name is another writer's, and so may any be that is not below the path's.
func (n *neighbourhood) guess(origin string) string {
	var below, others []string
	hasRival := false
	for _, dir := range n.folders {
		switch {
		case n.has(dir, origin):
			hasRival = true
		case !hasLikelyForm(n.formsIn(dir, origin), origin) || n.isUnderRival(dir, origin):
		case strings.HasPrefix(dir, n.own+string(filepath.Separator)):
			below = append(below, dir)
		default:
			others = append(others, dir)
		}
	}
	switch {
	case len(below) == 1:
		return below[0]
	case len(below) == 0 && len(others) == 1 && !hasRival:
		return others[0]
	}
	return ""
}

func (n *neighbourhood) isUnderRival(dir, origin string) bool {
	for above := filepath.Dir(dir); above != dir && above != n.own && n.seen[above]; dir, above = above, filepath.Dir(above) {
		if n.has(above, origin) {
			return true
		}
	}
	return false
}

func hasLikelyForm(forms []*entry, origin string) bool {
	return slices.ContainsFunc(forms, func(e *entry) bool { return kinshipOf(e.name, origin) >= likely })
}

// folderOf returns the folder that an open file is in now, or "" if the system does not say.
func folderOf(handle *os.File) string {
	path, err := os.Readlink(fmt.Sprint("/proc/self/fd/", handle.Fd()))
	if err != nil || !filepath.IsAbs(path) {
		return ""
	}
	return filepath.Dir(path)
}
