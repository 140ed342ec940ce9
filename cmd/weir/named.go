package main

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/weirsql/weir/internal/suggest"
)

// namedFile is the file of a stream or a table.
type namedFile struct{ name, path string }

// namedFiles is a flag of the form NAME=FILE that can be repeated.
type namedFiles struct {
	files        []namedFile
	pathOptional bool
}

func (n *namedFiles) String() string { return "" }

func (n *namedFiles) Type() string {
	if n.pathOptional {
		return "NAME[=FILE]"
	}
	return "NAME=FILE"
}

func (n *namedFiles) Set(value string) error {
	name, path, _ := strings.Cut(value, "=")
	if name == "" || path == "" && !n.pathOptional {
		return errors.New("give " + n.Type() + ", with the name that the query uses")
	}
	if _, given := n.find(name); given {
		return fmt.Errorf("%q is given twice", name)
	}
	n.files = append(n.files, namedFile{name, path})
	return nil
}

func (n *namedFiles) find(name string) (namedFile, bool) {
	if i := slices.IndexFunc(n.files, func(f namedFile) bool { return f.name == name }); i >= 0 {
		return n.files[i], true
	}
	return namedFile{}, false
}

// onlyOf refuses a name that is not among the query's streams or tables, as noun calls them.
func (n *namedFiles) onlyOf(known []string, noun string) error {
	for _, file := range n.files {
		if slices.Contains(known, file.name) {
			continue
		}
		hint := ""
		if nearest := suggest.Nearest(file.name, known); nearest != "" {
			hint = fmt.Sprintf("; did you mean %q?", nearest)
		} else if len(known) > 0 {
			hint = ", only " + strings.Join(known, ", ")
		}
		return fmt.Errorf("the query has no %s %q%s", noun, file.name, hint)
	}
	return nil
}

func sharesStdin(files []namedFile) bool {
	readers := 0
	for _, file := range files {
		if file.path == stdinPath {
			readers++
		}
	}
	return readers > 1
}
